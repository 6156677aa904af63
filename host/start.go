package host

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/rondohost/rondo/abi"
	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/replay"
)

// tagBytesMax bounds an instance's tags and trace context together.
const tagBytesMax = 16 << 10

// StartOptions are the choices of [Client.Start].
type StartOptions struct {
	// ID is the instance's id. By default it is made of the time and a random part.
	ID string
	// Replace first purges an instance with that id, if it has ended.
	Replace bool
	// At is the earliest time at which it runs.
	At   time.Time
	Tags map[string]string
	// Trace is the caller's W3C traceparent, under which the instance is traced.
	Trace string
}

// Start creates an instance and returns its id. Once it has returned, the
// instance survives any crash. If the id is taken the error is an [ErrExists].
func (c *Client) Start(ctx context.Context, name string, input []byte, opts StartOptions) (string, error) {
	execution := newExecution(c.now())
	id := cmp.Or(opts.ID, execution)
	st := state{trace: opts.Trace}
	size := len(opts.Trace)
	for _, key := range slices.Sorted(maps.Keys(opts.Tags)) {
		st.tags, size = append(st.tags, key, opts.Tags[key]), size+len(key)+len(opts.Tags[key])+2
	}
	if err := invalid(checkID(id), abi.CheckName("orchestrator's name", name), abi.CheckPayload("input", len(input))); err != nil {
		return "", err
	}
	if size > tagBytesMax {
		return "", refuse(ErrInvalid, "the tags have %d bytes, and the limit is %d", size, tagBytesMax)
	}
	if !opts.At.Before(store.Never) {
		return "", refuse(ErrInvalid, "the start time must be before the year %d", store.Never.Year())
	}
	cat, err := c.catalogs.fresh(ctx)
	if err != nil {
		return "", err
	}
	if cat.find(anyApp, orchestrators, name) == "" {
		return "", refuse(ErrInvalid, "%s", cat.noOrchestrator(name))
	}
	if st.revision = cat.Revision; opts.At.After(c.now()) {
		st.startAt = dueTime(opts.At)
	}

	if opts.Replace {
		if _, err := c.Purge(ctx, id, PurgeOptions{}); err != nil && !errors.Is(err, ErrNotFound) && !errors.Is(err, ErrRefused) {
			return "", err
		}
	}
	if err = c.create(ctx, id, execution, name, bytes.Clone(input), st); err == nil {
		return id, nil
	}
	found, again := c.get(ctx, id)
	switch {
	case again == nil && found.Execution == execution:
		return id, nil // Only the reply was lost.
	case !errors.Is(err, store.ErrExists):
		return "", fmt.Errorf("start instance %q: %w", id, err)
	case again == nil && found.Status.Ended():
		return "", refuse(ErrExists, "instance %q exists and is %s; choose another id, or replace it with --replace", id, found.Status)
	}
	return "", refuse(ErrExists, "instance %q exists and has not ended; choose another id, or terminate it first", id)
}

// create stores a new instance, with its start in its inbox or already taken.
func (c *Client) create(ctx context.Context, id, execution, name string, input []byte, st state) error {
	now := c.now()
	st.setInput(input)
	inst := instance{state: st, Instance: store.Instance{
		ID: id, Execution: execution, Name: name, Created: now, Status: store.Pending, Oldest: 1, Generation: 1,
	}}
	ch := inst.change(now)
	start := ch.item(store.Inbox, startKey, replay.Encode(replay.Event{
		Type: replay.ExecutionStarted, Time: now, Instance: id, Name: name, Data: input, Seed: newToken(),
	}))
	row, child := ch.seal().Instance, st.parent != nil
	if !st.startAt.IsZero() {
		start.Due = st.startAt
	} else if c.launch != nil && !child {
		if err := c.launch(ctx, &ch.instance, start); !errors.Is(err, errUnborn) {
			return err
		}
	}
	return c.store.Create(ctx, row, start, child)
}

// dueTime returns the first time that a store can keep and that is not before t.
func dueTime(t time.Time) time.Time {
	if t.After(store.Never) {
		return store.Never
	}
	return t.UTC().Add(time.Microsecond - 1).Truncate(time.Microsecond)
}
