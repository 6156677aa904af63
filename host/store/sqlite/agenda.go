package sqlite

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/host/store/internal/hint"
	"github.com/rondohost/rondo/host/store/internal/order"
)

const (
	itemColumns = `key, kind, due, items.name, rank, worker, token, progress`
	insertItem  = `INSERT INTO items (ref, key, partition, kind, due, name, rank, tier, worker, token, progress, body)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (ref, key) DO `
	addItem = insertItem + `NOTHING`
	putItem = insertItem + `UPDATE SET kind = excluded.kind, due = excluded.due, name = excluded.name, rank = excluded.rank,
		worker = NULL, token = NULL, progress = excluded.progress, body = excluded.body`
)

// item reads itemColumns and a body.
func (r *row) item(instance, execution string) store.Item {
	return store.Item{
		Instance: instance, Execution: execution, Key: r.text(), Kind: store.Kind(r.int()), Due: r.time(),
		Name: r.text(), Rank: r.int(), Claim: store.Claim{Worker: r.text(), Token: r.text()}, Progress: r.blob(), Body: r.blob(),
	}
}

// claimColumns returns an item's worker and token, which are NULL unless it is claimed.
func claimColumns(item *store.Item) (worker, token any) {
	if item.Kind != store.Activity || item.Claim == (store.Claim{}) {
		return nil, nil
	}
	return item.Claim.Worker, item.Claim.Token
}

// writeItem runs addItem or putItem, and reports whether that wrote a row.
func (c *conn) writeItem(sql string, ref int64, partition int, item *store.Item) bool {
	worker, token := claimColumns(item)
	return c.exec(sql, ref, item.Key, partition, int(item.Kind), item.Due, item.Name, item.Rank, order.Tier(item.Rank),
		worker, token, item.Progress, item.Body) > 0
}

// Fence implements [store.Partitions].
func (s *Store) Fence(ctx context.Context, partition int, epoch int64) error {
	raised, err := s.exec(ctx, `UPDATE fences SET epoch = ?2 WHERE partition = ?1 AND epoch <= ?2`, partition, epoch)
	if err == nil && raised == 0 {
		return store.ErrFenced
	}
	return err
}

// Due implements [store.Partitions].
func (s *Store) Due(ctx context.Context, partition int, now time.Time, limit int) (ids []string, next time.Time, err error) {
	err = s.read(ctx, func(c *conn) error {
		seen := map[int64]bool{}
		for r := range c.query(`SELECT ref, due FROM items INDEXED BY items_owed WHERE kind <> 4 AND partition = ? ORDER BY due`, partition) {
			ref, due := r.int64(), r.time()
			if due.After(now) || len(ids) >= limit && !seen[ref] {
				next = due
				break
			}
			if !seen[ref] {
				seen[ref] = true
				for r := range c.query(`SELECT id FROM instances WHERE ref = ?`, ref) {
					ids = append(ids, r.text())
				}
			}
		}
		return nil
	})
	return ids, next, err
}

// Commit implements [store.Partitions].
func (s *Store) Commit(ctx context.Context, partition int, epoch int64, changes []store.Change) (stale []string, err error) {
	err = s.write(ctx, ordinary, func(c *conn) (news []hint.Hint, _ error) {
		stale = nil
		if c.number(`SELECT epoch = ? FROM fences WHERE partition = ?`, epoch, partition) == 0 {
			return nil, store.ErrFenced
		}
		for i := range changes {
			if change := &changes[i]; c.apply(change, partition) {
				news = append(news, hint.Committed(change)...)
			} else {
				stale = append(stale, change.Instance.ID)
			}
		}
		return news, nil
	})
	if err != nil {
		return nil, err
	}
	return stale, nil
}

// An offer is a free activity that is due.
type offer struct {
	tier   int
	due    time.Time
	serial int64
}

// offers returns the best activities for a want, and when the next one is due.
func (c *conn) offers(want *store.Want) (offers []offer, next time.Time) {
	for name, room := range want.Names {
		room = min(room, want.Max)
		// Each round reads up to an activity that is not due, and the next skips the rest of its tier.
		for tier, more := 0, true; more && room > 0; tier++ {
			more = false
			for r := range c.query(`SELECT tier, due, serial FROM items INDEXED BY items_free
				WHERE kind = 4 AND worker IS NULL AND name = ? AND tier >= ? ORDER BY tier, due`, name, tier) {
				o := offer{r.int(), r.time(), r.int64()}
				if o.due.After(want.Now) {
					if tier, more = o.tier, true; next.IsZero() || o.due.Before(next) {
						next = o.due
					}
					break
				}
				offers = append(offers, o)
				if room--; room == 0 {
					break
				}
			}
		}
	}
	slices.SortFunc(offers, func(a, b offer) int {
		return cmp.Or(cmp.Compare(a.tier, b.tier), a.due.Compare(b.due), cmp.Compare(a.serial, b.serial))
	})
	return offers[:min(len(offers), max(want.Max, 0))], next
}

