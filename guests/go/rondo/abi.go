package rondo

import "unsafe"

// This file gives the functions of rondo_v1 Go's types. The numbers are those
// of abi/SPEC.md, repeated here because the SDK is copied into projects alone.

type (
	handle int32
	kind   int32
	field  int32
	part   int32
	how    int32
	tag    uint32
)

const (
	kindActivity kind = 1
	kindChild    kind = 2
	kindEvent    kind = 3
	kindCancel   kind = 4
	kindHTTP     kind = 5

	fieldName           field = 0
	fieldInput          field = 1
	fieldInstance       field = 2
	fieldIdempotencyKey field = 3
	fieldAttempt        field = 4

	partValue   part = 0
	partType    part = 1
	partMessage part = 2
	partStack   part = 3
	partHead    part = 4

	howCompleted how = 0
	howFailed    how = 1
	howContinued how = 2

	tagAttempts     tag = 1
	tagDelay        tag = 2
	tagBackoff      tag = 3
	tagMaxDelay     tag = 4
	tagTimeout      tag = 5
	tagGiveUpAfter  tag = 6
	tagInstance     tag = 7
	tagBackground   tag = 8
	tagHeader       tag = 9
	tagNoRedirects  tag = 10
	tagType         tag = 16
	tagStack        tag = 17
	tagCause        tag = 18
	tagNonRetryable tag = 19
	tagRetryAfter   tag = 20
)

// forever is the time-out with which only a task ends a wait.
const forever = -1

func (k kind) String() string {
	return [...]string{kindActivity: "activity", kindChild: "child", kindEvent: "event", kindCancel: "cancel", kindHTTP: "request"}[k]
}

func info(f field) []byte {
	mu.Lock()
	defer mu.Unlock()
	value, _ := read(func(buf []byte) int32 { return hostInfo(f, address(buf), int32(len(buf))) })
	return value
}

func result(h handle, p part) ([]byte, bool) {
	return read(func(buf []byte) int32 { return hostResult(h, p, address(buf), int32(len(buf))) })
}

func schedule(k kind, name string, input []byte, options optionList) handle {
	return hostSchedule(k, name, address(input), int32(len(input)), address(options), int32(len(options)))
}

func setStatus(status []byte) { hostSetStatus(address(status), int32(len(status))) }

func finish(how how, payload []byte, options optionList) {
	hostFinish(how, address(payload), int32(len(payload)), address(options), int32(len(options)))
}

// spare is what is left of a block from which short values are cut, so that
// reading one costs no allocation. Its users hold mu.
var spare []byte

// read returns the bytes that the host copies out. Most fit at the first try.
func read(fill func(buf []byte) (length int32)) ([]byte, bool) {
	if len(spare) < 128 {
		spare = make([]byte, 512)
	}
	switch n := int(fill(spare)); {
	case n < 0:
		return nil, false
	case n <= len(spare):
		value := spare[:n:n]
		spare = spare[n:]
		return value, true
	default:
		value := make([]byte, n)
		fill(value)
		return value, true
	}
}

func address(b []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(b)) }
