package host

import (
	"context"
	"sync/atomic"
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
	ctx    context.Context // when it ends, so do the idle goroutines
	duties chan duty
	idle   atomic.Int32
	size   atomic.Int32
}

func newCrew(ctx context.Context) *crew { return &crew{ctx: ctx, duties: make(chan duty)} }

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
		if d = d(); d != nil {
			continue
		}
		if c.idle.Add(1) <= crewIdleMax {
			select {
			case d = <-c.duties:
			case <-c.ctx.Done():
			}
		}
		c.idle.Add(-1)
	}
}
