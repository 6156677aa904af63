package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/rondohost/rondo/host"
	"github.com/rondohost/rondo/host/store"
)

// A story is what an operator does with one instance id: start it, see it through
// rewinds to its end while others meddle with its tree, and use the id again.
type story struct {
	w        *world
	id       string
	episodes []*program

	tickets int
	tried   [meddlings]bool // what was asked for, whether or not it was acknowledged
	over    bool
	// moments passes a record to a meddler who lies in wait for that to happen to one.
	moments map[happening]chan *record
}

// announce counts a happening, and tells a meddler who waits for it.
func (s *story) announce(h happening, rec *record) {
	s.w.count(h)
	select {
	case s.moments[h] <- rec:
	default:
	}
}

type meddling int

const (
	suspend meddling = iota
	cancel
	terminate
	purge
	rewind
	spare // the children of what is terminated or purged
	meddlings
)

func (w *world) newStory(id string) *story {
	s, r := &story{w: w, id: id, moments: map[happening]chan *record{}}, w.dice(id+" programs")
	for _, h := range ticklish {
		s.moments[h] = make(chan *record)
	}
	s.episodes = []*program{w.newProgram(r, s, 2)}
	if r.IntN(2) == 0 {
		// The same program again also reuses the ids of its named children.
		s.episodes = append(s.episodes, pick(r, s.episodes[0], w.newProgram(r, s, 1)))
	}
	return s
}

// insist makes a management call, through the operator's client or that of any
// host, active or passive, until it gets an answer. That is nil, one of the
// refusals, or the end of the run.
func (w *world) insist(r *rand.Rand, about *story, what string, do func(*host.Client) error, refusals ...error) error {
	for {
		p := locked(w, func() *process { return pick(r, w.machines...) })
		if r.IntN(3) == 0 || p == nil || p.life.Err() != nil {
			p = w.operator
		}
		err := do(p.client)
		if w.ctx.Err() != nil {
			return w.ctx.Err()
		}
		// A start gives up on a commit that a freeze holds until well after the lease has lapsed.
		timedOut := w.shape.Freezes > 0 && strings.HasPrefix(what, "start") && errors.Is(err, context.DeadlineExceeded)
		if p.life.Err() == nil && !errors.Is(err, errInjected) && !timedOut {
			w.logf(p.name, about, "answers %q: %v", what, err)
			if err != nil && !slices.ContainsFunc(refusals, func(kind error) bool { return errors.Is(err, kind) }) {
				w.failf(about, "%s answers %q with: %v", p.name, what, err)
			}
			return err
		}
		sleep(w.ctx, upTo(r, time.Second))
	}
}

