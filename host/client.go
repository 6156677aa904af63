package host

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rondohost/rondo/host/sandbox"
	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/lease"
	"github.com/rondohost/rondo/replay"
)

// A Client manages the instances of one hub. It is safe for concurrent use.
type Client struct {
	store    store.Store
	clock    func() time.Time
	modules  *modules
	catalogs *catalogs
	waiters  *waiters
	// launch is [Host.launch] in a host's own client, and otherwise nil.
	launch func(context.Context, *instance, store.Item) error
}

// NewClient returns a client of a hub. It runs guests through the loader when it
// deploys, rewinds or upgrades; with nil it makes a sandbox that grants nothing.
func NewClient(s store.Store, loader sandbox.Loader) *Client {
	return &Client{store: s, clock: time.Now, modules: newModules(s, loader), catalogs: newCatalogs(s), waiters: newWaiters(s)}
}

// Close frees what the client holds. The store stays open.
func (c *Client) Close() {
	c.waiters.close()
	c.modules.close()
}

// now is the time as a store keeps it.
func (c *Client) now() time.Time { return c.clock().UTC().Truncate(time.Microsecond) }

// get reads an instance's row.
func (c *Client) get(ctx context.Context, id string) (*instance, error) {
	if err := checkID(id); err != nil {
		return nil, err
	}
	rows, err := c.store.Get(ctx, id)
	if err != nil {
		return nil, fmt.Errorf("read instance %q: %w", id, err)
	}
	if len(rows) == 0 {
		return nil, notFound(id)
	}
	return newInstance(rows[0]), nil
}

// load reads an instance's row and its items.
func (c *Client) load(ctx context.Context, id string, scope store.Scope) (*instance, []store.Item, error) {
	if err := checkID(id); err != nil {
		return nil, nil, err
	}
	row, items, err := c.store.Load(ctx, id, scope)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil, notFound(id)
	} else if err != nil {
		return nil, nil, fmt.Errorf("read instance %q: %w", id, err)
	}
	return newInstance(row), items, nil
}

// yieldFor is how long a partition's owner leaves an instance alone when asked to.
const yieldFor = 5 * time.Second

// swap changes an instance from outside its partition. Edit fills in the change,
// and is called again if someone else was first. A busy instance would always be
// first, so then its owner is asked to yield.
func (c *Client) swap(ctx context.Context, id string, edit func(*change, []store.Item) error) error {
	for conflicts := 0; ; conflicts++ {
		inst, items, err := c.load(ctx, id, store.Everything)
		if err != nil {
			return err
		}
		ch := inst.change(c.now())
		if err = edit(ch, items); err == nil {
			err = c.swapIn(ctx, ch)
		}
		switch {
		case !errors.Is(err, store.ErrConflict):
			return err
		case conflicts > 0:
			yield := ch.item(store.Inbox, yieldKey, nil)
			yield.Due = c.now().Add(yieldFor)
			if err := c.store.Append(ctx, yield); err != nil && !errors.Is(err, store.ErrNotFound) {
				return fmt.Errorf("change instance %q: %w", id, err)
			}
		}
	}
}

// swapIn stores a change, or returns a [store.ErrConflict].
func (c *Client) swapIn(ctx context.Context, ch *change) error {
	// The wake-up has the owner read the instance again.
	ch.Delete = append(ch.Delete, yieldKey)
	ch.Put = append(ch.Put, ch.item(store.Wake, wakeKey, nil))
	err := c.store.Swap(ctx, ch.seal())
	if err == nil || errors.Is(err, store.ErrConflict) {
		return err
	}
	if now, again := c.get(ctx, ch.ID); again == nil && now.Version == ch.Version {
		return nil // Only the reply was lost.
	}
	return fmt.Errorf("change instance %q: %w", ch.ID, err)
}

// post appends an event to the inbox of an instance that has not ended.
func (c *Client) post(ctx context.Context, id string, e replay.Event) error {
	e.Time = c.now()
	item := store.Item{Instance: id, Key: "in-" + newToken(), Kind: store.Inbox, Due: e.Time, Body: replay.Encode(e)}
	switch err := c.store.Append(ctx, item); {
	case errors.Is(err, store.ErrNotFound):
		return notFound(id)
	case errors.Is(err, store.ErrEnded):
		return refuse(ErrEnded, "instance %q has ended", id)
	case err != nil:
		return fmt.Errorf("write to instance %q: %w", id, err)
	}
	return nil
}

// Leases returns the hub's apps, workers and partitions.
func (c *Client) Leases(ctx context.Context) (lease.State, error) { return lease.Read(ctx, c.store) }

// TakeLease gives the app lease to an app, and returns once that app is working.
func (c *Client) TakeLease(ctx context.Context, app string) error {
	return lease.Take(ctx, c.store, app)
}

// Backlog returns what is due and waiting in the whole hub.
func (c *Client) Backlog(ctx context.Context) (store.Backlog, error) {
	return c.store.Backlog(ctx, c.now())
}
