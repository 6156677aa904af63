package simulation

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A trace is what happened in one run, up to the first broken promise.
type trace struct {
	began time.Time
	stop  func() // ends the run

	mu     sync.Mutex
	lines  []line
	broken string // the promise that was broken, or ""
	about  *story // in which story, or nil
}

// A line is formatted only if it is read, so its arguments must not change.
type line struct {
	at     time.Duration
	who    string
	about  *story // nil if it concerns the whole hub
	format string
	args   []any
}

func (t *trace) logf(who string, about *story, format string, args ...any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.broken == "" {
		t.lines = append(t.lines, line{time.Since(t.began), who, about, format, args})
	}
}

// failf records a broken promise, and ends the run.
func (t *trace) failf(about *story, format string, args ...any) {
	t.logf("BROKEN", about, format, args...)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.broken == "" {
		t.broken, t.about = fmt.Sprintf(format, args...), about
	}
	t.stop()
}

// render returns all the lines, or the last that bear on the failure.
func (t *trace) render(all bool) string {
	const linesShown = 150
	var b strings.Builder
	lines := t.lines
	if !all {
		lines = slices.DeleteFunc(slices.Clone(lines), func(l line) bool { return l.about != nil && t.about != nil && l.about != t.about })
		lines = lines[max(0, len(lines)-linesShown):]
		fmt.Fprintf(&b, "%d of %d lines; -trace prints them all\n", len(lines), len(t.lines))
	}
	for _, l := range lines {
		fmt.Fprintf(&b, "%9.4fs  %-8s %s\n", l.at.Seconds(), l.who, fmt.Sprintf(l.format, l.args...))
	}
	return b.String()
}

// A happening is something that is counted over all runs: a fault, or a piece of work.
type happening int

const (
	nothing happening = iota
	refused
	replyLost
	landedLate
	delayed
	partlyCommitted
	crashed
	froze
	hintLost
	hintDoubled
	hintLate
	skewed

	ran
	ranGently
	called
	fenced
	lapsed
	drained
	tookOver
	deployed
	created
	launched
	reused
	continued
	attempted
	succeeded
	redelivered
	raised
	rewound
	suspended
	canceled
	terminated
	purged
	completed
	replayed
	happenings
)

var happeningNames = [happenings]string{
	refused: "errors", replyLost: "lost replies", landedLate: "late writes", delayed: "delays", partlyCommitted: "partial commits",
	crashed: "crashes", froze: "freezes", hintLost: "lost hints", hintDoubled: "doubled hints", hintLate: "late hints",
	skewed: "skewed clocks", ran: "runs", ranGently: "runs with no crash or freeze", called: "store calls",
	fenced: "commits fenced out", lapsed: "leases lapsed", drained: "orderly stops", tookOver: "takeovers", deployed: "deploys",
	created: "instances", launched: "instances stored with their first step", reused: "ids reused", continued: "continued as new", attempted: "activity starts",
	succeeded: "activity successes", redelivered: "starts repeated after a lost lease", raised: "events acknowledged", rewound: "rewinds", suspended: "suspensions",
	canceled: "instances canceled", terminated: "instances terminated", purged: "instances purged",
	completed: "instances completed", replayed: "histories replayed",
}

func (h happening) String() string { return happeningNames[h] }

type tally [happenings]atomic.Int64

func (t *tally) count(h happening) { t[h].Add(1) }

func (t *tally) String() string {
	var b strings.Builder
	for h := nothing + 1; h < happenings; h++ {
		fmt.Fprintf(&b, "%12d %s\n", t[h].Load(), h)
	}
	return b.String()
}

// missing returns what never happened.
func (t *tally) missing() (names []string) {
	for h := nothing + 1; h < happenings; h++ {
		if t[h].Load() == 0 {
			names = append(names, h.String())
		}
	}
	return names
}
