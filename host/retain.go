package host

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/internal/pause"
)

const (
	// moduleGrace is the least time for which a retired module is kept, since an
	// instance may be pinned to it just as it is retired.
	moduleGrace = time.Hour
	// burialsKept is how long a purged child is remembered, against a start that
	// a frozen worker delivers late.
	burialsKept = 30 * 24 * time.Hour
)

// retain purges what has outlived [Config.Retain], until ctx ends.
func (h *Host) retain(ctx context.Context) {
	for ctx.Err() == nil {
		if err := h.expire(ctx); err != nil && ctx.Err() == nil {
			h.log.Warn("retention failed, and will be tried again", "error", err)
		}
		pause.For(ctx, min(max(h.cfg.Retain/10, time.Second), time.Hour))
	}
}

func (h *Host) expire(ctx context.Context) error {
	now := h.now()
	n, err := h.purgeAll(ctx, store.Query{EndedTo: now.Add(-h.cfg.Retain)}, PurgeOptions{KeepChildren: true}, func(inst *instance) bool {
		// A failed child stays as long as its parent, whose rewind would need it.
		p := inst.state.parent
		if p == nil || inst.Status != store.Failed {
			return true
		}
		parent, err := h.get(ctx, p.id)
		return errors.Is(err, ErrNotFound) || err == nil && parent.Execution != p.execution
	})
	if n > 0 {
		h.log.Info("purged ended instances", "count", n, "retain", h.cfg.Retain)
	}
	if err != nil {
		return err
	}
	cat, err := h.catalogs.fresh(ctx)
	if err != nil {
		return err
	}
	for hash, since := range cat.Retired {
		if now.Sub(since) > max(h.cfg.Retain, moduleGrace) {
			err = errors.Join(err, h.dropModule(ctx, hash, since))
		}
	}
	return errors.Join(err, h.store.Forget(ctx, now.Add(-burialsKept)))
}

// dropModule deletes a retired module, unless an instance is pinned to it.
func (h *Host) dropModule(ctx context.Context, hash string, since time.Time) error {
	users, _, err := h.List(ctx, ListOptions{Query: store.Query{Module: hash, Limit: 1}})
	if err != nil || len(users) > 0 {
		return err
	}
	wasm, err := h.store.Module(ctx, hash)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	unused := false
	err = h.catalogs.update(ctx, func(cat *catalog) bool {
		unused = cat.Retired[hash].Equal(since)
		delete(cat.Retired, hash)
		return unused
	})
	if err != nil || !unused {
		return err
	}
	if err := h.store.DeleteModule(ctx, hash); err != nil {
		return err
	}
	// Someone may have deployed it again in the meantime.
	cat, err := h.catalogs.fresh(ctx)
	if err != nil || wasm == nil {
		return err
	}
	if _, kept := cat.Retired[hash]; kept || slices.ContainsFunc(cat.Deployments, func(d Deployment) bool { return d.Module == hash }) {
		return h.store.PutModule(ctx, hash, wasm)
	}
	return nil
}
