package storetest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/host/store/memory"
)

var modelTests = []func(*hub){randomCallsAgreeWithTheMemoryStore}

// A trial makes the same random calls on a store and on a model of it.
type trial struct {
	*hub
	model  *hub
	random *rand.Rand
}

func randomCallsAgreeWithTheMemoryStore(h *hub) {
	model := *h
	model.s = memory.New(store.Config{Partitions: h.s.Partitions()})
	t := trial{h, &model, rand.New(rand.NewPCG(7, 11))}
	ids := []string{h.idIn(0, "a"), h.idIn(0, "b"), h.idIn(1, "c")}
	for n := range 300 {
		id := ids[t.random.IntN(len(ids))]
		what := fmt.Sprintf("after call %d, %s: ", n, t.call(id))
		inst, items, err := h.s.Load(h.Context(), id, store.Everything)
		wantInst, wantItems, wantErr := model.s.Load(h.Context(), id, store.Everything)
		h.is(err, wantErr)
		h.equal(what+"instance", inst, wantInst)
		h.sameItems(what+"items", items, wantItems...)
		h.equal(what+"inbox", inbox(items), inbox(wantItems))
		if n%10 == 0 {
			h.sameItems(what+"claims", h.claims(), model.claims()...)
			h.equal(what+"backlog", h.backlog(h.now), model.backlog(h.now))
			h.equal(what+"history", h.history(inst, inst.Oldest, 0), model.history(inst, inst.Oldest, 0))
			got, _ := h.due(0, h.now, 10)
			want, _ := model.due(0, h.now, 10)
			h.equal(what+"due", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
		}
	}
}

func (t trial) both(call func(s store.Store) error) {
	t.Helper()
	t.is(call(t.s), call(t.model.s))
}

// call makes one call that concerns an instance, and returns its name.
func (t trial) call(id string) string {
	ctx := t.Context()
	inst, items, err := t.model.s.Load(ctx, id, store.Everything)
	held := slices.DeleteFunc(items, func(it store.Item) bool { return it.Claim == store.Claim{} })
	switch n := t.random.IntN(30); {
	case err != nil && n%3 == 0:
		c := t.randomChange(t.instance(id))
		c.Expect = 0
		t.commit(c)
		t.model.commit(c)
		return "Commit of a new instance"
	case err != nil:
		inst = t.instance(id)
		t.both(func(s store.Store) error { return s.Create(ctx, inst, t.first(inst), n%2 == 0) })
		return "Create"
	case n == 0:
		t.both(func(s store.Store) error { return s.Purge(ctx, id, inst.Version) })
		return "Purge"
	case n < 5:
		it := t.randomItem(store.Instance{ID: id}, store.Inbox, fmt.Sprint("event", t.random.IntN(3)))
		t.both(func(s store.Store) error { return s.Append(ctx, it) })
		return "Append"
	case n < 8:
		want := t.want(100)
		t.sameItems("received", t.drain(want), t.model.drain(want)...)
		return "Receive"
	case n < 18 && len(held) > 0:
		it := held[t.random.IntN(len(held))]
		update := []store.Item{settled(it), freed(it), claimed(it, newClaim())}[n%3]
		t.both(func(s store.Store) error { return s.Update(ctx, it.Claim, update) })
		return "Update"
	case n%2 == 0:
		c := t.randomChange(inst)
		t.both(func(s store.Store) error { return s.Swap(ctx, c) })
		return "Swap"
	default:
		c := t.randomChange(inst)
		t.commit(c)
		t.model.commit(c)
		return "Commit"
	}
}

func (t trial) randomItem(inst store.Instance, kind store.Kind, key string) store.Item {
	it := t.item(inst, kind, key)
	it.Due, it.Body = t.at(time.Duration(t.random.IntN(5)-3)*time.Hour), noise(t.random.IntN(20))
	if kind == store.Activity {
		if it.Rank = t.random.IntN(100); it.Rank%2 == 0 {
			it.Claim = newClaim()
		}
	}
	return it
}

func (t trial) randomChange(inst store.Instance) store.Change {
	if t.random.IntN(8) == 0 {
		inst.Generation, inst.Pages = inst.Generation+1, 0
		inst.Oldest += t.random.IntN(inst.Generation - inst.Oldest + 1)
	}
	c := step(inst, numbered(fmt.Sprint("page ", inst.Pages, "+"), t.random.IntN(3))...)
	if t.random.IntN(6) == 0 {
		c.Instance.Status, c.Instance.Ended = store.Failed, t.now
	}
	for _, owed := range []store.Item{
		t.randomItem(inst, store.Inbox, "event1"), t.randomItem(inst, store.Inbox, "event0"), t.randomItem(inst, store.Wake, "wake"),
	} {
		switch t.random.IntN(4) {
		case 0:
			c.Delete = append(c.Delete, owed.Key)
		case 1:
			c.Put = append(c.Put, owed)
		}
	}
	for _, key := range numbered("task", 4) {
		task := t.randomItem(inst, store.Activity, key)
		switch t.random.IntN(10) {
		case 0:
			c.Delete = append(c.Delete, key)
		case 1, 2:
			c.Withdraw = append(c.Withdraw, key)
		case 3:
			c.Put = append(c.Put, settled(task))
		case 4, 5:
			c.Dispatch = append(c.Dispatch, task)
		case 6, 7:
			c.Delete, c.Dispatch = append(c.Delete, key), append(c.Dispatch, task)
		}
	}
	return c
}
