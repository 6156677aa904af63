package rondo

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"
)

var (
	// mu guards every run and task. Wasm has one thread, but the collector may
	// switch goroutines at any call.
	mu sync.Mutex
	// current is the run under way. A module's instance runs one orchestrator,
	// or activities one after another.
	current *run
)

// A run is one call of an orchestrator or an activity.
type run struct {
	role    role
	pending []*task            // by handle, less one; nil once it has ended
	unread  map[string][]*task // by lower-case name, the waits whose event is delivered but not awaited
	ended   int                // how many tasks have ended

	activity activityContext
}

type runKey struct{}

// runOf returns the run that ctx belongs to, or nil outside any. A context of
// the user's own making belongs to the run under way.
func runOf(ctx context.Context) *run {
	if c, ok := ctx.(*rootContext); ok {
		return c.run
	}
	if r, ok := ctx.Value(runKey{}).(*run); ok {
		return r
	}
	return current
}

func orchestration(ctx context.Context) *run {
	r := runOf(ctx)
	if r == nil || r.role != roleOrchestrator {
		panic("rondo: only an orchestrator can begin tasks or set a status, and only while a rondo host runs it")
	}
	return r
}

// info is empty outside a run, so that a native test can call an activity's function.
func (r *run) info(f field) string {
	if r == nil || r != current {
		return ""
	}
	return string(info(f))
}

// enter runs the function that the host asks for, and reports how it ended.
func enter(role role) {
	var ctx context.Context
	if role == roleOrchestrator {
		current, ctx = root.run, root
		current.begin(context.Background(), &root.request, kindCancel, "", nil, background)
	} else {
		current = &run{role: role}
		current.activity.run, ctx = current, &current.activity
	}
	r := current
	how, payload, options := conclude(ctx, role)

	mu.Lock()
	current = nil
	mu.Unlock()
	finish(how, payload, options)
	if r.activity.cancel != nil {
		r.activity.cancel()
	}
}

// conclude calls the user's function, and returns the arguments of finish.
func conclude(ctx context.Context, role role) (how how, payload []byte, options optionList) {
	defer func() {
		if value := recover(); value != nil {
			err := &Error{Type: typePanic, Message: fmt.Sprint("panic: ", value), Stack: panicStack()}
			err.reason, _ = value.(error)
			how, payload, options = howFailed, []byte(err.Message), describe(err, false)
		}
	}()

	name := info(fieldName)
	fn, ok := functions[role][string(name)]
	if !ok {
		return howFailed, fmt.Appendf(nil, "this module has no %s %q", role, name), nil
	}
	output, err := fn(ctx, info(fieldInput))
	if err == nil {
		return howCompleted, output, nil
	}
	if again, ok := errors.AsType[*continuation](err); ok && role == roleOrchestrator {
		return howContinued, again.input, nil
	}
	return howFailed, []byte(err.Error()), describe(err, ctx.Err() != nil)
}

// panicStack returns the stack of the panic that is being recovered, without
// the SDK's frames above and below the user's.
func panicStack() string {
	stack := string(debug.Stack())
	if _, below, ok := strings.Cut(stack, "\npanic("); ok {
		if lines := strings.SplitN(below, "\n", 3); len(lines) == 3 {
			stack = lines[2]
		}
	}
	if i := strings.Index(stack, "/rondo.conclude("); i >= 0 {
		stack = stack[:strings.LastIndexByte(stack[:i], '\n')+1]
	}
	return stack
}

// deliver hands on what the idle point has returned.
func deliver(h handle) {
	mu.Lock()
	defer mu.Unlock()
	if current == nil {
		return
	}
	if current.role == roleOrchestrator {
		reseed()
	}
	if pending := current.pending; h > 0 && int(h) <= len(pending) && pending[h-1] != nil {
		pending[h-1].deliver()
	}
}
