package simulation

import (
	"fmt"
	"slices"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/lease"
	"github.com/rondohost/rondo/replay"
)

// An audit is what the writes that landed have shown. It forgets nothing at a purge.
type audit struct {
	records    []*record // oldest first
	executions map[string]*record
	newest     map[string]*record // by instance id
	callers    map[birth]*record  // who has recorded the creation of a child
	modules    map[string]string  // their names, by hash

	leases  lease.State
	workers map[string]*process // those whose lease is stored, by id
	working string              // the app that last had an active worker
	tenures []int64             // by partition, the newest epoch under which a write has landed

	calls    int
	inFlight int // late writes
}

type birth struct {
	id     string
	ticket int
}

func newAudit(partitions int) audit {
	return audit{
		executions: map[string]*record{}, newest: map[string]*record{}, callers: map[birth]*record{}, modules: map[string]string{},
		workers: map[string]*process{}, tenures: make([]int64, partitions),
	}
}

// A record is all that is known of one execution.
type record struct {
	*program
	id, label string
	ticket    int
	parent    *record
	row       store.Instance
	purged    bool
	severed   bool             // it was terminated with its children, and they have been told
	letters   map[string]bool  // the keys of the messages that it has yet to deliver
	cancels   map[string]bool  // the keys of the requests to cancel in its inbox
	callsIn   map[*program]int // the generation in which it first asked for each child

	history  []replay.Event   // of its current generation
	steps    map[int]*step    // the activities that it has scheduled, by task id
	children map[int]*program // the same for children
	done     map[int]bool     // the tasks whose success was recorded, in any generation
	keys     map[string]bool  // of the events that were recorded
	owed     []string         // the keys of the events that were acknowledged

	starts map[int][]*start // the ledger, by step
}

func (rec *record) String() string { return rec.label }

func (w *world) auditCreate(p *process, row store.Instance, pages ...[]byte) {
	events, err := replay.Decode(pages...)
	if err != nil {
		w.failf(nil, "%s creates %q with a start that cannot be read: %v", p.name, row.ID, err)
		return
	}
	in := parseInput(string(events[0].Data))
	rec := &record{
		program: w.programs[in.program], id: row.ID, ticket: in.ticket, parent: w.callers[birth{row.ID, in.ticket}], row: row,
		steps: map[int]*step{}, children: map[int]*program{}, done: map[int]bool{}, keys: map[string]bool{}, starts: map[int][]*start{},
		letters: map[string]bool{}, cancels: map[string]bool{}, callsIn: map[*program]int{},
	}
	if rec.label = fmt.Sprint(row.ID, "#", in.ticket); rec.parent != nil {
		rec.label = fmt.Sprint(rec.parent, "/", rec.number)
	}
	w.logf(p.name, rec.story, "creates %s (id %s)", rec, row.ID)
	switch {
	case w.executions[row.Execution] != nil:
		w.failf(rec.story, "%s was purged, and %s has created it again", rec, p.name)
	case rec.parent == nil && row.ID != rec.story.id:
		w.failf(rec.story, "%s creates the child %s, which no commit has scheduled", p.name, rec)
	case rec.parent != nil:
		w.auditBirth(rec)
	}
	if rec.story.announce(created, rec); w.newest[row.ID] != nil {
		w.count(reused)
	}
	w.records, w.executions[row.Execution], w.newest[row.ID] = append(w.records, rec), rec, rec
}

func (w *world) auditAppend(p *process, item store.Item) {
	rec := w.newest[item.Instance]
	events, _ := replay.Decode(item.Body) // A request to yield has none.
	w.logf(p.name, rec.story, "appends to the inbox of %s: %.12s %v", rec, item.Key, brief(events))
	if slices.ContainsFunc(events, cancels) {
		rec.cancels[item.Key] = true
	}
}

func (w *world) auditPurge(p *process, id string) {
	rec := w.newest[id]
	rec.purged = true
	w.count(purged)
	w.logf(p.name, rec.story, "purges %s", rec)
	if !rec.row.Status.Ended() || !rec.story.tried[purge] && w.shape.Retain == 0 {
		w.failf(rec.story, "%s is purged while it is %s, or with nobody asking for it", rec, rec.row.Status)
	}
}

func (w *world) auditClaim(p *process, item store.Item) {
	rec := w.executions[item.Execution]
	w.logf(p.name, rec.story, "claims %s of %s", item.Key, rec)
	if rec.row.Status.Ended() {
		w.failf(rec.story, "%s of %s is handed out, though the instance is %s", item.Key, rec, rec.row.Status)
	}
}

func (w *world) auditUpdate(p *process, held store.Claim, item store.Item) {
	rec, does := w.executions[item.Execution], "frees"
	if item.Kind == store.Outcome {
		does = "settles"
	} else if item.Claim == held {
		does = "counts a delivery of"
	}
	w.logf(p.name, rec.story, "%s %s of %s, which %.4s held", does, item.Key, rec, held.Worker)
}

