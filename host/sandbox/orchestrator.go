package sandbox

import (
	"context"
	"errors"
	"iter"

	"github.com/rondohost/rondo/abi"
)

// A guest is one run of an orchestrator. It runs in a coroutine, which is
// parked inside the import with which the guest waits.
type guest struct {
	abi.Host
	module  *module
	process *process // nil unless it is running or parked

	resume    func() (abi.Idle, bool)
	stop      func()
	park      func(abi.Idle) bool
	delivered abi.Handle
	err       error

	sized measure
}

// A measure is the size of a guest after some work, with a memory of some length.
type measure struct {
	bytes, work int64
	length      int
}

var errDropped = errors.New("the guest is not at its idle point")

func (m *module) Orchestrator() abi.Guest { return &guest{module: m} }

func (g *guest) Start(host abi.Host) (abi.Idle, error) {
	g.Host = host
	if g.module.sandbox.engine.PinsThread() {
		g.resume, g.stop = pullAcrossThreads(g.run)
	} else {
		g.resume, g.stop = iter.Pull(g.run)
	}
	idle, _ := g.resume()
	return idle, g.err
}

// growStack takes a new goroutine's stack to the size that a guest's calls need.
// That is cheap while the stack is nearly empty, and dear in the midst of a call.
// The index keeps the compiler from dropping the frame.
//
//go:noinline
func growStack(i int) byte {
	var frame [10 << 10]byte
	return frame[i]
}

func (g *guest) run(park func(abi.Idle) bool) {
	growStack(0)
	ctx, pool := context.Background(), &g.module.orchestrators
	g.park = park
	if g.process, g.err = pool.get(ctx, g); g.err == nil {
		g.err = g.process.enter(ctx, abi.ExportOrchestrate, g)
		g.process.guests++
		pool.put(g.process)
		g.process = nil
	}
}

func (g *guest) Resume(handle abi.Handle) (abi.Idle, error) {
	if g.process == nil {
		return abi.Idle{}, errDropped
	}
	g.delivered = handle
	idle, _ := g.resume()
	return idle, g.err
}

func (g *guest) wait(idle abi.Idle) (abi.Handle, error) {
	if !g.park(idle) {
		return 0, errDropped
	}
	return g.delivered, nil
}

func (*guest) head(abi.Handle) ([]byte, bool) { return nil, false }

const (
	// parkedBytes is about what the host's side of a parked guest takes, with its goroutine's stack.
	parkedBytes = 12 << 10
	// bytesPerUnit is a generous guess at how much memory a unit of work touches for the first time.
	bytesPerUnit = 4
	// remeasureEvery is how many guests of a process may share one measure.
	remeasureEvery = 8
)

// Size measures the guest, which costs about as much as a step. So it does that
// only when the guest may have grown by a quarter, and in between adds a guess.
// A process keeps its written pages from guest to guest, so a guest that has done
// no more than the last few at their first measure is taken to be of their size.
func (g *guest) Size() int64 {
	p := g.process
	if p == nil {
		return 0
	}
	work, length := p.meter.total+p.meter.units, len(p.instance.Memory())
	first := g.sized.bytes == 0
	if first && p.guests%remeasureEvery != 0 && work <= p.firstSize.work*5/4 {
		g.sized = p.firstSize
	}
	guess := max(work-g.sized.work, 0) * bytesPerUnit
	if g.sized.bytes == 0 || length != g.sized.length || guess > g.sized.bytes/4 {
		g.sized, guess = measure{parkedBytes + p.instance.Size(), work, length}, 0
		if first {
			p.firstSize = g.sized
		}
	}
	return g.sized.bytes + guess
}

func (g *guest) Close() {
	if g.stop != nil {
		g.stop()
	}
}

// pullAcrossThreads is [iter.Pull] on a goroutine of its own. A coroutine
// cannot be parked inside a call from C, which holds on to its thread.
func pullAcrossThreads[T any](seq iter.Seq[T]) (next func() (T, bool), stop func()) {
	values, proceed := make(chan T), make(chan bool)
	go func() {
		defer close(values)
		if <-proceed {
			seq(func(value T) bool {
				values <- value
				return <-proceed
			})
		}
	}()
	running := true
	step := func(onward bool) (value T, ok bool) {
		if running {
			proceed <- onward
			value, running = <-values
		}
		return value, running
	}
	return func() (T, bool) { return step(true) }, func() { step(false) }
}
