// Package rondo is the SDK for writing durable orchestrations in Go.
//
// A guest is a main package that declares its orchestrators and activities as
// package-level variables, and is built with "rondo build":
//
//	var greet = rondo.Activity("greet", func(ctx context.Context, name string) (string, error) {
//		return "Hello, " + name + "!", nil
//	})
//
//	var _ = rondo.Orchestrator("hello", func(ctx context.Context, name string) (string, error) {
//		return greet.Call(ctx, name).Await()
//	})
//
//	func main() {}
//
// An orchestrator is ordinary Go. Goroutines, channels, select, sync, time,
// context, maps and math/rand all behave the same when the host replays it, and
// sleeps and time-outs are durable. It cannot reach the outside world; that is
// what activities are for. Inputs, outputs and events travel as JSON.
package rondo

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// An ActivityDef is a declared activity that takes an I and returns an O.
type ActivityDef[I, O any] struct{ name string }

// Activity declares an activity: a step that may have effects on the world.
// It runs at least once, so give those effects its [IdempotencyKey].
func Activity[I, O any](name string, fn func(context.Context, I) (O, error)) ActivityDef[I, O] {
	declare(roleActivity, name, fn)
	return ActivityDef[I, O]{name}
}

// Call begins the activity. It takes the options [Retry] and [Timeout].
func (a ActivityDef[I, O]) Call(ctx context.Context, input I, options ...Option) *Task[O] {
	return Call[O](ctx, a.name, input, options...)
}

// An OrchestratorDef is a declared orchestrator that takes an I and returns an O.
type OrchestratorDef[I, O any] struct{ name string }

// Orchestrator declares an orchestrator. A request to cancel the instance ends
// the context of fn, with the reason as its [context.Cause]. To run further
// tasks after that, give them a context from [context.WithoutCancel].
func Orchestrator[I, O any](name string, fn func(context.Context, I) (O, error)) OrchestratorDef[I, O] {
	declare(roleOrchestrator, name, fn)
	return OrchestratorDef[I, O]{name}
}

// Call begins a child orchestration. It takes the option [ID].
func (o OrchestratorDef[I, O]) Call(ctx context.Context, input I, options ...Option) *Task[O] {
	return Child[O](ctx, o.name, input, options...)
}

// Call begins an activity by name. It may live in another module or process.
func Call[T any](ctx context.Context, name string, input any, options ...Option) *Task[T] {
	return call[T](ctx, kindActivity, name, input, options)
}

// Child begins a child orchestration by name. It may live in another module.
func Child[T any](ctx context.Context, name string, input any, options ...Option) *Task[T] {
	return call[T](ctx, kindChild, name, input, options)
}

// Event begins a wait for the next event with this name, in any letter case.
// Events that were raised earlier are kept, in order. Only awaiting the task
// consumes its event: one that is given up leaves it for the next wait.
func Event[T any](ctx context.Context, name string) *Task[T] {
	t := new(Task[T])
	orchestration(ctx).begin(ctx, &t.task, kindEvent, name, nil, nil)
	return t
}

func call[T any](ctx context.Context, kind kind, name string, input any, options []Option) *Task[T] {
	r, t := orchestration(ctx), new(Task[T])
	payload, err := encode(input)
	if err != nil {
		r.refuse(&t.task, fmt.Errorf("%v %q: encoding its input: %w", kind, name, err))
	} else {
		r.begin(ctx, &t.task, kind, name, payload, listOf(options))
	}
	return t
}

// SetStatus replaces the instance's custom status, which anyone can read while
// it runs. Nil removes it. It panics if status cannot be encoded as JSON.
func SetStatus(ctx context.Context, status any) {
	orchestration(ctx)
	if status == nil {
		setStatus(nil)
		return
	}
	payload, err := encode(status)
	if err != nil {
		panic(fmt.Errorf("rondo: encoding the status: %w", err))
	}
	setStatus(payload)
}

// InstanceID returns the id of the instance that an orchestrator or activity runs for.
func InstanceID(ctx context.Context) string { return runOf(ctx).info(fieldInstance) }

// IdempotencyKey returns a key that is unique to this call of an activity, and
// the same on every attempt and after a rewind. In an orchestrator it is empty.
func IdempotencyKey(ctx context.Context) string { return runOf(ctx).info(fieldIdempotencyKey) }

// Attempt returns the number of an activity's attempt, from 1. In an orchestrator it is 0.
func Attempt(ctx context.Context) int {
	n, _ := strconv.Atoi(runOf(ctx).info(fieldAttempt))
	return n
}

// A role is what a declared function is.
type role int

const (
	roleOrchestrator role = iota
	roleActivity
)

// String returns the manifest's word.
func (r role) String() string { return [...]string{"orchestrator", "activity"}[r] }

var (
	manifest = []byte("rondo 1\n")
	// functions are by role and name.
	functions = [...]map[string]func(context.Context, []byte) ([]byte, error){roleOrchestrator: {}, roleActivity: {}}
)

// declare adds a function to the module. The host checks the manifest for bad
// and doubled names, except for those that would break its lines.
func declare[I, O any](role role, name string, fn func(context.Context, I) (O, error)) {
	if strings.Contains(name, "\n") {
		panic(fmt.Sprintf("rondo: the name of %s %q has a line break", role, name))
	}
	manifest = fmt.Appendf(manifest, "%s %s\n", role, name)
	functions[role][name] = func(ctx context.Context, payload []byte) ([]byte, error) {
		var input I
		if err := decode(payload, &input); err != nil {
			return nil, NonRetryable(fmt.Errorf("the input does not fit %s %q: %w", role, name, err))
		}
		output, err := fn(ctx, input)
		if err != nil {
			return nil, err
		}
		if payload, err = encode(output); err != nil {
			return nil, NonRetryable(fmt.Errorf("encoding the output of %s %q: %w", role, name, err))
		}
		return payload, nil
	}

	// Package json studies each type once. Doing that now puts the result in
	// the host's snapshot, from which every instance starts.
	_, _ = json.Marshal([]I(nil))
	_, _ = json.Marshal([]O(nil))
}
