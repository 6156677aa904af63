package storetest

import (
	"slices"
	"time"

	"github.com/rondohost/rondo/host/store"
)

var partitionTests = []func(*hub){
	aFenceOnlyRises, aCommitNeedsTheFenceAtItsEpoch, aCommitNamesTheStaleAndAppliesTheRest,
	aCommitCreatesAnInstanceWhoseIDIsFree,
	dueGivesTheLongestWaitingFirst, dueFollowsTheItems, dueTimesReachFrom1970ToNever, backlogCountsWhatIsDue,
}

func aFenceOnlyRises(h *hub) {
	other := h.another()
	h.ok(h.s.Fence(h.Context(), 0, 5))
	h.ok(other.s.Fence(h.Context(), 0, 5))
	h.is(other.s.Fence(h.Context(), 0, 4), store.ErrFenced)
	h.ok(other.s.Fence(h.Context(), 0, 1<<62))
	h.is(h.s.Fence(h.Context(), 0, 5), store.ErrFenced)
	h.ok(h.s.Fence(h.Context(), h.s.Partitions()-1, 1))
}

func aCommitNeedsTheFenceAtItsEpoch(h *hub) {
	inst := h.commit(step(h.create(h.idIn(0, "a"))))
	h.ok(h.another().s.Fence(h.Context(), 0, 2))
	c := step(inst, "page")
	c.Delete, c.Dispatch = []string{"start"}, []store.Item{h.item(inst, store.Activity, "task")}
	for _, epoch := range []int64{1, 3} {
		_, err := h.s.Commit(h.Context(), 0, epoch, []store.Change{c})
		h.is(err, store.ErrFenced)
		h.holds(inst, h.first(inst))
		h.equal("history", h.history(inst, 0, 0), blobs())
	}
	stale, err := h.s.Commit(h.Context(), 0, 2, []store.Change{c})
	h.ok(err)
	h.equal("stale", stale, []string{})
	h.holds(c.Instance, c.Dispatch...)
}

func aCommitNamesTheStaleAndAppliesTheRest(h *hub) {
	h.ok(h.s.Fence(h.Context(), 1, 1))
	var changes []store.Change
	for _, prefix := range numbered("a", 60) {
		inst := h.create(h.idIn(1, prefix))
		c := step(inst, "page of "+inst.ID)
		c.Delete, c.Dispatch = []string{"start"}, []store.Item{h.item(inst, store.Activity, "task")}
		changes = append(changes, c)
	}
	moved, purged, reused := changes[0].Instance.ID, changes[31].Instance.ID, changes[59].Instance.ID
	h.ok(h.s.Purge(h.Context(), purged, changes[31].Expect))
	h.ok(h.s.Purge(h.Context(), reused, changes[59].Expect))
	untouched := []store.Instance{h.swap(step(h.get(moved)[0])), h.create(reused)}

	stale, err := h.s.Commit(h.Context(), 1, 1, changes)
	h.ok(err)
	h.equal("stale", slices.Sorted(slices.Values(stale)), []string{moved, purged, reused})
	h.equal("the purged instance", h.get(purged), []store.Instance{})
	for _, inst := range untouched {
		h.holds(inst, h.first(inst))
		h.equal("history", h.history(inst, 0, 0), blobs())
	}
	for _, c := range changes {
		if !slices.Contains(stale, c.Instance.ID) {
			h.holds(c.Instance, c.Dispatch...)
			h.equal("history", h.history(c.Instance, 0, 0), c.Pages)
		}
	}
}

func aCommitCreatesAnInstanceWhoseIDIsFree(h *hub) {
	birth := func(id string, activities int) store.Change {
		c := step(h.instance(id), "page")
		c.Expect = 0
		for _, key := range numbered("task", activities) {
			c.Dispatch = append(c.Dispatch, h.item(c.Instance, store.Activity, key))
		}
		return c
	}
	taken := h.create(h.idIn(0, "taken"))
	changes := []store.Change{birth(h.idIn(0, "narrow"), 1), birth(taken.ID, 1), birth(h.idIn(0, "wide"), 300)}
	h.ok(h.s.Fence(h.Context(), 0, 2))
	_, err := h.s.Commit(h.Context(), 0, 1, changes)
	h.is(err, store.ErrFenced)
	h.equal("after a fenced commit", h.get(changes[0].Instance.ID), []store.Instance{})

	stale, err := h.s.Commit(h.Context(), 0, 2, changes)
	h.ok(err)
	h.equal("stale", stale, []string{taken.ID})
	h.holds(taken, h.first(taken))
	h.equal("history", h.history(taken, 0, 0), blobs())
	for _, c := range []store.Change{changes[0], changes[2]} {
		event := h.item(c.Instance, store.Inbox, "event")
		h.ok(h.another().s.Append(h.Context(), event))
		h.holds(c.Instance, append(c.Dispatch, event)...)
		h.equal("history", h.history(c.Instance, 0, 0), c.Pages)
		h.is(h.s.Create(h.Context(), h.instance(c.Instance.ID), h.first(c.Instance), false), store.ErrExists)
	}
	listed, _, err := h.s.List(h.Context(), store.Query{Statuses: []store.Status{store.Running}, Limit: 10})
	h.ok(err)
	h.equal("running instances", len(listed), 2)
}

