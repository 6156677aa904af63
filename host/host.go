package host

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/lease"
)

// leaveTimeout bounds the last store calls of a host that is stopping.
const leaveTimeout = 5 * time.Second

// A Host is one worker of a hub, and a client of it.
type Host struct {
	*Client
	cfg Config
	log *slog.Logger

	cache     *cache
	slots     *slots
	jobs      *jobs
	crew      *crew
	executors executors
	// quarantine is held by work that has taken down a worker several times.
	quarantine chan struct{}

	started atomic.Bool
	worker  atomic.Pointer[worker]
	lapses  atomic.Int64
	warned  atomic.Pointer[time.Time] // of an activity that nobody serves

	wantWork  signal // the receiver should look for activities
	wantSweep signal // the claims should be gone through
}

// A worker is a host under one worker lease. A lapse ends it, and another begins.
type worker struct {
	*lease.Worker
	gate       atomic.Pointer[lease.Gate]
	partitions []atomic.Pointer[partition]
}

// openGate returns the gate through which activities may be admitted now, or nil.
func (w *worker) openGate() *lease.Gate {
	if g := w.gate.Load(); g != nil && g.Open() {
		return g
	}
	return nil
}

// partitionOf returns an instance's partition if the worker owns it, or else nil.
func (w *worker) partitionOf(id string) *partition {
	if w == nil {
		return nil
	}
	return w.partitions[store.PartitionOf(id, len(w.partitions))].Load()
}

// New returns a host that does no work until [Host.Run].
func New(cfg Config) (*Host, error) {
	if err := invalid(cfg.complete()); err != nil {
		return nil, err
	}
	h := &Host{
		Client: NewClient(cfg.Store, cfg.Loader), cfg: cfg, log: cfg.Log,
		cache: newCache(cfg.CacheBytes), jobs: newJobs(), crew: newCrew(),
		quarantine: make(chan struct{}, 1), wantWork: newSignal(), wantSweep: newSignal(),
	}
	h.Client.launch = h.launch
	h.slots = newSlots(cfg.MaxActivities, h.wantWork)
	if capped, ok := cfg.Loader.(interface{ ParkedMax() int }); ok {
		h.cache.countMax = capped.ParkedMax()
	}
	if cfg.Now != nil {
		h.clock = cfg.Now
	}
	return h, nil
}

// Run does the host's share of the hub's work until ctx ends, and rides out the
// store's errors. Then it drains: it takes no new work, hands over its partitions,
// lets activities finish for up to [Config.DrainTimeout], and gives up its lease.
// It can be called once.
func (h *Host) Run(ctx context.Context) error {
	if h.started.Swap(true) {
		return errors.New("a host can be run only once")
	}
	var loops sync.WaitGroup
	defer loops.Wait()
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	loops.Go(func() { h.followCatalog(background) })
	loops.Go(func() { h.sweep(background) })

	var retry backoff
	for ctx.Err() == nil {
		w, err := h.join(ctx)
		if err != nil {
			h.trouble(ctx, "cannot join the hub", err)
			retry.wait(ctx)
			continue
		}
		retry.reset()
		if err = h.work(ctx, w); err == nil {
			h.jobs.drain(h.cfg.DrainTimeout)
			return h.leave(w)
		}
		// Its activities run on, and count if they settle before recovery finds them.
		h.lapses.Add(1)
		h.log.Warn("the worker lease was lost; joining anew", "worker", w.ID(), "error", err)
		_ = h.leave(w) // If the record stays, it runs out.
	}
	h.jobs.drain(h.cfg.DrainTimeout)
	return nil
}

func (h *Host) join(ctx context.Context) (*worker, error) {
	if _, err := h.catalogs.fresh(ctx); err != nil {
		return nil, err
	}
	n := h.store.Partitions()
	member, err := lease.Join(ctx, h.store, lease.Config{
		App: h.cfg.App, NoAppLease: h.cfg.NoAppLease, Partitions: n, Timing: h.cfg.Timing, Info: h.info(), Log: h.log,
	})
	if err != nil {
		return nil, err
	}
	w := &worker{Worker: member, partitions: make([]atomic.Pointer[partition], n)}
	h.worker.Store(w)
	if h.executors.changed.Load() {
		w.SetInfo(h.info())
	}
	return w, nil
}

func (h *Host) work(ctx context.Context, w *worker) error {
	return w.Work(ctx, lease.Duties{
		Serve: func(g *lease.Gate) {
			w.gate.Store(g)
			h.crew.gate.Store(g)
			var duties sync.WaitGroup
			duties.Go(func() { h.store.Watch(g, store.TopicActivities, func(string) { h.wantWork.raise() }) })
			if h.cfg.Retain > 0 {
				duties.Go(func() { h.retain(g) })
			}
			h.receive(g, w)
			duties.Wait()
		},
		Own: func(g *lease.Gate, p lease.Partition) { h.own(g, w, p) },
		Changed: func(lease.State) {
			h.wantSweep.raise() // A worker may have died.
			h.wantWork.raise()  // The shares of the activity limits may have moved.
		},
	})
}

func (h *Host) leave(w *worker) error {
	h.worker.Store(nil)
	ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
	defer cancel()
	if err := w.Leave(ctx); err != nil {
		return fmt.Errorf("give up the worker lease, which will run out by itself: %w", err)
	}
	return nil
}

// followCatalog keeps the host's view of the deployments fresh.
func (h *Host) followCatalog(ctx context.Context) {
	changed := newSignal()
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() { h.store.WatchRecords(ctx, changed.raise) })
	for seen := 0; ctx.Err() == nil; changed.wait(ctx, recheckEvery) {
		if cat, err := h.catalogs.fresh(ctx); err == nil && cat.Revision != seen {
			seen = cat.Revision
			h.wantWork.raise()
		}
	}
}

// moduleOf returns the module in which this host finds a name, or "".
func (h *Host) moduleOf(cat *catalog, list func(*Deployment) []string, name string) string {
	return cat.resolve(h.cfg.App, h.cfg.NoAppLease, list, name)
}

// trouble logs an error that will be retried, unless it only comes of stopping.
func (h *Host) trouble(ctx context.Context, what string, err error, args ...any) {
	if ctx.Err() == nil {
		h.log.Warn(what+"; trying again", append(args, "error", err)...)
	}
}
