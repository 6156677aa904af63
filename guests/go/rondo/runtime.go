//go:build wasip1 && rondo_reseed && !go1.27

package rondo

import (
	"math"
	"runtime"
	"slices"
	"unsafe"
)

// Go offers no way to seed its runtime again, or to ask for its timers. This
// file reaches in, so it needs -ldflags=-checklinkname=0, and is built only for
// the releases whose runtime it was checked against.

//go:linkname getm runtime.getm
func getm() unsafe.Pointer

//go:linkname mrandinit runtime.mrandinit
func mrandinit(m unsafe.Pointer)

//go:linkname firstTimer runtime.timeSleepUntil
func firstTimer() int64

//go:wasmimport wasi_snapshot_preview1 random_get
func randomGet(buf unsafe.Pointer, size uint32) (errno uint32)

// generators is the part of the runtime's thread from which math/rand, maps and
// select draw: a ChaCha8, and a cheap generator.
type generators struct {
	block            [32]uint64
	seed             [4]uint64
	next, end, count uint32
	cheap            uint64
}

// random is found by having the runtime seed a blank thread, and seeing where it writes.
var random = func() *generators {
	blank := make([]uint64, 2048)
	mrandinit(unsafe.Pointer(&blank[0]))
	word := slices.IndexFunc(blank, func(w uint64) bool { return w != 0 })
	return (*generators)(unsafe.Add(getm(), 8*word))
}()

// reseed draws new seeds from the host. It leaves the ChaCha8 used up, one block
// before its first, so a step that draws no number computes none.
func reseed() {
	var seeds [5]uint64
	randomGet(unsafe.Pointer(&seeds), uint32(unsafe.Sizeof(seeds)))
	random.seed, random.cheap = [4]uint64(seeds[:4]), seeds[4]|1
	random.next, random.end, random.count = 0, 0, 1<<32-4
}

//go:wasmexport rondo_reseed
func exportReseed() { reseed() }

// alone reports whether the caller is the only goroutine besides the one that
// listens to the bell, and no timer is set. Then only a task can wake anything.
// The runtime's own goroutines do not count, so finalizers may run a step later.
func alone() bool { return runtime.NumGoroutine() == 2 && firstTimer() == math.MaxInt64 }
