package host

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/lease"
)

// receive takes activities from the store for as long as the gate is open, and
// never more than there are free slots for. The gate also cancels a receive that
// is under way.
func (h *Host) receive(g *lease.Gate, w *worker) {
	var retry backoff
	for g.Open() {
		pause, err := h.receiveOnce(g, w)
		if err != nil {
			h.trouble(g, "cannot receive activities", err)
			retry.wait(g)
			continue
		}
		if retry.reset(); pause > 0 {
			h.wantWork.wait(g, pause)
		}
	}
}

// receiveOnce returns how long to wait before looking again with no hint.
func (h *Host) receiveOnce(g *lease.Gate, w *worker) (time.Duration, error) {
	names, pause, err := h.wanted(g, w)
	if err != nil {
		return 0, err
	}
	want := store.Want{Claim: store.Claim{Worker: w.ID(), Token: newToken()}, Now: h.now(), Names: names}
	if want.Max = h.slots.reserve(names); want.Max == 0 || len(names) == 0 {
		h.slots.fill(nil)
		return pause, nil
	}

	defer h.jobs.expect(want.Claim)()
	items, next, err := h.store.Receive(g, want)
	if err != nil {
		items = nil
		defer h.wantSweep.raise() // It may have claimed something all the same.
	}
	received := make([]string, len(items))
	for i, item := range items {
		received[i] = item.Name
	}
	for i, slot := range h.slots.fill(received) {
		h.crew.start(h.begin(h.jobs.add(items[i], w, slot), g))
	}

	if len(items) == want.Max {
		return 0, nil
	} else if !next.IsZero() {
		pause = min(pause, max(next.Sub(h.now()), time.Millisecond))
	}
	return pause, err
}

// runsHere reports whether an activity runs in this process.
func (h *Host) runsHere(cat *catalog, name string) bool {
	return h.cfg.Activities[name] != nil || h.moduleOf(cat, activities, name) != ""
}

// wanted returns the activities that the host serves, with how many of each may
// run here at once, and how long that answer is good for.
func (h *Host) wanted(ctx context.Context, w *worker) (names map[string]int, valid time.Duration, err error) {
	cat, app := h.catalogs.last.Load(), h.cfg.App
	if h.cfg.NoAppLease {
		app = anyApp
	}
	if names, valid, err = h.executors.capacity(ctx, h.Client); err != nil {
		return nil, 0, err
	}
	for _, name := range slices.AppendSeq(cat.names(app, activities), maps.Keys(h.cfg.Activities)) {
		names[name] = h.cfg.MaxActivities
	}
	for name, limit := range h.cfg.ActivityLimits {
		if most, served := names[name]; served {
			// Who else serves it can change with no hint.
			names[name], valid = min(most, share(limit, w, cat, name)), min(valid, 5*time.Second)
		}
	}
	return names, valid, nil
}

// share returns a worker's part of a limit on the whole hub.
func share(limit int, me *worker, cat *catalog, name string) int {
	before, all := 0, 1
	for _, w := range me.State().Workers {
		if w.ID != me.ID() && !w.Draining && serves(w, cat, name) {
			if all++; w.ID < me.ID() {
				before++
			}
		}
	}
	if before < limit%all {
		return limit/all + 1
	}
	return limit / all
}
