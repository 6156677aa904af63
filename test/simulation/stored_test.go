package simulation

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rondohost/rondo/abi"
	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/replay"
	"github.com/rondohost/rondo/replay/replaytest"
)

// checkStore compares the store, once all is finished, with what was written to it.
func (w *world) checkStore() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, rec := range w.records {
		w.checkReplays(rec)
		rows, _ := w.store.Get(landing, rec.id)
		if stored := len(rows) == 1 && rows[0].Execution == rec.row.Execution; stored == rec.purged {
			w.failf(rec.story, "%s is stored: %t; it was purged: %t", rec, stored, rec.purged)
		}
		if rec.purged {
			continue
		}
		pages, _ := w.store.History(landing, rec.id, rec.row.Execution, rec.row.Generation, 0, store.AllPages)
		if events, err := replay.Decode(pages...); err != nil || !slices.Equal(replay.Encode(events...), replay.Encode(rec.history...)) {
			w.failf(rec.story, "the stored history of %s is not what was committed: %v (%v)", rec, brief(events), err)
		}
		for _, key := range rec.owed {
			if !rec.keys[key] && rec.row.Status != store.Terminated {
				w.failf(rec.story, "the event %q of %s was acknowledged, and is lost", key, rec)
			}
		}
	}
}

// checkReplays replays a record's history on the module that it is pinned to.
func (w *world) checkReplays(rec *record) {
	lost := func(e replay.Event) bool { return ends(e) && e.Failure != nil && e.Failure.Type == abi.FailureLost }
	if rec.row.Module == "" || slices.ContainsFunc(rec.history, lost) {
		return // No guest has run, or it was the host that ended it.
	}
	m, err := replay.Load(rec.history, replay.Config{Guest: replaytest.Script(w.orchestrator(w.modules[rec.row.Module])), Verify: true})
	if err != nil {
		w.failf(rec.story, "the history of %s does not replay: %v", rec, err)
		return
	}
	m.Close()
	w.count(replayed)
}

// brief shows events in a trace.
type brief []replay.Event

func (events brief) String() string {
	var all []string
	for _, e := range events {
		words := []string{strings.Replace(e.Type.String(), "SubOrchestrationInstance", "Child", 1)}
		if e.Task != 0 {
			words = append(words, fmt.Sprint("task=", e.Task))
		}
		if e.Dispatch != 0 {
			words = append(words, fmt.Sprint("dispatch=", e.Dispatch))
		}
		if len(e.Data) > 0 {
			words = append(words, fmt.Sprintf("%.24q", e.Data))
		}
		if e.Failure != nil {
			words = append(words, fmt.Sprintf("(%s: %s)", e.Failure.Type, e.Failure.Message))
		}
		all = append(all, strings.Join(words, " "))
	}
	return "[" + strings.Join(all, ", ") + "]"
}

// agenda shows in a trace what a change does to items.
type agenda store.Change

func (c agenda) String() string {
	var b strings.Builder
	for _, key := range c.Delete {
		fmt.Fprintf(&b, " -%.12s", key)
	}
	for _, key := range c.Withdraw {
		b.WriteString(" withdraws:" + key)
	}
	for _, item := range slices.Concat(c.Put, c.Dispatch) {
		if fmt.Fprintf(&b, " +%.12s", item.Key); item.Claim.Worker != "" {
			b.WriteString("(claimed)")
		}
	}
	return b.String()
}
