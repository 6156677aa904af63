package storetest

import (
	"github.com/rondohost/rondo/host/store"
)

var changeTests = []func(*hub){
	aChangeWritesTheWholeRow, aSwapOnAnotherVersionWritesNothing, historyGrowsByPages, oldGenerationsGo,
	loadHonoursItsScope, deleteRemovesEveryKind, putOverwritesInPlace, withdrawStopsOnlyWhatHasNotStarted,
	dispatchLeavesWhatExists, deleteAndDispatchStartAfresh,
}

func aChangeWritesTheWholeRow(h *hub) {
	h.bothWays(func(id string, apply func(store.Change) store.Instance) {
		c := end(h.running(id), store.Failed)
		c.Instance.Module, c.Instance.State = "abc123", []byte("failed")
		h.holds(apply(c))

		c = step(c.Instance)
		c.Instance.Module, c.Instance.State = "", nil
		h.holds(apply(c))

		c = step(c.Instance)
		c.Instance.Module, c.Instance.State = "def456", []byte("the same status")
		h.holds(apply(c))
	})
}

func aSwapOnAnotherVersionWritesNothing(h *hub) {
	old := h.create("a")
	inst := h.swap(step(old, "won"))
	c := step(old, "lost", "lost too")
	c.Delete = []string{"start"}
	c.Put = []store.Item{h.item(old, store.Wake, "wake")}
	c.Dispatch = []store.Item{h.item(old, store.Activity, "task")}
	h.is(h.s.Swap(h.Context(), c), store.ErrConflict)
	h.holds(inst, h.first(inst))
	h.equal("history", h.history(inst, 0, 0), blobs("won"))
	h.sameItems("received", h.receive(h.want(1)))

	h.is(h.s.Swap(h.Context(), step(h.instance("missing"))), store.ErrConflict)
	h.equal("instances", h.get("missing"), []store.Instance{})
}

func historyGrowsByPages(h *hub) {
	h.bothWays(func(id string, apply func(store.Change) store.Instance) {
		pages := numbered("page ", 130)
		inst := apply(step(h.create(id), pages[0]))
		inst = apply(step(inst))
		inst = apply(step(inst, pages[1:129]...))
		inst = apply(step(inst, pages[129]))
		for _, from := range []int{0, 1, 10, 129, 130, 500} {
			h.equal("history", h.history(inst, 0, from), blobs(pages[min(from, 130):]...))
		}
		for _, span := range [][2]int{{0, 1}, {3, 3}, {5, 120}} {
			got, err := h.s.History(h.Context(), id, inst.Execution, 0, span[0], span[1])
			h.ok(err)
			h.equal("part of the history", got, blobs(pages[span[0]:span[1]]...))
		}
		h.equal("a generation to come", h.history(inst, 1, 0), blobs())
		h.equal("another execution", h.history(h.instance(id), 0, 0), blobs())
		h.equal("another instance", h.history(h.instance("missing"), 0, 0), blobs())
	})
}

func oldGenerationsGo(h *hub) {
	h.bothWays(func(id string, apply func(store.Change) store.Instance) {
		inst := apply(step(h.running(id), "0a", "0b", "0c"))
		generation := func(oldest, generation int, pages ...string) {
			inst.Oldest, inst.Generation, inst.Pages = oldest, generation, 0
			inst = apply(step(inst, pages...))
		}
		kept := func(want ...[][]byte) {
			h.Helper()
			for generation, pages := range want {
				h.equal("history", h.history(inst, generation, 0), pages)
			}
		}
		generation(0, 1, "1a")
		inst = apply(step(inst, "1b"))
		generation(0, 2)
		kept(blobs("0a", "0b", "0c"), blobs("1a", "1b"), nil)
		h.equal("the end of an old generation", h.history(inst, 0, 2), blobs("0c"))

		inst.Oldest = 1
		inst = apply(step(inst, "2a"))
		kept(nil, blobs("1a", "1b"), blobs("2a"))
		generation(3, 3, "3a")
		kept(nil, nil, nil, blobs("3a"))
		h.holds(inst)
	})
}

// oneOfEach gives an instance an item of every kind and state.
func (h *hub) oneOfEach(id string) (inst store.Instance, owed []store.Item, free, held store.Item) {
	h.Helper()
	inst = h.running(id)
	outcome := settled(h.item(inst, store.Activity, "outcome"))
	outcome.Rank = 2
	owed = []store.Item{
		h.item(inst, store.Inbox, "inbox"), dueAt(h.item(inst, store.Wake, "wake"), h.now.AddDate(30, 0, 0)),
		dueAt(h.item(inst, store.Message, "message"), store.Never), outcome,
	}
	free, held = h.item(inst, store.Activity, "free"), claimed(h.item(inst, store.Activity, "held"), newClaim())
	free.Rank, free.Progress, held.Progress = 7, []byte("two attempts"), []byte("one attempt")
	c := step(inst)
	c.Put, c.Dispatch = owed, []store.Item{free, held}
	return h.swap(c), owed, free, held
}

