// Package store is the contract between the host and its storage. The package
// storetest holds the suite that every store passes.
//
// Rows are the truth, and hints only say where to look. A hub has a fixed
// number of partitions, and each holds a fence and, for its instances, three
// kinds of row: the [Instance], its history in pages, and its [Item]s, which
// are its inbox and its agenda. What is inside states, pages and bodies is the
// host's business. Each of them can be as large as 256 MiB.
//
// Every write is durable when it returns. One that returns an error other than
// those declared here may have landed, or may still: the host is built for
// that, so a store need not find out. Times keep their microseconds.
//
// A store must not change a slice that it is given, and the host does not
// change one that it has passed in.
package store

import (
	"context"
	"errors"
	"hash/fnv"
	"math"
	"time"

	"github.com/rondohost/rondo/lease"
)

// The answers of a store that are not faults. With each, nothing was written,
// except as Commit says of ErrFenced.
var (
	ErrNotFound = errors.New("not found")
	ErrExists   = errors.New("exists already")
	ErrBuried   = errors.New("was purged")
	ErrEnded    = errors.New("has ended")
	ErrFenced   = errors.New("the partition has a newer owner")
	ErrCursor   = errors.New("not a cursor of this list")
	ErrConflict = lease.ErrConflict
)

// A Store is one hub. It is safe for concurrent use, by any number of processes.
type Store interface {
	Instances
	Partitions
	Activities
	Modules
	lease.Store

	// Watch calls hint("") once it is watching, and then whenever the topic may
	// have news, until ctx ends. The id is that of the instance concerned, or ""
	// if the store cannot tell. Hints may be lost, doubled or late, but without
	// faults a write through this same Store is hinted at once, and one by another
	// process within a few seconds. The function must not block.
	Watch(ctx context.Context, topic Topic, hint func(id string))
	// Close frees what the store holds in this process. The hub stays.
	Close() error
}

// Instances is what anyone may do, with or without a lease.
type Instances interface {
	// Create stores a new instance with its first inbox item. If the id is taken
	// it returns [ErrExists]. Otherwise, with once set, it returns [ErrBuried] if
	// that execution was ever created with once set, or buried.
	Create(ctx context.Context, inst Instance, first Item, once bool) error
	// Append adds an inbox item, unless the instance holds one with that key.
	// If the item names an execution and the instance has another, or there is
	// no instance, it returns [ErrNotFound]. An item that names none takes the
	// instance's, but gets [ErrEnded] if that has ended. The version stays.
	Append(ctx context.Context, item Item) error
	// Swap applies a change whole, or returns [ErrConflict] if the instance is
	// gone or has another version.
	Swap(ctx context.Context, c Change) error
	// Purge removes an instance with all its history and items, or returns
	// [ErrConflict] if it is gone or has another version.
	Purge(ctx context.Context, id string, version Version) error
	// Bury makes every later Create of that execution with once set fail. A
	// Create that runs at the same time fails too, or is visible when Bury returns.
	Bury(ctx context.Context, id, execution string, now time.Time) error
	// Forget lets go of executions that were created and buried before a time.
	Forget(ctx context.Context, before time.Time) error

	// Get returns those of the instances that exist, in any order.
	Get(ctx context.Context, ids ...string) ([]Instance, error)
	// Load returns an instance with its items, or [ErrNotFound]. It returns every
	// item that the instance had at that version and still has, and none that a
	// later version put there. Inbox items are in the order of their appending.
	Load(ctx context.Context, id string, scope Scope) (Instance, []Item, error)
	// History returns the pages of one generation whose index is at least from and
	// below to. It returns none if the instance or that execution is gone.
	History(ctx context.Context, id, execution string, generation, from, to int) ([][]byte, error)
	// List returns a page of the instances that match, newest first, and the
	// cursor of the next page, or "" after the last. A page may be short.
	List(ctx context.Context, q Query) (page []Instance, next string, err error)
	// Backlog says what is due and waiting.
	Backlog(ctx context.Context, now time.Time) (Backlog, error)
}

