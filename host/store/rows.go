package store

import (
	"time"

	"github.com/rondohost/rondo/lease"
)

// A Version names one state of an instance. See [lease.Version].
type Version = lease.Version

// A Status is where an instance stands, in Durable Task's words.
type Status string

// The statuses.
const (
	Pending    Status = "Pending"
	Running    Status = "Running"
	Suspended  Status = "Suspended"
	Completed  Status = "Completed"
	Failed     Status = "Failed"
	Canceled   Status = "Canceled"
	Terminated Status = "Terminated"
)

// Ended reports whether an instance with this status has stopped for good, or
// until a rewind.
func (s Status) Ended() bool {
	return s == Completed || s == Failed || s == Canceled || s == Terminated
}

// An Instance is an orchestration's row. ID, Execution, Name and Created never change.
type Instance struct {
	ID        string // any UTF-8 without control characters, at most 1 KiB; so is Name
	Execution string // tells apart the instances that have had this id: at most 32 letters and digits
	Name      string
	Created   time.Time

	Version Version
	Status  Status
	Module  string // the hash of the module that it is pinned to, or ""
	Updated time.Time
	Ended   time.Time // zero unless the status has ended

	// The history is written in generations. Those from Oldest to Generation are
	// kept, and the last has Pages pages.
	Oldest, Generation, Pages int

	State []byte
}

// A Kind says what an item is.
type Kind int

// The kinds of item. All but Activity are for the partition's owner to act on.
const (
	Inbox    Kind = 1 // a start, an event or a child's outcome that is not in the history yet
	Wake     Kind = 2 // a time at which to look at the instance
	Message  Kind = 3 // something to tell another instance
	Activity Kind = 4 // an open activity
	Outcome  Kind = 5 // an activity that was settled
)

// Never is the due time of an item that is set aside. No item is due later.
var Never = time.Date(9000, 1, 1, 0, 0, 0, 0, time.UTC)

// An Item is a row of an instance's inbox or agenda.
type Item struct {
	Instance  string
	Execution string
	Key       string // unique within the instance: at most 64 letters, digits and dashes
	Kind      Kind
	Due       time.Time // after 1970, and not after Never
	Body      []byte

	// The rest is for activities and their outcomes.

	Name     string // of the activity
	Rank     int    // how many of its instance's activities are ahead of it
	Claim    Claim  // zero while it is free, and once it is settled
	Progress []byte // its attempts so far, and at last its outcome
}

// A Claim is a worker's hold on an activity. Both parts are at most 64 bytes of ASCII.
type Claim struct {
	Worker string
	Token  string // new for each Receive or commit, so that an old claim never matches
}

// A Scope says which items to load.
type Scope int

// The scopes.
const (
	Owed       Scope = iota // all but open activities, whenever they are due
	Everything              // open activities too, but without their Body
)

// A Change moves one instance from one version to the next. Its lists apply in
// the order in which they stand here. A key may be in Delete and in Dispatch;
// otherwise it is in one list at most.
type Change struct {
	// Expect is the instance's version now. Zero expects that its id is free,
	// and the change then creates it.
	Expect Version
	// Instance is the new row. With its Generation its Oldest may grow, and
	// earlier generations then go.
	Instance Instance
	// Pages become the last pages of the new row's generation.
	Pages [][]byte

	// Delete removes items, whatever their state, if they are there.
	Delete []string
	// Withdraw stops open activities from starting: a free one is deleted, and a
	// claimed one is marked, to be deleted if it is handed back. Outcomes stay.
	Withdraw []string
	// Put writes items other than open activities, over any with the same key.
	// An inbox item that is written over keeps its place; a new one goes last.
	Put []Item
	// Dispatch adds open activities, which may be claimed already. Where an item
	// with that key exists it stays as it is, but is no longer withdrawn.
	Dispatch []Item
}

// A Want says what a worker can take.
type Want struct {
	Claim Claim
	Now   time.Time
	Max   int            // in all
	Names map[string]int // which activities, and how many of each at most
}

// A Query selects instances. A zero field selects all. From is inclusive, To is not.
type Query struct {
	Statuses               []Status
	Name                   string
	Prefix                 string // of the id
	Module                 string
	CreatedFrom, CreatedTo time.Time
	EndedFrom, EndedTo     time.Time // either selects only instances that have ended

	Limit int    // at least 1
	After string // a cursor from List; one that List did not give is an [ErrCursor]
}

// Backlog is what is due and waiting.
type Backlog struct {
	Instances  Queue            // items for the partitions' owners
	Activities map[string]Queue // unclaimed activities, by name
}

// A Queue is a number of items, and when the first of them was due.
type Queue struct {
	Count  int
	Oldest time.Time
}