func loadHonoursItsScope(h *hub) {
	inst, owed, free, held := h.oneOfEach("a")
	_, items := h.load("a", store.Owed)
	h.sameItems("owed", items, owed...)
	h.holds(inst, append(owed, free, held)...)
}

func deleteRemovesEveryKind(h *hub) {
	h.bothWays(func(id string, apply func(store.Change) store.Instance) {
		inst, owed, free, held := h.oneOfEach(id)
		c := step(inst)
		c.Delete = append(keys(owed), free.Key, held.Key, "missing")
		h.holds(apply(c))
		h.is(h.s.Update(h.Context(), held.Claim, settled(held)), store.ErrConflict)
		h.sameItems("claims", h.claims())
		h.sameItems("received", h.receive(h.want(10)))
		h.equal("backlog", h.backlog(store.Never), store.Backlog{})
	})
}

func putOverwritesInPlace(h *hub) {
	h.bothWays(func(id string, apply func(store.Change) store.Instance) {
		inst, owed, free, held := h.oneOfEach(id)
		second := h.item(inst, store.Inbox, "second")
		h.ok(h.s.Append(h.Context(), second))

		owed[0].Body, owed[0].Due = []byte("rewritten"), store.Never
		owed[1].Body, owed[1].Due = nil, h.now
		c := step(inst)
		c.Put = []store.Item{
			h.item(inst, store.Inbox, "z"), owed[0], h.item(inst, store.Inbox, "b"), owed[1], settled(free), settled(held),
		}
		inst = apply(c)
		last := h.item(inst, store.Inbox, "a")
		h.ok(h.s.Append(h.Context(), last))

		h.holds(inst, append(c.Put, owed[2], owed[3], second, last)...)
		_, items := h.load(id, store.Owed)
		h.equal("inbox", inbox(items), []string{"inbox", "second", "z", "b", "a"})
		h.is(h.s.Update(h.Context(), held.Claim, freed(held)), store.ErrConflict)
		h.sameItems("claims", h.claims())
		h.sameItems("received", h.receive(h.want(10)))
	})
}

func withdrawStopsOnlyWhatHasNotStarted(h *hub) {
	h.bothWays(func(id string, apply func(store.Change) store.Instance) {
		inst, owed, free, held := h.oneOfEach(id)
		finishing := claimed(h.item(inst, store.Activity, "finishing"), newClaim())
		c := step(inst)
		c.Dispatch = []store.Item{finishing}
		c = step(apply(c))
		c.Withdraw = []string{free.Key, held.Key, finishing.Key, "outcome", "missing"}
		inst = apply(c)
		h.holds(inst, append(owed, held, finishing)...)
		h.sameItems("claims", h.claims(), bodiless(held, finishing)...)

		// The mark outlasts an update that keeps the activity claimed.
		renewed := claimed(held, newClaim())
		h.ok(h.s.Update(h.Context(), held.Claim, renewed))
		h.ok(h.s.Update(h.Context(), renewed.Claim, freed(held)))
		h.ok(h.s.Update(h.Context(), finishing.Claim, settled(finishing)))
		h.holds(inst, append(owed, settled(finishing))...)
		h.sameItems("received", h.receive(h.want(10)))
	})
}

func dispatchLeavesWhatExists(h *hub) {
	h.bothWays(func(id string, apply func(store.Change) store.Instance) {
		inst, owed, free, held := h.oneOfEach(id)
		c := step(inst)
		c.Withdraw = []string{held.Key}
		c = step(apply(c))
		for _, key := range []string{free.Key, held.Key, "outcome"} {
			again := claimed(h.item(inst, store.Activity, key), newClaim())
			again.Body, again.Rank = []byte("again"), 99
			c.Dispatch = append(c.Dispatch, again)
		}
		h.holds(apply(c), append(owed, free, held)...)

		// It is no longer withdrawn, so handing it back frees it.
		h.ok(h.s.Update(h.Context(), held.Claim, freed(held)))
		want := h.want(10)
		h.sameItems("received", h.drain(want), claimed(free, want.Claim), claimed(held, want.Claim))
	})
}

func deleteAndDispatchStartAfresh(h *hub) {
	h.bothWays(func(id string, apply func(store.Change) store.Instance) {
		inst, owed, free, held := h.oneOfEach(id)
		c, want := step(inst), h.want(10)
		c.Delete = []string{free.Key, held.Key, "outcome"}
		var received []store.Item
		for _, key := range c.Delete {
			again := h.item(inst, store.Activity, key)
			again.Body = []byte("again")
			c.Dispatch, received = append(c.Dispatch, again), append(received, claimed(again, want.Claim))
		}
		h.holds(apply(c), append(owed[:3], c.Dispatch...)...)
		h.is(h.s.Update(h.Context(), held.Claim, settled(held)), store.ErrConflict)
		h.sameItems("received", h.drain(want), received...)
	})
}
