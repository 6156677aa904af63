package host

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"fmt"
	"strconv"
	"time"

	"github.com/rondohost/rondo/abi"
	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/internal/codec"
)

// An instance is a row, with its state decoded.
type instance struct {
	store.Instance
	state state
	// unreadable is why the state could not be decoded, if it could not.
	unreadable error
}

// state is what the host keeps in an instance's row. It repeats enough of the
// history that a status needs no replay.
type state struct {
	parent *parent
	depth  int
	root   string // the execution at the top of the tree
	trace  string // the traceparent of the root's caller
	tags   []string

	input      []byte
	largeInput bool // the input is only in the history
	output     []byte
	failure    *abi.Failure
	custom     []byte
	reason     string // why it is suspended, terminated or set aside

	startAt     time.Time
	awaited     []string // the first few events for which it waits
	buffered    int
	hasChildren bool
	canceling   bool
	revision    int // of the catalog: its work must not run on an older one
	deliveries  int // turns that began and never ended
}

// parent says to whom a child reports, and under which dispatch.
type parent struct {
	id, execution  string
	task, dispatch int
}

func (s *state) fields(c *codec.Coder) {
	codec.Struct(c, &s.parent, func(p *parent, c *codec.Coder) {
		codec.Text(c, &p.id)
		codec.Text(c, &p.execution)
		codec.Int(c, &p.task)
		codec.Int(c, &p.dispatch)
	})
	codec.Int(c, &s.depth)
	codec.Text(c, &s.root)
	codec.Text(c, &s.trace)
	codec.Strings(c, &s.tags)
	codec.Text(c, &s.input)
	codec.Bool(c, &s.largeInput)
	codec.Text(c, &s.output)
	codec.Failure(c, &s.failure)
	codec.Text(c, &s.custom)
	codec.Text(c, &s.reason)
	codec.Time(c, &s.startAt)
	codec.Strings(c, &s.awaited)
	codec.Int(c, &s.buffered)
	codec.Bool(c, &s.hasChildren)
	codec.Bool(c, &s.canceling)
	codec.Int(c, &s.revision)
	codec.Int(c, &s.deliveries)
}

// smallInput is the largest input that the row repeats, since every step writes the row.
const smallInput = 1 << 10

func (s *state) setInput(input []byte) {
	if s.input, s.largeInput = input, len(input) > smallInput; s.largeInput {
		s.input = nil
	}
}

func newInstance(row store.Instance) *instance {
	inst := &instance{Instance: row}
	if err := codec.Unmarshal(row.State, &inst.state, (*state).fields); err != nil {
		inst.state, inst.unreadable = state{}, fmt.Errorf("the state of instance %q: %w", row.ID, err)
	}
	return inst
}

// isChildOf reports whether the instance is a task of another one.
func (inst *instance) isChildOf(other *instance, task int) bool {
	p := inst.state.parent
	return p != nil && p.execution == other.Execution && p.task == task
}

// The keys of an instance's items. Those about a task end in its id.
const (
	wakeKey   = "wake"
	yieldKey  = "yield"
	startKey  = "start"
	reviveKey = "revive"
	reportKey = "report"

	activityPrefix  = "task-"
	callPrefix      = "call-"
	cancelPrefix    = "cancel-"
	terminatePrefix = "terminate-"
)

func taskKey(prefix string, task int) string { return prefix + strconv.Itoa(task) }

var tokenEncoding = base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz").WithPadding(base32.NoPadding)

// newToken returns 20 letters and digits that nobody else will draw.
func newToken() string {
	var b [12]byte
	_, _ = rand.Read(b[:])
	return tokenEncoding.EncodeToString(b[:])
}

// newExecution returns 26 letters and digits that nobody else will draw. They
// begin with the time, so that a store's indexes of them grow only at the end.
func newExecution(now time.Time) string {
	var b [16]byte
	binary.BigEndian.PutUint64(b[:], uint64(now.UnixMilli())<<16)
	_, _ = rand.Read(b[6:])
	return tokenEncoding.EncodeToString(b[:])
}

// childExecution is the same each time that a child's start is delivered. A
// purged child that a rewind starts anew has that rewind's dispatch.
func childExecution(parent string, task, dispatch int) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%d/%d", parent, task, dispatch))
	return tokenEncoding.EncodeToString(sum[:12])
}

// childID returns the id that the guest chose for a child, or else the default.
func childID(execution string, task int, chosen string) string {
	if chosen != "" {
		return chosen
	}
	return idempotencyKey(execution, task)
}

func idempotencyKey(execution string, task int) string { return taskKey(execution+"-", task) }

func checkID(id string) error { return invalid(abi.CheckName("instance id", id)) }
