package rig

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/lease"
)

// ErrCut is the error of a call whose request or reply was lost.
var ErrCut = errors.New("the connection to the store is cut")

// A Call is a call to a store.
type Call struct {
	Op       string         // the method's name
	Changes  []store.Change // of a Commit
	Held     store.Claim    // of an Update
	Item     store.Item     // of an Update
	Received []store.Item   // of a Receive, once it is made
}

// Writes reports whether the call may change an instance.
func (c *Call) Writes() bool {
	return slices.Contains([]string{"Create", "Append", "Swap", "Commit", "Update"}, c.Op) || len(c.Received) > 0
}

// Claims reports whether the call is a commit that claims an activity.
func (c *Call) Claims() bool {
	return slices.ContainsFunc(c.Changes, func(change store.Change) bool {
		return slices.ContainsFunc(change.Dispatch, func(item store.Item) bool { return item.Claim != store.Claim{} })
	})
}

// A Tap stands between a worker and its store. It makes the call with do, or not.
type Tap func(ctx context.Context, c *Call, do func(context.Context) error) error

// tapped is a store with a tap on all that a working host calls.
type tapped struct {
	store.Store
	tap Tap
}

// Tapped returns a store whose calls go through a tap. It is no [lease.Witness].
func Tapped(s store.Store, tap Tap) store.Store { return tapped{s, tap} }

// read makes a call that returns one value.
func read[T any](ctx context.Context, tap Tap, op string, do func(context.Context) (T, error)) (value T, err error) {
	err = tap(ctx, &Call{Op: op}, func(ctx context.Context) (err error) {
		value, err = do(ctx)
		return err
	})
	return value, err
}

func (s tapped) Create(ctx context.Context, inst store.Instance, first store.Item, once bool) error {
	return s.tap(ctx, &Call{Op: "Create"}, func(ctx context.Context) error { return s.Store.Create(ctx, inst, first, once) })
}

func (s tapped) Append(ctx context.Context, item store.Item) error {
	return s.tap(ctx, &Call{Op: "Append"}, func(ctx context.Context) error { return s.Store.Append(ctx, item) })
}

func (s tapped) Swap(ctx context.Context, c store.Change) error {
	return s.tap(ctx, &Call{Op: "Swap"}, func(ctx context.Context) error { return s.Store.Swap(ctx, c) })
}

func (s tapped) Fence(ctx context.Context, partition int, epoch int64) error {
	return s.tap(ctx, &Call{Op: "Fence"}, func(ctx context.Context) error { return s.Store.Fence(ctx, partition, epoch) })
}

func (s tapped) Update(ctx context.Context, held store.Claim, item store.Item) error {
	return s.tap(ctx, &Call{Op: "Update", Held: held, Item: item}, func(ctx context.Context) error { return s.Store.Update(ctx, held, item) })
}

func (s tapped) SwapRecord(ctx context.Context, old lease.Version, r lease.Record) error {
	return s.tap(ctx, &Call{Op: "SwapRecord"}, func(ctx context.Context) error { return s.Store.SwapRecord(ctx, old, r) })
}

func (s tapped) Records(ctx context.Context, prefix string) ([]lease.Record, error) {
	return read(ctx, s.tap, "Records", func(ctx context.Context) ([]lease.Record, error) { return s.Store.Records(ctx, prefix) })
}

func (s tapped) Get(ctx context.Context, ids ...string) ([]store.Instance, error) {
	return read(ctx, s.tap, "Get", func(ctx context.Context) ([]store.Instance, error) { return s.Store.Get(ctx, ids...) })
}

func (s tapped) Module(ctx context.Context, hash string) ([]byte, error) {
	return read(ctx, s.tap, "Module", func(ctx context.Context) ([]byte, error) { return s.Store.Module(ctx, hash) })
}

func (s tapped) Claims(ctx context.Context) ([]store.Item, error) {
	return read(ctx, s.tap, "Claims", s.Store.Claims)
}

func (s tapped) History(ctx context.Context, id, execution string, generation, from, to int) ([][]byte, error) {
	return read(ctx, s.tap, "History", func(ctx context.Context) ([][]byte, error) {
		return s.Store.History(ctx, id, execution, generation, from, to)
	})
}

func (s tapped) Load(ctx context.Context, id string, scope store.Scope) (inst store.Instance, items []store.Item, err error) {
	err = s.tap(ctx, &Call{Op: "Load"}, func(ctx context.Context) (err error) {
		inst, items, err = s.Store.Load(ctx, id, scope)
		return err
	})
	return inst, items, err
}

func (s tapped) Due(ctx context.Context, partition int, now time.Time, limit int) (ids []string, next time.Time, err error) {
	err = s.tap(ctx, &Call{Op: "Due"}, func(ctx context.Context) (err error) {
		ids, next, err = s.Store.Due(ctx, partition, now, limit)
		return err
	})
	return ids, next, err
}

func (s tapped) Commit(ctx context.Context, partition int, epoch int64, changes []store.Change) (stale []string, err error) {
	err = s.tap(ctx, &Call{Op: "Commit", Changes: changes}, func(ctx context.Context) (err error) {
		stale, err = s.Store.Commit(ctx, partition, epoch, changes)
		return err
	})
	return stale, err
}

func (s tapped) Receive(ctx context.Context, want store.Want) (_ []store.Item, next time.Time, err error) {
	c := &Call{Op: "Receive"}
	err = s.tap(ctx, c, func(ctx context.Context) (err error) {
		c.Received, next, err = s.Store.Receive(ctx, want)
		return err
	})
	return c.Received, next, err
}

// A witness knows which of this process's workers have been killed.
type witness struct{ gone sync.Map }

func (w *witness) Attend(worker string) (func(), error) {
	return func() { w.gone.Store(worker, true) }, nil
}

func (w *witness) Gone(worker string) bool {
	_, gone := w.gone.Load(worker)
	return gone
}

// Witness has later workers see each other's deaths at once on every store, as
// they do on SQLite. It is for tests that kill too many to wait out each lease.
func (h *Hub) Witness() { h.witness = &witness{} }
