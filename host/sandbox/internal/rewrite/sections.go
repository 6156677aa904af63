package rewrite

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"
)

// The kinds of import and export.
const (
	kindFunction = 0
	kindMemory   = 2
	kindGlobal   = 3
)

func (w *rewriter) typeSection(r *reader) []byte {
	n := r.u32()
	start := r.pos
	for range n {
		if r.byte() != 0x60 {
			unsupported("garbage-collected types")
		}
		w.types = append(w.types, Signature{r.valueTypes(), r.valueTypes()})
	}
	out := append(appendU32(nil, n+1), r.since(start)...)
	return append(out, 0x60, 1, I32, 1, I32)
}

func (w *rewriter) importSection(r *reader) []byte {
	n := r.u32()
	start := r.pos
	for range n {
		module, name := string(r.sized()), string(r.sized())
		if r.byte() != kindFunction {
			refuse("the module imports %.100q from %.100q, which is not a function; a guest defines its own memory, tables and globals", name, module)
		}
		index := r.u32()
		w.Imports = append(w.Imports, Import{module, name, w.signature(index)})
		w.functions = append(w.functions, index)
	}
	out := append(appendU32(nil, n+addedImports), r.since(start)...)
	for _, name := range [addedImports]string{Tick, Grown} {
		out = appendSized(appendSized(out, HostModule), name)
		out = appendU32(append(out, kindFunction), uint32(len(w.types)))
	}
	return out
}

func (w *rewriter) functionSection(r *reader) []byte {
	for range r.u32() {
		index := r.u32()
		w.signature(index)
		w.functions = append(w.functions, index)
	}
	return r.data
}

func (r *reader) limits() (least, most uint32) {
	switch flags := r.byte(); {
	case flags == 0:
		return r.u32(), math.MaxUint32
	case flags&2 != 0:
		unsupported("threads")
	case flags != 1:
		unsupported("64-bit addresses")
	}
	return r.u32(), r.u32()
}

func appendLimits(out []byte, least, most uint32) []byte {
	return appendU32(appendU32(append(out, 1), least), most)
}

func (w *rewriter) tableSection(r *reader) []byte {
	n := r.u32()
	if n > tablesMax {
		refuse("the module has %d tables, and the limit is %d", n, tablesMax)
	}
	out := appendU32(nil, n)
	for range n {
		typ := r.valueType()
		out = append(out, typ)
		w.switchboard.bypassed = w.switchboard.bypassed || typ != funcref
		least, most := r.limits()
		if least > TableEntriesMax/n {
			refuse("the module has a table of %d entries, and the limit is %d", least, TableEntriesMax/n)
		}
		out = appendLimits(out, least, min(most, TableEntriesMax/n))
		w.tables = append(w.tables, least)
	}
	return out
}

func (w *rewriter) memorySection(r *reader, pagesMax uint32) []byte {
	switch r.u32() {
	case 0:
		return nil
	case 1:
	default:
		unsupported("several memories")
	}
	least, most := r.limits()
	if least > pagesMax {
		refuse("the module starts with %g MiB of memory, and the limit is %g MiB; link it with less, or raise the limit",
			float64(least)/16, float64(pagesMax)/16)
	}
	w.pages = least
	return appendLimits([]byte{1}, least, min(most, pagesMax))
}

// constant copies a constant expression.
func (w *rewriter) constant(out []byte, r *reader) []byte {
	start := r.pos
	switch op := r.byte(); op {
	case opRefFunc:
		out = appendU32(append(out, op), w.function(r.u32()))
		start = r.pos
	case opI32Const, opI64Const:
		r.signed()
	case opF32Const:
		r.take(4)
	case opF64Const:
		r.take(8)
	case opRefNull:
		r.valueType()
	case opVector:
		if r.u32() != vectorConst {
			unsupported("extended constants")
		}
		r.take(16)
	default:
		unsupported("extended constants")
	}
	if r.byte() != opEnd {
		unsupported("extended constants")
	}
	return append(out, r.since(start)...)
}

// offset reads the constant expression that says where a segment belongs.
func (r *reader) offset() uint32 {
	op, offset := r.byte(), r.signed()
	if op != opI32Const || r.byte() != opEnd {
		unsupported("extended constants")
	}
	return uint32(offset)
}

func (w *rewriter) globalSection(r *reader) []byte {
	if w.globals = r.u32(); w.globals > globalsMax {
		refuse("the module has %d globals, and the limit is %d", w.globals, globalsMax)
	}
	out := appendU32(nil, w.globals+1)
	for i := range w.globals {
		typ, mutable := r.valueType(), r.byte()
		out = w.constant(append(out, typ, mutable), r)
		switch {
		case mutable == 0:
		case typ >= f64:
			w.mutable = append(w.mutable, i)
		default:
			w.Restorable = false
		}
	}
	return append(out, I32, 1, opI32Const, 0, opEnd)
}

