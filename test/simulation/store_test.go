package simulation

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/lease"
)

// This file is the store as a process sees it. Each call meets its fate, and
// each write that lands is audited.

var _ store.Store = (*process)(nil)

// landing is the context of a call that has reached the store.
var landing = context.Background()

func read[T any](ctx context.Context, p *process, name string, land func() (T, error)) (T, error) {
	return call(ctx, p, reading(name), func(fate) (T, error) { return land() })
}

// write makes a call that returns only an error. Landed, unless nil, follows its success.
func (p *process) write(ctx context.Context, name string, land func() error, landed func()) error {
	_, err := call(ctx, p, writing(name), func(fate) (struct{}, error) {
		err := land()
		if err == nil && landed != nil {
			landed()
		}
		return struct{}{}, err
	})
	return err
}

// both holds the two results of a call.
type both[A, B any] struct {
	a A
	b B
}

func pair[A, B any](a A, b B, err error) (both[A, B], error) { return both[A, B]{a, b}, err }

func (p *process) Create(ctx context.Context, inst store.Instance, first store.Item, once bool) error {
	return p.write(ctx, "Create", func() error { return p.w.store.Create(landing, inst, first, once) },
		func() { p.w.auditCreate(p, inst, first.Body) })
}

func (p *process) Append(ctx context.Context, item store.Item) error {
	return p.write(ctx, "Append", func() error { return p.w.store.Append(landing, item) }, func() { p.w.auditAppend(p, item) })
}

func (p *process) Swap(ctx context.Context, c store.Change) error {
	return p.write(ctx, "Swap", func() error { return p.w.store.Swap(landing, c) }, func() { p.w.auditChange(p, "swaps", c) })
}

func (p *process) Purge(ctx context.Context, id string, version store.Version) error {
	return p.write(ctx, "Purge", func() error { return p.w.store.Purge(landing, id, version) }, func() { p.w.auditPurge(p, id) })
}

func (p *process) Bury(ctx context.Context, id, execution string, now time.Time) error {
	return p.write(ctx, "Bury", func() error { return p.w.store.Bury(landing, id, execution, now) }, nil)
}

func (p *process) Forget(ctx context.Context, before time.Time) error {
	return p.write(ctx, "Forget", func() error { return p.w.store.Forget(landing, before) }, nil)
}

func (p *process) Get(ctx context.Context, ids ...string) ([]store.Instance, error) {
	return read(ctx, p, "Get", func() ([]store.Instance, error) { return p.w.store.Get(landing, ids...) })
}

func (p *process) Load(ctx context.Context, id string, scope store.Scope) (store.Instance, []store.Item, error) {
	got, err := read(ctx, p, "Load", func() (both[store.Instance, []store.Item], error) { return pair(p.w.store.Load(landing, id, scope)) })
	return got.a, got.b, err
}

func (p *process) History(ctx context.Context, id, execution string, generation, from, to int) ([][]byte, error) {
	return read(ctx, p, "History", func() ([][]byte, error) { return p.w.store.History(landing, id, execution, generation, from, to) })
}

func (p *process) List(ctx context.Context, q store.Query) ([]store.Instance, string, error) {
	got, err := read(ctx, p, "List", func() (both[[]store.Instance, string], error) { return pair(p.w.store.List(landing, q)) })
	return got.a, got.b, err
}

func (p *process) Backlog(ctx context.Context, now time.Time) (store.Backlog, error) {
	return read(ctx, p, "Backlog", func() (store.Backlog, error) { return p.w.store.Backlog(landing, now) })
}

func (p *process) Partitions() int { return p.w.shape.Partitions }

func (p *process) Fence(ctx context.Context, partition int, epoch int64) error {
	tenure := p.w.tenure(p, partition)
	return p.write(ctx, "Fence", func() error { return p.w.store.Fence(landing, partition, epoch) },
		func() { p.w.auditFence(p, partition, tenure) })
}

