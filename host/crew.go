package host

import (
	"context"
	"sync"
	"sync/atomic"
)

// crewIdleMax is how many goroutines a crew keeps waiting for work.
const crewIdleMax = 256

// A crew runs each function at once in a goroutine, and uses goroutines again.
// A new one would spend a tenth of a short step on growing its stack.
type crew struct {
	ctx  context.Context // when it ends, so do the idle goroutines
	work chan func()
	idle atomic.Int32
}

func newCrew(ctx context.Context) *crew { return &crew{ctx: ctx, work: make(chan func())} }

// run is [sync.WaitGroup.Go].
func (c *crew) run(group *sync.WaitGroup, f func()) {
	group.Add(1)
	work := func() {
		defer group.Done()
		f()
	}
	select {
	case c.work <- work:
	default:
		go c.serve(work)
	}
}

func (c *crew) serve(work func()) {
	for work != nil {
		work()
		if work = nil; c.idle.Add(1) <= crewIdleMax {
			select {
			case work = <-c.work:
			case <-c.ctx.Done():
			}
		}
		c.idle.Add(-1)
	}
}
