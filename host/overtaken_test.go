package host_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rondohost/rondo/host"
	"github.com/rondohost/rondo/host/sandbox"
	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/internal/scripted"
)

// A lagging store takes a minute each way over the chosen kinds of call, so that
// a test can overtake them. It gives no hints of what has ended.
type lagging struct {
	store.Store
	history, swap, create atomic.Bool
}

func lag(chosen *atomic.Bool) {
	if chosen.Load() {
		time.Sleep(time.Minute)
	}
}

func (s *lagging) History(ctx context.Context, id, execution string, generation, from, to int) ([][]byte, error) {
	lag(&s.history)
	return s.Store.History(ctx, id, execution, generation, from, to)
}

func (s *lagging) Swap(ctx context.Context, c store.Change) error {
	lag(&s.swap)
	defer lag(&s.swap)
	return s.Store.Swap(ctx, c)
}

func (s *lagging) Create(ctx context.Context, inst store.Instance, first store.Item, once bool) error {
	lag(&s.create)
	defer lag(&s.create)
	return s.Store.Create(ctx, inst, first, once)
}

func (s *lagging) Watch(ctx context.Context, topic store.Topic, hint func(string)) {
	if topic != store.TopicEnded {
		s.Store.Watch(ctx, topic, hint)
	}
}

// family has a parent that waits for its child, whose activity fails.
func family(starts *atomic.Int64) *scripted.Module {
	return &scripted.Module{
		Orchestrators: orchestrators{
			"parent": func(g *guest) { g.Complete(g.Must(g.Child("kid", ""))) },
			"kid":    func(g *guest) { g.Complete(g.Must(g.Activity("step", ""))) },
		},
		Activities: activities{"step": func(context.Context, sandbox.Call) ([]byte, error) {
			starts.Add(1)
			return nil, errors.New("outage")
		}},
	}
}

func TestAHistoryThatIsPurgedDuringARewindIsNotCalledDamaged(t *testing.T) {
	inHub(t, family(new(atomic.Int64)), func(t *testing.T, h *hub) {
		h.serve(host.Config{})
		id := h.start("kid", "")
		h.ends(id, store.Failed)
		slow := &lagging{Store: h.store}
		slow.history.Store(true)
		client := host.NewClient(slow, h.loader)
		defer client.Close()

		time.AfterFunc(time.Second, func() { _, _ = h.Purge(t.Context(), id, host.PurgeOptions{}) })
		if _, err := client.Rewind(t.Context(), id, host.RewindOptions{}); !errors.Is(err, host.ErrNotFound) {
			t.Errorf("the rewind got %v", err)
		}
	})
}

func TestAWaiterIsToldOfAPurgeThoughTheIDIsUsedAgain(t *testing.T) {
	inHub(t, basics, func(t *testing.T, h *hub) {
		client := host.NewClient(&lagging{Store: h.store}, h.loader)
		defer client.Close()
		id := h.start("echo", "")
		told := make(chan error)
		go func() {
			_, err := client.Wait(t.Context(), id)
			told <- err
		}()
		synctest.Wait()

		_, err := h.Purge(t.Context(), id, host.PurgeOptions{Force: true})
		h.must(err)
		_, err = h.Start(t.Context(), "chain", []byte("1"), host.StartOptions{ID: id})
		h.must(err)
		h.serve(host.Config{})
		if err := <-told; !errors.Is(err, host.ErrNotFound) {
			t.Errorf("the waiter got %v", err)
		}
	})
}

func TestARewindThatATerminateOvertakesStartsNoChild(t *testing.T) {
	for name, purged := range map[string]bool{"a failed child": false, "a purged child": true} {
		t.Run(name, func(t *testing.T) {
			var starts atomic.Int64
			inHub(t, family(&starts), func(t *testing.T, h *hub) {
				slow := &lagging{Store: h.store}
				h.serve(host.Config{Store: slow})
				id := h.start("parent", "")
				if kid := h.ends(id, store.Failed).Execution + "-1"; purged {
					_, err := h.Purge(t.Context(), kid, host.PurgeOptions{})
					h.must(err)
				}

				synctest.Wait()
				slow.swap.Store(!purged)
				slow.create.Store(purged)
				_, err := h.Rewind(t.Context(), id, host.RewindOptions{Force: true})
				h.must(err)
				time.Sleep(time.Second)
				h.must(h.Terminate(t.Context(), id, host.TerminateOptions{}))
				time.Sleep(time.Hour)
				if n := starts.Load(); n != 1 {
					t.Errorf("the child's activity started %d times, want only the once before the rewind", n)
				}
			})
		})
	}
}

// forgetful loses the reply to the creation of a child, and purges that child.
type forgetful struct {
	store.Store
	purge func(id string)
}

func (s forgetful) Create(ctx context.Context, inst store.Instance, first store.Item, once bool) error {
	if err := s.Store.Create(ctx, inst, first, once); err != nil {
		return err
	}
	s.purge(inst.ID)
	return errors.New("the reply was lost")
}

func TestAForcedRewindDoesNotBringBackAChildThatCameAfterIt(t *testing.T) {
	var starts atomic.Int64
	module := family(&starts)
	module.Activities["flaky"] = func(context.Context, sandbox.Call) ([]byte, error) {
		if starts.Add(1) == 1 {
			return nil, errors.New("outage")
		}
		return nil, nil
	}
	module.Orchestrators["parent"] = func(g *guest) {
		g.Must(g.Activity("flaky", ""))
		g.Complete(g.Must(g.Child("kid", "")))
	}
	inHub(t, module, func(t *testing.T, h *hub) {
		var births atomic.Int64
		h.serve(host.Config{Store: forgetful{h.store, func(id string) {
			births.Add(1)
			_, _ = h.Purge(t.Context(), id, host.PurgeOptions{Force: true})
		}}})
		id := h.start("parent", "")
		h.ends(id, store.Failed)
		_, err := h.Rewind(t.Context(), id, host.RewindOptions{Force: true})
		h.must(err)
		time.Sleep(time.Hour)
		if n := births.Load(); n != 1 {
			t.Errorf("the child was created %d times", n)
		}
	})
}
