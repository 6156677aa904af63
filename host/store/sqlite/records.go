package sqlite

import (
	"context"

	"github.com/rondohost/rondo/host/store/internal/hint"
	"github.com/rondohost/rondo/host/store/internal/order"
	"github.com/rondohost/rondo/lease"
)

// Records implements [lease.Store].
func (s *Store) Records(ctx context.Context, prefix string) (records []lease.Record, err error) {
	err = s.readOnce(ctx, func(c *conn) error {
		for r := range c.query(`SELECT key, version, value FROM records WHERE key >= ? AND key < ? ORDER BY key`, prefix, order.PrefixEnd(prefix)) {
			records = append(records, lease.Record{Key: r.text(), Version: lease.Version(r.int64()), Value: r.blob()})
		}
		return nil
	})
	return records, err
}

// SwapRecord implements [lease.Store].
func (s *Store) SwapRecord(ctx context.Context, old lease.Version, r lease.Record) error {
	return s.write(ctx, urgent, func(c *conn) ([]hint.Hint, error) {
		switch {
		case c.number(`SELECT version FROM records WHERE key = ?`, r.Key) != int64(old):
			return nil, lease.ErrConflict
		case r.Version == 0:
			c.exec(`DELETE FROM records WHERE key = ?`, r.Key)
		default:
			c.exec(`INSERT INTO records VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET version = excluded.version, value = excluded.value`,
				r.Key, int64(r.Version), r.Value)
		}
		return []hint.Hint{{Topic: hint.Records}}, nil
	})
}

// WatchRecords implements [lease.Store].
func (s *Store) WatchRecords(ctx context.Context, changed func()) {
	s.board.Watch(ctx, hint.Records, func(string) { changed() })
}
