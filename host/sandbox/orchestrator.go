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

	size      int64
	sizedAt   int64 // the guest's work when size was measured
	sizedOver int   // and the length of its memory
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
)

// Size measures the guest, which costs about as much as a step. So it does that
// only when the guest may have grown by a quarter, and in between adds a guess.
func (g *guest) Size() int64 {
	p := g.process
	if p == nil {
		return 0
	}
	work, length := p.meter.total+p.meter.units, len(p.instance.Memory())
	guess := (work - g.sizedAt) * bytesPerUnit
	if g.size == 0 || length != g.sizedOver || guess > g.size/4 {
		g.size, g.sizedAt, g.sizedOver, guess = parkedBytes+p.instance.Size(), work, length, 0
	}
	return g.size + guess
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