// Receive implements [store.Activities]. Unless work seems to be queued, it
// looks before it takes the lock.
func (s *Store) Receive(ctx context.Context, want store.Want) (items []store.Item, next time.Time, err error) {
	var offers []offer
	if !s.backlogged.Load() {
		err = s.read(ctx, func(c *conn) error {
			peek := want
			peek.Max = min(want.Max, 1)
			offers, next = c.offers(&peek)
			return nil
		})
		if err != nil || len(offers) == 0 {
			return nil, next, err
		}
	}
	err = s.write(ctx, ordinary, func(c *conn) ([]hint.Hint, error) {
		items = nil
		offers, next = c.offers(&want)
		for _, o := range offers {
			c.exec(`UPDATE items SET worker = ?, token = ? WHERE serial = ?`, want.Claim.Worker, want.Claim.Token, o.serial)
			for r := range c.query(`SELECT id, execution, `+itemColumns+`, body FROM items JOIN instances USING (ref) WHERE serial = ?`, o.serial) {
				items = append(items, r.item(r.text(), r.text()))
			}
		}
		return nil, nil
	})
	s.backlogged.Store(err == nil && len(items) == want.Max)
	if err != nil {
		return nil, time.Time{}, err
	}
	return items, next, nil
}

// Update implements [store.Activities].
func (s *Store) Update(ctx context.Context, held store.Claim, item store.Item) error {
	return s.write(ctx, ordinary, func(c *conn) ([]hint.Hint, error) {
		var serial int64
		var withdrawn bool
		for r := range c.query(`SELECT serial, withdrawn FROM items
			WHERE ref = (SELECT ref FROM instances WHERE id = ?) AND key = ? AND worker = ? AND token = ?`,
			item.Instance, item.Key, held.Worker, held.Token) {
			serial, withdrawn = r.int64(), r.int() != 0
		}
		switch worker, token := claimColumns(&item); {
		case serial == 0:
			return nil, store.ErrConflict
		case withdrawn && item.Kind == store.Activity && worker == nil:
			c.exec(`DELETE FROM items WHERE serial = ?`, serial)
		default:
			c.exec(`UPDATE items SET kind = ?, due = ?, worker = ?, token = ?, progress = ? WHERE serial = ?`,
				int(item.Kind), item.Due, worker, token, item.Progress, serial)
		}
		return hint.Updated(&item, s.partitions), nil
	})
}

// Claims implements [store.Activities].
func (s *Store) Claims(ctx context.Context) (items []store.Item, err error) {
	err = s.read(ctx, func(c *conn) error {
		for r := range c.query(`SELECT id, execution, ` + itemColumns + `, NULL
			FROM items INDEXED BY items_claimed CROSS JOIN instances USING (ref) WHERE worker IS NOT NULL`) {
			items = append(items, r.item(r.text(), r.text()))
		}
		return nil
	})
	return items, err
}

// Backlog implements [store.Instances].
func (s *Store) Backlog(ctx context.Context, now time.Time) (store.Backlog, error) {
	backlog := store.Backlog{Activities: map[string]store.Queue{}}
	err := s.read(ctx, func(c *conn) error {
		for r := range c.query(`SELECT count(*), min(due) FROM items INDEXED BY items_owed
			WHERE kind <> 4 AND partition IN (SELECT partition FROM fences) AND due <= ? HAVING count(*) > 0`, now) {
			backlog.Instances = store.Queue{Count: r.int(), Oldest: r.time()}
		}
		for r := range c.query(`SELECT name, count(*), min(due) FROM items INDEXED BY items_free
			WHERE kind = 4 AND worker IS NULL AND due <= ? GROUP BY name`, now) {
			name := r.text()
			backlog.Activities[name] = store.Queue{Count: r.int(), Oldest: r.time()}
		}
		return nil
	})
	return backlog, err
}
