package host

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/lease"
)

const (
	// turnsMax is how many of a partition's instances are worked on at once, not
	// counting those that come with an outcome, which the slots bound.
	turnsMax = 64
	// queueMax is how many more wait in memory. The rest wait in the store.
	queueMax = 1024
	// handOverGrace is how long a commit that is under way may hold up a hand-over.
	handOverGrace = 5 * time.Second
)

// A partition gives turns to its instances for as long as this worker owns it.
// Each instance has at most one goroutine, so a slow guest holds up only itself.
type partition struct {
	*Host
	lease.Partition
	worker *worker
	gate   *lease.Gate
	// ctx outlasts the gate a little at a hand-over, so that commits can finish.
	ctx    context.Context
	giveUp context.CancelFunc
	// patient does so after a lapse too, for a commit whose answer a starter needs.
	patient context.Context
	since   time.Time
	commits committer
	turns   sync.WaitGroup
	poll    signal

	mu      sync.Mutex
	calls   map[string]*calls // of the instances that have a goroutine or are queued
	queue   []string
	running int
	closed  bool
	look    bool      // the store should be asked what is due
	more    bool      // it has more than was taken, to be asked for when the queue is short
	nextDue time.Time // when something is next due, or zero
}

// calls gather the reasons for an instance's next turn.
type calls struct {
	reasons
	running bool
}

type reasons struct {
	reread   bool   // the store has news
	outcomes []*job // attempts that ended on this worker
	birth    *birth // it is being started on this worker
}

// own works on a partition until its gate closes, and returns when it is drained.
func (h *Host) own(g *lease.Gate, w *worker, held lease.Partition) {
	p := &partition{Host: h, Partition: held, worker: w, gate: g, since: time.Now(), poll: newSignal(), calls: map[string]*calls{}}
	patient, losePatience := context.WithCancel(context.WithoutCancel(g))
	defer losePatience()
	p.patient = patient
	p.ctx, p.giveUp = context.WithCancel(patient)
	if !p.fence() {
		return
	}

	ctx, stop := context.WithCancel(g)
	defer context.AfterFunc(p.ctx, stop)()
	var watching sync.WaitGroup
	watching.Go(func() { h.store.Watch(ctx, store.Topic(p.Index), p.hint) })
	w.partitions[p.Index].Store(p)
	p.watchAgenda(ctx)
	w.partitions[p.Index].Store(nil)
	stop()

	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	if errors.Is(context.Cause(g), lease.ErrLapsed) {
		p.giveUp()
	}
	defer time.AfterFunc(handOverGrace, losePatience).Stop()
	p.turns.Wait()
	watching.Wait()
	h.cache.release(p)
}

// fence shuts out every earlier owner, and reports whether that worked.
func (p *partition) fence() bool {
	var retry backoff
	for p.gate.Open() {
		err := p.store.Fence(p.gate, p.Index, p.Epoch)
		if err == nil || errors.Is(err, store.ErrFenced) {
			return err == nil
		}
		p.trouble(p.gate, "cannot fence a partition", err, "partition", p.Index)
		retry.wait(p.gate)
	}
	return false
}

// mayAct reports whether the partition is still this worker's to work on.
func (p *partition) mayAct() bool { return p.ctx.Err() == nil && p.gate.Open() }

// watchAgenda asks the store what is due, whenever something may be.
func (p *partition) watchAgenda(ctx context.Context) {
	var retry backoff
	var looked time.Time
	for ctx.Err() == nil {
		p.mu.Lock()
		pause := recheckEvery - time.Since(looked)
		if !p.nextDue.IsZero() {
			pause = min(pause, p.nextDue.Sub(p.now()))
		}
		look := p.look || pause <= 0
		if look {
			p.look, p.more, p.nextDue = false, false, time.Time{}
		}
		p.mu.Unlock()
		if !look {
			p.poll.wait(ctx, pause)
			continue
		}

		const limit = queueMax / 2
		ids, next, err := p.store.Due(ctx, p.Index, p.now(), limit)
		if err != nil {
			p.trouble(ctx, "cannot read what is due", err, "partition", p.Index)
			retry.wait(ctx)
			p.hint("")
			continue
		}
		retry.reset()
		looked = time.Now()
		p.mu.Lock()
		p.more = p.more || len(ids) == limit
		for _, id := range ids {
			p.callLocked(id)
		}
		p.mu.Unlock()
		p.expect(next)
	}
}

