//go:build !wasip1

package rondo

import "unsafe"

// A guest compiles natively for the sake of editors, go vet and tests of its
// plain functions. No run ever begins there, so nothing reaches these.

// noHost is a variable so that linters cannot see that it never returns. They would
// conclude that no task succeeds, and flag the error checks of users' code.
var noHost = func() int32 { panic("rondo: there is no host outside WebAssembly") }

func hostInfo(field, unsafe.Pointer, int32) int32 { return noHost() }
func hostSchedule(kind, string, unsafe.Pointer, int32, unsafe.Pointer, int32) handle {
	return handle(noHost())
}
func hostResult(handle, part, unsafe.Pointer, int32) int32         { return noHost() }
func next(int64) handle                                            { return handle(noHost()) }
func cancelTask(handle)                                            { noHost() }
func hostSetStatus(unsafe.Pointer, int32)                          { noHost() }
func hostFinish(how, unsafe.Pointer, int32, unsafe.Pointer, int32) { noHost() }

// Only the Wasm build calls this.
var _ = enter
