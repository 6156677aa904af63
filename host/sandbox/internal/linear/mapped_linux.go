package linear

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// MemoriesMax is how many memories a process should hold at once, or 0 for any
// number. Each takes two of the 65,530 mappings that Linux allows by default,
// and Go's own heap must never find them used up.
const MemoriesMax = 20_000

const (
	// keptBytesMax is how much a restore overwrites in place. Copying a page is
	// many times cheaper than the fault that follows dropping it, but it stays private.
	keptBytesMax = 512 << 10
	// pageTableBytes is the least that the kernel spends on a mapping far from others.
	pageTableBytes = 12 << 10
)

var pageBytes = os.Getpagesize()

// A sharedFile is a file in memory that holds an image.
type sharedFile struct{ fd int }

func (f *sharedFile) close(data []byte) {
	_ = unix.Munmap(data)
	_ = unix.Close(f.fd)
}

func newSharedImage(memory []byte) *Image {
	fd, err := unix.MemfdCreate("rondo-image", unix.MFD_CLOEXEC)
	if err != nil {
		return nil
	}
	var data []byte
	if err = unix.Ftruncate(fd, int64(len(memory))); err == nil {
		data, err = unix.Mmap(fd, 0, len(memory), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil
	}
	zero := make([]byte, pageBytes)
	for at := 0; at < len(memory); at += pageBytes {
		if page := memory[at : at+pageBytes]; !bytes.Equal(page, zero) {
			copy(data[at:], page)
		}
	}
	return &Image{data: data, shared: &sharedFile{fd}}
}

// A mapped is a memory in address space that is reserved up to its limit, so
// that it never moves. Everything past size is zero.
type mapped struct {
	space []byte
	size  int
	image *Image // what is mapped at the start of space, or nil
}

const anonymous = unix.MAP_PRIVATE | unix.MAP_ANONYMOUS | unix.MAP_NORESERVE

func newMapped(limit int) Memory {
	space, err := unix.Mmap(-1, 0, limit, unix.PROT_READ|unix.PROT_WRITE, anonymous)
	if err != nil {
		return nil
	}
	// With huge pages, one byte that a guest writes would cost 2 MiB.
	_ = unix.Madvise(space, unix.MADV_NOHUGEPAGE)
	return &mapped{space: space}
}

func (m *mapped) Grow(size int) []byte {
	m.size = size
	return m.space[:size:size]
}

func (m *mapped) Restore(image *Image) ([]byte, error) {
	if m.image != image || !m.overwrite() {
		if err := m.remap(image); err != nil {
			return nil, fmt.Errorf("restore a guest's memory: %w", err)
		}
	}
	return m.Grow(len(image.data)), nil
}

// overwrite undoes the guest's writes page by page, if they are known and few.
func (m *mapped) overwrite() bool {
	kept := 0
	return m.eachPrivate(func(at int) bool {
		if page := m.space[at : at+pageBytes]; at < len(m.image.data) {
			copy(page, m.image.data[at:])
		} else {
			clear(page)
		}
		kept += pageBytes
		return kept <= keptBytesMax
	})
}

// remap drops every private page, and puts the image in place.
func (m *mapped) remap(image *Image) error {
	if m.image != nil && m.image != image {
		return errors.New("it belongs to another image")
	}
	if err := unix.Madvise(m.space[:max(m.size, pageBytes)], unix.MADV_DONTNEED); err != nil {
		return err
	}
	switch {
	case image.shared == nil:
		copy(m.space, image.data)
	case m.image == nil:
		_, err := unix.MmapPtr(image.shared.fd, 0, unsafe.Pointer(&m.space[0]), uintptr(len(image.data)),
			unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_FIXED|unix.MAP_NORESERVE)
		if err != nil {
			return err
		}
		m.image = image
	}
	return nil
}

func (m *mapped) Private() int64 {
	private := 0
	if !m.eachPrivate(func(int) bool { private += pageBytes; return true }) {
		private = m.size
	}
	return int64(private + pageTableBytes + m.size/512)
}

func (m *mapped) Free() {
	_ = unix.Munmap(m.space)
	*m = mapped{}
}

// eachPrivate visits the offset of each page that may differ from the image. It
// reports false if a visit does, or if the kernel does not tell.
func (m *mapped) eachPrivate(visit func(at int) bool) bool {
	fd, ok := pagemap()
	return ok && eachPrivate(fd, m.space[:m.size], visit)
}

var pagemapBuffers = sync.Pool{New: func() any { return new([16 << 10]byte) }}

func eachPrivate(pagemap int, memory []byte, visit func(at int) bool) bool {
	const present, swapped, fileBacked = 1 << 63, 1 << 62, 1 << 61
	buf := pagemapBuffers.Get().(*[16 << 10]byte)
	defer pagemapBuffers.Put(buf)
	first := int64(uintptr(unsafe.Pointer(unsafe.SliceData(memory)))) / int64(pageBytes)
	for page, pages := 0, len(memory)/pageBytes; page < pages; {
		entries := buf[:min(len(buf), 8*(pages-page))]
		if n, err := unix.Pread(pagemap, entries, 8*(first+int64(page))); err != nil || n != len(entries) {
			return false
		}
		for ; len(entries) > 0; entries, page = entries[8:], page+1 {
			entry := binary.NativeEndian.Uint64(entries)
			if (entry&swapped != 0 || entry&(present|fileBacked) == present) && !visit(page*pageBytes) {
				return false
			}
		}
	}
	return true
}

// pagemap opens the kernel's table of this process's pages. One guest's secrets
// depend on it, so it is trusted only once it has reported a write to a trial image.
var pagemap = sync.OnceValues(func() (int, bool) {
	fd, err := unix.Open("/proc/self/pagemap", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, false
	}
	image := NewImage(bytes.Repeat([]byte{1}, 2*pageBytes))
	defer image.Close()
	if m, ok := newMapped(2 * pageBytes).(*mapped); ok {
		defer m.Free()
		if m.remap(image) == nil {
			m.space[pageBytes] = m.space[0] + 1
			var written []int
			told := eachPrivate(fd, m.space, func(at int) bool { written = append(written, at); return true })
			if told && len(written) == 1 && written[0] == pageBytes {
				return fd, true
			}
		}
	}
	_ = unix.Close(fd)
	return 0, false
})
