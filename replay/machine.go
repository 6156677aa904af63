package replay

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/rondohost/rondo/abi"
)

// Config says how to run a history's guest.
type Config struct {
	// Guest returns a guest that has not started. It is not called for a history
	// that has ended, unless Verify is set. With nil, events are only recorded.
	Guest func() abi.Guest
	// Log takes the guest's lines, except those of the replay. It may be nil.
	Log func(abi.Level, string)
	// Verify replays a history even if it has ended, with its logs, and checks
	// that the guest ends in the same way.
	Verify bool
}

// A Machine is an instance in memory: its tasks, and its guest at the idle
// point. After an error it can only be closed.
type Machine struct {
	cfg    Config
	ledger *ledger
	run    run

	events   int   // in the history
	bytes    int64 // of the history
	position int   // of the guest's last activity or child
	rewound  Event // the last ExecutionRewound
	end      *Event
	keys     map[string]bool // of raised events
	lastKeys []string

	// The step that is being made. A replay can already add to it.
	step     []Event
	begun    []*task // new work
	again    []*task // work that an earlier step may have begun
	dropped  []*task
	canceled []*task // children to whom a request to cancel goes on
}

// A MismatchError says that a guest does not do what its history records.
type MismatchError struct {
	Event    int // counted from 1
	Type     Type
	Recorded string
	Asked    string
}

func (e *MismatchError) Error() string {
	return fmt.Sprintf("event %d (%s) records %s, but the module %s", e.Event, e.Type, e.Recorded, e.Asked)
}

// Load replays a history, which may be empty. The error is a [*HistoryError], a
// [*MismatchError], or the guest's fault of the machine.
func Load(history []Event, cfg Config) (*Machine, error) {
	l, err := newLedger(history)
	if err != nil {
		return nil, err
	}
	m := &Machine{cfg: cfg, ledger: l, events: len(history)}
	ended := slices.ContainsFunc(history, func(e Event) bool { return e.Type.ends() })
	if cfg.Verify {
		m.run.log = cfg.Log
	} else if ended {
		m.cfg.Guest = nil
	}
	for i := range history {
		e := &history[i]
		m.bytes += e.size()
		if m.apply(e); m.run.err == nil {
			m.run.err = m.check(i, e)
		}
		if m.run.err != nil {
			m.Close()
			return nil, m.run.err
		}
	}
	m.run.log = cfg.Log
	return m, nil
}

// apply takes in an event of the history, old or new.
func (m *Machine) apply(e *Event) {
	switch {
	case e.Type == ExecutionStarted:
		if m.run.start.Type != 0 {
			return
		}
		m.run.start, m.ledger.lastID = *e, max(m.ledger.lastID, e.Task)
		for _, key := range e.Keys {
			m.remember(key)
		}
		if m.cfg.Guest != nil {
			m.run.begin(m.cfg.Guest(), m, e)
		}
	case e.Type.ends():
		end := *e
		m.end = &end
		m.run.close()
	case e.Type.IsOutcome():
		if t := m.ledger.byID[e.Task]; t.outcome == nil {
			m.run.apply(e, t)
		}
	case e.Type == ExecutionRewound:
		m.rewound = *e
		m.run.apply(e, nil)
	case e.Type == EventRaised:
		m.remember(e.Key)
		m.run.apply(e, nil)
	case e.Type == TimerFired || e.Type == CancelRequested || e.Type == GenericEvent:
		m.run.apply(e, nil)
	}
}

func (m *Machine) remember(key string) {
	if key == "" {
		return
	}
	if m.keys == nil {
		m.keys = map[string]bool{}
	}
	m.keys[key], m.lastKeys = true, append(m.lastKeys, key)
}

// check returns a mismatch unless the guest has made the decision that an old
// event records.
func (m *Machine) check(i int, e *Event) error {
	if m.cfg.Guest == nil {
		return nil
	}
	var recorded string
	switch t := m.ledger.byID[e.Task]; {
	case e.Type.schedules() && t.handle == 0:
		recorded = requestOf(e).String()
	case e.Type.schedules() && (t.kind != e.kind() || t.name != e.Name):
		return &MismatchError{i + 1, e.Type, requestOf(e).String(), "asked for " + t.String()}
	case e.Type == TaskCanceled && (t.handle == 0 || !m.run.slot(t.handle).dropped) && m.run.end == nil:
		recorded = "that it gave up " + t.String()
	case e.Type == ExecutionCompleted && !sameEnding(e, m.run.end):
		recorded = "that it " + describeEnding(e)
	default:
		return nil
	}
	asked := "is waiting"
	if m.run.end != nil {
		asked = describeEnding(m.run.end)
	}
	return &MismatchError{i + 1, e.Type, recorded, asked}
}

