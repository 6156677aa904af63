package sqlite

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/host/store/internal/hint"
)

const instanceColumns = `id, execution, name, created, version, status, module, updated, ended, oldest, generation, pages, state`

func (r *row) instance() store.Instance {
	return store.Instance{
		ID: r.text(), Execution: r.text(), Name: r.text(), Created: r.time(),
		Version: store.Version(r.int64()), Status: store.Status(r.text()), Module: r.text(), Updated: r.time(), Ended: r.time(),
		Oldest: r.int(), Generation: r.int(), Pages: r.int(), State: r.blob(),
	}
}

// Create implements [store.Instances].
func (s *Store) Create(ctx context.Context, inst store.Instance, first store.Item, once bool) error {
	return s.write(ctx, ordinary, func(c *conn) ([]hint.Hint, error) {
		if c.exists(inst.ID) {
			return nil, store.ErrExists
		}
		if once && c.exec(`INSERT OR IGNORE INTO graves VALUES (?, ?, ?)`, inst.ID, inst.Execution, inst.Created) == 0 {
			return nil, store.ErrBuried
		}
		c.writeItem(addItem, c.insertInstance(&inst, 0), store.PartitionOf(inst.ID, s.partitions), &first)
		return []hint.Hint{hint.Owed(inst.ID, s.partitions)}, nil
	})
}

// Append implements [store.Instances].
func (s *Store) Append(ctx context.Context, item store.Item) error {
	return s.write(ctx, ordinary, func(c *conn) ([]hint.Hint, error) {
		for r := range c.query(`SELECT ref, execution, status FROM instances WHERE id = ?`, item.Instance) {
			ref, execution, status := r.int64(), r.text(), store.Status(r.text())
			if item.Execution == "" && status.Ended() {
				return nil, store.ErrEnded
			}
			if item.Execution == "" || item.Execution == execution {
				c.writeItem(addItem, ref, store.PartitionOf(item.Instance, s.partitions), &item)
				return []hint.Hint{hint.Owed(item.Instance, s.partitions)}, nil
			}
		}
		return nil, store.ErrNotFound
	})
}

// Swap implements [store.Instances].
func (s *Store) Swap(ctx context.Context, change store.Change) error {
	return s.write(ctx, ordinary, func(c *conn) ([]hint.Hint, error) {
		if !c.apply(&change, store.PartitionOf(change.Instance.ID, s.partitions)) {
			return nil, store.ErrConflict
		}
		return hint.Swapped(&change, s.partitions), nil
	})
}

// Purge implements [store.Instances].
func (s *Store) Purge(ctx context.Context, id string, version store.Version) error {
	return s.write(ctx, ordinary, func(c *conn) ([]hint.Hint, error) {
		var ref, last int64
		for r := range c.query(`SELECT ref, last FROM instances WHERE id = ? AND version = ?`, id, int64(version)) {
			ref, last = r.int64(), r.int64()
		}
		if ref == 0 {
			return nil, store.ErrConflict
		}
		c.exec(`DELETE FROM items WHERE ref = ?`, ref)
		c.prunePages(last, math.MaxInt)
		c.exec(`DELETE FROM instances WHERE ref = ?`, ref)
		return []hint.Hint{{Topic: store.TopicEnded, ID: id}}, nil
	})
}

// Bury implements [store.Instances].
func (s *Store) Bury(ctx context.Context, id, execution string, now time.Time) error {
	_, err := s.exec(ctx, `INSERT INTO graves VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET since = max(since, excluded.since)`, id, execution, now)
	return err
}

// Forget implements [store.Instances]. It works in parts, so that other writes get their turn.
func (s *Store) Forget(ctx context.Context, before time.Time) error {
	for {
		n, err := s.exec(ctx, `DELETE FROM graves WHERE (id, execution) IN (SELECT id, execution FROM graves WHERE since < ? LIMIT 2000)`, before)
		if err != nil || n == 0 {
			return err
		}
	}
}

// exec makes a write of one statement that is no news, and returns how many rows it changed.
func (s *Store) exec(ctx context.Context, sql string, args ...any) (changed int64, err error) {
	err = s.write(ctx, ordinary, func(c *conn) ([]hint.Hint, error) {
		changed = c.exec(sql, args...)
		return nil, nil
	})
	return changed, err
}

// Get implements [store.Instances].
func (s *Store) Get(ctx context.Context, ids ...string) (found []store.Instance, err error) {
	err = s.read(ctx, func(c *conn) error {
		for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
			for r := range c.query(`SELECT `+instanceColumns+` FROM instances WHERE id = ?`, id) {
				found = append(found, r.instance())
			}
		}
		return nil
	})
	return found, err
}

// Load implements [store.Instances].
func (s *Store) Load(ctx context.Context, id string, scope store.Scope) (inst store.Instance, items []store.Item, err error) {
	err = s.read(ctx, func(c *conn) error {
		var ref int64
		for r := range c.query(`SELECT ref, `+instanceColumns+` FROM instances WHERE id = ?`, id) {
			ref, inst = r.int64(), r.instance()
		}
		if ref == 0 {
			return store.ErrNotFound
		}
		// SQLite's own sorter would copy the bodies to a temporary file.
		serials := map[string]int64{}
		for r := range c.query(`SELECT serial, `+itemColumns+`, iif(kind = 4, NULL, body) FROM items WHERE ref = ? AND (kind <> 4 OR ?)`, ref, int(scope)) {
			serial, item := r.int64(), r.item(id, inst.Execution)
			items, serials[item.Key] = append(items, item), serial
		}
		slices.SortFunc(items, func(a, b store.Item) int { return cmp.Compare(serials[a.Key], serials[b.Key]) })
		return nil
	})
	return inst, items, err
}
