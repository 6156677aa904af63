package sqlite

import (
	"context"
	"errors"
	"sync"
)

const readersMax = 4

// readers are the connections that read, beside the writer. The one that was
// used last is used next, since its memory is still in the processor's cache.
type readers struct {
	busy chan struct{} // has a token for each that is in use

	mu   sync.Mutex
	idle []*conn
}

// take returns an idle connection, or nil.
func (rs *readers) take() (c *conn) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if last := len(rs.idle) - 1; last >= 0 {
		c, rs.idle = rs.idle[last], rs.idle[:last]
	}
	return c
}

func (rs *readers) put(c *conn) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.idle = append(rs.idle, c)
}

// close waits for the reads under way, and lets no other begin.
func (rs *readers) close() (err error) {
	for range readersMax {
		rs.busy <- struct{}{}
	}
	for _, c := range rs.idle {
		err = errors.Join(err, c.close())
	}
	return err
}

// read runs f on one snapshot of the hub.
func (s *Store) read(ctx context.Context, f func(c *conn) error) error {
	return s.readOnce(ctx, func(c *conn) error {
		c.exec(`BEGIN`)
		defer c.exec(`COMMIT`)
		return f(c)
	})
}

// readOnce is read for one statement, which needs no transaction.
func (s *Store) readOnce(ctx context.Context, f func(c *conn) error) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case s.readers.busy <- struct{}{}:
		defer func() { <-s.readers.busy }()
	case <-s.closed:
		return s.fault(errClosed)
	case <-ctx.Done():
		return ctx.Err()
	}
	c := s.readers.take()
	if c == nil {
		if c, err = connect(s.path, "rw"); err != nil {
			return s.fault(err)
		}
	}

	c.db.SetInterrupt(ctx)
	answer := f(c)
	c.db.SetInterrupt(context.Background())
	err = c.finish()
	if c.swollen {
		_ = c.close()
	} else {
		s.readers.put(c)
	}
	switch {
	case err == nil:
		return answer
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return s.fault(err)
}
