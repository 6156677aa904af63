package sqlite

import "github.com/ncruces/go-sqlite3/vfs"

// vfsName is the system's file system, but for logs that can gather their writes.
const vfsName = "rondo"

func init() { vfs.Register(vfsName, gatheringVFS{vfs.Find("os").(vfs.VFSFilename)}) }

type gatheringVFS struct{ vfs.VFSFilename }

func (v gatheringVFS) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	file, opened, err := v.VFSFilename.OpenFilename(name, flags)
	if err == nil && flags&vfs.OPEN_WAL != 0 {
		file = &logFile{File: file}
	}
	return file, opened, err
}

// gatheredBytesMax is how much a log holds back at most.
const gatheredBytesMax = 256 << 10

// A logFile is a write-ahead log that turns a commit's writes, which are two
// for each page, into one. It holds writes back only from gather to the next
// sync, so all that a commit has written is on disk when it returns.
type logFile struct {
	vfs.File
	gathering bool
	held      []byte
	heldAt    int64
}

// gather runs a commit. What is still held afterwards belongs to one that failed,
// and is dropped, since the log may by then be another process's to write.
func (f *logFile) gather(commit func()) {
	f.gathering = true
	commit()
	f.gathering, f.held = false, f.held[:0]
}

func (f *logFile) WriteAt(p []byte, offset int64) (int, error) {
	if !f.gathering {
		return f.File.WriteAt(p, offset)
	}
	if offset != f.heldAt+int64(len(f.held)) || len(f.held)+len(p) > gatheredBytesMax {
		if err := f.flush(); err != nil {
			return 0, err
		}
		f.heldAt = offset
	}
	f.held = append(f.held, p...)
	return len(p), nil
}

func (f *logFile) flush() (err error) {
	if len(f.held) > 0 {
		_, err = f.File.WriteAt(f.held, f.heldAt)
		f.held = f.held[:0]
	}
	return err
}

func (f *logFile) Sync(flags vfs.SyncFlag) error {
	f.gathering = false
	if err := f.flush(); err != nil {
		return err
	}
	return f.File.Sync(flags)
}

func (f *logFile) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.flush(); err != nil {
		return 0, err
	}
	return f.File.ReadAt(p, offset)
}

func (f *logFile) Size() (int64, error) {
	if err := f.flush(); err != nil {
		return 0, err
	}
	return f.File.Size()
}

func (f *logFile) Truncate(size int64) error {
	if err := f.flush(); err != nil {
		return err
	}
	return f.File.Truncate(size)
}
