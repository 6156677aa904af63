package azure_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/internal/azureaccount"
	"github.com/rondohost/rondo/internal/azuretest"
)

// hear watches a topic, and returns a function that waits for an id, or for a hint that names none.
func hear(t *testing.T, s store.Store, topic store.Topic) func(id string) {
	hints := make(chan string, 1<<12)
	go s.Watch(t.Context(), topic, func(id string) { hints <- id })
	<-hints
	return func(id string) {
		t.Helper()
		for timeout := time.After(time.Minute); ; {
			select {
			case got := <-hints:
				if got == id || got == "" {
					return
				}
			case <-timeout:
				t.Fatalf("no hint of %q", id)
			}
		}
	}
}

func TestTheOwnerHearsOfAStartWhoseMessageWasLost(t *testing.T) {
	t.Parallel()
	hub, through := azuretest.NewHub(t), new(azuretest.Transport)
	hub.Config.Partitions = 1
	client, await := hub.Open(t, through), hear(t, hub.Open(t, nil), 0)
	through.Inject(func(kind azuretest.Kind) azuretest.Fault {
		if kind == azuretest.Enqueue {
			return azuretest.Refuse
		}
		return azuretest.None
	})
	must(t, create(newInstance("a"))(t.Context(), client))
	await("a")
}

func TestEveryWorkerHearsOfAnActivityFromAProcessThatClosesAtOnce(t *testing.T) {
	t.Parallel()
	hub := azuretest.NewHub(t)
	owner := hub.Open(t, nil)
	first, second := hear(t, hub.Open(t, nil), store.TopicActivities), hear(t, hub.Open(t, nil), store.TopicActivities)
	inst := newInstance("a")
	must(t, create(inst)(t.Context(), owner))
	must(t, commit(dispatch(inst, 2))(t.Context(), owner))
	must(t, owner.Close())
	first("a")
	second("a")
}

func TestMoreNewsThanAMessageHoldsStillArrives(t *testing.T) {
	t.Parallel()
	hub := azuretest.NewHub(t)
	hub.Config.Partitions = 1
	s, other := hub.Open(t, nil), hub.Open(t, nil)
	owner, waiter := hear(t, other, 0), hear(t, other, store.TopicEnded)
	changes := make([]store.Change, 70)
	var wg sync.WaitGroup
	for i := range changes {
		inst := newInstance(fmt.Sprint(strings.Repeat("<", 1000), i))
		changes[i] = step(inst)
		changes[i].Instance.Status = store.Completed
		wg.Go(func() {
			if err := s.Create(t.Context(), inst, newItem(inst, store.Inbox, "start"), false); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	_, err := s.Commit(t.Context(), 0, 0, changes)
	must(t, err)
	owner(changes[0].Instance.ID)
	waiter(changes[0].Instance.ID)
}

func TestACallThatHangsEndsWithItsContextAndHoldsUpNothing(t *testing.T) {
	t.Parallel()
	hub, through := azuretest.NewHub(t), new(azuretest.Transport)
	s, inst := hub.Open(t, through), newInstance("a")
	must(t, create(inst)(t.Context(), s))
	must(t, commit(dispatch(inst, 2))(t.Context(), s))
	want := store.Want{Claim: mine, Now: epoch, Max: 1, Names: map[string]int{"work": 1}}

	for _, hanging := range []azuretest.Kind{azuretest.Query, azuretest.Transaction} {
		gate, shut := context.WithCancel(t.Context())
		through.Inject(func(kind azuretest.Kind) azuretest.Fault {
			if kind != hanging {
				return azuretest.None
			}
			shut()
			return azuretest.Hang
		})
		if items, _, err := s.Receive(gate, want); len(items) > 0 || !errors.Is(err, context.Canceled) {
			t.Fatalf("with a %s that hangs: %v, %v", hanging, items, err)
		}
		shut()
	}
	through.Inject(nil)
	ctx, cancel := context.WithTimeout(t.Context(), azureaccount.CallTimeout-5*time.Second)
	defer cancel()
	if items, _, err := s.Receive(ctx, want); len(items) != 1 || err != nil {
		t.Fatal(items, err)
	}
}

func TestABusyOldOwnerCannotKeepItsFence(t *testing.T) {
	t.Parallel()
	hub := azuretest.NewHub(t)
	hub.Config.Partitions = 1
	old, successor, inst := hub.Open(t, nil), hub.Open(t, nil), newInstance("a")
	must(t, create(inst)(t.Context(), old))
	busy, stopped := make(chan struct{}, 1), make(chan error)
	go func() {
		var err error
		for c := step(inst); err == nil; c = step(c.Instance) {
			err = commit(c)(t.Context(), old)
			select {
			case busy <- struct{}{}:
			default:
			}
		}
		stopped <- err
	}()
	<-busy
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must(t, successor.Fence(ctx, 0, 1))
	if err := <-stopped; !errors.Is(err, store.ErrFenced) {
		t.Fatal(err)
	}
}

func TestBlobsGoWithWhatPointedToThem(t *testing.T) {
	t.Parallel()
	hub, ctx := azuretest.NewHub(t), t.Context()
	s, inst := hub.Open(t, nil), newInstance("a/b")
	raw, err := azureaccount.Connect(hub.ConnectionString, hub.Config.Hub, http.DefaultClient, nil)
	must(t, err)
	expect := func(when string, want int) {
		t.Helper()
		page, err := raw.Container.NewListBlobsFlatPager(nil).NextPage(ctx)
		must(t, err)
		if got := len(page.Segment.BlobItems); got != want {
			t.Fatalf("%s: %d blobs, want %d", when, got, want)
		}
	}

	inst.State = large
	must(t, create(inst)(ctx, s))
	expect("with a state and a start", 2)
	if err := create(inst)(ctx, s); !errors.Is(err, store.ErrExists) {
		t.Fatal(err)
	}
	expect("after a refused Create", 2)
	c := everything(inst, 45)
	must(t, commit(c)(ctx, s))
	expect("with a new state and a page, after a big change", 2)
	must(t, s.Purge(ctx, inst.ID, c.Instance.Version))
	expect("after the purge", 0)

	rows, err := raw.Table.NewListEntitiesPager(nil).NextPage(ctx)
	must(t, err)
	for _, row := range rows.Entities {
		if strings.Contains(string(row), `"PartitionKey":"p`) && !strings.Contains(string(row), `"RowKey":"t.`) && !strings.Contains(string(row), `"fence"`) {
			t.Errorf("the purge left %s", row)
		}
	}
}
