package memory

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/host/store/internal/hint"
	"github.com/rondohost/rondo/host/store/internal/order"
)

type instance struct {
	store.Instance
	history map[int][][]byte // by generation
	items   map[string]*item // by key
}

func (in *instance) set(row store.Instance) {
	row.Created, row.Updated, row.Ended = stored(row.Created), stored(row.Updated), stored(row.Ended)
	in.Instance = row
}

func (in *instance) row() store.Instance {
	row := in.Instance
	row.State = bytes.Clone(row.State)
	return row
}

// Create implements [store.Instances].
func (s *Store) Create(ctx context.Context, inst store.Instance, first store.Item, once bool) error {
	return s.do(ctx, func() error {
		if s.instances[inst.ID] != nil {
			return store.ErrExists
		}
		if once {
			g := grave{inst.ID, inst.Execution}
			if _, buried := s.graves[g]; buried {
				return store.ErrBuried
			}
			s.graves[g] = stored(inst.Created)
		}
		s.put(s.add(inst), first)
		s.news = append(s.news, hint.Owed(inst.ID, s.Partitions()))
		return nil
	})
}

func (s *Store) add(inst store.Instance) *instance {
	in := &instance{history: map[int][][]byte{}, items: map[string]*item{}}
	in.set(inst)
	s.instances[inst.ID] = in
	return in
}

// Append implements [store.Instances].
func (s *Store) Append(ctx context.Context, it store.Item) error {
	return s.do(ctx, func() error {
		in := s.instances[it.Instance]
		switch {
		case in == nil, it.Execution != "" && it.Execution != in.Execution:
			return store.ErrNotFound
		case it.Execution == "" && in.Status.Ended():
			return store.ErrEnded
		case in.items[it.Key] == nil:
			s.put(in, it)
			s.news = append(s.news, hint.Owed(in.ID, s.Partitions()))
		}
		return nil
	})
}

// Swap implements [store.Instances].
func (s *Store) Swap(ctx context.Context, c store.Change) error {
	return s.do(ctx, func() error {
		if !s.apply(&c) {
			return store.ErrConflict
		}
		s.news = hint.Swapped(&c, s.Partitions())
		return nil
	})
}

// apply makes a change, and reports whether the instance had the expected version.
func (s *Store) apply(c *store.Change) bool {
	in := s.instances[c.Instance.ID]
	if in == nil && c.Expect == 0 {
		in = s.add(c.Instance)
	} else if in == nil || in.Version != c.Expect {
		return false
	}
	in.set(c.Instance)
	maps.DeleteFunc(in.history, func(generation int, _ [][]byte) bool { return generation < in.Oldest })
	pages := in.history[in.Generation]
	in.history[in.Generation] = append(pages[:min(len(pages), max(in.Pages-len(c.Pages), 0))], c.Pages...)

	for _, key := range c.Delete {
		s.remove(in, key)
	}
	for _, key := range c.Withdraw {
		switch it := in.items[key]; {
		case it == nil || it.Kind != store.Activity:
		case it.held():
			it.withdrawn = true
		default:
			s.remove(in, key)
		}
	}
	for _, it := range c.Put {
		s.put(in, it)
	}
	for _, it := range c.Dispatch {
		if old := in.items[it.Key]; old != nil {
			old.withdrawn = false
		} else {
			s.put(in, it)
		}
	}
	return true
}

// Purge implements [store.Instances].
func (s *Store) Purge(ctx context.Context, id string, version store.Version) error {
	return s.do(ctx, func() error {
		in := s.instances[id]
		if in == nil || in.Version != version {
			return store.ErrConflict
		}
		for key := range in.items {
			s.remove(in, key)
		}
		delete(s.instances, id)
		s.news = append(s.news, hint.Hint{Topic: store.TopicEnded, ID: id})
		return nil
	})
}

// Bury implements [store.Instances].
func (s *Store) Bury(ctx context.Context, id, execution string, now time.Time) error {
	return s.do(ctx, func() error {
		g := grave{id, execution}
		if since, ok := s.graves[g]; !ok || now.After(since) {
			s.graves[g] = stored(now)
		}
		return nil
	})
}

// Forget implements [store.Instances].
func (s *Store) Forget(ctx context.Context, before time.Time) error {
	return s.do(ctx, func() error {
		maps.DeleteFunc(s.graves, func(_ grave, since time.Time) bool { return since.Before(before) })
		return nil
	})
}

// Get implements [store.Instances].
func (s *Store) Get(ctx context.Context, ids ...string) (found []store.Instance, err error) {
	err = s.do(ctx, func() error {
		for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
			if in := s.instances[id]; in != nil {
				found = append(found, in.row())
			}
		}
		return nil
	})
	return found, err
}

// Load implements [store.Instances].
func (s *Store) Load(ctx context.Context, id string, scope store.Scope) (inst store.Instance, items []store.Item, err error) {
	err = s.do(ctx, func() error {
		in := s.instances[id]
		if in == nil {
			return store.ErrNotFound
		}
		var found []*item
		for _, it := range in.items {
			if it.Kind != store.Activity || scope == store.Everything {
				found = append(found, it)
			}
		}
		slices.SortFunc(found, func(a, b *item) int { return cmp.Compare(a.serial, b.serial) })
		inst = in.row()
		for _, it := range found {
			items = append(items, it.row(it.Kind != store.Activity))
		}
		return nil
	})
	return inst, items, err
}

// History implements [store.Instances].
func (s *Store) History(ctx context.Context, id, execution string, generation, from, to int) (pages [][]byte, err error) {
	err = s.do(ctx, func() error {
		if in := s.instances[id]; in != nil && in.Execution == execution {
			all := in.history[generation]
			all = all[:min(max(to, 0), len(all))]
			for _, page := range all[min(max(from, 0), len(all)):] {
				pages = append(pages, bytes.Clone(page))
			}
		}
		return nil
	})
	return pages, err
}

// List implements [store.Instances].
func (s *Store) List(ctx context.Context, q store.Query) (page []store.Instance, next string, err error) {
	start, err := order.Start(&q)
	if err != nil {
		return nil, "", err
	}
	err = s.do(ctx, func() error {
		for _, in := range s.instances {
			if order.Of(&in.Instance).Compare(start) < 0 && order.Matches(&q, &in.Instance) {
				page = append(page, in.Instance)
			}
		}
		return nil
	})
	slices.SortFunc(page, func(a, b store.Instance) int { return order.Of(&b).Compare(order.Of(&a)) })
	page, next = order.Page(page, max(q.Limit, 1))
	for i := range page {
		page[i].State = bytes.Clone(page[i].State)
	}
	return page, next, err
}
