package sqlite

import (
	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/host/store/internal/order"
)

// apply makes a change, and reports whether the instance was as expected.
func (c *conn) apply(change *store.Change, partition int) bool {
	var ref int64
	if change.Expect != 0 {
		ref = c.updateInstance(change)
	} else if !c.exists(change.Instance.ID) {
		ref = c.insertInstance(&change.Instance, c.appendPages(0, change))
	}
	if ref != 0 {
		c.applyItems(change, ref, partition)
	}
	return ref != 0
}

func (c *conn) exists(id string) bool {
	return c.number(`SELECT ref FROM instances WHERE id = ?`, id) != 0
}

func (c *conn) insertInstance(inst *store.Instance, last int64) (ref int64) {
	c.exec(`INSERT INTO instances (last, `+instanceColumns+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		last, inst.ID, inst.Execution, inst.Name, inst.Created, int64(inst.Version), string(inst.Status), inst.Module,
		inst.Updated, inst.Ended, inst.Oldest, inst.Generation, inst.Pages, inst.State)
	return c.db.LastInsertRowID()
}

// updateInstance writes a change's row and pages. It returns 0 if it is stale.
func (c *conn) updateInstance(change *store.Change) (ref int64) {
	inst := &change.Instance
	var last int64
	var restated, pruned bool
	for r := range c.query(`SELECT ref, last, oldest, ended, status, module FROM instances WHERE id = ? AND version = ?`, inst.ID, int64(change.Expect)) {
		ref, last, pruned = r.int64(), r.int64(), r.int() < inst.Oldest
		restated = r.int64() != inst.Ended.UnixMicro() || !r.is(string(inst.Status)) || !r.is(inst.Module)
		break
	}
	if ref == 0 {
		return 0
	}
	if pruned {
		last = c.prunePages(last, inst.Oldest)
	}
	last = c.appendPages(last, change)

	// To set the status rewrites its index, even if it stays the same.
	const update = `UPDATE instances SET version = ?2, updated = ?3, oldest = ?4, generation = ?5, pages = ?6, last = ?7, state = ?8`
	if restated {
		c.exec(update+`, status = ?9, module = ?10, ended = ?11 WHERE ref = ?1`,
			ref, int64(inst.Version), inst.Updated, inst.Oldest, inst.Generation, inst.Pages, last, inst.State,
			string(inst.Status), inst.Module, inst.Ended)
	} else {
		c.exec(update+` WHERE ref = ?1`, ref, int64(inst.Version), inst.Updated, inst.Oldest, inst.Generation, inst.Pages, last, inst.State)
	}
	return ref
}

func (c *conn) applyItems(change *store.Change, ref int64, partition int) {
	deletions, dispatches := change.Delete, change.Dispatch
	if len(deletions) == 1 && len(dispatches) == 1 && c.reuseItem(ref, deletions[0], &dispatches[0]) {
		deletions, dispatches = nil, nil
	}
	for _, key := range deletions {
		c.exec(`DELETE FROM items WHERE ref = ? AND key = ?`, ref, key)
	}
	for _, key := range change.Withdraw {
		if c.exec(`DELETE FROM items WHERE ref = ? AND key = ? AND kind = 4 AND worker IS NULL`, ref, key) == 0 {
			c.exec(`UPDATE items SET withdrawn = 1 WHERE ref = ? AND key = ? AND kind = 4`, ref, key)
		}
	}
	for i := range change.Put {
		c.writeItem(putItem, ref, partition, &change.Put[i])
	}
	for i := range dispatches {
		if item := &dispatches[i]; !c.writeItem(addItem, ref, partition, item) {
			c.exec(`UPDATE items SET withdrawn = 0 WHERE ref = ? AND key = ? AND withdrawn`, ref, item.Key)
		}
	}
}

// reuseItem gives the row of an activity that is done to the next, if one worker
// has both. That is a step of a chain, and spares it a statement and an index.
func (c *conn) reuseItem(ref int64, done string, next *store.Item) bool {
	worker, token := claimColumns(next)
	return worker != nil && c.exec(`UPDATE OR IGNORE items
		SET key = ?, due = ?, name = ?, rank = ?, tier = ?, withdrawn = 0, token = ?, progress = ?, body = ?
		WHERE ref = ? AND key = ? AND worker = ?`,
		next.Key, next.Due, next.Name, next.Rank, order.Tier(next.Rank), token, next.Progress, next.Body, ref, done, worker) > 0
}
