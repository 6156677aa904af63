package host

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rondohost/rondo/host/store"
)

// Wait returns an instance's status once it has ended. If the instance does not
// exist, or is purged meanwhile, the error is an [ErrNotFound]. However many
// wait, the client watches the store once.
func (c *Client) Wait(ctx context.Context, id string) (*Status, error) {
	if err := checkID(id); err != nil {
		return nil, err
	}
	ended, stop := c.waiters.add(id)
	defer stop()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-c.waiters.ctx.Done():
		return nil, refuse(ErrRefused, "the client is closed")
	case inst := <-ended:
		if inst == nil || c.vanishes(ctx, inst) {
			return nil, notFound(id)
		}
		return c.fullStatus(ctx, inst)
	}
}

// vanishes reports whether an instance has ended only to be purged. It waits a
// little to see that happen, since the purge may have been cut short.
func (c *Client) vanishes(ctx context.Context, inst *instance) bool {
	const patience = 5 * time.Second
	if inst.Status != store.Terminated || inst.state.reason != purgeReason {
		return false
	}
	var retry backoff
	for began := time.Now(); time.Since(began) < patience && ctx.Err() == nil; retry.wait(ctx) {
		if now, err := c.get(ctx, inst.ID); errors.Is(err, ErrNotFound) || err == nil && now.Execution != inst.Execution {
			return true
		}
	}
	return false
}

// waiters tells those who wait when an instance has ended or is gone.
type waiters struct {
	store  store.Store
	ctx    context.Context
	cancel context.CancelFunc
	loop   sync.WaitGroup
	news   signal

	mu       sync.Mutex
	waiting  map[string]map[*waiter]bool
	doubtful map[string]bool // the ids to look at
	watching bool
	// newborn says when instances were stored here with no hint about them since.
	// They have not ended, so who waits for one at once need not look. The time is
	// zero until the instance is stored.
	newborn map[string]time.Time
}

// The bounds on that knowledge, which only spares a read.
const (
	newbornsMax = 1024
	newbornFor  = 50 * time.Millisecond
)

// A waiter gets the instance that ended, or nil if there is none.
type waiter struct {
	ended     chan *instance
	execution atomic.Pointer[string] // the first that it saw under its id
	promised  bool                   // a turn will tell it, so it needs no hint
}

func newWaiters(s store.Store) *waiters {
	ws := &waiters{store: s, news: newSignal(), waiting: map[string]map[*waiter]bool{}, doubtful: map[string]bool{}, newborn: map[string]time.Time{}}
	ws.ctx, ws.cancel = context.WithCancel(context.Background())
	return ws
}

func (ws *waiters) add(id string) (ended <-chan *instance, stop func()) {
	w := &waiter{ended: make(chan *instance, 1)}
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.waiting[id] == nil {
		ws.waiting[id] = map[*waiter]bool{}
	}
	ws.waiting[id][w] = true
	if time.Since(ws.newborn[id]) < newbornFor {
		w.execution.Store(&id)
	} else {
		ws.doubtful[id] = true
		ws.news.raise()
	}
	if !ws.watching && ws.ctx.Err() == nil {
		ws.watching = true
		ws.loop.Go(ws.watch)
	}
	return w.ended, func() {
		ws.mu.Lock()
		defer ws.mu.Unlock()
		if delete(ws.waiting[id], w); len(ws.waiting[id]) == 0 {
			delete(ws.waiting, id)
		}
	}
}

// follow begins to note hints about an instance that is about to be stored, if
// its id is its execution, and so not one that others use. Confirm says that it has been.
func (ws *waiters) follow(inst *instance) (confirm func()) {
	id := inst.ID
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if len(ws.newborn) == newbornsMax {
		clear(ws.newborn)
	}
	if ws.watching && id == inst.Execution {
		ws.newborn[id] = time.Time{}
	}
	return func() {
		ws.mu.Lock()
		defer ws.mu.Unlock()
		if _, unheardOf := ws.newborn[id]; unheardOf {
			ws.newborn[id] = time.Now()
		}
	}
}

// hint has an instance looked at, or all of them.
func (ws *waiters) hint(id string) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	delete(ws.newborn, id)
	if id == "" {
		clear(ws.newborn)
		for id := range ws.waiting {
			ws.doubtful[id] = true
		}
	}
	for w := range ws.waiting[id] {
		if !w.promised {
			ws.doubtful[id] = true
			break
		}
	}
	if len(ws.doubtful) > 0 {
		ws.news.raise()
	}
}

// watch runs for as long as anyone waits, and a little longer.
func (ws *waiters) watch() {
	ctx, cancel := context.WithCancel(ws.ctx)
	defer cancel()
	ws.loop.Go(func() { ws.store.Watch(ctx, store.TopicEnded, ws.hint) })
	recheck := time.NewTicker(recheckEvery)
	defer recheck.Stop()
	var retry backoff
	for {
		select {
		case <-ctx.Done():
			return
		case <-ws.news:
			if ws.look(ctx) != nil {
				retry.wait(ctx)
				ws.hint("")
			} else {
				retry.reset()
			}
		case <-recheck.C:
			ws.mu.Lock()
			idle := len(ws.waiting) == 0
			ws.watching = !idle
			clear(ws.newborn)
			ws.mu.Unlock()
			if idle {
				return
			}
			ws.hint("")
		}
	}
}

// look reads the doubtful instances. What it finds holds only for those who were
// waiting before it read: a later waiter may have just started or rewound that id.
func (ws *waiters) look(ctx context.Context) error {
	ws.mu.Lock()
	asked := map[string][]*waiter{}
	for id := range ws.doubtful {
		if ws.waiting[id] != nil {
			asked[id] = slices.Collect(maps.Keys(ws.waiting[id]))
		}
	}
	clear(ws.doubtful)
	ws.mu.Unlock()
	if len(asked) == 0 {
		return nil
	}

	rows, err := ws.store.Get(ctx, slices.Collect(maps.Keys(asked))...)
	if err != nil {
		return err
	}
	for _, row := range rows {
		tell(asked[row.ID], newInstance(row))
		delete(asked, row.ID)
	}
	for _, gone := range asked {
		tell(gone, nil)
	}
	return nil
}

// promise returns those who now wait for an instance that is about to end. The
// caller must tell them, or retract.
func (ws *waiters) promise(id string) (promised []*waiter) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for w := range ws.waiting[id] {
		w.promised, promised = true, append(promised, w)
	}
	return promised
}

func (ws *waiters) retract(id string, promised []*waiter) {
	ws.mu.Lock()
	for _, w := range promised {
		w.promised = false
	}
	ws.mu.Unlock()
	ws.hint(id)
}

// tell shows waiters what has their id now, which is nil if nothing has.
func tell(waiting []*waiter, inst *instance) {
	for _, w := range waiting {
		news := inst
		if inst != nil {
			if w.execution.CompareAndSwap(nil, new(inst.Execution)); *w.execution.Load() != inst.Execution {
				news = nil // It was purged, and the id used again.
			} else if !inst.Status.Ended() {
				continue
			}
		}
		select {
		case w.ended <- news:
		default:
		}
	}
}

func (ws *waiters) close() {
	ws.mu.Lock()
	ws.cancel()
	ws.mu.Unlock()
	ws.loop.Wait()
}
