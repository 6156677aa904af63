package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rondohost/rondo/abi"
	"github.com/rondohost/rondo/host/sandbox/internal/engine"
	"github.com/rondohost/rondo/host/sandbox/internal/rewrite"
)

// A process is an instance of a module, and the host's side of it: everything
// that the guest's imports read or change. One goroutine uses it at a time.
type process struct {
	pool       *pool
	instance   engine.Instance
	spareBytes int64   // what its pool counts it as
	guests     int     // how many orchestrators it has run
	firstSize  measure // of a recent one, when it was first parked

	files       files
	drewEntropy bool
	seeded      bool // whether rondo_reseed has had its turn

	call
}

// A call is the part of a process that begins anew with each export that it runs.
type call struct {
	ctx    context.Context
	export string
	world  world

	meter  meter
	output output
	bell   bell

	finished    bool
	outOfMemory bool  // whether its last memory.grow was refused
	refusedPath bool  // whether it reached for a file outside its directories
	err         error // why it stopped before its export returned
}

var (
	errNoMemory = errors.New("the machine has no memory for another guest")
	// errFinished stops a guest that goes on after its ending.
	errFinished = errors.New("the guest has finished")
)

func newProcess(o *pool) (*process, error) {
	if !o.module.retain() {
		return nil, errClosed
	}
	p := &process{pool: o}
	p.files.reset(o)
	var err error
	if p.instance, err = o.module.program.Instantiate(p); err != nil {
		o.module.release()
		return nil, fmt.Errorf("instantiate the module: %w", err)
	}
	return p, nil
}

func (p *process) close() {
	p.files.closeAll()
	p.instance.Close()
	p.pool.module.release()
}

func (p *process) config() *Config { return &p.pool.module.sandbox.config }

// restore puts the process in the state of a snapshot, with nothing left of what it ran.
func (p *process) restore(s *snapshot) bool {
	if !p.instance.Restore(s.memory) {
		return false
	}
	for i, name := range p.pool.module.shape.Globals {
		p.instance.SetGlobal(name, s.globals[i])
	}
	if !p.files.pristine() {
		p.files.reset(p.pool)
	}
	p.seeded, p.call = false, call{}
	return true
}

// enter runs an entry point, after rondo_reseed if the process is new.
func (p *process) enter(ctx context.Context, export string, w world) error {
	m := p.pool.module
	if !m.exports(export) {
		return abi.Failf(abi.FailureNotFound, "the module does not export %s", export)
	}
	if !p.seeded && m.exports(abi.ExportReseed) {
		if err := p.run(ctx, abi.ExportReseed, w); err != nil {
			return err
		}
	}
	p.seeded = true
	return p.run(ctx, export, w)
}

// run calls an export. The error is nil if the export did its duty, which for
// an entry point is to call finish, whatever happens after that.
func (p *process) run(ctx context.Context, export string, w world) error {
	p.call = call{ctx: ctx, export: export, world: w}
	p.beginStep()
	err := p.instance.Call(export)
	p.flush()
	p.ctx, p.world = nil, nil

	trap, trapped := errors.AsType[*engine.Trap](err)
	switch {
	case trapped:
		p.err = p.explain(trap)
	case err != nil:
		p.err = err
	case !p.finished && (p.isEntryPoint() || export == abi.ExportManifest):
		p.err = abi.Failf(abi.FailureProtocol, "%s returned without calling finish", export)
	}
	if p.finished {
		return nil
	}
	return p.err
}

func (p *process) isEntryPoint() bool {
	return p.export == abi.ExportOrchestrate || p.export == abi.ExportActivity
}

// explain returns why the guest's call ended in a trap.
func (p *process) explain(trap *engine.Trap) error {
	var failure abi.Failure
	if stopped, ok := errors.AsType[*abi.Failure](p.err); ok {
		failure = *stopped
	} else if p.err != nil {
		return p.err
	} else if trap.Reason == engine.StackOverflow {
		failure = *stackOverflow
	} else if trap.Reason == engine.Interrupted {
		failure = *p.overtime()
	} else {
		failure = abi.Failure{Type: abi.FailureTrap, Message: "the guest trapped: " + trap.Reason}
	}
	if failure.Type == abi.FailureTrap {
		if words := p.output.last.message(); words != "" {
			failure.Message = fmt.Sprintf("%s (%s)", words, failure.Message)
		}
		if p.outOfMemory {
			failure.Type = abi.FailureLimit
			failure.Message = fmt.Sprintf("the guest ran out of memory at %g MiB, and the limit is %g MiB: %s",
				float64(len(p.instance.Memory()))/(1<<20), float64(p.config().MemoryBytesMax)/(1<<20), failure.Message)
		}
		failure.Stack = p.output.last.text()
	}
	if frames := slices.DeleteFunc(trap.Frames, func(name string) bool { return name == rewrite.Switchboard }); len(frames) > 0 {
		failure.Stack = strings.TrimSpace(failure.Stack + paragraph("wasm stack:\n\t"+strings.Join(frames, "\n\t")))
	}
	return failure.Clipped()
}

// paragraph returns text, if there is any, as a paragraph that follows another.
func paragraph(text string) string {
	if text == "" {
		return ""
	}
	return "\n\n" + text
}

// A halt carries the reason to stop a guest from the depth of an import to [process.Call].
type halt struct{ err error }

// must stops the guest if there is an error.
func must(err error) {
	if err != nil {
		panic(halt{err})
	}
}

// broke stops a guest that has broken a rule of the ABI.
func broke(format string, args ...any) { must(abi.Failf(abi.FailureProtocol, format, args...)) }

// Call implements [engine.Host].
func (p *process) Call(index int, stack []uint64) (ok bool) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case halt:
			p.err = r.err
		default:
			p.err = fmt.Errorf("the host panicked in %s: %v", imports[index].Name, r)
		}
	}()
	f := &imports[index]
	result := f.run(p, stack)
	p.work(unitsPerCall)
	if f.Results != "" {
		stack[0] = uint64(uint32(result))
	}
	return true
}

// bytes returns a piece of the guest's memory, which is valid until the guest runs again.
func (p *process) bytes(pointer, size uint32) []byte {
	return p.array(pointer, size, 1)
}

// array is bytes for count elements of a size.
func (p *process) array(pointer, count, size uint32) []byte {
	memory := p.instance.Memory()
	length := uint64(count) * uint64(size)
	end := uint64(pointer) + length
	if end > uint64(len(memory)) {
		broke("the guest passed %d bytes at address %d, but its memory ends at %d", length, pointer, len(memory))
	}
	p.meter.units += int64(length >> rewrite.CopyShift)
	return memory[pointer:end:end]
}
