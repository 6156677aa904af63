package host_test

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rondohost/rondo/host"
	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/internal/scripted"
)

// A counting store counts the calls about instances. If fault is set, the first
// commit returns what that makes of it.
type counting struct {
	store.Store
	writes, reads atomic.Int64
	fault         atomic.Pointer[func(commit func()) error]
}

func (s *counting) Create(ctx context.Context, inst store.Instance, first store.Item, once bool) error {
	s.writes.Add(1)
	return s.Store.Create(ctx, inst, first, once)
}

func (s *counting) Commit(ctx context.Context, partition int, epoch int64, changes []store.Change) (stale []string, err error) {
	s.writes.Add(1)
	commit := func() { stale, err = s.Store.Commit(ctx, partition, epoch, changes) }
	if fault := s.fault.Swap(nil); fault != nil {
		return nil, (*fault)(commit)
	}
	time.Sleep(time.Millisecond)
	commit()
	return stale, err
}

func (s *counting) Get(ctx context.Context, ids ...string) ([]store.Instance, error) {
	s.reads.Add(1)
	return s.Store.Get(ctx, ids...)
}

func (s *counting) Load(ctx context.Context, id string, scope store.Scope) (store.Instance, []store.Item, error) {
	s.reads.Add(1)
	return s.Store.Load(ctx, id, scope)
}

// owner returns a host that has every partition, and whose client watches the store.
func (h *hub) owner() (*host.Host, *counting) {
	s := &counting{Store: h.store}
	running, _ := h.serve(host.Config{Store: s})
	_, err := running.Wait(h.t.Context(), h.start("chain", "0"))
	h.must(err)
	time.Sleep(time.Second)
	s.writes.Store(0)
	s.reads.Store(0)
	return running, s
}

func TestAChainStartedOnItsOwnerCostsAWriteForEachStepAndNoRead(t *testing.T) {
	inHub(t, basics, func(t *testing.T, h *hub) {
		owner, s := h.owner()
		id, err := owner.Start(t.Context(), "chain", []byte("5"), host.StartOptions{})
		h.must(err)
		if stored := h.status(id); stored.Status != store.Running {
			t.Errorf("when the start returned, the store had it as %s", stored.Status)
		}
		ended, err := owner.Wait(t.Context(), id)
		h.must(err)
		if synctest.Wait(); string(ended.Output) != "5" || s.writes.Load() != 6 || s.reads.Load() != 0 {
			t.Errorf("got %s with %d writes and %d reads", ended.Output, s.writes.Load(), s.reads.Load())
		}
	})
}

func TestAWaitSeesWhatEndedInItsFirstStep(t *testing.T) {
	inHub(t, basics, func(t *testing.T, h *hub) {
		owner, _ := h.owner()
		began := time.Now()
		id, err := owner.Start(t.Context(), "chain", []byte("0"), host.StartOptions{})
		h.must(err)
		if ended, err := owner.Wait(t.Context(), id); err != nil || ended.Status != store.Completed || time.Since(began) > time.Second {
			t.Errorf("got %v, %v after %v", ended, err, time.Since(began))
		}
	})
}

func TestAStartDoesNotWaitForASlowFirstStep(t *testing.T) {
	var runs atomic.Int64
	inHub(t, basics, func(t *testing.T, h *hub) {
		h.deploy(&scripted.Module{Orchestrators: orchestrators{"slow": func(g *guest) {
			runs.Add(1)
			time.Sleep(5 * time.Second)
			g.Complete(g.Must(g.Event("go")))
		}}})
		owner, _ := h.owner()
		id, err := owner.Start(t.Context(), "slow", nil, host.StartOptions{})
		h.must(err)
		if stored := h.status(id); stored.Status != store.Pending {
			t.Errorf("when the start returned, the store had it as %s", stored.Status)
		}
		h.must(h.Raise(t.Context(), id, "go", []byte("7"), host.RaiseOptions{}))
		if h.completes(id, "7"); runs.Load() != 1 {
			t.Errorf("its first step ran %d times", runs.Load())
		}
	})
}

func TestAStartOnItsOwnerLeavesATakenIDAlone(t *testing.T) {
	inHub(t, basics, func(t *testing.T, h *hub) {
		owner, _ := h.owner()
		parked, ended := h.start("echo", ""), h.start("chain", "2")
		h.completes(ended, "2")
		for _, id := range []string{parked, ended} {
			for steps := range 2 {
				if _, err := owner.Start(t.Context(), "chain", []byte(strconv.Itoa(steps)), host.StartOptions{ID: id}); !errors.Is(err, host.ErrExists) {
					t.Errorf("a second start got %v", err)
				}
			}
		}
		h.must(h.Raise(t.Context(), parked, "go", []byte("7"), host.RaiseOptions{}))
		h.completes(parked, "7")
		h.completes(ended, "2")
	})
}

func TestAStartOnAHostThatWasFencedOutIsStored(t *testing.T) {
	inHub(t, basics, func(t *testing.T, h *hub) {
		owner, s := h.owner()
		s.fault.Store(new(func(func()) error { return store.ErrFenced }))
		id, err := owner.Start(t.Context(), "chain", []byte("3"), host.StartOptions{})
		h.must(err)
		h.completes(id, "3")
	})
}

func TestAWaitRightAfterAReplacementGetsTheNewInstance(t *testing.T) {
	for _, chosen := range []string{"", "a"} {
		inHub(t, basics, func(t *testing.T, h *hub) {
			owner, _ := h.serve(host.Config{})
			time.Sleep(time.Second)
			id, err := owner.Start(t.Context(), "chain", []byte("1"), host.StartOptions{ID: chosen})
			h.must(err)
			synctest.Wait()
			_, err = h.Start(t.Context(), "chain", []byte("2"), host.StartOptions{ID: id, Replace: true})
			h.must(err)
			if ended, err := owner.Wait(t.Context(), id); err != nil || string(ended.Output) != "2" {
				t.Errorf("got %v, %v", ended, err)
			}
		})
	}
}

func TestAStartWhoseFirstCommitFailsIsAcknowledgedOnlyIfItIsStored(t *testing.T) {
	for _, lands := range []bool{false, true} {
		inHub(t, basics, func(t *testing.T, h *hub) {
			owner, s := h.owner()
			s.fault.Store(new(func(commit func()) error {
				if lands {
					commit()
				}
				return errors.New("connection reset")
			}))
			_, err := owner.Start(t.Context(), "chain", []byte("3"), host.StartOptions{ID: "a"})
			if (err == nil) != lands {
				t.Fatalf("the commit landed: %t; the start got %v", lands, err)
			}
			if time.Sleep(time.Minute); lands {
				h.completes("a", "3")
			} else if _, err := h.Status(t.Context(), "a"); !errors.Is(err, host.ErrNotFound) {
				t.Errorf("its status: %v", err)
			}
		})
	}
}