// AllPages is past the last page of every history.
const AllPages = math.MaxInt32

// Partitions is what a partition's owner does.
type Partitions interface {
	// Partitions returns how many partitions the hub has.
	Partitions() int
	// Fence raises a partition's fence to epoch. Once it has returned, no commit
	// with a lower epoch lands. It returns [ErrFenced] if the fence is higher.
	Fence(ctx context.Context, partition int, epoch int64) error
	// Due returns up to limit instances that have an item, other than an open
	// activity, which is due by now: those that have waited longest first. Next is
	// when the first later item is due, or zero; it may be too early, never too late.
	// Its cost grows with what it returns, not with what is stored.
	Due(ctx context.Context, partition int, now time.Time, limit int) (ids []string, next time.Time, err error)
	// Commit applies changes to distinct instances of one partition, each whole
	// or not at all, and none unless the fence is at epoch: then it returns
	// [ErrFenced]. Stale names the instances that were not as expected.
	// A store that needs several transactions may have applied some
	// changes when it returns an error. With ErrFenced none of them created an instance.
	Commit(ctx context.Context, partition int, epoch int64, changes []Change) (stale []string, err error)
}

// Activities is what a worker does. None of it needs the partition, or changes
// an instance's version.
type Activities interface {
	// Receive claims open activities that are due and unclaimed, and returns
	// them: the lowest rank first, and within a rank the earliest due. A store
	// may coarsen that order, but rank 0 must not wait behind a backlog of high
	// ranks. It does not wait for work. Next is when it is worth calling again
	// with no hint, or zero.
	Receive(ctx context.Context, want Want) (items []Item, next time.Time, err error)
	// Update writes Kind, Due, Claim and Progress onto an open activity whose
	// claim is still held, and otherwise returns [ErrConflict]. With kind
	// [Outcome] that settles the activity. With kind [Activity] and no claim it
	// hands the activity back, which deletes it if it was withdrawn.
	Update(ctx context.Context, held Claim, item Item) error
	// Claims returns every open activity that is claimed, without its Body. Its
	// cost grows with what it returns, not with what is stored.
	Claims(ctx context.Context) ([]Item, error)
}

// Modules keeps guests by the hash of their bytes.
type Modules interface {
	// PutModule stores a module. Storing one again does no harm.
	PutModule(ctx context.Context, hash string, wasm []byte) error
	// Module returns a module, or [ErrNotFound].
	Module(ctx context.Context, hash string) ([]byte, error)
	// DeleteModule removes a module if it is there.
	DeleteModule(ctx context.Context, hash string) error
}

// A Topic is something to watch. Those from 0 up are partitions, which have
// news when Create, Append, Swap or Update gives one of their instances an item
// other than an open activity. A Commit is no news: the owner made it.
type Topic int

const (
	// TopicActivities has news when an unclaimed activity is dispatched or handed back.
	TopicActivities Topic = -1
	// TopicEnded has news when an instance ends or is purged.
	TopicEnded Topic = -2
)

// Config is what every store takes when it is opened.
type Config struct {
	// Hub keeps several hubs apart in one account or database. By default it is "rondo".
	Hub string
	// Partitions is how many a new hub gets. A hub that has another number is
	// refused. Zero means those of the hub, or [DefaultPartitions] for a new one.
	Partitions int
	// MustExist refuses a hub that is not there, instead of making it. The error
	// then wraps [ErrNotFound].
	MustExist bool
}

// The number of a hub's partitions.
const (
	DefaultPartitions = 4
	PartitionsMax     = 64
)

// PartitionOf returns the partition of an instance. It is part of the stored format.
func PartitionOf(id string, partitions int) int {
	h := fnv.New32a()
	_, _ = h.Write([]byte(id))
	sum := h.Sum32()
	return int((sum ^ sum>>16) % uint32(partitions))
}
