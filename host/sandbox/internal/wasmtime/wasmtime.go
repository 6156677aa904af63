//go:build wasmtime

package wasmtime

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/bytecodealliance/wasmtime-go/v44"

	"github.com/rondohost/rondo/host/sandbox/internal/engine"
	"github.com/rondohost/rondo/host/sandbox/internal/linear"
	"github.com/rondohost/rondo/host/sandbox/internal/rewrite"
)

const (
	// stackBytesMax is the most that wasmtime allows. It is taken from the calling thread's stack.
	stackBytesMax = 2 << 20
	// threadBytes is about what the thread of a parked guest takes.
	threadBytes = 128 << 10
	// silentEpochsMax is for how many epochs a guest may run without calling the
	// host. The countdown calls far more often, unless the guest's units of work
	// are much dearer than it reckons, and this ends such a guest all the same.
	silentEpochsMax = 100
)

// New returns the engine.
func New() (engine.Engine, error) { return compiler{epoch: 100 * time.Millisecond}, nil }

type compiler struct{ epoch time.Duration }

func (compiler) PinsThread() bool { return true }

type program struct {
	engine *wasmtime.Engine
	module *wasmtime.Module
	linker *wasmtime.Linker
	// closing is unbuffered, so that a send on it shows that the epoch has stopped.
	closing chan struct{}
}

func (c compiler) Compile(ctx context.Context, wasm []byte, imports []rewrite.Import, cacheDir string) (engine.Program, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	config := wasmtime.NewConfig()
	config.SetEpochInterruption(true)
	config.SetMaxWasmStack(stackBytesMax)
	config.SetWasmMultiMemory(false)
	p := &program{engine: wasmtime.NewEngineWithConfig(config), closing: make(chan struct{})}
	p.linker = wasmtime.NewLinker(p.engine)
	go p.countEpochs(c.epoch)
	err := p.load(wasm, cacheDir)
	if err == nil {
		err = p.link(imports)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// countEpochs counts ticks and not time, so that a frozen host loses only one.
func (p *program) countEpochs(epoch time.Duration) {
	ticker := time.NewTicker(epoch)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			p.engine.IncrementEpoch()
		case <-p.closing:
			return
		}
	}
}

// load takes the machine code from the cache, or compiles it. The file begins
// with a checksum, since wasmtime would run code that is damaged.
func (p *program) load(wasm []byte, cacheDir string) (err error) {
	if cacheDir == "" {
		p.module, err = wasmtime.NewModule(p.engine, wasm)
		return err
	}
	path := filepath.Join(cacheDir, "code")
	if file, _ := os.ReadFile(path); len(file) > sha256.Size && sha256.Sum256(file[sha256.Size:]) == [sha256.Size]byte(file) {
		if p.module, err = wasmtime.NewModuleDeserialize(p.engine, file[sha256.Size:]); err == nil {
			return nil
		}
	}
	if p.module, err = wasmtime.NewModule(p.engine, wasm); err != nil {
		return err
	}
	if code, err := p.module.Serialize(); err == nil {
		sum := sha256.Sum256(code)
		_ = os.WriteFile(path, append(sum[:], code...), 0o600)
	}
	return nil
}

func (p *program) link(imports []rewrite.Import) error {
	types := func(list string) (types []*wasmtime.ValType) {
		for _, t := range []byte(list) {
			kind := wasmtime.KindI32
			if t == rewrite.I64 {
				kind = wasmtime.KindI64
			}
			types = append(types, wasmtime.NewValType(kind))
		}
		return types
	}
	for index, f := range imports {
		call := func(caller *wasmtime.Caller, params []wasmtime.Val) ([]wasmtime.Val, *wasmtime.Trap) {
			return caller.Data().(*instance).callHost(index, params, len(f.Results))
		}
		if err := p.linker.FuncNew(f.Module, f.Name, wasmtime.NewFuncType(types(f.Params), types(f.Results)), call); err != nil {
			return err
		}
	}
	return nil
}

func (p *program) Close() {
	p.closing <- struct{}{}
	p.linker.Close()
	if p.module != nil {
		p.module.Close()
	}
	p.engine.Close()
}

type instance struct {
	host     engine.Host
	store    *wasmtime.Store
	instance *wasmtime.Instance
	memory   *wasmtime.Memory
	data     []byte // the memory, or nil if the guest has run since it was looked up
	stopped  bool

	stack  [16]uint64
	result [1]wasmtime.Val
}

func (p *program) Instantiate(host engine.Host) (engine.Instance, error) {
	in := &instance{host: host}
	in.store = wasmtime.NewStoreWithData(p.engine, in)
	var err error
	if in.instance, err = p.linker.Instantiate(in.store, p.module); err != nil {
		in.Close()
		return nil, err
	}
	in.memory = in.instance.GetExport(in.store, "memory").Memory()
	return in, nil
}

