package host

import (
	"errors"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/rondohost/rondo/host/store"
)

// commitChangesMax is how many instances one commit holds.
const commitChangesMax = 256

// A committer gathers a partition's changes into group commits. One commit is
// under way at a time, and the next takes all that came meanwhile. So a lone
// change waits for nothing, and a crowd shares one sync.
type committer struct {
	mu      sync.Mutex
	waiting []*proposal
	busy    bool
}

type proposal struct {
	change store.Change
	done   chan error
}

var (
	// errLead tells a waiting proposal that it makes the next commit.
	errLead = errors.New("lead")
	// errNotOwner means that nothing was sent, since the partition has been given up.
	errNotOwner = errors.New("the partition is no longer this worker's")
)

// commit stores a change under the partition's fence. It returns
// [store.ErrConflict] if the instance has moved on. After any other error the
// change may have landed, or may still.
func (p *partition) commit(change store.Change) error {
	c, mine := &p.commits, &proposal{change, make(chan error, 1)}
	c.mu.Lock()
	c.waiting = append(c.waiting, mine)
	follow := c.busy
	c.busy = true
	c.mu.Unlock()
	if follow {
		if err := <-mine.done; !errors.Is(err, errLead) {
			return err
		}
	}
	if p.crew.crowded() {
		runtime.Gosched() // Turns that need only a processor can join this commit.
	}

	c.mu.Lock()
	n := min(len(c.waiting), commitChangesMax)
	batch := c.waiting[:n:n]
	c.waiting = slices.Clone(c.waiting[n:])
	c.mu.Unlock()
	stale, err := p.commitBatch(batch)

	c.mu.Lock()
	if c.busy = len(c.waiting) > 0; c.busy {
		c.waiting[0].done <- errLead
	}
	c.mu.Unlock()
	for _, proposal := range batch {
		if err == nil && slices.Contains(stale, proposal.change.Instance.ID) {
			proposal.done <- store.ErrConflict
		} else {
			proposal.done <- err
		}
	}
	return <-mine.done
}

func (p *partition) commitBatch(batch []*proposal) (stale []string, err error) {
	if !p.mayAct() {
		return nil, errNotOwner
	}
	ctx, changes := p.ctx, make([]store.Change, len(batch))
	for i, proposal := range batch {
		changes[i] = proposal.change
		if proposal.change.Expect == 0 {
			ctx = p.patient
		}
	}
	began := time.Now()
	stale, err = p.store.Commit(ctx, p.Index, p.Epoch, changes)
	if hook := p.cfg.Hooks.Commit; hook != nil {
		hook(len(changes), time.Since(began), err)
	}
	if errors.Is(err, store.ErrFenced) {
		p.giveUp()
	}
	return stale, err
}
