package azure

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/host/store/internal/hint"
)

// Create implements [store.Instances].
func (s *Store) Create(ctx context.Context, inst store.Instance, first store.Item, once bool) error {
	p := s.partitionOf(inst.ID)
	h, err := p.blobs.stowHead(ctx, newFolder(inst.ID), inst)
	if err != nil {
		return err
	}
	it, err := p.blobs.stowItem(ctx, h.Folder, h.adopt(first))
	if err != nil {
		return err
	}
	actions := append(move(nil, &it), insert(headKey(h.ID), h), put(doorKey(h.ID), h.door(0)), put(listKey(h.Created, h.ID), h))
	if once {
		actions = append(actions, grave(insert, h.ID, h.Execution, h.Created))
	}
	for try := 1; ; try++ {
		if err := p.write(ctx, actions...); !errors.Is(err, errMoved) {
			p.news.announce(p.owed(h.ID))
			return err
		}
		if err := p.obstacle(ctx, h, once); err != nil {
			p.blobs.discard(ctx, h.State, it.Body, it.Progress)
			return err
		}
		if err := pause(ctx, try); err != nil {
			return err
		}
	}
}

func newFolder(id string) string { return "instances/" + safe(id) + "/" + rand.Text() + "/" }

// owed is the news that an instance has an item for the partition's owner.
func (p *partition) owed(id string) hint.Hint { return hint.Hint{Topic: p.topic, ID: id} }

// obstacle returns why an instance cannot be created, if there still is a reason.
func (p *partition) obstacle(ctx context.Context, h head, once bool) error {
	var buried *kept[struct{}]
	if once {
		// The grave is read first, since a rival's Create writes it with the head.
		var err error
		if buried, err = read[struct{}](ctx, p.table, graveKey(h.ID, h.Execution)); err != nil {
			return err
		}
	}
	switch other, err := p.head(ctx, h.ID); {
	case err != nil:
		return err
	case other != nil:
		return store.ErrExists
	case buried != nil:
		return store.ErrBuried
	}
	return nil
}

// adopt makes an item the instance's own.
func (h head) adopt(it store.Item) store.Item {
	it.Instance, it.Execution = h.ID, h.Execution
	return it
}

// Append implements [store.Instances].
func (s *Store) Append(ctx context.Context, from store.Item) error {
	p, key := s.partitionOf(from.Instance), doorKey(from.Instance)
	release, err := p.turns.take(ctx, key)
	if err != nil {
		return err
	}
	defer release()

	var it item
	discard := func() { p.blobs.discard(ctx, it.Body, it.Progress) }
	admits := func(d door) bool { return d.Execution == from.Execution || from.Execution == "" && !d.Ended }
	for try := 1; ; try++ {
		d := recall[door](p.table, key)
		if d == nil || !admits(d.v) {
			if d, err = read[door](ctx, p.table, key); err != nil {
				return err
			}
		}
		if d == nil || !admits(d.v) {
			discard()
			if d != nil && from.Execution == "" {
				return store.ErrEnded
			}
			return store.ErrNotFound
		}
		if it.Folder != d.v.Folder {
			discard()
			if it, err = p.blobs.stowItem(ctx, d.v.Folder, from); err != nil {
				return err
			}
		}
		d.v.Last++
		it.Execution, it.Place = d.v.Execution, d.v.Last

		// The door comes first, so that only an open door lets the item clash.
		if err = p.write(ctx, append([]action{swap(key, d.etag, d.v)}, move(nil, &it)...)...); !errors.Is(err, errMoved) {
			p.news.announce(p.owed(it.Instance))
			return err
		}
		if held, err := p.holds(ctx, it, admits); held || err != nil {
			discard()
			p.news.announce(p.owed(it.Instance))
			return err
		}
		if err := pause(ctx, try); err != nil {
			return err
		}
	}
}

// holds reports whether the instance has an item with the same key, and would still admit it.
func (p *partition) holds(ctx context.Context, it item, admits func(door) bool) (bool, error) {
	twin, err := read[item](ctx, p.table, it.key())
	if twin == nil {
		return false, err
	}
	d, err := read[door](ctx, p.table, doorKey(it.Instance))
	return d != nil && admits(d.v) && d.v.Folder == twin.v.Folder, err
}

// grave returns the action that writes an execution's grave. Its tag is its time.
func grave(write func(string, any) action, id, execution string, t time.Time) action {
	a := write(graveKey(id, execution), struct{}{})
	a.tag = stamp(t)
	return a
}

// Bury implements [store.Instances].
func (s *Store) Bury(ctx context.Context, id, execution string, now time.Time) error {
	p := s.partitionOf(id)
	for try := 1; ; try++ {
		old, err := read[struct{}](ctx, p.table, graveKey(id, execution))
		if err != nil || old != nil && old.tag >= stamp(now) {
			return err
		}
		write := func(key string, v any) action { return swap(key, old.condition(), v) }
		if err := p.write(ctx, grave(write, id, execution, now)); !errors.Is(err, errMoved) {
			return err
		}
		if err := pause(ctx, try); err != nil {
			return err
		}
	}
}

// Forget implements [store.Instances].
func (s *Store) Forget(ctx context.Context, before time.Time) error {
	_, err := parallel(s.partitions, func(p *partition) (any, error) {
		graves := prefixed(gravePrefix)
		graves.where = "Tag lt '" + stamp(before) + "'"
		for !graves.done {
			rows, err := p.next(ctx, graves)
			if err != nil {
				return nil, err
			}
			var groups [][]action
			for _, r := range rows {
				groups = append(groups, []action{remove(r.key, r.etag)})
			}
			// A grave that has moved was forgotten by another, or dug again.
			errs := p.writeEach(ctx, groups...)
			if i := slices.IndexFunc(errs, isFault); i >= 0 {
				return nil, errs[i]
			}
		}
		return nil, nil
	})
	return err
}

func isFault(err error) bool { return err != nil && !errors.Is(err, errMoved) }
