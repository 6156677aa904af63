package azure_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/host/store/memory"
	"github.com/rondohost/rondo/internal/azuretest"
	"github.com/rondohost/rondo/lease"
)

type call func(context.Context, store.Store) error

// A scenario returns the calls that lead up to a write, and that write.
type scenario func(inst store.Instance) (setup []call, write call)

func create(inst store.Instance) call {
	return func(ctx context.Context, s store.Store) error {
		first := newItem(inst, store.Inbox, "start")
		first.Body = large
		return s.Create(ctx, inst, first, true)
	}
}

func commit(c store.Change) call {
	return func(ctx context.Context, s store.Store) error {
		stale, err := s.Commit(ctx, store.PartitionOf(c.Instance.ID, s.Partitions()), 0, []store.Change{c})
		if len(stale) > 0 {
			return store.ErrConflict
		}
		return err
	}
}

// dispatch returns a change that leaves an instance with a claimed activity, "task0", and some free ones.
func dispatch(inst store.Instance, n int) store.Change {
	c := step(inst)
	c.Dispatch = tasks(inst, "task", n)
	c.Dispatch[0].Claim = mine
	return c
}

// everything returns a change with edits of every kind, and n more activities.
func everything(inst store.Instance, n int) store.Change {
	inst.Generation, inst.Oldest, inst.Pages = 1, 1, 0
	c := step(inst)
	c.Pages[0] = large
	c.Delete, c.Withdraw = []string{"start", "task2"}, []string{"task0", "task1"}
	c.Put = []store.Item{newItem(inst, store.Inbox, "second"), newItem(inst, store.Inbox, "first")}
	c.Dispatch = append(tasks(inst, "more", n), newItem(inst, store.Activity, "task2"))
	return c
}

var scenarios = map[string]scenario{
	"Create": func(inst store.Instance) ([]call, call) { return nil, create(inst) },
	"Append": func(inst store.Instance) ([]call, call) {
		event := newItem(inst, store.Inbox, "event")
		event.Body = large
		return []call{create(inst)}, func(ctx context.Context, s store.Store) error { return s.Append(ctx, event) }
	},
	"Swap": func(inst store.Instance) ([]call, call) {
		first := dispatch(inst, 3)
		c := everything(first.Instance, 1)
		return []call{create(inst), commit(first)}, func(ctx context.Context, s store.Store) error { return s.Swap(ctx, c) }
	},
	"Commit beyond a transaction": func(inst store.Instance) ([]call, call) {
		first := dispatch(inst, 3)
		return []call{create(inst), commit(first)}, commit(everything(first.Instance, 45))
	},
	"Update": func(inst store.Instance) ([]call, call) {
		outcome := newItem(inst, store.Outcome, "task0")
		outcome.Progress = large
		return []call{create(inst), commit(dispatch(inst, 1))}, func(ctx context.Context, s store.Store) error { return s.Update(ctx, mine, outcome) }
	},
	"Receive": func(inst store.Instance) ([]call, call) {
		return []call{create(inst), commit(dispatch(inst, 3))}, func(ctx context.Context, s store.Store) error {
			_, _, err := s.Receive(ctx, store.Want{Claim: mine, Now: epoch, Max: 5, Names: map[string]int{"work": 5}})
			return err
		}
	},
	"Purge beyond a transaction": func(inst store.Instance) ([]call, call) {
		c := dispatch(inst, 50)
		return []call{create(inst), commit(c)}, func(ctx context.Context, s store.Store) error { return s.Purge(ctx, inst.ID, c.Instance.Version) }
	},
	"SwapRecord": func(inst store.Instance) ([]call, call) {
		swap := func(old lease.Version) call {
			return func(ctx context.Context, s store.Store) error {
				return s.SwapRecord(ctx, old, lease.Record{Key: inst.ID, Version: old + 1, Value: large})
			}
		}
		return []call{swap(0)}, swap(1)
	},
}

// Each write is made by a process that dies at its call 0, then at call 1, and
// so on, either before the call or with the call landing. Another process must
// then see all of the write or none, and be able to make it land exactly once.
func TestACrashAtAnyCallLosesAndDoublesNothing(t *testing.T) {
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hub, through := azuretest.NewHub(t), new(azuretest.Transport)
			hub.Config.Partitions = 1
			r := rig{t: t, through: through, victim: hub.Open(t, through), survivor: hub.Open(t, nil), model: memory.New(hub.Config)}
			n := 0
			for r.crash(scenario, n, azuretest.Refuse) {
				r.crash(scenario, n, []azuretest.Fault{azuretest.LoseReply, azuretest.TimeOut}[n%2])
				n++
			}
			if n < 2 {
				t.Errorf("the write made only %d calls", n)
			}
		})
	}
}