// owing stores an instance of partition 0 with items of one kind, due at these offsets from now.
func (h *hub) owing(prefix string, kind store.Kind, offsets ...time.Duration) string {
	h.Helper()
	inst := h.running(h.idIn(0, prefix))
	c := step(inst)
	for i, key := range numbered("item", len(offsets)) {
		c.Put = append(c.Put, dueAt(h.item(inst, kind, key), h.at(offsets[i])))
	}
	return h.swap(c).ID
}

func dueGivesTheLongestWaitingFirst(h *hub) {
	ids, _ := h.due(0, h.now, 10)
	h.equal("an empty hub", ids, []string{})

	third := h.owing("a", store.Wake, -time.Second, time.Hour)
	first := h.owing("b", store.Outcome, slices.Repeat([]time.Duration{-time.Hour}, 30)...)
	fourth := h.owing("c", store.Message, 0)
	second := h.owing("d", store.Inbox, -time.Millisecond, -time.Minute)
	later := h.owing("e", store.Wake, time.Microsecond)
	h.running(h.idIn(0, "only-an-activity"), "task")
	h.create(h.idIn(1, "elsewhere"))

	want := []string{first, second, third, fourth}
	for _, limit := range []int{1, 2, 4, 100} {
		ids, next := h.due(0, h.now, limit)
		h.equal("due", ids, want[:min(limit, 4)])
		h.notLate(next, h.at(time.Microsecond))
	}
	ids, next := h.due(0, h.at(time.Microsecond), 100)
	h.equal("due", ids, append(want, later))
	h.notLate(next, h.at(time.Hour))
}

func dueFollowsTheItems(h *hub) {
	inst := h.create(h.idIn(0, "a"))
	isDue := func(now time.Time, want bool) {
		h.Helper()
		ids, _ := h.due(0, now, 10)
		h.equal("due", slices.Contains(ids, inst.ID), want)
	}
	isDue(h.now, true)

	task := claimed(h.item(inst, store.Activity, "task"), newClaim())
	c := step(inst)
	c.Delete, c.Put, c.Dispatch = []string{"start"}, []store.Item{h.item(inst, store.Wake, "wake")}, []store.Item{task}
	inst = h.commit(c)
	isDue(h.now, true)

	c = step(inst)
	c.Put = []store.Item{dueAt(h.item(inst, store.Wake, "wake"), h.at(time.Hour))}
	inst = h.commit(c)
	isDue(h.now, false)
	isDue(h.at(time.Hour), true)

	h.ok(h.s.Update(h.Context(), task.Claim, settled(task)))
	isDue(h.now, true)

	c = step(inst)
	c.Delete = []string{"task", "wake"}
	inst = h.commit(c)
	isDue(h.at(time.Hour), false)

	h.ok(h.s.Append(h.Context(), h.item(inst, store.Inbox, "event")))
	isDue(h.now, true)
}

func dueTimesReachFrom1970ToNever(h *hub) {
	// The year 2262 is where nanoseconds overflow.
	times := []time.Time{time.UnixMicro(1), h.now.AddDate(0, 0, 8), h.now.AddDate(10, 0, 0), h.now.AddDate(500, 0, 0), store.Never}
	var want []string
	for i, prefix := range numbered("a", len(times)) {
		inst := h.running(h.idIn(0, prefix))
		c := step(inst)
		c.Put = []store.Item{dueAt(h.item(inst, store.Wake, "wake"), times[i])}
		c.Dispatch = []store.Item{dueAt(h.item(inst, store.Activity, "task"), times[i])}
		h.holds(h.commit(c), c.Put[0], c.Dispatch[0])
		want = append(want, inst.ID)
	}
	for i, now := range times[:4] {
		ids, next := h.due(0, now, 10)
		h.equal("due", ids, want[:i+1])
		if i < 3 {
			h.notLate(next, times[i+1])
		}
		w := h.want(10)
		w.Now = now
		received := h.drain(w)
		if len(received) != 1 || received[0].Instance != want[i] {
			h.Fatalf("at %v received %v, want the activity of %s", now, received, want[i])
		}
	}
}

func backlogCountsWhatIsDue(h *hub) {
	h.equal("an empty hub", h.backlog(h.now), store.Backlog{})
	h.owing("a", store.Inbox, -time.Minute, 0, time.Microsecond)
	inst := h.create(h.idIn(1, "b"))
	c := step(inst)
	for key, a := range map[string]struct {
		name  string
		due   time.Duration
		rank  int
		claim store.Claim
	}{
		"a": {name: "charge", due: -time.Second}, "b": {name: "charge", due: -time.Hour, rank: 900},
		"c": {name: "charge", due: time.Second}, "d": {name: "charge", due: -2 * time.Hour, claim: newClaim()},
		"e": {name: "mail"}, "f": {name: "later", due: time.Hour},
	} {
		it := h.item(inst, store.Activity, key)
		it.Name, it.Due, it.Rank, it.Claim = a.name, h.at(a.due), a.rank, a.claim
		c.Dispatch = append(c.Dispatch, it)
	}
	h.swap(c)
	h.equal("backlog", h.backlog(h.now), store.Backlog{
		Instances:  store.Queue{Count: 3, Oldest: h.at(-time.Minute)},
		Activities: map[string]store.Queue{"charge": {Count: 2, Oldest: h.at(-time.Hour)}, "mail": {Count: 1, Oldest: h.now}},
	})
}