func (w *world) auditCommit(p *process, partition int, tenure int64, c store.Change) {
	if c.Expect == 0 {
		w.auditFirstCommit(p, c)
	}
	rec := w.executions[c.Instance.Execution]
	wasSuspended := rec.row.Status == store.Suspended
	w.auditChange(p, "commits", c)
	switch {
	case tenure < w.tenures[partition]:
		w.failf(rec.story, "a stale writer: %s commits to %s under epoch %d, after the owner of epoch %d has begun", p.name, rec, tenure, w.tenures[partition])
	case wasSuspended && len(c.Pages) > 0:
		w.failf(rec.story, "%s advances %s, which is suspended", p.name, rec)
	}
	w.tenures[partition] = max(w.tenures[partition], tenure)
}

// auditFirstCommit takes a commit that creates its instance for a start and then a step.
func (w *world) auditFirstCommit(p *process, c store.Change) {
	w.count(launched)
	row, start := c.Instance, c.Pages
	row.Status, row.Generation = store.Pending, 1
	if i := slices.IndexFunc(c.Put, func(item store.Item) bool { return item.Key == "start" }); i >= 0 {
		start = [][]byte{c.Put[i].Body}
	}
	w.auditCreate(p, row, start...)
}

func (w *world) auditChange(p *process, does string, c store.Change) {
	rec := w.executions[c.Instance.Execution]
	events, err := replay.Decode(c.Pages...)
	w.logf(p.name, rec.story, "%s %s: %s %v%v", does, rec, c.Instance.Status, brief(events), agenda(c))
	if err != nil {
		w.failf(rec.story, "%s gets pages that cannot be read: %v", rec, err)
	} else if rec.purged {
		w.failf(rec.story, "%s was purged, and a write by %s has brought it back", rec, p.name)
	}

	was := rec.row
	if c.Instance.Generation != was.Generation {
		w.checkReplays(rec)
	}
	switch rec.row = c.Instance; {
	case rec.row.Generation == was.Generation:
		for _, e := range events {
			w.auditEvent(rec, e)
			rec.history = append(rec.history, e)
		}
	case was.Status == store.Failed:
		w.auditRewind(rec, events)
	default:
		rec.story.announce(continued, rec)
		rec.history = events
	}
	if rec.row.Status != was.Status {
		w.auditStatus(rec, was)
	}
	w.auditCancels(rec, c)
	w.auditLetters(rec, c)
	for _, item := range c.Dispatch {
		if rec.done[number(item.Key[len("task-"):])] {
			w.failf(rec.story, "%s of %s is dispatched again after its success was recorded", item.Key, rec)
		}
	}
}

// auditRewind checks that the next generation keeps every success and every event.
func (w *world) auditRewind(rec *record, next []replay.Event) {
	rec.story.announce(rewound, rec)
	for _, e := range rec.history {
		kept := func(k replay.Event) bool { return k.Type == e.Type && k.Task == e.Task && slices.Equal(k.Data, e.Data) }
		if (succeeds(e) || e.Type == replay.EventRaised) && !slices.ContainsFunc(next, kept) {
			w.failf(rec.story, "the rewind of %s loses %v", rec, brief{e})
		}
	}
	if rec.history = next; rec.orphaned() && !rec.story.tried[rewind] {
		w.failf(rec.story, "%s is rewound after its parent was terminated", rec)
	}
}

func succeeds(e replay.Event) bool {
	return e.Type == replay.TaskCompleted || e.Type == replay.ChildCompleted
}

func ends(e replay.Event) bool {
	return e.Type == replay.ExecutionCompleted || e.Type == replay.ExecutionTerminated
}

// auditStatus checks that a new status has a cause, and agrees with the history.
func (w *world) auditStatus(rec *record, was store.Instance) {
	status, tried := rec.row.Status, rec.story.tried
	causes := map[store.Status]struct {
		happening
		asked bool
	}{
		store.Completed:  {completed, true},
		store.Suspended:  {suspended, tried[suspend]},
		store.Canceled:   {canceled, tried[cancel]},
		store.Terminated: {terminated, tried[terminate] || tried[purge]},
	}
	if cause, ok := causes[status]; ok && !cause.asked {
		w.failf(rec.story, "%s is %s, and nobody asked for that", rec, status)
	} else if ok {
		rec.story.announce(cause.happening, rec)
	}
	if status.Ended() != slices.ContainsFunc(rec.history, ends) || was.Status.Ended() && rec.row.Generation == was.Generation {
		w.failf(rec.story, "%s goes from %s to %s, and its history does not agree", rec, was.Status, status)
	}
}
