package postgres

import (
	"context"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/host/store/internal/hint"
	"github.com/rondohost/rondo/host/store/internal/order"
)

// callBytesMax is the size at which a commit is split, far below the server's
// limit of 1 GiB for one statement.
const callBytesMax = 32 << 20

// A call holds changes as the arguments of the schema's function apply.
type call struct {
	bytes int

	ids, statuses, modules, states                                    blobs
	expected, versions, updates, endings, oldests, generations, pages numbers

	birthOf, birthTimes         numbers
	birthExecutions, birthNames blobs
	pruneOf                     numbers

	pageOf, pageGenerations, pageNumbers numbers
	pageIDs, pageEvents                  blobs

	deletionOf, withdrawalOf numbers
	deletions, withdrawals   blobs

	itemOf, kinds, dues, ranks, tiers                                          numbers
	addresses, itemIDs, executions, names, workers, tokens, progresses, bodies blobs
}

// The driver encodes these with no reflection.
type (
	blobs   = pgtype.FlatArray[[]byte]
	numbers = pgtype.FlatArray[int64]
)

// push appends to a column, which begins with room for a usual commit.
func push[T any](column *pgtype.FlatArray[T], value T) {
	if *column == nil {
		*column = make([]T, 0, 8)
	}
	*column = append(*column, value)
}

func (c *call) add(change *store.Change) {
	inst := &change.Instance
	id, execution, n := []byte(inst.ID), []byte(inst.Execution), int64(len(c.ids)+1)
	push(&c.ids, id)
	push(&c.expected, int64(change.Expect))
	push(&c.versions, int64(inst.Version))
	push(&c.statuses, []byte(inst.Status))
	push(&c.modules, []byte(inst.Module))
	push(&c.updates, inst.Updated.UnixMicro())
	push(&c.endings, inst.Ended.UnixMicro())
	push(&c.oldests, int64(inst.Oldest))
	push(&c.generations, int64(inst.Generation))
	push(&c.pages, int64(inst.Pages))
	push(&c.states, inst.State)
	c.bytes += len(inst.State)

	if change.Expect == 0 {
		push(&c.birthOf, n)
		push(&c.birthTimes, inst.Created.UnixMicro())
		push(&c.birthExecutions, execution)
		push(&c.birthNames, []byte(inst.Name))
	} else if inst.Pages == len(change.Pages) { // It may begin a generation.
		push(&c.pruneOf, n)
	}
	for i, page := range change.Pages {
		push(&c.pageOf, n)
		push(&c.pageIDs, id)
		push(&c.pageGenerations, int64(inst.Generation))
		push(&c.pageNumbers, int64(inst.Pages-len(change.Pages)+i))
		push(&c.pageEvents, page)
		c.bytes += len(page)
	}
	for _, key := range change.Delete {
		push(&c.deletionOf, n)
		push(&c.deletions, address(inst.ID, key))
	}
	for _, key := range change.Withdraw {
		push(&c.withdrawalOf, n)
		push(&c.withdrawals, address(inst.ID, key))
	}
	for _, items := range [][]store.Item{change.Put, change.Dispatch} {
		for i := range items {
			item := &items[i]
			worker, token := claimColumns(item)
			push(&c.itemOf, n)
			push(&c.addresses, address(inst.ID, item.Key))
			push(&c.itemIDs, id)
			push(&c.executions, execution)
			push(&c.kinds, int64(item.Kind))
			push(&c.dues, item.Due.UnixMicro())
			push(&c.names, []byte(item.Name))
			push(&c.ranks, int64(item.Rank))
			push(&c.tiers, int64(order.Tier(item.Rank)))
			push(&c.workers, worker)
			push(&c.tokens, token)
			push(&c.progresses, item.Progress)
			push(&c.bodies, item.Body)
			c.bytes += len(item.Progress) + len(item.Body)
		}
	}
}

// apply makes a call, and returns the numbers of its stale changes, counted
// from 1. With no epoch it passes no fence.
func (s *Store) apply(ctx context.Context, partition int, epoch *int64, c *call) (stale []int64, err error) {
	err = s.pool.QueryRow(ctx, `SELECT apply($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18,
			$19, $20, $21, $22, $23, $24, $25, $26, $27, $28, $29, $30, $31, $32, $33, $34, $35, $36, $37, $38, $39, $40)`,
		partition, epoch,
		c.ids, c.expected, c.versions, c.statuses, c.modules, c.updates, c.endings, c.oldests, c.generations, c.pages, c.states,
		c.birthOf, c.birthTimes, c.birthExecutions, c.birthNames, c.pruneOf,
		c.pageOf, c.pageIDs, c.pageGenerations, c.pageNumbers, c.pageEvents,
		c.deletionOf, c.deletions, c.withdrawalOf, c.withdrawals,
		c.itemOf, c.addresses, c.itemIDs, c.executions, c.kinds, c.dues, c.names, c.ranks, c.tiers,
		c.workers, c.tokens, c.progresses, c.bodies,
	).Scan(&stale)
	if err == nil && stale == nil {
		return nil, store.ErrFenced
	}
	return stale, s.fault(err)
}

// Swap implements [store.Instances].
func (s *Store) Swap(ctx context.Context, change store.Change) error {
	var c call
	c.add(&change)
	stale, err := s.apply(ctx, store.PartitionOf(change.Instance.ID, s.partitions), nil, &c)
	if err != nil {
		return err
	}
	if len(stale) > 0 {
		return store.ErrConflict
	}
	s.relay.post(hint.Swapped(&change, s.partitions)...)
	return nil
}

// Commit implements [store.Partitions].
func (s *Store) Commit(ctx context.Context, partition int, epoch int64, changes []store.Change) (stale []string, err error) {
	for first := true; first || len(changes) > 0; first = false {
		var c call
		for len(c.ids) < len(changes) && c.bytes < callBytesMax {
			c.add(&changes[len(c.ids)])
		}
		refused, err := s.apply(ctx, partition, &epoch, &c)
		if err != nil {
			return nil, err
		}
		var news []hint.Hint
		for i := range c.ids {
			if len(refused) > 0 && refused[0] == int64(i+1) {
				stale, refused = append(stale, changes[i].Instance.ID), refused[1:]
			} else {
				news = append(news, hint.Committed(&changes[i])...)
			}
		}
		s.relay.post(news...)
		changes = changes[len(c.ids):]
	}
	return stale, nil
}

// Fence implements [store.Partitions]. It waits for a commit that holds the fence's row.
func (s *Store) Fence(ctx context.Context, partition int, epoch int64) error {
	tag, err := s.pool.Exec(ctx, `UPDATE fences SET epoch = $2 WHERE partition = $1 AND epoch <= $2`, partition, epoch)
	if err == nil && tag.RowsAffected() == 0 {
		return store.ErrFenced
	}
	return s.fault(err)
}