func sameEnding(recorded, got *Event) bool {
	return got != nil && got.Ending == recorded.Ending &&
		request{input: recorded.Data}.answers(request{input: got.Data})
}

func describeEnding(e *Event) string {
	switch {
	case e.Failure != nil:
		return "failed: " + abi.Clip(e.Failure.Message, 200)
	case e.Ending == ContinuedAsNew:
		return "continued as new with " + abi.Clip(string(e.Data), 200)
	}
	return "completed with " + abi.Clip(string(e.Data), 200)
}

// bind implements binder: the guest's nth request is the task at position n.
func (m *Machine) bind(r request) (*task, error) {
	m.position++
	if t := m.ledger.byPosition[m.position]; t != nil {
		if !t.answers(r) {
			m.run.err = &MismatchError{t.event + 1, t.scheduled().Type, t.String(), "asked for " + r.String()}
			return nil, protocolf("%v", m.run.err)
		}
		if len(t.input) == 0 {
			t.input = bytes.Clone(r.input) // A revival dispatches what the guest asked for.
		}
		return t, nil
	}

	if failure := m.overLimit(); failure != nil {
		return nil, failure
	}
	t := m.ledger.takeKept(r)
	if t != nil {
		t.policy, m.again = r.policy, append(m.again, t)
	} else {
		r.input = bytes.Clone(r.input)
		t = m.ledger.add(m.ledger.lastID+1, r)
		m.begun = append(m.begun, t)
	}
	m.ledger.place(t, m.position, m.events)
	m.decide(t.scheduled())
	return t, nil
}

// drop implements binder.
func (m *Machine) drop(t *task) {
	if !t.canceled {
		t.canceled, m.dropped = true, append(m.dropped, t)
		m.decide(Event{Type: TaskCanceled, Task: t.id})
	}
}

// decide records something that the guest did.
func (m *Machine) decide(e Event) {
	e.Time, e.Clock = m.run.wall, m.run.clock
	m.record(&e)
}

func (m *Machine) record(e *Event) {
	if m.step == nil {
		m.step = make([]Event, 0, 2) // Most steps are an outcome and a decision.
	}
	m.step = append(m.step, *e)
	m.events++
	m.bytes += e.size()
}

func (m *Machine) overLimit() *abi.Failure {
	const advice = "continue as new from time to time, or move work into child orchestrations"
	switch {
	case m.events >= HistoryEventsMax:
		return abi.Failf(abi.FailureLimit, "the history has reached the limit of %d events; %s", HistoryEventsMax, advice)
	case m.bytes >= HistoryBytesMax:
		return abi.Failf(abi.FailureLimit, "the history has reached the limit of %d MiB; %s", HistoryBytesMax>>20, advice)
	}
	return nil
}

// Ending returns the event that ended the run, or nil.
func (m *Machine) Ending() *Event { return m.end }

// Rewound returns the last ExecutionRewound. Its Dispatch is the current one.
func (m *Machine) Rewound() Event { return m.rewound }

// Status returns the custom status. After [Load] of an ended history it is not known.
func (m *Machine) Status() []byte { return m.run.status }

// Wake returns when the guest's deadline passes, or zero if it has none.
func (m *Machine) Wake() time.Time {
	if !m.run.live() || m.run.deadline == 0 {
		return time.Time{}
	}
	return m.run.wall.Add(m.run.deadline - m.run.clock)
}

// Awaited returns the names of the events for which the guest waits, in lower case.
func (m *Machine) Awaited() []string {
	if !m.run.live() {
		return nil
	}
	return m.run.mail.awaited()
}

// Buffered returns how many raised events the guest has not read.
func (m *Machine) Buffered() int { return m.run.mail.unread }

// Size returns about how many bytes the machine and its guest hold.
func (m *Machine) Size() int64 {
	size := 2048 + m.bytes + 192*int64(m.events) + 96*int64(len(m.run.slots))
	if m.run.guest != nil {
		size += m.run.guest.Size()
	}
	return size
}

// Close frees the guest.
func (m *Machine) Close() { m.run.close() }
