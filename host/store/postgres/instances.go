package postgres

import (
	"context"
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/host/store/internal/hint"
	"github.com/rondohost/rondo/host/store/internal/order"
)

// Create implements [store.Instances]. It meets Bury at the key of the graves.
func (s *Store) Create(ctx context.Context, inst store.Instance, first store.Item, once bool) error {
	sql := `WITH made AS (
		INSERT INTO instances (` + instanceColumns + `) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)
		ON CONFLICT DO NOTHING RETURNING id, execution, created
	)`
	if once {
		sql += `, marked AS (INSERT INTO graves (id, execution, since) SELECT * FROM made)`
	}
	tag, err := s.pool.Exec(ctx, sql+`
		INSERT INTO items (id, execution, address, partition, kind, due, body) SELECT id, execution, $14, $15, $16, $17, $18 FROM made`,
		[]byte(inst.ID), []byte(inst.Execution), []byte(inst.Name), inst.Created.UnixMicro(), int64(inst.Version),
		[]byte(inst.Status), []byte(inst.Module), inst.Updated.UnixMicro(), inst.Ended.UnixMicro(),
		inst.Oldest, inst.Generation, inst.Pages, inst.State,
		address(inst.ID, first.Key), store.PartitionOf(inst.ID, s.partitions), int(first.Kind), first.Due.UnixMicro(), first.Body)
	switch refusal, _ := errors.AsType[*pgconn.PgError](err); {
	case refusal != nil && refusal.Code == "23505" && refusal.ConstraintName == "graves_pkey":
		return store.ErrBuried
	case err != nil:
		return s.fault(err)
	case tag.RowsAffected() == 0:
		return store.ErrExists
	}
	s.relay.post(hint.Owed(inst.ID, s.partitions))
	return nil
}

var endedStatuses = [][]byte{[]byte(store.Completed), []byte(store.Failed), []byte(store.Canceled), []byte(store.Terminated)}

// Append implements [store.Instances]. The lock on the instance puts appends in
// one order, and keeps them apart from a purge.
func (s *Store) Append(ctx context.Context, item store.Item) error {
	ended, err := query(ctx, s, pgx.RowTo[bool], `
		WITH target AS (
			SELECT id, execution, $2::bytea = '' AND status = ANY ($3) AS ended
			FROM instances WHERE id = $1 AND $2 IN ('', execution) FOR NO KEY UPDATE
		), added AS (
			INSERT INTO items (id, execution, address, partition, kind, due, body)
			SELECT id, execution, $4, $5, $6, $7, $8 FROM target WHERE NOT ended ON CONFLICT DO NOTHING
		)
		SELECT ended FROM target`,
		[]byte(item.Instance), []byte(item.Execution), endedStatuses,
		address(item.Instance, item.Key), store.PartitionOf(item.Instance, s.partitions), int(item.Kind), item.Due.UnixMicro(), item.Body)
	switch {
	case err != nil:
		return err
	case len(ended) == 0:
		return store.ErrNotFound
	case ended[0]:
		return store.ErrEnded
	}
	s.relay.post(hint.Owed(item.Instance, s.partitions))
	return nil
}

// Purge implements [store.Instances].
func (s *Store) Purge(ctx context.Context, id string, version store.Version) error {
	var purged bool
	if err := s.pool.QueryRow(ctx, `SELECT purge($1, $2)`, []byte(id), int64(version)).Scan(&purged); err != nil {
		return s.fault(err)
	}
	if !purged {
		return store.ErrConflict
	}
	s.relay.post(hint.Hint{Topic: store.TopicEnded, ID: id})
	return nil
}

// Bury implements [store.Instances].
func (s *Store) Bury(ctx context.Context, id, execution string, now time.Time) error {
	_, err := s.pool.Exec(ctx, `INSERT INTO graves (id, execution, since) VALUES ($1, $2, $3)
		ON CONFLICT (id, execution) DO UPDATE SET since = greatest(graves.since, excluded.since)`,
		[]byte(id), []byte(execution), now.UnixMicro())
	return s.fault(err)
}

// Forget implements [store.Instances]. Rows that are locked are being buried
// again, or forgotten by another host.
func (s *Store) Forget(ctx context.Context, before time.Time) error {
	_, err := s.pool.Exec(ctx, `DELETE FROM graves WHERE ctid = ANY (ARRAY(SELECT ctid FROM graves WHERE since < $1 FOR UPDATE SKIP LOCKED))`,
		before.UnixMicro())
	return s.fault(err)
}

// Get implements [store.Instances].
func (s *Store) Get(ctx context.Context, ids ...string) ([]store.Instance, error) {
	keys := make([][]byte, len(ids))
	for i, id := range ids {
		keys[i] = []byte(id)
	}
	return query(ctx, s, scanInstance, `SELECT `+instanceColumns+` FROM instances WHERE id = ANY ($1)`, keys)
}

// Load implements [store.Instances].
func (s *Store) Load(ctx context.Context, id string, scope store.Scope) (store.Instance, []store.Item, error) {
	var (
		batch pgx.Batch
		found []store.Instance
		items []store.Item
	)
	batch.Queue(`BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`)
	batch.Queue(`SELECT `+instanceColumns+` FROM instances WHERE id = $1`, []byte(id)).Query(into(&found, scanInstance))
	batch.Queue(`SELECT `+itemColumns+`, CASE WHEN kind <> 4 THEN body END FROM items
		WHERE address > $1 AND address < $2 AND (kind <> 4 OR $3) ORDER BY serial`,
		[]byte(id), []byte(id+"\x01"), scope == store.Everything).Query(into(&items, scanItem))
	batch.Queue(`COMMIT`)
	if err := s.send(ctx, &batch); err != nil {
		return store.Instance{}, nil, err
	}
	if len(found) == 0 {
		return store.Instance{}, nil, store.ErrNotFound
	}
	return found[0], items, nil
}

// History implements [store.Instances].
func (s *Store) History(ctx context.Context, id, execution string, generation, from, to int) ([][]byte, error) {
	return query(ctx, s, pgx.RowTo[[]byte], `SELECT events FROM history WHERE id = $1 AND generation = $3 AND page >= $4 AND page < $5
		AND EXISTS (SELECT FROM instances WHERE id = $1 AND execution = $2) ORDER BY page`,
		[]byte(id), []byte(execution), generation, from, to)
}

// List implements [store.Instances].
func (s *Store) List(ctx context.Context, q store.Query) (page []store.Instance, next string, err error) {
	start, err := order.Start(&q)
	if err != nil {
		return nil, "", err
	}
	limit := min(max(q.Limit, 1), math.MaxInt32-1)
	args := []any{limit + 1}
	where := order.Where(&q, start, func(value any) string {
		if text, ok := value.(string); ok {
			value = []byte(text)
		}
		args = append(args, value)
		return "$" + strconv.Itoa(len(args))
	})
	var batch pgx.Batch
	// Here the best index depends on the values.
	batch.Queue(`SELECT set_config('plan_cache_mode', 'force_custom_plan', true)`)
	batch.Queue(`SELECT `+instanceColumns+` FROM instances WHERE `+where+` ORDER BY created DESC, id DESC LIMIT $1`, args...).
		Query(into(&page, scanInstance))
	if err := s.send(ctx, &batch); err != nil {
		return nil, "", err
	}
	page, next = order.Page(page, limit)
	return page, next, nil
}
