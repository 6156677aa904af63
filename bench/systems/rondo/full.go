package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/rondohost/rondo/bench/internal/cell"
	"github.com/rondohost/rondo/host"
	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/host/store/memory"
	"github.com/rondohost/rondo/host/store/sqlite"
	"github.com/rondohost/rondo/internal/workload"
	"github.com/rondohost/rondo/internal/workload/rig"
	"github.com/rondohost/rondo/lease"
)

// fullStore measures a launch and a list with 1,000,000 finished instances and
// 100,000 that sleep.
func fullStore(ctx context.Context, c *cell.Cell) error {
	finished, sleeping, err := models(ctx, c)
	if err != nil {
		return err
	}
	s, err := sqlite.Open(ctx, storeFile(c), store.Config{})
	if err != nil {
		return err
	}
	err = c.Timed(func() error {
		return fill(ctx, s, 1_100_000 / *shrink, func(i int) store.Change {
			if i%11 == 0 {
				return sleeping
			}
			return finished
		})
	})
	if err := errors.Join(err, s.Close()); err != nil {
		return err
	}
	if c.Figures["empty_s"], err = launch(ctx, c, filepath.Join(c.Dir, "empty.db")); err != nil {
		return err
	}
	if c.Figures["full_s"], err = launch(ctx, c, storeFile(c)); err != nil {
		return err
	}
	return firstPages(ctx, c)
}

// firstPages lists through a store that was just opened.
func firstPages(ctx context.Context, c *cell.Cell) error {
	s, err := sqlite.Open(ctx, storeFile(c), store.Config{})
	if err != nil {
		return err
	}
	defer s.Close()
	client := host.NewClient(s, nil)
	defer client.Close()
	for _, q := range []store.Query{{}, {Statuses: []store.Status{store.Running}}, {Name: "sleep"}} {
		start := time.Now()
		page, _, err := client.List(ctx, host.ListOptions{Query: q})
		if err := expect(100)(len(page), err); err != nil {
			return fmt.Errorf("the size of a page: %w", err)
		}
		c.Figures["list_ms"] = max(c.Figures["list_ms"], cell.Millis(time.Since(start)))
	}
	return nil
}

// models returns all the rows of two real instances.
func models(ctx context.Context, c *cell.Cell) (finished, sleeping store.Change, _ error) {
	s := memory.New(store.Config{})
	r, err := serve(ctx, c, host.Config{Store: s})
	if err != nil {
		return finished, sleeping, err
	}
	model := func(name string, input int, status store.Status) (m store.Change, err error) {
		id, err := r.Start(ctx, name, rig.Number(input), host.StartOptions{})
		for err == nil && m.Instance.Status != status {
			time.Sleep(time.Millisecond)
			m.Instance, m.Put, err = s.Load(ctx, id, store.Owed)
			err = errors.Join(err, ctx.Err())
		}
		if err == nil {
			m.Pages, err = s.History(ctx, id, m.Instance.Execution, m.Instance.Generation, 0, store.AllPages)
		}
		return m, err
	}
	finished, err1 := model(workload.Chain, 0, store.Completed)
	sleeping, err2 := model("sleep", 24, store.Running)
	return finished, sleeping, errors.Join(err1, err2, r.Stop())
}

// fill stores copies of models through the store's contract: each is created,
// and then committed with the rest of its batch.
func fill(ctx context.Context, s store.Store, n int, model func(i int) store.Change) error {
	const batch, epoch = 2000, 1
	for partition := range s.Partitions() {
		if err := s.Fence(ctx, partition, epoch); err != nil {
			return err
		}
	}
	past := time.Now().Add(-time.Hour)
	return each(ctx, n/batch, 2, func(b int) error {
		changes := make([]store.Change, batch)
		if err := each(ctx, batch, batch, func(j int) (err error) {
			i := b*batch + j
			changes[j], err = create(ctx, s, model(i), fmt.Sprintf("%020d", i), past.Add(time.Duration(i)*time.Millisecond))
			return err
		}); err != nil {
			return err
		}
		byPartition := map[int][]store.Change{}
		for _, change := range changes {
			partition := store.PartitionOf(change.Instance.ID, s.Partitions())
			byPartition[partition] = append(byPartition[partition], change)
		}
		return each(ctx, s.Partitions(), s.Partitions(), func(partition int) error {
			stale, err := s.Commit(ctx, partition, epoch, byPartition[partition])
			return expect(0)(len(stale), err)
		})
	})
}

// create stores a new instance, and returns the change that makes it like its model.
func create(ctx context.Context, s store.Store, model store.Change, id string, at time.Time) (store.Change, error) {
	inst := model.Instance
	inst.ID, inst.Execution, inst.Created = id, id, at
	change := store.Change{Expect: inst.Version, Instance: inst, Pages: model.Pages, Delete: []string{"start"}}
	change.Instance.Version = lease.NewVersion()
	for _, item := range model.Put {
		item.Instance, item.Execution = id, id
		change.Put = append(change.Put, item)
	}
	inst.Pages = 0
	return change, s.Create(ctx, inst, store.Item{Instance: id, Execution: id, Key: "start", Kind: store.Inbox, Due: at}, false)
}
