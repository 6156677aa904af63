// Package sqlite keeps a hub in one file, for any number of processes on one
// machine. It is pure Go, and every write is synced before it returns.
package sqlite

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/host/store/internal/hint"
	"github.com/rondohost/rondo/host/store/internal/hub"
	"github.com/rondohost/rondo/lease"
)

const (
	applicationID = 0x726f6e64 // "rond"
	format        = 1
)

//go:embed schema.sql
var schema string

var (
	errClosed  = errors.New("the store is closed")
	errForeign = errors.New("the file is not a rondo store, and was left as it is; choose another path")
)

// A Store is a hub in a SQLite file.
type Store struct {
	path       string
	wal        string // the path of the write-ahead log, which also carries our own locks
	partitions int
	board      hint.Board
	writer     *writer
	readers    readers
	backlogged atomic.Bool // whether the last Receive got all that it asked for
	closed     chan struct{}
	close      func() error
}

var (
	_ store.Store   = (*Store)(nil)
	_ lease.Witness = (*Store)(nil)
)

// Open opens the hub in a file, and by default makes it if the file is missing or
// empty. The context bounds only the opening. A file holds one hub, so config.Hub
// must be the default.
func Open(ctx context.Context, path string, config store.Config) (*Store, error) {
	s, err := open(ctx, path, config)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, explain(err))
	}
	return s, nil
}

func open(ctx context.Context, path string, config store.Config) (*Store, error) {
	if config.Hub != "" && config.Hub != hub.Default {
		return nil, fmt.Errorf("a SQLite file holds one hub, so it cannot be named %q; give that hub a file of its own", config.Hub)
	}
	partitions, err := hub.Partitions(config)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); config.MustExist && errors.Is(err, fs.ErrNotExist) {
		return nil, hub.ErrMissing
	}
	if path, err = locate(path); err != nil {
		return nil, err
	}
	c, err := connect(path, "rwc")
	if err != nil {
		return nil, err
	}
	s := &Store{path: path, wal: c.db.Filename("main").WAL(), readers: readers{busy: make(chan struct{}, readersMax)}, closed: make(chan struct{})}
	if s.partitions, err = prepare(ctx, c, config, partitions); err == nil {
		s.writer, err = startWriter(s, c)
	}
	if err != nil {
		return nil, errors.Join(err, c.close())
	}
	s.close = sync.OnceValue(func() error {
		close(s.closed)
		// The last connection to close removes the log. Two that close at once both leave it.
		return s.fault(errors.Join(s.readers.close(), s.writer.close()))
	})
	return s, nil
}

// locate returns the absolute path of a file that exists or can be made.
func locate(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("it is not a file; name one, such as %s", filepath.Join(path, "rondo.db"))
	}
	if _, err := os.Stat(filepath.Dir(path)); errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("the directory %s does not exist; create it first", filepath.Dir(path))
	}
	return path, nil
}

// prepare checks the hub in a file or makes one, and returns its partition count.
func prepare(ctx context.Context, c *conn, config store.Config, partitions int) (int, error) {
	defer c.db.SetInterrupt(c.db.SetInterrupt(ctx))
	stored, err := identify(c, config)
	if err != nil {
		return 0, err
	}
	if config.MustExist && stored.Format == 0 {
		return 0, hub.ErrMissing
	}
	// SQLite does not wait for a process that is changing the journal mode too.
	for start := time.Now(); ; time.Sleep(time.Millisecond) {
		err = c.db.Exec(`PRAGMA page_size = 4096; PRAGMA journal_mode = WAL;` + writerSettings)
		if !errors.Is(err, sqlite3.BUSY) || time.Since(start) > patience {
			break
		}
	}
	if err != nil || stored.Format != 0 {
		return stored.Partitions, err
	}

	c.exec(`BEGIN IMMEDIATE`)
	if stored, err = identify(c, config); err != nil {
		return 0, err
	}
	if stored.Format == 0 {
		c.fail(c.db.Exec(fmt.Sprintf("%s PRAGMA application_id = %d; PRAGMA user_version = %d;", schema, applicationID, format)))
		for partition := range partitions {
			c.exec(`INSERT INTO fences VALUES (?, 0)`, partition)
		}
		stored.Partitions = partitions
	}
	c.exec(`COMMIT`)
	return stored.Partitions, c.finish()
}

// identify reads what a file holds. Format 0 means that it is empty.
func identify(c *conn, config store.Config) (stored hub.Stored, err error) {
	var application, tables int
	for r := range c.query(`SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`) {
		application, stored.Format, tables = r.int(), r.int(), r.int()
	}
	switch {
	case errors.Is(c.err, sqlite3.NOTADB):
		return stored, errForeign
	case c.err != nil, application == 0 && stored.Format == 0 && tables == 0:
		return stored, c.err
	case application != applicationID:
		return stored, errForeign
	case stored.Format == format:
		stored.Partitions = int(c.number(`SELECT count(*) FROM fences`))
	}
	if c.err != nil {
		return stored, c.err
	}
	return stored, stored.Check(format, config)
}

// Close waits for the calls under way, and closes the file.
func (s *Store) Close() error { return s.close() }

// Partitions implements [store.Partitions].
func (s *Store) Partitions() int { return s.partitions }

// Watch implements [store.Store].
func (s *Store) Watch(ctx context.Context, topic store.Topic, hint func(id string)) {
	s.board.Watch(ctx, topic, hint)
}

// fault names the file in an error of SQLite's.
func (s *Store) fault(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", s.path, explain(err))
}

// explain adds the way out to the errors that have one.
func explain(err error) error {
	switch {
	case errors.Is(err, sqlite3.FULL), errors.Is(err, errNoSpace):
		return fmt.Errorf("the disk is full; nothing is lost, and work goes on when there is room (%w)", err)
	case errors.Is(err, sqlite3.BUSY):
		return fmt.Errorf("another process has kept the file locked for %v; resume it or end it (%w)", patience, err)
	case errors.Is(err, sqlite3.CORRUPT):
		return fmt.Errorf("the file is damaged; restore a backup (%w)", err)
	}
	return err
}