func (in *instance) callHost(index int, params []wasmtime.Val, results int) ([]wasmtime.Val, *wasmtime.Trap) {
	for i, param := range params {
		in.stack[i] = bitsOf(param)
	}
	in.data = nil
	if !in.host.Call(index, in.stack[:]) {
		in.stopped = true
		return nil, wasmtime.NewTrap(engine.Stopped)
	}
	in.store.SetEpochDeadline(silentEpochsMax)
	in.result[0] = wasmtime.ValI32(int32(in.stack[0]))
	return in.result[:results], nil
}

func (in *instance) Call(export string) error {
	in.stopped = false
	in.store.SetEpochDeadline(silentEpochsMax)
	_, err := in.instance.GetFunc(in.store, export).Call(in.store)
	if in.data = nil; err != nil {
		return in.trapOf(err)
	}
	return nil
}

var reasons = map[wasmtime.TrapCode]string{
	wasmtime.UnreachableCodeReached: engine.Unreachable,
	wasmtime.MemoryOutOfBounds:      engine.OutOfBounds,
	wasmtime.TableOutOfBounds:       engine.BadTableAccess,
	wasmtime.IndirectCallToNull:     engine.BadTableAccess,
	wasmtime.BadSignature:           engine.BadSignature,
	wasmtime.IntegerOverflow:        engine.IntegerOverflow,
	wasmtime.IntegerDivisionByZero:  engine.DivideByZero,
	wasmtime.BadConversionToInteger: engine.BadConversion,
	wasmtime.StackOverflow:          engine.StackOverflow,
	wasmtime.Interrupt:              engine.Interrupted,
}

// frame matches a line of a backtrace. When the host ends a call, there is only the text.
var frame = regexp.MustCompile(`(?m)^ +\d+: .*? - <unknown>!(.*)$`)

func (in *instance) trapOf(err error) error {
	trap := new(engine.Trap)
	if in.stopped {
		trap.Reason = engine.Stopped
	} else if t, ok := errors.AsType[*wasmtime.Trap](err); ok && t.Code() != nil {
		trap.Reason = reasons[*t.Code()]
	}
	if trap.Reason == "" {
		return err
	}
	for _, match := range frame.FindAllStringSubmatch(err.Error(), engine.FramesMax) {
		name := match[1]
		if index, ok := strings.CutPrefix(name, "<wasm function "); ok {
			name = "$" + strings.TrimSuffix(index, ">")
		}
		trap.Frames = append(trap.Frames, name)
	}
	return trap
}

func (in *instance) Memory() []byte {
	if in.data == nil {
		in.data = in.memory.UnsafeData(in.store)
	}
	return in.data
}

// Restore writes only the pages that differ, so that those which are zero take no memory.
func (in *instance) Restore(image *linear.Image) bool {
	want := image.Bytes()
	missing := len(want) - len(in.Memory())
	if missing < 0 {
		return false
	}
	in.data = nil
	if _, err := in.memory.Grow(in.store, uint64(missing/rewrite.PageBytes)); err != nil {
		return false
	}
	const piece = 4 << 10
	for at, data := 0, in.Memory(); at < len(want); at += piece {
		if !bytes.Equal(data[at:at+piece], want[at:at+piece]) {
			copy(data[at:], want[at:at+piece])
		}
	}
	return true
}

func bitsOf(v wasmtime.Val) uint64 {
	switch v.Kind() {
	case wasmtime.KindI32:
		return uint64(uint32(v.I32()))
	case wasmtime.KindF32:
		return uint64(math.Float32bits(v.F32()))
	case wasmtime.KindF64:
		return math.Float64bits(v.F64())
	}
	return uint64(v.I64())
}

func (in *instance) Global(export string) uint64 {
	return bitsOf(in.instance.GetExport(in.store, export).Global().Get(in.store))
}

func (in *instance) SetGlobal(export string, bits uint64) {
	global, value := in.instance.GetExport(in.store, export).Global(), wasmtime.ValI64(int64(bits))
	switch global.Get(in.store).Kind() {
	case wasmtime.KindI32:
		value = wasmtime.ValI32(int32(bits))
	case wasmtime.KindF32:
		value = wasmtime.ValF32(math.Float32frombits(uint32(bits)))
	case wasmtime.KindF64:
		value = wasmtime.ValF64(math.Float64frombits(bits))
	}
	if err := global.Set(in.store, value); err != nil {
		panic(err) // The global is mutable, and the value has its type.
	}
}

func (*instance) StackBytes() int64 { return 0 }

func (in *instance) Size() int64 { return threadBytes + int64(len(in.Memory())) }

func (in *instance) Close() { in.store.Close() }
