package sqlite

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/rondohost/rondo/host/store/internal/hint"
)

const (
	writerSettings = `
		PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
		PRAGMA cache_size = -16384; PRAGMA journal_size_limit = 33554432; PRAGMA temp_store = MEMORY;`

	// A transaction takes no more writes once it is this old, so that a lease
	// renewal, here or in another process, never waits long for the next.
	transactionAgeMax = 25 * time.Millisecond

	// Other processes' writes are looked for more often just after one was seen.
	pollMin, pollMax = 5 * time.Millisecond, 80 * time.Millisecond
)

// A job is one call's write. Apply may run more than once. It returns either
// its news, or an answer such as ErrConflict before it has written anything.
type job struct {
	apply  func(c *conn) ([]hint.Hint, error)
	news   []hint.Hint
	answer error
	done   chan struct{}
}

func (j *job) served() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

// The writer is the one connection that writes. A caller that finds it free
// commits whatever is waiting, in one transaction with one sync. A lone write
// waits for no company, and stays on its goroutine.
type writer struct {
	store     *Store
	free      chan struct{} // holds a token while nobody uses the next four
	conn      *conn
	turnstile *turnstile
	seen      int64 // the last data_version, which only other processes change
	crowded   bool  // whether the last transaction had company, in it or behind it

	mu      sync.Mutex
	waiting [2][]*job // by lane
}

// A lane is a queue for the writer. Leases go before the rest.
type lane int

const (
	urgent lane = iota
	ordinary
)

func startWriter(s *Store, c *conn) (*writer, error) {
	w := &writer{store: s, conn: c, free: make(chan struct{}, 1)}
	// This read also makes sure that the log exists.
	w.seen = c.number(`PRAGMA data_version`)
	err := c.finish()
	if err == nil {
		w.turnstile, err = openTurnstile(s.wal)
	}
	if err != nil {
		return nil, err
	}
	w.free <- struct{}{}
	go w.poll()
	return w, nil
}

// close waits for the transaction under way, and closes the writer's files.
func (w *writer) close() error {
	<-w.free
	return errors.Join(w.turnstile.close(), w.conn.close())
}

// write returns when apply's writes are durable. A call that ends early, with
// its context or the store, has written nothing.
func (s *Store) write(ctx context.Context, l lane, apply func(c *conn) ([]hint.Hint, error)) error {
	err := ctx.Err()
	if err != nil {
		return err
	}
	w, j := s.writer, &job{apply: apply, done: make(chan struct{})}
	w.mu.Lock()
	w.waiting[l] = append(w.waiting[l], j)
	w.mu.Unlock()

	for err == nil {
		select {
		case <-j.done:
			return j.answer
		case <-w.free:
			w.lead(ctx, j)
			if j.served() {
				return j.answer
			}
		case <-ctx.Done():
			err = ctx.Err()
		case <-s.closed:
			err = s.fault(errClosed)
		}
	}
	if w.recall(l, j) {
		return err
	}
	<-j.done
	return j.answer
}

// lead serves, unless the caller's job has been served meanwhile, and frees the writer.
func (w *writer) lead(ctx context.Context, own *job) {
	if !own.served() {
		if w.crowded {
			runtime.Gosched() // Callers that need only a processor can share this sync.
		}
		w.serve(ctx)
	}
	w.free <- struct{}{}
}

// wanted reports whether a job is waiting.
func (w *writer) wanted() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.waiting[urgent])+len(w.waiting[ordinary]) > 0
}

// recall takes a job out of its lane, unless the writer has begun it.
func (w *writer) recall(l lane, j *job) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	i := slices.Index(w.waiting[l], j)
	if i >= 0 {
		w.waiting[l] = slices.Delete(w.waiting[l], i, i+1)
	}
	return i >= 0
}

// take returns the next job, or nil.
func (w *writer) take() *job {
	w.mu.Lock()
	defer w.mu.Unlock()
	for l, jobs := range w.waiting {
		if len(jobs) > 0 {
			j := jobs[0]
			jobs[0], w.waiting[l] = nil, jobs[1:]
			return j
		}
	}
	return nil
}

// poll looks for other processes' writes until the store is closed.
func (w *writer) poll() {
	timer := time.NewTimer(pollMin)
	defer timer.Stop()
	for interval := pollMin; ; timer.Reset(interval) {
		select {
		case <-w.store.closed:
			return
		case <-timer.C:
		}
		select {
		case <-w.store.closed:
			return
		case <-w.free:
		}
		if interval = min(interval*3/2, pollMax); w.othersWrote() {
			interval = pollMin
			w.store.board.PostAll()
		}
		w.free <- struct{}{}
	}
}

func (w *writer) othersWrote() bool {
	version := w.conn.number(`PRAGMA data_version`)
	if w.conn.finish() != nil || version == w.seen {
		return false
	}
	w.seen = version
	return true
}

// serve commits the jobs that are waiting. If that fails it tries each alone,
// so that one job's fault is not another's. If ctx ends while another process
// has the lock, it leaves them waiting.
func (w *writer) serve(ctx context.Context) {
	defer crashOnPanic()
	c := w.conn
	if w.begin(ctx); c.err != nil {
		err := c.finish()
		if ctx.Err() != nil {
			return
		}
		for j := w.take(); j != nil; j = w.take() {
			w.reply(j, err)
		}
		return
	}
	var jobs []*job
	for start := time.Now(); c.err == nil && (jobs == nil || time.Since(start) < transactionAgeMax); {
		j := w.take()
		if j == nil {
			break
		}
		j.news, j.answer = j.apply(c)
		jobs = append(jobs, j)
	}
	shared := w.commit()
	w.crowded = len(jobs) > 1 || w.wanted()
	for _, j := range jobs {
		err := shared
		if err != nil && len(jobs) > 1 {
			w.begin(context.Background())
			j.news, j.answer = j.apply(c)
			err = w.commit()
		}
		w.reply(j, err)
	}
	if c.swollen {
		w.reconnect()
	}
}

// crashOnPanic keeps a caller from recovering a panic in the middle of a write.
// The connection could not be trusted again, and its lock would stop every
// process that shares the file.
func crashOnPanic() {
	if value := recover(); value != nil {
		go panic(fmt.Sprintf("%v\n\n%s", value, debug.Stack()))
		select {}
	}
}

func (w *writer) begin(ctx context.Context) {
	defer w.turnstile.enter()()
	defer w.conn.db.SetInterrupt(w.conn.db.SetInterrupt(ctx))
	w.conn.exec(`BEGIN IMMEDIATE`)
}

func (w *writer) commit() error {
	w.conn.commit()
	return w.conn.finish()
}

func (w *writer) reply(j *job, fault error) {
	if fault != nil {
		j.answer = w.store.fault(fault)
	} else {
		w.store.board.Post(j.news...)
	}
	close(j.done)
}

// reconnect swaps the connection for one that holds less memory, if it can. The
// new one reads before the old one closes, or the log and its locks would go.
func (w *writer) reconnect() {
	fresh, err := connect(w.store.path, "rw")
	if err != nil {
		return
	}
	fresh.fail(fresh.db.Exec(writerSettings))
	if seen := fresh.number(`PRAGMA data_version`); fresh.finish() == nil {
		if w.othersWrote() {
			w.store.board.PostAll()
		}
		w.conn, w.seen, fresh = fresh, seen, w.conn
	}
	_ = fresh.close()
}
