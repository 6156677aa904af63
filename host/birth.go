package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/rondohost/rondo/host/store"
)

// birthPatience is how long a start waits for its first step to be decided,
// before it stores the instance without.
const birthPatience = 50 * time.Millisecond

// A birth is an instance that is not stored yet, and whose first turn has begun.
// If that turn is quick, its commit creates the instance too, which saves a
// sync. Otherwise the starter creates it, and the commit is an ordinary one.
type birth struct {
	instance instance
	start    store.Item
	taken    atomic.Bool // by the one of the two who is to store it
	done     chan error  // from the turn, if it was that one
}

// errUnborn means that an instance was certainly not stored by its first turn.
var errUnborn = errors.New("not born here")

// launch has a new instance stored along with its first step, if this host owns
// its partition and has room. Otherwise it returns errUnborn.
func (h *Host) launch(ctx context.Context, inst *instance, start store.Item) error {
	p := h.worker.Load().partitionOf(inst.ID)
	// A first step that may have killed the last owner must be counted, so stored first.
	if p == nil || p.careful() || ctx.Err() != nil {
		return errUnborn
	}
	b := &birth{instance: *inst, start: start, done: make(chan error, 1)}
	confirm := h.waiters.follow(inst)
	if !p.admit(b) {
		return errUnborn
	}
	patience := time.NewTimer(birthPatience)
	defer patience.Stop()
	for {
		select {
		case err := <-b.done:
			if err == nil {
				confirm()
			}
			return err
		case <-patience.C:
			if b.take() {
				return errUnborn
			}
		case <-ctx.Done():
			b.take()
			return ctx.Err()
		}
	}
}

func (b *birth) take() bool { return b != nil && !b.taken.Swap(true) }

// decline leaves the instance to its starter, unless one of the two has taken it.
func (b *birth) decline() {
	if b.take() {
		b.done <- errUnborn
	}
}

// commitBirth commits the first change of an instance as the one that creates it.
// That change has consumed the start, or else put it back for later.
func (t *turn) commitBirth(change store.Change) error {
	change.Expect = 0
	change.Delete = slices.DeleteFunc(change.Delete, func(key string) bool { return key == startKey })
	err := t.commit(change)
	switch {
	case errors.Is(err, store.ErrConflict), errors.Is(err, store.ErrFenced), errors.Is(err, errNotOwner):
		t.birth.done <- errUnborn
	case err != nil && t.patient.Err() != nil:
		t.birth.done <- fmt.Errorf("the store did not answer before the host had to let go of the partition: %w", context.DeadlineExceeded)
	default:
		t.birth.done <- err
	}
	return err
}
