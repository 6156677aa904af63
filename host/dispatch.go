package host

import (
	"errors"
	"slices"
	"time"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/lease"
	"github.com/rondohost/rondo/replay"
)

// queueEvery makes every so many tasks of an instance wait their turn while
// others are queued, so that no long chain keeps a slot for good.
const queueEvery = 16

// dispatch adds a step's activities to a change. While the gate is open and slots
// are free, the change claims them too, which saves each a trip through the store.
func (t *turn) dispatch(ch *change, step *replay.Step) (gate *lease.Gate, claimed []*job) {
	if step == nil {
		return nil, nil
	}
	t.inst.open = max(0, t.inst.open-len(ch.Delete)-len(ch.Withdraw))
	add := func(e replay.Event) *store.Item {
		item := ch.item(store.Activity, taskKey(activityPrefix, e.Task), newActivity(&ch.instance, e).encode())
		if item.Name, item.Rank = e.Name, t.inst.open; ch.Pages == 0 {
			item.Rank++ // Under overload, runs that have begun finish before new ones begin.
		}
		t.inst.open++
		ch.Dispatch = append(ch.Dispatch, item)
		return &ch.Dispatch[len(ch.Dispatch)-1]
	}
	for _, e := range step.Again {
		if e.Type == replay.TaskScheduled {
			add(e) // It may be running already, which only the store knows.
		}
	}

	gate = t.worker.openGate()
	cat, ending := t.catalogs.last.Load(), t.outcomes
	var claim store.Claim
	var foreign string // the last activity that does not run here
	for _, e := range step.Start {
		if e.Type != replay.TaskScheduled {
			continue
		}
		item := add(e)
		if !t.runsHere(cat, e.Name) {
			if e.Name != foreign {
				t.warnIfUnserved(cat, e.Name)
			}
			foreign = e.Name
			continue
		}
		if gate == nil || t.cfg.ActivityLimits[e.Name] > 0 {
			continue
		}
		// A job whose outcome this step records is about to leave its slot.
		var slot *slot
		if len(ending) > 0 && (e.Task%queueEvery != 0 || !t.slots.backlogged()) {
			slot, ending = t.slots.pass(ending[0].slot, e.Name), ending[1:]
		} else if slot = t.slots.take(e.Name); slot == nil {
			continue
		}
		if claim.Token == "" {
			claim = store.Claim{Worker: t.worker.ID(), Token: newToken()}
		}
		item.Claim = claim
		claimed = append(claimed, t.jobs.add(*item, t.worker, slot))
	}
	t.slots.vacate(ending) // Then the receive that fills them can share this commit's sync.
	return gate, claimed
}

// warnIfUnserved logs an activity that no active worker serves, though not too often.
func (t *turn) warnIfUnserved(cat *catalog, name string) {
	last, now := t.warned.Load(), time.Now()
	if last != nil && now.Sub(*last) < recheckEvery || t.executors.serve(name) ||
		slices.ContainsFunc(t.worker.State().Workers, func(w lease.WorkerState) bool { return serves(w, cat, name) }) {
		return
	}
	if t.warned.CompareAndSwap(last, &now) {
		t.log.Warn("no module or worker serves an activity; it waits for one that does", "instance", t.inst.ID, "activity", name)
	}
}

// abandon lets go of the jobs of a commit that failed. If it landed after all,
// the sweep finds their claims with no job, and hands them back.
func (t *turn) abandon(claimed []*job, err error) {
	for _, j := range claimed {
		t.retire(j)
	}
	if len(claimed) > 0 && !errors.Is(err, store.ErrConflict) {
		t.wantSweep.raise()
	}
}
