package host

import (
	"context"
	"sync"
	"time"

	"github.com/rondohost/rondo/host/store"
)

// jobs knows every claim that this host means to hold. One is entered before the
// store is asked for it, so a stored claim that is not here is an orphan.
type jobs struct {
	// ctx ends when the host has stopped waiting for the store.
	ctx     context.Context
	giveUp  context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	all      map[jobKey]*job
	expected map[store.Claim]bool // of a receive that is under way
}

type jobKey struct {
	instance, key string
	claim         store.Claim
}

func keyOf(item store.Item) jobKey { return jobKey{item.Instance, item.Key, item.Claim} }

func newJobs() *jobs {
	js := &jobs{all: map[jobKey]*job{}, expected: map[store.Claim]bool{}}
	js.ctx, js.giveUp = context.WithCancel(context.Background())
	return js
}

// expect enters a claim whose activities are not known yet, until done is called.
func (js *jobs) expect(claim store.Claim) (done func()) {
	js.mu.Lock()
	defer js.mu.Unlock()
	js.expected[claim] = true
	return func() {
		js.mu.Lock()
		defer js.mu.Unlock()
		delete(js.expected, claim)
	}
}

func (js *jobs) add(item store.Item, w *worker, slot *slot) *job {
	j := &job{item: item, worker: w, slot: slot}
	j.ctx, j.cancel = context.WithCancel(context.Background())
	js.mu.Lock()
	defer js.mu.Unlock()
	js.all[keyOf(item)] = j
	return j
}

// start counts a job as running, until it is removed.
func (js *jobs) start(j *job) {
	js.running.Add(1)
	js.mu.Lock()
	defer js.mu.Unlock()
	j.since = time.Now()
}

func (js *jobs) remove(j *job) {
	j.cancel()
	js.mu.Lock()
	defer js.mu.Unlock()
	delete(js.all, keyOf(j.item))
	if !j.since.IsZero() {
		js.running.Done()
	}
}

// holds reports whether a stored claim is one that this host means to hold.
func (js *jobs) holds(item store.Item) bool {
	js.mu.Lock()
	defer js.mu.Unlock()
	return js.expected[item.Claim] || js.all[keyOf(item)] != nil
}

// started returns the jobs that have been running for at least a time.
func (js *jobs) started(age time.Duration) map[jobKey]*job {
	js.mu.Lock()
	defer js.mu.Unlock()
	started := map[jobKey]*job{}
	for key, j := range js.all {
		if !j.since.IsZero() && time.Since(j.since) >= age {
			started[key] = j
		}
	}
	return started
}

// drain waits for the jobs. Those that outlast the time-out are cancelled and
// hand their activities back. One that ignores that too is left to recovery.
func (js *jobs) drain(timeout time.Duration) {
	defer js.giveUp()
	idle := newSignal()
	go func() {
		js.running.Wait()
		close(idle)
	}()
	idle.wait(js.ctx, timeout)
	for _, j := range js.started(0) {
		j.cancel()
	}
	idle.wait(js.ctx, leaveTimeout)
}