func (p *process) Due(ctx context.Context, partition int, now time.Time, limit int) ([]string, time.Time, error) {
	got, err := read(ctx, p, "Due", func() (both[[]string, time.Time], error) { return pair(p.w.store.Due(landing, partition, now, limit)) })
	return got.a, got.b, err
}

func (p *process) Commit(ctx context.Context, partition int, epoch int64, changes []store.Change) ([]string, error) {
	w, tenure := p.w, p.w.tenure(p, partition)
	return call(ctx, p, op{"Commit", true, 4}, func(f fate) ([]string, error) {
		var sent []store.Change
		for i, c := range changes {
			if f.fault != partlyCommitted || f.portion>>(i%64)&1 == 1 {
				sent = append(sent, c)
			}
		}
		stale, err := w.store.Commit(landing, partition, epoch, sent)
		if errors.Is(err, store.ErrFenced) {
			w.count(fenced)
			w.logf(p.name, nil, "is fenced out of partition %d", partition)
		}
		for _, c := range sent {
			if err == nil && !slices.Contains(stale, c.Instance.ID) {
				w.auditCommit(p, partition, tenure, c)
			}
		}
		return stale, err
	})
}

func (p *process) Receive(ctx context.Context, want store.Want) ([]store.Item, time.Time, error) {
	p.w.mu.Lock()
	p.w.checkActive(p, nil, "asks for activities")
	p.w.mu.Unlock()
	got, err := call(ctx, p, op{"Receive", true, 4}, func(fate) (both[[]store.Item, time.Time], error) {
		items, next, err := p.w.store.Receive(landing, want)
		for _, item := range items {
			p.w.auditClaim(p, item)
		}
		return pair(items, next, err)
	})
	return got.a, got.b, err
}

func (p *process) Update(ctx context.Context, held store.Claim, item store.Item) error {
	return p.write(ctx, "Update", func() error { return p.w.store.Update(landing, held, item) }, func() { p.w.auditUpdate(p, held, item) })
}

func (p *process) Claims(ctx context.Context) ([]store.Item, error) {
	return read(ctx, p, "Claims", func() ([]store.Item, error) { return p.w.store.Claims(landing) })
}

func (p *process) PutModule(ctx context.Context, hash string, wasm []byte) error {
	return p.write(ctx, "PutModule", func() error { return p.w.store.PutModule(landing, hash, wasm) },
		func() { p.w.modules[hash] = string(wasm) })
}

func (p *process) Module(ctx context.Context, hash string) ([]byte, error) {
	return read(ctx, p, "Module", func() ([]byte, error) { return p.w.store.Module(landing, hash) })
}

func (p *process) DeleteModule(ctx context.Context, hash string) error {
	return p.write(ctx, "DeleteModule", func() error { return p.w.store.DeleteModule(landing, hash) }, nil)
}

func (p *process) Records(ctx context.Context, prefix string) ([]lease.Record, error) {
	return call(ctx, p, op{"Records", false, 0.2}, func(fate) ([]lease.Record, error) { return p.w.store.Records(landing, prefix) })
}

func (p *process) SwapRecord(ctx context.Context, old lease.Version, r lease.Record) error {
	id, ofWorker := strings.CutPrefix(r.Key, "lease/worker/")
	if ofWorker && old == 0 {
		// Its earlier ids may keep their records and seats for a while, or land late.
		p.w.mu.Lock()
		p.worker = id
		p.w.mu.Unlock()
	}
	return p.write(ctx, "SwapRecord", func() error { return p.w.store.SwapRecord(landing, old, r) }, func() {
		if ofWorker {
			p.w.auditWorker(p, id, old == 0, r.Version == 0)
		} else if r.Key == "lease/table" {
			p.w.auditLeases()
		}
	})
}

func (p *process) Watch(ctx context.Context, topic store.Topic, hint func(id string)) {
	p.w.store.Watch(ctx, topic, p.unreliable(ctx, "topic", hint))
}

func (p *process) WatchRecords(ctx context.Context, changed func()) {
	hint := p.unreliable(ctx, "records", func(string) { changed() })
	p.w.store.WatchRecords(ctx, func() { hint("") })
}

func (p *process) Close() error { return nil }
