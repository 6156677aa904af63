package rondo

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
)

// A Task is an activity, a child or a wait for an event that has begun. It runs
// whether or not it is awaited, and is cancelled if its context ends first. Its
// methods may be called from any goroutine, any number of times.
type Task[T any] struct {
	task  task
	once  sync.Once
	value T
	err   error
}

// Await blocks until the task has ended, and returns its value. If the task
// failed or was given up, the error is an [*Error]. Return that error, or one
// that wraps it, and a rewind knows what to run again.
func (t *Task[T]) Await() (T, error) {
	t.once.Do(func() {
		var payload []byte
		if payload, t.err = t.task.await(); t.err != nil {
			return
		}
		if err := decode(payload, &t.value); err != nil {
			t.err = fmt.Errorf("%v: decoding its value: %w", &t.task, err)
		}
	})
	return t.value, t.err
}

// Done returns a channel for select, which is closed once Await would not block.
func (t *Task[T]) Done() <-chan struct{} { return t.task.channel() }

// Cancel gives up the task, and Await then reports [context.Canceled]. An
// activity that has not started never does, and one that is running finishes
// but is not retried. A child runs on. A wait gives back an event that was not
// awaited. Any other task that has ended keeps its outcome.
func (t *Task[T]) Cancel() { t.task.cancel() }

// All waits for every task, and returns their values in the order of its
// arguments. At the first failure it returns that error, and the rest run on.
func All[T any](tasks ...*Task[T]) ([]T, error) {
	values := make([]T, len(tasks))
	ended := watch(tasks)
	for range tasks {
		i := <-ended
		var err error
		if values[i], err = tasks[i].Await(); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// Race waits for the first task to end, cancels the others, and returns the
// winner's index and outcome. To race tasks of different types, or a task and a
// timer, select on [Task.Done]. Race panics if there are no tasks.
func Race[T any](tasks ...*Task[T]) (int, T, error) {
	if len(tasks) == 0 {
		panic("rondo: Race needs at least one task")
	}
	winner := <-watch(tasks)
	value, err := tasks[winner].Await()
	for _, t := range tasks {
		t.Cancel()
	}
	return winner, value, err
}

// watch returns a channel that gets the index of each task, in the order in
// which they ended or will end. It needs no goroutine, so a wide join is cheap.
func watch[T any](tasks []*Task[T]) <-chan int {
	mu.Lock()
	defer mu.Unlock()
	ended := make(chan int, len(tasks))
	var already []int
	for i, t := range tasks {
		if t.task.rank > 0 {
			already = append(already, i)
		} else {
			t.task.watchers = append(t.task.watchers, func() { ended <- i })
		}
	}
	slices.SortFunc(already, func(i, j int) int { return cmp.Compare(tasks[i].task.rank, tasks[j].task.rank) })
	for _, i := range already {
		ended <- i
	}
	return ended
}
