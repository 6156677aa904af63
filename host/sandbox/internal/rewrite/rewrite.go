// Package rewrite turns a guest's module into the one that an engine runs.
//
// The result computes what the original does, and besides:
//   - it calls the host at short intervals, from loops and recursion alike;
//   - arithmetic gives one NaN, whatever the engine and the processor;
//   - its memory and tables have a maximum within the host's limits;
//   - a large table that is only called through is replaced by code;
//   - it leaves its data and its start function to the host, and exports its
//     mutable globals, so that the host can save and restore its whole state.
//
// The rewriter does not validate: the engine does. It only makes sure that an
// invalid module cannot reach what was added.
package rewrite

import (
	"bytes"
	"strings"
)

// The functions that a rewritten module imports, each of type (i32) -> (i32).
const (
	HostModule = "rondo:host"
	// Tick takes the countdown, which has gone below zero, and returns the next.
	Tick = "tick"
	// Grown takes the result of each memory.grow, and returns it.
	Grown = "grown"
)

// Start is the export under which the module's start function is found, if it has one.
const Start = reserved + "start"

// reserved begins the names of the exports that the rewriter adds.
const reserved = "rondo:"

// PageBytes is the size of a page of linear memory.
const PageBytes = 64 << 10

// The limits on a module's shape. The first is for all its tables together.
const (
	TableEntriesMax = 1 << 20
	tablesMax       = 16
	globalsMax      = 10_000
	valuesMax       = 1000
	localsMax       = 50_000
	allLocalsMax    = 20_000_000
)

// The value types.
const (
	I32       = 0x7f
	I64       = 0x7e
	f32       = 0x7d
	f64       = 0x7c
	v128      = 0x7b
	funcref   = 0x70
	externref = 0x6f
)

var typeNames = map[byte]string{I32: "i32", I64: "i64", f32: "f32", f64: "f64", v128: "v128", funcref: "funcref", externref: "externref"}

// A Signature is a function's type. Each byte of its strings is a value type.
type Signature struct{ Params, Results string }

func (s Signature) String() string {
	list := func(types string) string {
		names := make([]string, len(types))
		for i := range names {
			names[i] = typeNames[types[i]]
		}
		return "(" + strings.Join(names, ", ") + ")"
	}
	return list(s.Params) + " -> " + list(s.Results)
}

// An Import is a function that the original module imports.
type Import struct {
	Module, Name string
	Signature
}

// A Segment is data that belongs in memory before any code runs.
type Segment struct {
	Offset uint32
	Bytes  []byte
}

// A Module is the result of a rewrite. Its Data and Custom point into the original.
type Module struct {
	Wasm    []byte
	Imports []Import
	// Exports has the exported functions.
	Exports map[string]Signature
	// ExportsMemory reports whether the memory is exported as "memory".
	ExportsMemory bool
	// Data is for the host to write, after which it calls [Start].
	Data []Segment
	// Globals names the exports of the mutable globals that are numbers.
	Globals []string
	// Restorable reports whether the memory and Globals are all the state that can change.
	Restorable bool
	// Custom has the content of the custom sections, those of one name joined.
	Custom map[string][]byte
}

// The sections' ids.
const (
	sectionCustom = iota
	sectionType
	sectionImport
	sectionFunction
	sectionTable
	sectionMemory
	sectionGlobal
	sectionExport
	sectionStart
	sectionElement
	sectionCode
	sectionData
	sectionDataCount
	sectionTag
)

// sectionOrder is the order in which sections stand in a module.
var sectionOrder = []byte{
	sectionType, sectionImport, sectionFunction, sectionTable, sectionMemory, sectionGlobal,
	sectionExport, sectionStart, sectionElement, sectionDataCount, sectionCode, sectionData,
}

const header = "\x00asm\x01\x00\x00\x00"

