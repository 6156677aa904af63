package azure

import (
	"cmp"
	"context"
	"slices"

	"github.com/rondohost/rondo/host/store"
)

// reloadsMax is how often Load starts again for a snapshot, before it leaves
// out what later versions wrote.
const reloadsMax = 8

// head reads an instance's head, once any unfinished work on it is done.
func (p *partition) head(ctx context.Context, id string) (*kept[head], error) {
	h, err := read[head](ctx, p.table, headKey(id))
	if h != nil && h.v.unfinished() {
		return p.rescue(ctx, id)
	}
	return h, err
}

// Load implements [store.Instances].
func (s *Store) Load(ctx context.Context, id string, scope store.Scope) (store.Instance, []store.Item, error) {
	p := s.partitionOf(id)
	var inst store.Instance
	items, err := reread(ctx, func() ([]store.Item, error) {
		h, items, err := p.load(ctx, id, scope)
		if err != nil {
			return nil, err
		}
		if inst, err = p.blobs.fetchHead(ctx, h); err != nil {
			return nil, err
		}
		return p.blobs.fetchItems(ctx, items)
	})
	if err != nil {
		return store.Instance{}, nil, err
	}
	return inst, items, nil
}

// load reads an instance with one query. The head and the door come first, and
// tell which of the items on later pages were written after them.
func (p *partition) load(ctx context.Context, id string, scope store.Scope) (head, []item, error) {
	for try := 0; ; try++ {
		s := &scan{from: headKey(id), to: past(itemPrefix(id))}
		if scope == store.Owed {
			s.where = "Tag ne '" + openTag + "'"
		}
		rows, err := p.all(ctx, s)
		if err != nil {
			return head{}, nil, err
		}
		if len(rows) == 0 || rows[0].key != headKey(id) {
			return head{}, nil, store.ErrNotFound
		}
		h, err := parse[head](rows[0])
		if err != nil {
			return head{}, nil, err
		}
		if h.v.unfinished() {
			if _, err := p.rescue(ctx, id); err != nil {
				return head{}, nil, err
			}
			continue
		}
		if len(rows) < 2 || rows[1].key != doorKey(id) {
			return head{}, nil, store.ErrNotFound // A purge began between two pages.
		}
		for _, r := range rows {
			p.cache.keep(p.key, r)
		}
		items, overtaken, err := itemsAt(h.v, rows[1], rows[2:])
		if err != nil || !overtaken || try >= reloadsMax {
			return h.v, items, err
		}
	}
}

// itemsAt returns the items that are as old as a head and its door, in the
// order of the inbox, and whether there were any from a later version.
func itemsAt(h head, doorRow row, rows []row) (items []item, overtaken bool, err error) {
	d, err := parse[door](doorRow)
	if err != nil {
		return nil, false, err
	}
	for _, r := range rows {
		it, err := parse[item](r)
		switch {
		case err != nil:
			return nil, false, err
		case it.v.Folder != h.Folder || it.v.Step > h.Step:
			overtaken = true
		case it.v.Place <= d.v.Last:
			if it.v.open() {
				it.v.Body = payload{}
			}
			items = append(items, it.v)
		}
	}
	slices.SortStableFunc(items, func(a, b item) int { return cmp.Compare(a.Place, b.Place) })
	return items, overtaken, nil
}

// History implements [store.Instances].
func (s *Store) History(ctx context.Context, id, execution string, generation, from, to int) ([][]byte, error) {
	p := s.partitionOf(id)
	return reread(ctx, func() ([][]byte, error) {
		pages, err := p.history(ctx, id, execution, generation, max(from, 0), to)
		if err != nil {
			return nil, err
		}
		return parallel(pages, func(pg *kept[page]) ([]byte, error) { return p.blobs.fetch(ctx, pg.v.Data) })
	})
}

func (p *partition) history(ctx context.Context, id, execution string, generation, from, to int) ([]*kept[page], error) {
	has := func(h *kept[head]) bool {
		return h != nil && h.v.Execution == execution && h.v.Oldest <= generation && generation <= h.v.Generation
	}
	h, err := p.head(ctx, id)
	if !has(h) {
		return nil, err
	}
	end := min(to, store.AllPages)
	if generation == h.v.Generation {
		end = min(end, h.v.Pages)
	}
	if from >= end {
		return nil, nil
	}
	pages, err := collect[page](ctx, p.table, &scan{from: pageKey(id, generation, from), to: pageKey(id, generation, end)})
	if err != nil || slices.ContainsFunc(pages, func(pg *kept[page]) bool { return pg.v.Folder != h.v.Folder }) {
		return nil, err
	}
	if len(pages) != end-from {
		// Pages may be missing because they are being deleted, and then there are none.
		if now, err := p.head(ctx, id); !has(now) || now.v.Folder != h.v.Folder {
			return nil, err
		}
	}
	return pages, nil
}