// exportSection keeps the functions and the memory, and adds the mutable
// globals and the start function.
func (w *rewriter) exportSection(r *reader) []byte {
	var out []byte
	var n uint32
	add := func(name string, kind byte, index uint32) {
		out = appendU32(append(appendSized(out, name), kind), index)
		n++
	}
	addFunction := func(name string, index uint32) {
		add(name, kindFunction, w.function(index))
		w.Exports[name] = w.types[w.functions[index]]
	}
	for range r.u32() {
		switch name, kind, index := string(r.sized()), r.byte(), r.u32(); {
		case strings.HasPrefix(name, reserved):
			refuse("the module exports %.100q, and names that begin with %q are the host's; rename it", name, reserved)
		case kind == kindFunction:
			addFunction(name, index)
		case kind == kindMemory && name == "memory":
			add(name, kind, index)
			w.ExportsMemory = true
		}
	}
	for _, index := range w.mutable {
		name := fmt.Sprint(reserved, "global", index)
		w.Globals = append(w.Globals, name)
		add(name, kindGlobal, index)
	}
	if content := w.sections[sectionStart]; content != nil {
		start := &reader{data: content}
		addFunction(Start, start.u32())
		start.end()
		w.sections[sectionStart] = nil
	}
	return append(appendU32(nil, n), out...)
}

func (w *rewriter) elementSection(r *reader) []byte {
	const passive, explicit, expressions = 1, 2, 4
	n := r.u32()
	out := appendU32(nil, n)
	w.switchboard.entries = map[uint32]uint32{}
	for range n {
		flags := r.u32()
		if flags != 0 || len(w.tables) != 1 {
			w.switchboard.entries = nil
		}
		if flags > passive|explicit|expressions {
			malformed("an element segment has flags %d", flags)
		}
		out = appendU32(out, flags)
		var table, offset uint32
		if start := r.pos; flags&passive == 0 {
			if flags&explicit != 0 {
				table = r.u32()
			}
			offset = r.offset()
			out = append(out, r.since(start)...)
		}
		if flags&(passive|explicit) != 0 {
			out = append(out, r.byte())
		}
		entries := r.u32()
		// wazero would pass over such a segment, and wasmtime would not.
		if flags&passive == 0 && (table >= uint32(len(w.tables)) || uint64(offset)+uint64(entries) > uint64(w.tables[table])) {
			malformed("an element segment lies outside its table")
		}
		out = appendU32(out, entries)
		for i := range entries {
			if flags&expressions != 0 {
				out = w.constant(out, r)
				continue
			}
			function := r.u32()
			if out = appendU32(out, w.function(function)); w.switchboard.entries != nil {
				w.switchboard.entries[offset+i] = function
			}
		}
	}
	return out
}

// dataSection moves the active segments out of the module, so that making an
// instance copies nothing. If code refers to segments, each leaves an empty one
// in its place, which is what code sees of an active segment anyway.
func (w *rewriter) dataSection(r *reader) []byte {
	const passive, explicit = 1, 2
	n := r.u32()
	out := appendU32(nil, n)
	for range n {
		flags := r.u32()
		if flags == passive {
			out = appendSized(append(out, passive), r.sized())
			continue
		}
		if flags > explicit || flags == explicit && r.u32() != 0 {
			malformed("a data segment is not for memory 0")
		}
		offset, data := r.offset(), r.sized()
		if uint64(offset)+uint64(len(data)) > uint64(w.pages)*PageBytes {
			malformed("a data segment lies outside the memory")
		}
		w.Data = append(w.Data, Segment{offset, data})
		out = append(out, passive, 0)
	}
	if !w.usesData {
		w.sections[sectionDataCount] = nil
		return nil
	}
	return out
}

// nameSection returns the functions' names under their new indices. Names are
// only for stack traces, so a section that cannot be read is left out.
func (w *rewriter) nameSection() []byte {
	defer func() { _ = recover() }()
	const functionNames = 1
	for r := (&reader{data: w.Custom["name"]}); r.more(); {
		id, names := r.byte(), &reader{data: r.sized()}
		if id != functionNames {
			continue
		}
		n := names.u32()
		var out []byte
		for range n {
			index, name := w.function(names.u32()), names.sized()
			if !utf8.Valid(name) {
				return nil
			}
			out = appendSized(appendU32(out, index), name)
		}
		if w.switchboard.used {
			out, n = appendSized(appendU32(out, w.switchboardIndex()), Switchboard), n+1
		}
		return appendSized(append(appendSized(nil, "name"), functionNames), append(appendU32(nil, n), out...))
	}
	return nil
}
