package rondo

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"
)

// A rootContext is an orchestrator's context, which a request to cancel ends.
//
// Its wait for that request is a background one, or no orchestrator would ever
// count as deadlocked. But the user's code may be blocked on Done alone. So once
// it has asked for that channel, and while a context derived from this one is
// live, a second wait tells the host that there is something to wait for.
type rootContext struct {
	context.Context
	run *run
	// done differs from the embedded context's channel, so that package context
	// reports each derived context to AfterFunc.
	done chan struct{}

	mu        sync.Mutex
	listeners int
	wait      handle
	request   task // the background wait
}

// root is made at the start, so that it is in the host's snapshot. An instance
// of a module runs one orchestrator at most.
var root = newRootContext(&run{role: roleOrchestrator, pending: make([]*task, 0, 16)})

func newRootContext(r *run) *rootContext {
	ctx, cancel := context.WithCancelCause(context.WithValue(context.Background(), runKey{}, r))
	c := &rootContext{Context: ctx, run: r, done: make(chan struct{})}
	c.request.watchers = []func(){func() {
		cause := context.Canceled
		if reason, _ := c.request.part(partValue); len(reason) > 0 {
			cause = fmt.Errorf("%w: %s", cause, reason)
		}
		cancel(cause)
		close(c.done)
		for _, t := range r.pending {
			if t != nil && t.ctx == c {
				t.giveUp(context.Canceled)
			}
		}
	}}
	return c
}

var background = func() (options optionList) {
	options.flag(tagBackground)
	return options
}()

func (c *rootContext) Done() <-chan struct{} {
	switch caller(1) {
	case "context.(*cancelCtx).propagateCancel", "context.parentCancelCtx":
		// It goes on to call AfterFunc. Should these names change, a deadlock may
		// go unreported, but none is reported wrongly.
	default:
		c.listen(+1)
	}
	return c.done
}

// AfterFunc is how package context ties a derived context to this one.
func (c *rootContext) AfterFunc(f func()) (stop func() bool) {
	c.listen(+1)
	stopInner := context.AfterFunc(c.Context, f)
	return func() bool {
		stopped := stopInner()
		if stopped {
			c.listen(-1)
		}
		return stopped
	}
}

func (c *rootContext) listen(change int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.listeners == 0 {
		c.wait = schedule(kindCancel, "", nil, nil)
	}
	if c.listeners += change; c.listeners == 0 {
		cancelTask(c.wait)
	}
}

// An activityContext ends when its activity has returned, for the sake of the
// goroutines that it leaves behind, which go on during the next. Most activities
// never look at it, so it is made up only when one does.
type activityContext struct {
	run    *run
	once   sync.Once
	inner  context.Context
	cancel context.CancelFunc
}

func (c *activityContext) get() context.Context {
	c.once.Do(func() {
		c.inner, c.cancel = context.WithCancel(context.WithValue(context.Background(), runKey{}, c.run))
		if c.run != current {
			c.cancel()
		}
	})
	return c.inner
}

func (c *activityContext) Deadline() (time.Time, bool) { return time.Time{}, false }
func (c *activityContext) Done() <-chan struct{}       { return c.get().Done() }
func (c *activityContext) Err() error                  { return c.get().Err() }
func (c *activityContext) Value(key any) any           { return c.get().Value(key) }

// caller returns the name of the function that is depth calls above its own caller.
func caller(depth int) string {
	var pc [1]uintptr
	runtime.Callers(2+depth, pc[:])
	frame, _ := runtime.CallersFrames(pc[:]).Next()
	return frame.Function
}
