package azure

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/host/store/internal/hint"
)

// A change is a [store.Change] on its way into the table.
type change struct {
	store.Change
	after head
	edits []edit
	tries int

	plan   plan // for the next try
	stale  bool // found by prepare, in place of a plan
	landed bool // or it may have
}

// prepare plans the next try of a change, or finds that it is stale.
func (p *partition) prepare(ctx context.Context, c *change) error {
	if err := pause(ctx, c.tries); err != nil {
		return err
	}
	hopeful := c.tries == 0
	c.tries++
	before, err := p.headBefore(ctx, c, hopeful)
	if err != nil {
		return err
	}
	if c.stale = before == nil; c.stale {
		p.abandon(ctx, c)
		return nil
	}
	if c.after.Folder != before.v.Folder {
		if err := p.stow(ctx, c, before.v); err != nil {
			return err
		}
	}

	if c.after.Intent.Blob == "" {
		if len(c.edits) <= actionsMax {
			if c.plan, err = p.plan(ctx, c.edits, hopeful, c.publish(before)...); err != nil {
				return err
			}
		}
		if c.plan.edits == len(c.edits) {
			c.plan.garbage = append(c.plan.garbage, before.v.State)
			return nil
		}
		c.after.Intent = intent{Blob: c.after.Folder + rand.Text()}
		if err := p.blobs.upload(ctx, c.after.Intent.Blob, marshal(c.edits)); err != nil {
			return err
		}
	}
	c.plan = plan{actions: append(c.publish(before), markUnfinished(c.after.ID)), garbage: []payload{before.v.State}}
	return nil
}

// headBefore returns the head that a change replaces, or nil if it is stale. For
// an instance that it creates that is a blank, with no ETag.
func (p *partition) headBefore(ctx context.Context, c *change, hopeful bool) (*kept[head], error) {
	id := c.Instance.ID
	if c.Expect != 0 {
		return p.headAt(ctx, id, c.Expect)
	}
	if !hopeful {
		if taken, err := p.head(ctx, id); taken != nil || err != nil {
			return nil, err
		}
	}
	blank := head{Instance: c.Instance, Folder: cmp.Or(c.after.Folder, newFolder(id))}
	return &kept[head]{row{key: headKey(id)}, blank}, nil
}

// headAt returns an instance's head if it may have the version, and nil if it certainly has not.
func (p *partition) headAt(ctx context.Context, id string, version store.Version) (*kept[head], error) {
	if h := recall[head](p.table, headKey(id)); h != nil && h.v.Version == version && !h.v.unfinished() {
		return h, nil
	}
	h, err := p.head(ctx, id)
	if h == nil || h.v.Version != version {
		return nil, err
	}
	return h, nil
}

// stow works out the new head and the edits, and uploads their large payloads.
func (p *partition) stow(ctx context.Context, c *change, before head) (err error) {
	inst := c.Instance
	inst.Execution, inst.Name, inst.Created = before.Execution, before.Name, before.Created
	if c.after, err = p.blobs.stowHead(ctx, before.Folder, inst); err != nil {
		return err
	}
	c.after.Step = before.Step + 1
	c.edits, err = p.edits(ctx, c.Change, before, c.after)
	return err
}

// publish returns the actions with which a change takes effect.
func (c *change) publish(before *kept[head]) []action {
	actions := []action{swap(before.key, before.etag, c.after), put(listKey(c.after.Created, c.after.ID), c.after)}
	inbox := slices.ContainsFunc(c.Put, func(it store.Item) bool { return it.Kind == store.Inbox })
	if inbox || c.Expect == 0 || before.v.Status.Ended() != c.after.Status.Ended() {
		actions = append(actions, put(doorKey(c.after.ID), c.after.door(len(c.Put))))
	}
	return actions
}

// abandon deletes the blobs of a change that has not landed and will not.
func (p *partition) abandon(ctx context.Context, c *change) {
	garbage := []payload{c.after.State, {Blob: c.after.Intent.Blob}}
	for _, e := range c.edits {
		garbage = append(garbage, e.payloads()...)
	}
	p.blobs.discard(ctx, garbage...)
}

// conclude does what is left once a change has landed.
func (p *partition) conclude(ctx context.Context, c *change) (err error) {
	p.blobs.discard(ctx, c.plan.garbage...)
	if c.after.unfinished() {
		_, _, err = p.finish(ctx, c.after.ID)
	}
	return err
}

// Swap implements [store.Instances].
func (s *Store) Swap(ctx context.Context, from store.Change) error {
	p, c := s.partitionOf(from.Instance.ID), &change{Change: from}
	for {
		if err := p.prepare(ctx, c); err != nil {
			return err
		}
		if c.stale {
			return store.ErrConflict
		}
		err := p.write(ctx, c.plan.actions...)
		if errors.Is(err, errMoved) {
			continue
		}
		if err == nil {
			err = p.conclude(ctx, c)
		}
		s.news.announce(hint.Swapped(&from, len(s.partitions))...)
		return err
	}
}
