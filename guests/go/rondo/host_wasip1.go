package rondo

import (
	"encoding/binary"
	"log"
	"os"
	"runtime"
	"strings"
	"syscall"
	"unsafe"
)

//go:wasmimport rondo_v1 info
func hostInfo(f field, buf unsafe.Pointer, capacity int32) int32

//go:wasmimport rondo_v1 schedule
func hostSchedule(k kind, name string, input unsafe.Pointer, inputLen int32, options unsafe.Pointer, optionsLen int32) handle

//go:wasmimport rondo_v1 next
func next(timeout int64) handle

//go:wasmimport rondo_v1 result
func hostResult(h handle, p part, buf unsafe.Pointer, capacity int32) int32

//go:wasmimport rondo_v1 cancel
func cancelTask(h handle)

//go:wasmimport rondo_v1 set_status
func hostSetStatus(status unsafe.Pointer, statusLen int32)

//go:wasmimport rondo_v1 log
func hostLog(level int32, text string)

//go:wasmimport rondo_v1 finish
func hostFinish(how how, payload unsafe.Pointer, payloadLen int32, options unsafe.Pointer, optionsLen int32)

//go:wasmexport rondo_manifest
func exportManifest() { finish(howCompleted, manifest, nil) }

//go:wasmexport rondo_orchestrate
func exportOrchestrate() { enter(roleOrchestrator) }

//go:wasmexport rondo_activity
func exportActivity() { enter(roleActivity) }

// What is done here goes into the host's snapshot, and costs an instance nothing.
func init() {
	log.SetFlags(0) // The host adds the time.
	log.SetOutput(logWriter{})

	warm, _ := encode(0.5) // This fills the pools of package json.
	_ = decode(warm, new(float64))

	go listen()
	runtime.Gosched()

	// The first object of each size has the allocator set up a span for it.
	for words := 1; words <= 64; words++ {
		primer = [2]any{make([]uint64, words), make([]*byte, words)}
	}
}

// primer makes what it is given escape to the heap.
var primer [2]any

// bell is the descriptor that becomes readable at each delivery.
const bell = 1000

// listen takes deliveries. Go's scheduler polls the bell when nothing else can
// run, with its earliest timer as the time-out, and that is the idle point. It
// resumes this goroutine before it fires any timer, so the runtime is reseeded
// before the user's code runs again.
func listen() {
	conn, err := os.NewFile(bell, "bell").SyscallConn()
	if err == nil {
		var ring [4]byte
		err = conn.Read(func(uintptr) (done bool) {
			if n, _ := syscall.Read(bell, ring[:]); n == len(ring) {
				deliver(handle(binary.LittleEndian.Uint32(ring[:])))
			}
			return false
		})
	}
	panic("rondo: reading the bell: " + err.Error())
}

// A logWriter takes the output of package log. The default logger of log/slog
// writes there too, with the level first, so levels reach the host without
// every module having to link that package.
type logWriter struct{}

func (logWriter) Write(line []byte) (int, error) {
	text := strings.TrimSuffix(string(line), "\n")
	for level, prefix := range [...]string{"DEBUG ", "INFO ", "WARN ", "ERROR "} {
		if rest, ok := strings.CutPrefix(text, prefix); ok {
			hostLog(int32(level), rest)
			return len(line), nil
		}
	}
	if strings.HasPrefix(caller(2), "log.Fatal") {
		return os.Stderr.Write(line) // From there it becomes the failure's message.
	}
	return os.Stdout.Write(line)
}
