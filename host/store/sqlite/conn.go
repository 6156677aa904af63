package sqlite

import (
	"context"
	"errors"
	"iter"
	"math"
	"net/url"
	"time"

	"github.com/ncruces/go-sqlite3"
)

const (
	// patience is how long a call waits for another process's lock.
	patience = 30 * time.Second
	// A connection never gives memory back, so one that has held a value this
	// large is replaced.
	swellingBytes = 8 << 20
)

// A conn is a connection with its prepared statements. Its first error sticks:
// every later statement does nothing until finish has returned it.
type conn struct {
	db         *sqlite3.Conn
	statements map[string]*sqlite3.Stmt
	err        error
	swollen    bool
}

// connect opens a file in mode "rw", or in mode "rwc", which may create it.
func connect(path, mode string) (*conn, error) {
	uri := url.URL{Scheme: "file", Opaque: url.PathEscape(path), RawQuery: "vfs=" + vfsName + "&mode=" + mode}
	// The driver's default limit on memory is too low for the largest rows.
	ctx := sqlite3.WithMaxMemory(context.Background(), min(4<<30, math.MaxInt/8))
	db, err := sqlite3.OpenContext(ctx, uri.String())
	if err != nil {
		return nil, err
	}
	var since time.Time
	err = db.BusyHandler(func(ctx context.Context, tries int) bool {
		if tries == 0 {
			since = time.Now()
		}
		backOff(tries)
		return time.Since(since) < patience && ctx.Err() == nil
	})
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &conn{db: db, statements: map[string]*sqlite3.Stmt{}}, nil
}

// backOff sleeps between tries for a lock, which is mostly held for under a millisecond.
func backOff(tries int) { pause(time.Duration(min(1+tries, 40)) * 50 * time.Microsecond) }

func (c *conn) close() error {
	for _, stmt := range c.statements {
		_ = stmt.Close() // It repeats the statement's last error.
	}
	return c.db.Close()
}

func (c *conn) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// commit commits a transaction that has written.
func (c *conn) commit() {
	file, _ := c.db.FileControl("main", sqlite3.FCNTL_JOURNAL_POINTER)
	if log, ok := file.(*logFile); ok {
		log.gather(func() { c.exec(`COMMIT`) })
	} else {
		c.exec(`COMMIT`)
	}
}

// finish rolls back a transaction that is still open, and returns the error that stuck.
func (c *conn) finish() error {
	err := c.err
	if c.err = nil; !c.db.GetAutocommit() {
		err = errors.Join(err, c.db.Exec(`ROLLBACK`))
	}
	return err
}

// bind returns a statement that is ready to run, or nil after an error.
func (c *conn) bind(sql string, args []any) *sqlite3.Stmt {
	stmt := c.statements[sql]
	if stmt == nil && c.err == nil {
		if stmt, _, c.err = c.db.PrepareFlags(sql, sqlite3.PREPARE_PERSISTENT); c.err == nil {
			c.statements[sql] = stmt
		}
	}
	for i := 0; i < len(args) && c.err == nil; i++ {
		switch arg := args[i].(type) {
		case nil:
			c.err = stmt.BindNull(i + 1)
		case int:
			c.err = stmt.BindInt(i+1, arg)
		case int64:
			c.err = stmt.BindInt64(i+1, arg)
		case time.Time:
			c.err = stmt.BindInt64(i+1, arg.UnixMicro())
		case string:
			c.err = stmt.BindText(i+1, arg)
		case []byte:
			c.swollen = c.swollen || len(arg) >= swellingBytes
			c.err = stmt.BindBlob(i+1, arg)
		default:
			panic("sqlite: an argument of an unknown type for " + sql)
		}
	}
	if c.err != nil {
		return nil
	}
	return stmt
}

// exec runs a statement, and returns how many rows it changed.
func (c *conn) exec(sql string, args ...any) int64 {
	if stmt := c.bind(sql, args); stmt != nil {
		if c.err = stmt.Exec(); c.err == nil {
			return c.db.Changes()
		}
	}
	return 0
}

func (c *conn) query(sql string, args ...any) iter.Seq[*row] {
	return func(yield func(*row) bool) {
		stmt := c.bind(sql, args)
		if stmt == nil {
			return
		}
		for r := (row{c: c, stmt: stmt}); stmt.Step() && yield(&r); {
			r.column = 0
		}
		c.fail(stmt.Err())
		c.fail(stmt.Reset())
	}
}

// number returns the first column of a query's first row, or 0.
func (c *conn) number(sql string, args ...any) int64 {
	for r := range c.query(sql, args...) {
		return r.int64()
	}
	return 0
}

// A row gives its columns one after the other.
type row struct {
	c      *conn
	stmt   *sqlite3.Stmt
	column int
}

func (r *row) next() int {
	r.column++
	return r.column - 1
}

func (r *row) int() int        { return r.stmt.ColumnInt(r.next()) }
func (r *row) int64() int64    { return r.stmt.ColumnInt64(r.next()) }
func (r *row) text() string    { return r.stmt.ColumnText(r.next()) }
func (r *row) time() time.Time { return time.UnixMicro(r.int64()).UTC() }

// is reports whether the next column has a text.
func (r *row) is(text string) bool { return string(r.stmt.ColumnRawText(r.next())) == text }

func (r *row) blob() []byte {
	blob := r.stmt.ColumnBlob(r.next(), nil)
	r.c.swollen = r.c.swollen || len(blob) >= swellingBytes
	return blob
}
