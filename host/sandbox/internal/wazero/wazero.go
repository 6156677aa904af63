// Package wazero is the sandbox's default engine, in pure Go.
package wazero

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"unsafe"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/rondohost/rondo/host/sandbox/internal/engine"
	"github.com/rondohost/rondo/host/sandbox/internal/linear"
	"github.com/rondohost/rondo/host/sandbox/internal/rewrite"
)

// New returns the engine.
func New() engine.Engine { return compiler{} }

type compiler struct{}

func (compiler) PinsThread() bool { return false }

// A program has a runtime to itself, so that closing it frees all that it holds.
type program struct {
	cache    wazero.CompilationCache // may be nil
	runtime  wazero.Runtime
	compiled wazero.CompiledModule
	// instanceBytes is about what an instance takes besides its memory and stack.
	instanceBytes int64
}

func (compiler) Compile(ctx context.Context, wasm []byte, imports []rewrite.Import, cacheDir string) (_ engine.Program, err error) {
	// An instance has a table entry for most functions, and so grows with the code.
	p := &program{instanceBytes: 4<<10 + int64(len(wasm))/22}
	config := wazero.NewRuntimeConfig().WithCoreFeatures(api.CoreFeaturesV2).WithDebugInfoEnabled(false)
	if cacheDir != "" {
		if p.cache, err = wazero.NewCompilationCacheWithDir(cacheDir); err != nil {
			return nil, err
		}
		config = config.WithCompilationCache(p.cache)
	}
	p.runtime = wazero.NewRuntimeWithConfig(ctx, config)
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("wazero cannot compile it: %v", r)
		}
		if err != nil {
			p.Close()
		}
	}()
	if err := p.link(ctx, imports); err != nil {
		return nil, err
	}
	p.compiled, err = p.runtime.CompileModule(experimental.WithCompilationWorkers(ctx, runtime.GOMAXPROCS(0)), wasm)
	if err != nil {
		return nil, err
	}
	return p, nil
}

var errStopped = errors.New(engine.Stopped)

