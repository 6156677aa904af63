package host

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/internal/codec"
	"github.com/rondohost/rondo/replay"
)

var (
	errPagesMissing = fmt.Errorf("pages are missing: %w", codec.ErrDamaged)
	// errMoved means that a history is gone since its row was read: the instance has
	// continued as new, or was purged. The caller must begin again from the row.
	errMoved = fmt.Errorf("it was %w", store.ErrConflict)
)

// steady repeats a read of a row and its history until the two belong together.
func steady[T any](read func() (T, error)) (T, error) {
	for {
		if found, err := read(); !errors.Is(err, errMoved) {
			return found, err
		}
	}
}

// history reads the generation that an instance's row names, from a page on.
func (c *Client) history(ctx context.Context, inst *instance, from int) ([]replay.Event, error) {
	if from >= inst.Pages {
		return nil, nil
	}
	var events []replay.Event
	pages, err := c.store.History(ctx, inst.ID, inst.Execution, inst.Generation, from, inst.Pages)
	if want := inst.Pages - from; err == nil && len(pages) < want {
		err = c.whyMissing(ctx, inst)
	} else if err == nil {
		events, err = replay.Decode(pages...)
	}
	if err != nil {
		return nil, fmt.Errorf("the history of instance %q: %w", inst.ID, err)
	}
	return events, nil
}

// whyMissing tells a history that has lost pages from one that has moved on.
func (c *Client) whyMissing(ctx context.Context, inst *instance) error {
	switch now, err := c.get(ctx, inst.ID); {
	case err == nil && now.Execution == inst.Execution && now.Generation == inst.Generation:
		return errPagesMissing
	case err == nil || errors.Is(err, ErrNotFound):
		return errMoved
	default:
		return err
	}
}

// damaged reports whether an error is about what was stored, and so will not pass.
func damaged(err error) bool {
	_, disordered := errors.AsType[*replay.HistoryError](err)
	return disordered || errors.Is(err, codec.ErrDamaged)
}

// History returns an instance's events. Each rewind begins a new generation;
// they count from 1, and 0 is the current one. A continue-as-new starts over.
// An instance that has not run yet has only its ExecutionStarted.
func (c *Client) History(ctx context.Context, id string, generation int) ([]replay.Event, error) {
	return steady(func() ([]replay.Event, error) {
		inst, items, err := c.load(ctx, id, store.Owed)
		if err != nil {
			return nil, err
		}
		switch newest := inst.generation(); {
		case generation < 0 || generation > newest:
			return nil, refuse(ErrInvalid, "instance %q has no generation %d; its newest is %d", id, generation, newest)
		case generation != 0 && generation != newest:
			pages, err := c.store.History(ctx, id, inst.Execution, inst.Oldest+generation-1, 0, store.AllPages)
			if err != nil {
				return nil, fmt.Errorf("the history of instance %q: %w", id, err)
			}
			return replay.Decode(pages...)
		case inst.Pages == 0:
			return pendingStart(items)
		}
		return c.history(ctx, inst, 0)
	})
}

// generation is the number of the current generation, as users count.
func (inst *instance) generation() int { return inst.Generation - inst.Oldest + 1 }

// pendingStart returns the ExecutionStarted that waits among the items, if any.
func pendingStart(items []store.Item) ([]replay.Event, error) {
	for _, item := range items {
		if item.Key == startKey {
			events, err := replay.Decode(item.Body)
			return events[:min(1, len(events))], err
		}
	}
	return nil, nil
}

// How often Follow looks: at once after news, and ever less often without.
const (
	followPauseMin = 25 * time.Millisecond
	followPauseMax = time.Second
)

// Follow yields an instance's events as they are recorded, from its first until
// it has ended. A rewind or a continue-as-new begins a history anew, with an
// ExecutionStarted. An error ends the sequence.
func (c *Client) Follow(ctx context.Context, id string) iter.Seq2[replay.Event, error] {
	return func(yield func(replay.Event, error) bool) {
		ended, stop := c.waiters.add(id)
		defer stop()
		var seen store.Instance
		for pause := followPauseMin; ; pause = min(pause+pause/2, followPauseMax) {
			inst, err := c.get(ctx, id)
			var events []replay.Event
			if err == nil {
				if inst.Execution != seen.Execution || inst.Generation != seen.Generation {
					seen.Pages = 0
				}
				events, err = c.history(ctx, inst, seen.Pages)
			}
			if errors.Is(err, errMoved) {
				continue
			} else if err != nil {
				yield(replay.Event{}, err)
				return
			}
			for _, e := range events {
				if pause = followPauseMin; !yield(e, nil) {
					return
				}
			}
			if seen = inst.Instance; seen.Status.Ended() {
				return
			}
			select {
			case <-ctx.Done():
			case <-ended:
			case <-time.After(pause):
			}
		}
	}
}
