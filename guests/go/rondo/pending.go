package rondo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A task is the part of a [Task] that does not depend on its type. It ends
// once: the host delivers it, or it is given up.
type task struct {
	run    *run
	ctx    context.Context
	kind   kind
	name   string
	handle handle // 0 if the host never heard of it

	done     chan struct{} // nil until someone needs it
	watchers []func()      // called when it ends, with mu held
	rank     int           // its place among the tasks that have ended, from 1
	err      error         // why it was given up
}

func (t *task) String() string { return fmt.Sprintf("%v %q", t.kind, t.name) }

// begin schedules a task, unless ctx has ended already.
func (r *run) begin(ctx context.Context, t *task, kind kind, name string, input []byte, options optionList) {
	mu.Lock()
	defer mu.Unlock()
	t.run, t.ctx, t.kind, t.name = r, ctx, kind, name
	if err := ctx.Err(); err != nil {
		t.giveUp(err)
		return
	}
	if kind == kindEvent {
		r.reclaim(name)
	}
	t.handle = schedule(kind, name, input, options)
	for len(r.pending) < int(t.handle) {
		r.pending = append(r.pending, nil)
	}
	r.pending[t.handle-1] = t

	// The root context gives up its own tasks, which costs a step far less.
	if _, isRoot := ctx.(*rootContext); !isRoot && ctx.Done() != nil {
		stop := context.AfterFunc(ctx, t.expire)
		t.watchers = append(t.watchers, func() { stop() })
	}
}

// refuse fails a task without scheduling it.
func (r *run) refuse(t *task, err error) {
	mu.Lock()
	defer mu.Unlock()
	t.run, t.err = r, err
	t.end()
}

// reclaim takes back the events that were delivered to waits whose context has
// ended since. Until someone else asks for it, such an event can still be
// awaited, because it came in time.
func (r *run) reclaim(name string) {
	for _, t := range slices.Clone(r.unread[strings.ToLower(name)]) {
		if err := t.ctx.Err(); err != nil {
			t.giveUp(err)
		}
	}
}

// deliver ends the task that the host has named. The caller holds mu.
func (t *task) deliver() {
	if t.kind == kindEvent {
		if t.run.unread == nil {
			t.run.unread = map[string][]*task{}
		}
		key := strings.ToLower(t.name)
		t.run.unread[key] = append(t.run.unread[key], t)
	}
	t.end()
}

// release takes a wait off the list of those with an unread event, and reports
// whether it was there. The caller holds mu.
func (t *task) release() bool {
	if t.kind != kindEvent {
		return false
	}
	key := strings.ToLower(t.name)
	i := slices.Index(t.run.unread[key], t)
	if i >= 0 {
		t.run.unread[key] = slices.Delete(t.run.unread[key], i, i+1)
	}
	return i >= 0
}

func (t *task) expire() {
	mu.Lock()
	defer mu.Unlock()
	if t.rank == 0 {
		t.giveUp(t.ctx.Err())
	}
}

func (t *task) cancel() {
	mu.Lock()
	defer mu.Unlock()
	t.giveUp(context.Canceled)
}

// giveUp cancels a task that is pending or holds an unread event, for the
// reason that a context would give. The caller holds mu.
func (t *task) giveUp(reason error) {
	if t.rank > 0 && !t.release() {
		return
	}
	if t.handle != 0 && t.run == current {
		cancelTask(t.handle)
	}
	err := &Error{Type: typeCanceled, Message: reason.Error(), task: t.String(), reason: reason}
	if errors.Is(reason, context.DeadlineExceeded) {
		err.Type, err.cause = typeTimeout, t.handle
	}
	t.err = err
	if t.rank == 0 {
		t.end()
	}
}

func (t *task) end() {
	if t.handle != 0 {
		t.run.pending[t.handle-1] = nil
	}
	t.run.ended++
	t.rank = t.run.ended
	if t.done != nil {
		close(t.done)
	}
	for _, notify := range t.watchers {
		notify()
	}
	t.watchers = nil
}

// channel returns a channel that is closed once the task has ended.
func (t *task) channel() <-chan struct{} {
	mu.Lock()
	defer mu.Unlock()
	if t.done == nil {
		if t.done = make(chan struct{}); t.rank > 0 {
			close(t.done)
		}
	}
	return t.done
}

// block returns when the task has ended. A goroutine that is alone takes the
// deliveries itself, since a trip through Go's scheduler and the bell would cost
// more than the rest of a short step.
func (t *task) block() {
	for t.rank == 0 {
		if t.run == current && alone() {
			deliver(next(forever))
		} else {
			<-t.channel()
		}
	}
}

// await blocks until the task has ended, and reads its outcome.
func (t *task) await() ([]byte, error) {
	t.block()
	mu.Lock()
	defer mu.Unlock()
	if t.err != nil {
		return nil, t.err
	}
	t.release()
	if value, ok := t.part(partValue); ok {
		return value, nil
	}
	text := func(p part) string {
		b, _ := t.part(p)
		return string(b)
	}
	return nil, &Error{Type: text(partType), Message: text(partMessage), Stack: text(partStack), task: t.String(), cause: t.handle}
}

// part reads from the task's outcome. A goroutine that an activity left behind
// gets nothing, since its handles now mean other tasks. The caller holds mu.
func (t *task) part(p part) ([]byte, bool) {
	if t.run != current {
		return nil, false
	}
	return result(t.handle, p)
}