type rewriter struct {
	Module
	sections [sectionTag][]byte

	types     []Signature
	functions []uint32 // each function's type, imports first
	globals   uint32   // how many the original has, and so the countdown's index
	mutable   []uint32
	tables    []uint32 // their sizes at the start
	pages     uint32   // the memory's size at the start
	allLocals uint64
	usesData  bool // whether code refers to data segments
	scratch   []byte

	switchboard switchboard
}

// Rewrite rewrites a module whose memory may grow to pagesMax. An error says
// what is wrong with the module, in words for its author.
func Rewrite(wasm []byte, pagesMax uint32) (m *Module, err error) {
	defer func() {
		if r := recover(); r != nil {
			reason, ok := r.(refusal)
			if !ok {
				panic(r)
			}
			err = reason
		}
	}()
	w := &rewriter{Module: Module{Exports: map[string]Signature{}, Custom: map[string][]byte{}, Restorable: true}}
	w.split(wasm)
	w.edit(sectionType, w.typeSection)
	w.edit(sectionImport, w.importSection)
	w.edit(sectionFunction, w.functionSection)
	w.edit(sectionTable, w.tableSection)
	w.edit(sectionMemory, func(r *reader) []byte { return w.memorySection(r, pagesMax) })
	w.edit(sectionGlobal, w.globalSection)
	w.edit(sectionExport, w.exportSection)
	w.edit(sectionElement, w.elementSection)
	w.planSwitchboard()
	w.edit(sectionCode, w.codeSection)
	w.addSwitchboard()
	w.edit(sectionData, w.dataSection)

	w.Wasm = append(make([]byte, 0, len(w.sections[sectionCode])+len(wasm)/8), header...)
	for _, id := range sectionOrder {
		if content := w.sections[id]; content != nil {
			w.Wasm = appendSized(append(w.Wasm, id), content)
		}
	}
	if names := w.nameSection(); names != nil {
		w.Wasm = appendSized(append(w.Wasm, sectionCustom), names)
	}
	result := w.Module
	return &result, nil
}

func (w *rewriter) split(wasm []byte) {
	switch {
	case len(wasm) == 0:
		refuse("the file is empty, not a WebAssembly module; build one with \"rondo build\"")
	case !bytes.HasPrefix(wasm, []byte(header[:min(4, len(wasm))])):
		refuse("the file is not a WebAssembly module; build one with \"rondo build\"")
	}
	r := &reader{data: wasm}
	if version := r.take(8)[4:]; version[2] == 1 {
		refuse("the file is a WebAssembly component, and rondo runs core modules; build for WASI preview 1 (wasip1), not wasip2")
	} else if string(version) != header[4:] {
		malformed("its version is %x", version)
	}
	rest := sectionOrder
	for r.more() {
		id, content := r.byte(), r.sized()
		switch at := bytes.IndexByte(rest, id); {
		case id == sectionCustom:
			custom := &reader{data: content}
			name := string(custom.sized())
			if earlier, ok := w.Custom[name]; ok {
				w.Custom[name] = append(earlier, content[custom.pos:]...)
			} else {
				w.Custom[name] = content[custom.pos:]
			}
		case id == sectionTag:
			unsupported("exceptions")
		case at < 0:
			malformed("section %d is unknown or out of place", id)
		default:
			w.sections[id], rest = content, rest[at+1:]
		}
	}
}

// edit replaces a section, which is a list. One that is missing reads as an empty list.
func (w *rewriter) edit(id byte, change func(*reader) []byte) {
	r := &reader{data: w.sections[id]}
	if r.data == nil {
		r.data = []byte{0}
	}
	w.sections[id] = change(r)
	r.end()
}

// addedImports is how many functions the rewriter imports: Tick and Grown.
const addedImports = 2

// function returns a function's new index. The added imports follow the module's own.
func (w *rewriter) function(index uint32) uint32 {
	if index >= uint32(len(w.functions)) {
		malformed("there is no function %d", index)
	}
	if index >= uint32(len(w.Imports)) {
		return index + addedImports
	}
	return index
}

func (w *rewriter) signature(index uint32) Signature {
	if index >= uint32(len(w.types)) {
		malformed("there is no type %d", index)
	}
	return w.types[index]
}
