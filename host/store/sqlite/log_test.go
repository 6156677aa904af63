package sqlite

import (
	"fmt"
	"slices"
	"testing"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/vfs"
)

// A spiedFile notes the writes and syncs that reach a file, and can refuse the writes.
type spiedFile struct {
	vfs.File
	calls  []string
	refuse bool
}

func (f *spiedFile) WriteAt(p []byte, offset int64) (int, error) {
	if f.refuse {
		return 0, sqlite3.IOERR_WRITE
	}
	f.calls = append(f.calls, "write")
	return f.File.WriteAt(p, offset)
}

func (f *spiedFile) Sync(flags vfs.SyncFlag) error {
	f.calls = append(f.calls, "sync")
	return f.File.Sync(flags)
}

func spyOnLog(t *testing.T, s *Store) *spiedFile {
	must(t, create(t.Context(), s, "first", nil))
	spy := new(spiedFile)
	must(t, inWriter(t.Context(), s, func(c *conn) {
		file, _ := c.db.FileControl("main", sqlite3.FCNTL_JOURNAL_POINTER)
		log := file.(*logFile)
		spy.File, log.File = log.File, spy
	}))
	return spy
}

func TestACommitIsOneWriteAndThenOneSync(t *testing.T) {
	s := mustOpen(t, newPath(t))
	spy := spyOnLog(t, s)
	must(t, create(t.Context(), s, "a", make([]byte, 20_000)))
	if !slices.Equal(spy.calls, []string{"write", "sync"}) {
		t.Errorf("the log got %v", spy.calls)
	}
}

func TestAFailedCommitWritesNothingOverALaterOneOfAnotherProcess(t *testing.T) {
	path := newPath(t)
	s, other := mustOpen(t, path), mustOpen(t, path)
	spy := spyOnLog(t, s)
	for i, size := range []int{10, 2 * gatheredBytesMax} {
		spy.refuse = true
		if err := create(t.Context(), s, "failed", make([]byte, size)); err == nil {
			t.Fatal("a commit that was not written succeeded")
		}
		spy.refuse = false
		must(t, create(t.Context(), other, fmt.Sprint("theirs", i), nil))
		must(t, create(t.Context(), s, fmt.Sprint("ours", i), nil))
	}
	if n := count(t, mustOpen(t, path)); n != 5 {
		t.Errorf("%d instances, want 5", n)
	}
}
