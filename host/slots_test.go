package host_test

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rondohost/rondo/host"
	"github.com/rondohost/rondo/host/sandbox"
	"github.com/rondohost/rondo/host/store"
)

// A stalling store holds every commit and outcome until a channel is closed.
type stalling struct {
	store.Store
	until chan struct{}
}

func (s stalling) Commit(ctx context.Context, partition int, epoch int64, changes []store.Change) ([]string, error) {
	<-s.until
	return s.Store.Commit(ctx, partition, epoch, changes)
}

func (s stalling) Update(ctx context.Context, held store.Claim, item store.Item) error {
	<-s.until
	return s.Store.Update(ctx, held, item)
}

func TestStalledCommitsHoldActivitiesBack(t *testing.T) {
	inHub(t, basics, func(t *testing.T, h *hub) {
		_, stop := h.serve(host.Config{MaxActivities: 1, DrainTimeout: time.Second, Activities: map[string]host.ActivityFunc{
			"step": func(ctx context.Context, _ sandbox.Call) ([]byte, error) {
				<-ctx.Done()
				return nil, ctx.Err()
			},
		}})
		var ids []string
		for range 50 {
			ids = append(ids, h.start("chain", "1"))
		}
		time.Sleep(time.Second)
		stop()

		var started atomic.Int64
		s := stalling{h.store, make(chan struct{})}
		h.serve(host.Config{Store: s, MaxActivities: 2, Activities: map[string]host.ActivityFunc{
			"step": func(ctx context.Context, call sandbox.Call) ([]byte, error) {
				started.Add(1)
				return addOne(ctx, call)
			},
		}})
		time.Sleep(5 * time.Second)
		if n := started.Load(); n < 2 || n > 4 {
			t.Errorf("with 2 slots, %d activities ran and none was recorded", n)
		}
		close(s.until)
		for _, id := range ids {
			h.completes(id, "1")
		}
	})
}

func TestAnActivityThatEndsItsGoroutineIsDeliveredAgain(t *testing.T) {
	inHub(t, basics, func(t *testing.T, h *hub) {
		var exited atomic.Bool
		h.serve(host.Config{MaxActivities: 1, Activities: map[string]host.ActivityFunc{
			"step": func(ctx context.Context, call sandbox.Call) ([]byte, error) {
				if !exited.Swap(true) {
					runtime.Goexit()
				}
				return addOne(ctx, call)
			},
		}})
		h.completes(h.start("chain", "2"), "2")
	})
}