func (s *story) play() {
	w, r := s.w, s.w.dice(s.id)
	for i, prog := range s.episodes {
		sleep(w.ctx, upTo(r, 6*time.Second))
		s.start(r, prog, i > 0)
		var meddlers []chan struct{}
		for n := range pick(r, 0, 0, 1, 1, 2, 3) {
			done := make(chan struct{})
			meddlers = append(meddlers, done)
			w.acting.Go(func() {
				defer close(done)
				s.meddle(w.dice(fmt.Sprint(s.id, i, n)))
			})
		}
		s.seeThrough(r)
		for _, done := range meddlers {
			<-done
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	s.over = true
}

func (s *story) try(m meddling) {
	s.w.mu.Lock()
	defer s.w.mu.Unlock()
	s.tried[m] = true
}

// expect checks that an acknowledged call has had its effect.
func (s *story) expect(what string, holds func() bool) {
	if !locked(s.w, holds) {
		s.w.failf(s, "%q was acknowledged, and has not happened", what)
	}
}

func (s *story) start(r *rand.Rand, prog *program, replace bool) {
	w, what := s.w, "start "+s.id
	opts := host.StartOptions{ID: s.id, Replace: replace, At: time.Now().Add(pick(r, 0, 0, 0, 2*time.Second))}
	if replace {
		s.try(purge)
	}
	err := w.insist(r, s, what, func(c *host.Client) error {
		s.tickets++
		_, err := c.Start(w.ctx, "program", []byte(input{ticket: s.tickets, program: prog.number}.String()), opts)
		return err
	}, host.ErrExists)
	if err == nil {
		s.expect(what, func() bool {
			return slices.ContainsFunc(w.records, func(rec *record) bool { return rec.id == s.id && rec.ticket == s.tickets })
		})
	}
}

// seeThrough waits for the instance, with no time-out, and rewinds it each time that it fails.
func (s *story) seeThrough(r *rand.Rand) {
	const rewindsMax = 60
	w := s.w
	for range rewindsMax {
		var status *host.Status
		before := locked(w, func() *record { return w.newest[s.id] })
		err := w.insist(r, s, "wait "+s.id, func(c *host.Client) (err error) {
			status, err = c.Wait(w.ctx, s.id)
			return err
		}, host.ErrNotFound)
		if errors.Is(err, host.ErrNotFound) {
			s.expect("it is gone", func() bool { return before.purged })
		}
		if err != nil || status.Status != store.Failed {
			return
		}
		sleep(w.ctx, upTo(r, pick(r, time.Millisecond, 3*time.Second)))
		s.rewind(r, s.id)
	}
	w.failf(s, "%s still fails after %d rewinds", s.id, rewindsMax)
}

// rewind rewinds an instance, by force if its plan needs that.
func (s *story) rewind(r *rand.Rand, id string) {
	for _, force := range pick(r, []bool{false, true}, []bool{true}) {
		var plan *host.RewindPlan
		err := s.w.insist(r, s, fmt.Sprintf("rewind %s force=%t", id, force), func(c *host.Client) (err error) {
			plan, err = c.Rewind(s.w.ctx, id, host.RewindOptions{Force: force})
			return err
		}, host.ErrRefused, host.ErrEnded, host.ErrNotFound)
		if err == nil || plan == nil || !plan.NeedsForce() {
			return
		}
	}
}

// ticklish are the moments at which work is on its way between two places.
var ticklish = []happening{created, succeeded, continued, rewound, completed}

// victim waits, and returns an instance to meddle with, or nil. Races are narrow,
// so it mostly waits for a ticklish moment, and not for a random time.
func (s *story) victim(r *rand.Rand) *record {
	w := s.w
	select {
	case rec := <-s.moments[pick(r, ticklish...)]:
		sleep(w.ctx, upTo(r, pick(r, 1, 10*w.shape.Latency)))
		return cmp.Or(pick(r, rec, rec.parent), rec)
	case <-time.After(upTo(r, pick(r, time.Second, 20*time.Second, 20*time.Second))):
	case <-w.ctx.Done():
	}
	tree := locked(w, func() []*record {
		return slices.DeleteFunc(slices.Clone(w.records), func(rec *record) bool { return rec.story != s || rec.purged })
	})
	if len(tree) == 0 {
		return nil
	}
	return pick(r, tree...)
}

// meddle does one thing to one instance of the story.
func (s *story) meddle(r *rand.Rand) {
	w := s.w
	m, keep, force := pick(r, suspend, cancel, cancel, terminate, terminate, purge, purge, rewind), r.IntN(6) == 0, r.IntN(4) > 0
	rec := s.victim(r)
	if rec == nil {
		return
	}
	if s.try(m); keep && (m == terminate || m == purge) {
		s.try(spare)
	}
	do := func(verb string, call func(*host.Client) error, effect func() bool) {
		what := verb + " " + rec.label
		if w.insist(r, s, what, call, host.ErrNotFound, host.ErrEnded, host.ErrRefused) == nil && effect != nil {
			s.expect(what, effect)
		}
	}
	switch m {
	case suspend:
		do("suspend", func(c *host.Client) error { return c.Suspend(w.ctx, rec.id, "") }, nil)
		sleep(w.ctx, upTo(r, 5*time.Second))
		do("resume", func(c *host.Client) error { return c.Resume(w.ctx, rec.id, "") }, nil)
	case cancel:
		do("cancel", func(c *host.Client) error { return c.Cancel(w.ctx, rec.id, "") }, nil)
	case terminate:
		do("terminate", func(c *host.Client) error {
			return c.Terminate(w.ctx, rec.id, host.TerminateOptions{KeepChildren: keep})
		}, func() bool { return rec.purged || rec.row.Status == store.Terminated })
	case purge:
		do("purge", func(c *host.Client) error {
			_, err := c.Purge(w.ctx, rec.id, host.PurgeOptions{Force: force, KeepChildren: keep})
			return err
		}, func() bool {
			whole := force && !keep && w.newest[rec.id] == rec
			return rec.purged && !(whole && slices.ContainsFunc(w.childrenOf(rec), func(c *record) bool { return !c.purged }))
		})
	default:
		s.rewind(r, rec.id)
	}
}

// reply raises the events that a step has asked for, in order. It repeats one
// after an error, and sometimes for no reason, always under the same key.
func (w *world) reply(rec *record, s *step) {
	r, name := w.dice(fmt.Sprint("reply", rec, s.number)), locked(w, func() string { return s.result(rec) })
	isLive := func() bool { return !rec.purged && (!rec.row.Status.Ended() || rec.row.Status == store.Failed) }
	for n := 0; n < s.events && sleep(w.ctx, upTo(r, 2*time.Second)) && locked(w, isLive); {
		if locked(w, func() bool { return rec.row.Status == store.Failed }) {
			continue // It may be rewound.
		}
		data := s.event(n)
		key := data + name
		err := w.insist(r, rec.story, "raise "+data+" on "+rec.label, func(c *host.Client) error {
			return c.Raise(w.ctx, rec.id, name, []byte(data), host.RaiseOptions{Key: key})
		}, host.ErrEnded, host.ErrNotFound)
		if err != nil {
			continue
		}
		w.count(raised)
		w.mu.Lock()
		rec.owed = append(rec.owed, key)
		w.mu.Unlock()
		if r.IntN(5) > 0 {
			n++
		}
	}
}

func (w *world) deploy(r *rand.Rand, app string, version int) {
	name := fmt.Sprint(app, "-v", version)
	if w.insist(r, nil, "deploy "+name, func(c *host.Client) error {
		_, err := c.Deploy(w.ctx, app, []byte(name))
		return err
	}) == nil {
		w.count(deployed)
	}
}

// administer deploys, moves the app lease, stops hosts and recovers, during the storm.
func (w *world) administer(r *rand.Rand) {
	for version := 2; sleep(w.ctx, upTo(r, 12*time.Second)) && w.stormy(); version++ {
		// These two may fail for want of a worker, or of patience. What they did is audited.
		ctx, stop := context.WithTimeout(w.ctx, 10*time.Second)
		switch app := pick(r, apps...); r.IntN(6) {
		case 0, 1:
			w.logf("operator", nil, "gives the lease to %s", app)
			_ = w.operator.client.TakeLease(ctx, app)
		case 2:
			w.logf("operator", nil, "recovers")
			_, _ = w.operator.client.Recover(ctx)
		case 3:
			if p := locked(w, func() *process { return pick(r, w.machines...) }); p != nil {
				w.count(drained)
				w.logf(p.name, nil, "is told to stop")
				p.shutDown()
			}
		default:
			w.deploy(r, app, version)
		}
		stop()
	}
}