type rig struct {
	t                       *testing.T
	through                 *azuretest.Transport
	victim, survivor, model store.Store
}

// crash runs a scenario with a fault at call n, and reports whether the write got that far.
func (r rig) crash(scenario scenario, n int, fault azuretest.Fault) (reached bool) {
	t, ctx := r.t, r.t.Context()
	inst := newInstance(fmt.Sprintf("call-%d-fault-%d", n, fault))
	setup, write := scenario(inst)
	for _, call := range setup {
		must(t, errors.Join(call(ctx, r.survivor), call(ctx, r.model)))
	}
	before := r.view(r.model, inst, false)
	must(t, write(ctx, r.model))
	after := r.view(r.model, inst, false)

	life, die := context.WithCancel(ctx)
	defer die()
	calls := 0
	r.through.Inject(func(kind azuretest.Kind) azuretest.Fault {
		if kind == azuretest.Note || kind == azuretest.Enqueue {
			return azuretest.None
		}
		switch calls++; {
		case calls <= n:
			return azuretest.None
		case calls == n+1:
			return fault
		}
		die()
		return azuretest.Refuse
	})
	err := write(life, r.victim)
	r.through.Inject(nil)

	equate := cmpopts.EquateEmpty()
	got := r.view(r.survivor, inst, fault == azuretest.Refuse)
	if refused(err) || !gocmp.Equal(got, after, equate) && (err == nil || !gocmp.Equal(got, before, equate)) {
		t.Fatalf("%s: returned %v, and differs from the whole write:\n%.3000s", inst.ID, err, gocmp.Diff(after, got, equate))
	}
	if err := write(ctx, r.survivor); err != nil && !refused(err) {
		t.Fatal(err)
	}
	if diff := gocmp.Diff(after, r.view(r.survivor, inst, false), equate); diff != "" {
		t.Fatalf("%s: after the write was repeated:\n%.3000s", inst.ID, diff)
	}
	for _, inst := range after.Listed {
		must(t, errors.Join(r.survivor.Purge(ctx, inst.ID, inst.Version), r.model.Purge(ctx, inst.ID, inst.Version)))
	}
	return calls > n
}

func refused(err error) bool {
	return errors.Is(err, store.ErrConflict) || errors.Is(err, store.ErrExists)
}

// A view is what can be seen of an instance, with sizes in place of the payloads.
type view struct {
	Due           []string
	Instance      store.Instance
	Items, Claims []store.Item
	Inbox         []string
	History       [2][]int
	Listed        []store.Instance
	Backlog       store.Backlog
	Records       []lease.Record
}

// view looks at an instance. If the owner's regular Due comes first, nobody has
// asked for the instance by the time that its activities are counted.
func (r rig) view(s store.Store, inst store.Instance, dueFirst bool) (v view) {
	ctx := r.t.Context()
	var errs [8]error
	load := func() {
		if v.Instance, v.Items, errs[0] = s.Load(ctx, inst.ID, store.Everything); errors.Is(errs[0], store.ErrNotFound) {
			errs[0] = nil
		}
	}
	if !dueFirst {
		load()
	}
	v.Due, _, errs[1] = s.Due(ctx, 0, epoch, 10)
	v.Claims, errs[2] = s.Claims(ctx)
	v.Backlog, errs[3] = s.Backlog(ctx, epoch)
	if dueFirst {
		load()
	}
	v.Listed, _, errs[4] = s.List(ctx, store.Query{Limit: 10})
	v.Records, errs[5] = s.Records(ctx, inst.ID)
	for generation := range v.History {
		var pages [][]byte
		pages, errs[6+generation] = s.History(ctx, inst.ID, inst.Execution, generation, 0, store.AllPages)
		for _, page := range pages {
			v.History[generation] = append(v.History[generation], len(page))
		}
	}
	must(r.t, errors.Join(errs[:]...))

	for i, it := range v.Items {
		if it.Kind == store.Inbox {
			v.Inbox = append(v.Inbox, it.Key)
		}
		v.Items[i].Body, v.Items[i].Progress = fmt.Append(nil, len(it.Body)), fmt.Append(nil, len(it.Progress))
	}
	for i, record := range v.Records {
		v.Records[i].Value = fmt.Append(nil, len(record.Value))
	}
	for _, items := range [][]store.Item{v.Items, v.Claims} {
		slices.SortFunc(items, func(a, b store.Item) int { return cmp.Compare(a.Key, b.Key) })
	}
	return v
}