// hint has an instance take a turn, or with no id has the store asked which should.
func (p *partition) hint(id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.more: // Those that have waited longer go first.
	case id != "":
		p.callLocked(id)
	default:
		p.look = true
		p.poll.raise()
	}
}

// expect notes that something is due at a time.
func (p *partition) expect(due time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !due.IsZero() && (p.nextDue.IsZero() || due.Before(p.nextDue)) {
		p.nextDue = due
		p.poll.raise()
	}
}

// offer takes a job's outcome into its instance's next turn, which then sees to
// the job. If the instance has no goroutine, the caller's is to take its turns.
func (p *partition) offer(j *job) (turns duty, taken bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, false
	}
	id := j.item.Instance
	c := p.calls[id]
	if c == nil {
		c = &calls{}
		p.calls[id] = c
	}
	c.outcomes = append(c.outcomes, j)
	if !c.running {
		turns = p.turnsLocked(id, c)
	}
	return turns, true
}

// admit begins the first turn of an instance that is not stored yet. It reports
// false if others are waiting for theirs.
func (p *partition) admit(b *birth) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	id := b.instance.ID
	if p.closed || p.more || p.running >= turnsMax || p.calls[id] != nil {
		return false
	}
	p.calls[id] = &calls{reasons: reasons{birth: b}}
	p.crew.start(p.turnsLocked(id, p.calls[id]))
	return true
}

// callLocked calls an instance for a turn, since the store has news.
func (p *partition) callLocked(id string) {
	c, known := p.calls[id]
	switch {
	case p.closed:
		return
	case !known && len(p.queue) >= queueMax:
		p.more = true
		return
	case !known:
		c = &calls{}
		p.calls[id] = c
	}
	c.reread = true
	if !c.running && p.running < turnsMax {
		p.crew.start(p.turnsLocked(id, c))
	} else if !known {
		p.queue = append(p.queue, id)
	}
}

// turnsLocked returns the duty of giving an instance turns for as long as it is called.
func (p *partition) turnsLocked(id string, c *calls) duty {
	c.running = true
	p.running++
	p.turns.Add(1)
	return func() (next duty) {
		defer p.turns.Done()
		var retry backoff
		for {
			why, called := p.answer(id, c)
			if !called {
				return next
			}
			p.crew.start(next)
			var err error
			if next, err = p.turn(id, why); err == nil {
				retry.reset()
			} else if p.mayAct() {
				if !errors.Is(err, store.ErrConflict) {
					p.trouble(p.ctx, "a step failed", err, "instance", id)
					retry.wait(p.gate)
				}
				p.mu.Lock()
				c.reread = true
				p.mu.Unlock()
			}
		}
	}
}

// answer takes an instance's calls. With none, it lets the next in the queue begin.
func (p *partition) answer(id string, c *calls) (why reasons, called bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	why, c.reasons = c.reasons, reasons{}
	why.reread = why.reread && !p.closed
	if why.reread || why.outcomes != nil || why.birth != nil {
		return why, true
	}
	delete(p.calls, id)
	for p.running--; len(p.queue) > 0 && p.running < turnsMax && !p.closed; p.queue = p.queue[1:] {
		if next := p.calls[p.queue[0]]; next != nil && !next.running {
			p.crew.start(p.turnsLocked(p.queue[0], next))
		}
	}
	if p.more && len(p.queue) == 0 {
		p.look = true
		p.poll.raise()
	}
	return why, false
}
