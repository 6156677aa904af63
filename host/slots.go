package host

import "sync"

// slots bound how many activities a host runs at once.
type slots struct {
	freed signal // raised when a slot comes free that the receiver is waiting for

	mu       sync.Mutex
	max      int
	used     int
	byName   map[string]int
	vacated  int  // by jobs whose outcomes are being committed
	reserved int  // for the receive that is under way
	backlog  bool // the last receive got all that it asked for, so more may be queued
	pinched  bool // the last receive had no room for something
}

// A slot is the right to run one activity.
type slot struct {
	name          string
	held, vacated bool
}

func newSlots(n int, freed signal) *slots {
	return &slots{max: n, freed: freed, byName: map[string]int{}}
}

// take returns a slot for local dispatch, or nil. Queued work goes first.
func (s *slots) take(name string) *slot {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.backlog || s.used+s.reserved >= s.max {
		return nil
	}
	return s.holdLocked(name)
}

// pass gives one job's slot to the next.
func (s *slots) pass(from *slot, name string) *slot {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropLocked(from)
	return s.holdLocked(name)
}

// vacate frees the slots of jobs whose outcomes are about to be committed. It
// does so for no more than there are slots, so slow commits still hold work back.
func (s *slots) vacate(ending []*job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, j := range ending[:min(len(ending), s.max-s.vacated)] {
		s.freeLocked(j.slot)
		j.slot.vacated = true
		s.vacated++
	}
}

// free gives a slot up for good.
func (s *slots) free(slot *slot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.freeLocked(slot)
	if slot.vacated {
		s.vacated--
	}
}

func (s *slots) freeLocked(slot *slot) {
	if s.dropLocked(slot) && (s.backlog || s.pinched) {
		s.freed.raise()
	}
}

func (s *slots) holdLocked(name string) *slot {
	s.used++
	s.byName[name]++
	return &slot{name: name, held: true}
}

func (s *slots) dropLocked(slot *slot) bool {
	if !slot.held {
		return false
	}
	slot.held = false
	s.used--
	if s.byName[slot.name]--; s.byName[slot.name] == 0 {
		delete(s.byName, slot.name)
	}
	return true
}

// reserve sets free slots aside for a receive, and returns how many. It lowers
// the limit of each name to the room that is left under it. Unless work is known
// to be queued it leaves half, so that looking does not stop local dispatch.
func (s *slots) reserve(limits map[string]int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reserved = s.max - s.used; !s.backlog {
		s.reserved = (s.reserved + 1) / 2
	}
	s.pinched = s.reserved == 0
	for name, limit := range limits {
		s.pinched = s.pinched || limit < s.max
		if limits[name] = limit - s.byName[name]; limits[name] <= 0 {
			delete(limits, name)
		}
	}
	return s.reserved
}

// fill ends a reservation, and returns a slot for each name that was received.
func (s *slots) fill(names []string) []*slot {
	s.mu.Lock()
	defer s.mu.Unlock()
	held := make([]*slot, len(names))
	for i, name := range names {
		held[i] = s.holdLocked(name)
	}
	s.backlog, s.reserved = len(names) == s.reserved, 0
	return held
}

func (s *slots) backlogged() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.backlog
}

func (s *slots) inUse() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.used
}
