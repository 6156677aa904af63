package host

import (
	"sync/atomic"

	"github.com/rondohost/rondo/lease"
)

// crewIdleMax is how many goroutines a crew keeps waiting for work.
const crewIdleMax = 256

// A duty is a job's attempt or an instance's turns. It returns the duty that its
// goroutine is to do next, or nil. So a chain goes from activity to turn and back
// without waking another thread, which would cost as much as the guest does.
type duty func() duty

// A crew does duties side by side, and uses its goroutines again. A new one would
// spend a tenth of a short step on growing its stack.
type crew struct {
	duties     chan duty
	size, idle atomic.Int32
	gate       atomic.Pointer[lease.Gate] // idle goroutines are kept until it closes
}

func newCrew() *crew { return &crew{duties: make(chan duty)} }

// start has another goroutine begin a duty at once, unless it is nil.
func (c *crew) start(d duty) {
	if d == nil {
		return
	}
	select {
	case c.duties <- d:
	default:
		go c.serve(d)
	}
}

// crowded reports whether more than one duty is under way.
func (c *crew) crowded() bool { return c.size.Load()-c.idle.Load() > 1 }

func (c *crew) serve(d duty) {
	c.size.Add(1)
	defer c.size.Add(-1)
	for d != nil {
		if d = d(); d == nil {
			d = c.await()
		}
	}
}

// await returns the next duty, or nil if the goroutine is not needed.
func (c *crew) await() duty {
	defer c.idle.Add(-1)
	gate := c.gate.Load()
	if c.idle.Add(1) > crewIdleMax || gate == nil {
		return nil
	}
	select {
	case d := <-c.duties:
		return d
	case <-gate.Done():
		return nil
	}
}