func (p *program) link(ctx context.Context, imports []rewrite.Import) error {
	modules := map[string]wazero.HostModuleBuilder{}
	for index, f := range imports {
		if modules[f.Module] == nil {
			modules[f.Module] = p.runtime.NewHostModuleBuilder(f.Module)
		}
		call := api.GoFunc(func(ctx context.Context, stack []uint64) {
			if !ctx.(*instance).host.Call(index, stack) {
				panic(errStopped)
			}
		})
		modules[f.Module].NewFunctionBuilder().WithGoFunction(call, []byte(f.Params), []byte(f.Results)).Export(f.Name)
	}
	for _, module := range modules {
		if _, err := module.Instantiate(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (p *program) Close() {
	_ = p.runtime.Close(context.Background())
	if p.cache != nil {
		_ = p.cache.Close(context.Background())
	}
}

// An instance is also the context of its calls, which is how an import finds it.
type instance struct {
	context.Context
	program   *program
	host      engine.Host
	module    api.Module
	memory    memory
	functions map[string]function
	running   function
}

func (p *program) Instantiate(host engine.Host) (engine.Instance, error) {
	in := &instance{Context: context.Background(), program: p, host: host, functions: map[string]function{}}
	ctx := experimental.WithMemoryAllocator(in, &in.memory)
	module, err := p.runtime.InstantiateModule(ctx, p.compiled, wazero.NewModuleConfig().WithName("").WithStartFunctions())
	if err != nil {
		in.memory.Free()
		return nil, err
	}
	in.module = module
	return in, nil
}

// A function is an export, with the stack on which it runs.
type function struct {
	api.Function
	// stack is a private field, since wazero neither tells the size of a stack
	// nor lets one limit it to less than 100 MB. It is invalid if there is none.
	stack reflect.Value
}

func newFunction(f api.Function) function {
	if call := reflect.Indirect(reflect.ValueOf(f)); call.Kind() == reflect.Struct {
		if stack := call.FieldByName("stack"); stack.Kind() == reflect.Slice {
			return function{f, stack}
		}
	}
	return function{Function: f}
}

func (in *instance) Call(export string) error {
	if in.running = in.functions[export]; in.running.Function == nil {
		in.running = newFunction(in.module.ExportedFunction(export))
		in.functions[export] = in.running
	}
	err := in.running.CallWithStack(in, nil)
	if in.StackBytes() > stackBytesKept {
		delete(in.functions, export)
	}
	in.running = function{}
	if err != nil {
		return trapOf(err)
	}
	return nil
}

// stackBytesKept is the largest stack that is kept for the next call.
const stackBytesKept = 64 << 10

func (in *instance) StackBytes() int64 {
	if !in.running.stack.IsValid() {
		return 0
	}
	return int64(in.running.stack.Len()) * int64(in.running.stack.Type().Elem().Size())
}

var reasons = map[string]string{
	"unreachable":                   engine.Unreachable,
	"out of bounds memory access":   engine.OutOfBounds,
	"invalid table access":          engine.BadTableAccess,
	"indirect call type mismatch":   engine.BadSignature,
	"integer overflow":              engine.IntegerOverflow,
	"integer divide by zero":        engine.DivideByZero,
	"invalid conversion to integer": engine.BadConversion,
	"stack overflow":                engine.StackOverflow,
}

// trapOf reads wazero's error, of which only the text is public.
func trapOf(err error) error {
	first, trace, _ := strings.Cut(err.Error(), "\nwasm stack trace:\n")
	trap := &engine.Trap{Reason: reasons[strings.TrimPrefix(first, "wasm error: ")]}
	if errors.Is(err, errStopped) {
		trap.Reason = engine.Stopped
	} else if trap.Reason == "" {
		return err
	}
	for line := range strings.Lines(trace) {
		// The guest's module has no name, so its frames begin with the dot.
		if frame, ok := strings.CutPrefix(line, "\t."); ok && len(trap.Frames) < engine.FramesMax {
			frame, _, _ = strings.Cut(frame, ") (") // That drops a list of results.
			if end := strings.LastIndexByte(frame, '('); end > 0 {
				trap.Frames = append(trap.Frames, frame[:end])
			}
		}
	}
	return trap
}

func (in *instance) Memory() []byte { return in.memory.data }

// Restore asks wazero to grow the memory, and hands it the restored one in
// reply. That is the only way to make it take a memory of a smaller size.
func (in *instance) Restore(image *linear.Image) bool {
	before := len(in.memory.data)
	data, err := in.memory.Restore(image)
	if err != nil {
		return false
	}
	in.memory.data, in.memory.restored = data, true
	defer func() { in.memory.restored = false }()
	if len(data) == before && in.memory.told == unsafe.SliceData(data) {
		return true
	}
	_, ok := in.module.Memory().Grow(1)
	return ok
}

func (in *instance) Global(export string) uint64 { return in.module.ExportedGlobal(export).Get() }

func (in *instance) SetGlobal(export string, bits uint64) {
	in.module.ExportedGlobal(export).(api.MutableGlobal).Set(bits)
}

func (in *instance) Size() int64 {
	return in.program.instanceBytes + in.StackBytes() + in.memory.Private()
}

func (in *instance) Close() { _ = in.module.Close(context.Background()) }

// A memory is wazero's allocator for one instance, and what it allocates.
type memory struct {
	linear.Memory
	data     []byte
	told     *byte // where wazero believes that data begins
	restored bool
}

func (m *memory) Allocate(_, limit uint64) experimental.LinearMemory {
	m.Memory = linear.New(int(limit))
	return m
}

func (m *memory) Reallocate(size uint64) []byte {
	if !m.restored {
		m.data = m.Grow(int(size))
	}
	m.told = unsafe.SliceData(m.data)
	return m.data
}

func (m *memory) Free() {
	if m.Memory != nil {
		m.Memory.Free()
		*m = memory{}
	}
}
