package rewrite

import (
	"bytes"
	"fmt"
	"slices"
)

// What a unit of the countdown stands for, besides one turn of a loop or one call.
const (
	codeBytesPerUnit = 2048
	// CopyShift turns a number of bytes that are copied or filled into units.
	CopyShift = 8
	// tableShift does the same for entries of a table.
	tableShift = 3
)

// A body is one function while it is rewritten.
type body struct {
	*rewriter
	r      reader
	out    []byte
	copied int // the position in r up to which out is complete

	locals uint32 // how many the original has, parameters included
	temps  []byte // the types of the locals that were added
	cost   []byte // the code that counts down by this function's weight

	level    int // how many blocks are open
	dispatch dispatch

	calls    bool // whether it calls anything
	branched bool // whether control may have left the straight path so far
	counted  bool // whether every call of it reaches a loop's countdown first
}

func (w *rewriter) codeSection(r *reader) []byte {
	n := r.u32()
	if int(n) != len(w.functions)-len(w.Imports) {
		malformed("it has %d functions and %d bodies", len(w.functions)-len(w.Imports), n)
	}
	out := appendU32(make([]byte, 0, len(r.data)*5/4), n)
	for _, typ := range w.functions[len(w.Imports):] {
		b := body{rewriter: w, r: reader{data: r.sized()}, out: w.scratch[:0], locals: uint32(len(w.types[typ].Params))}
		out = b.appendTo(out)
		w.scratch = b.out
	}
	return out
}

func (b *body) appendTo(out []byte) []byte {
	groups := b.r.u32()
	start := b.r.pos
	for range groups {
		n := b.r.u32()
		b.r.valueType()
		if b.allLocals += uint64(n); uint64(b.locals)+uint64(n) > localsMax || b.allLocals > allLocalsMax {
			refuse("the module has too many locals: the limit is %d in a function and %d in all; build it with optimization", localsMax, allLocalsMax)
		}
		b.locals += n
	}
	declared := b.r.since(start)

	weight := uint32(1 + len(b.r.data)/codeBytesPerUnit)
	b.cost = b.countDown(appendConst(nil, weight))
	for b.copied = b.r.pos; b.r.more(); {
		b.instruction()
	}
	b.insert()

	head := append(appendU32(nil, groups+uint32(len(b.temps))), declared...)
	for _, typ := range b.temps {
		head = append(head, 1, typ)
	}
	// A small function that calls nothing is paid for by its caller.
	if !b.counted && (b.calls || weight > 1) {
		head = append(head, b.cost...)
	}
	out = appendU32(out, uint32(len(head)+len(b.out)))
	return append(append(out, head...), b.out...)
}

// insert adds code after what has been read.
func (b *body) insert(code ...byte) {
	b.out = append(append(b.out, b.r.since(b.copied)...), code...)
	b.copied = b.r.pos
}

// insertAt adds code before the instruction that began at start.
func (b *body) insertAt(start int, code []byte) {
	b.out = append(append(b.out, b.r.data[b.copied:start]...), code...)
	b.copied = start
}

// temp returns the encoded index of an added local.
func (b *body) temp(typ byte) []byte {
	if !slices.Contains(b.temps, typ) {
		b.temps = append(b.temps, typ)
	}
	return appendU32(nil, b.locals+uint32(bytes.IndexByte(b.temps, typ)))
}

// countDown returns code that takes an amount from the countdown, and calls
// Tick if that leaves it below zero.
func (b *body) countDown(amount []byte) []byte {
	get, set := appendU32([]byte{opGlobalGet}, b.globals), appendU32([]byte{opGlobalSet}, b.globals)
	tick := appendU32([]byte{opCall}, uint32(len(b.Imports)))
	return slices.Concat(
		get, amount, []byte{opI32Sub}, set,
		get, []byte{opI32Const, 0, opI32LtS, opIf, emptyBlock}, get, tick, set, []byte{opEnd},
	)
}

// countBulk pays for the instruction at start by its last operand, a length.
func (b *body) countBulk(start int, shift byte) {
	length := b.temp(I32)
	amount := slices.Concat([]byte{opLocalGet}, length, []byte{opI32Const, shift, opI32ShrU, opI32Const, 1, opI32Add})
	b.insertAt(start, slices.Concat([]byte{opLocalTee}, length, b.countDown(amount)))
}

// canonicalize replaces a NaN on top of the stack with the given one.
func (b *body) canonicalize(n *nan) {
	// Nothing can see the bits if the next instruction computes with them.
	if n.typ != v128 && b.r.more() && hidesNaN(b.r.data[b.r.pos]) {
		return
	}
	value := b.temp(n.typ)
	get := append([]byte{opLocalGet}, value...)
	b.insert(slices.Concat([]byte{opLocalTee}, value, n.constant, get, get, n.choose)...)
}

// instruction reads one instruction, and adds what it needs.
func (b *body) instruction() {
	r := &b.r
	start := r.pos
	switch op := r.byte(); op {
	case opBlock, opLoop, opIf, opBr, opBrIf, opBrTable, opReturn, opCallIndirect:
		b.control(op, start)
	case opCall, opRefFunc:
		b.insert()
		b.out = appendU32(b.out, b.function(r.u32()))
		b.copied = r.pos
		b.calls, b.branched = true, true
		b.switchboard.bypassed = b.switchboard.bypassed || op == opRefFunc
	case opLocalGet, opLocalSet, opLocalTee:
		if index := r.u32(); index >= b.locals {
			malformed("there is no local %d", index)
		}
	case opGlobalGet, opGlobalSet:
		if index := r.u32(); index >= b.globals {
			malformed("there is no global %d", index)
		}
	case opI32Const:
		// A short copy of a fixed length costs no more than other instructions.
		n := r.signed()
		if short := 0 <= n && n < 1<<CopyShift; !short || !r.skip(opMisc, miscMemoryCopy, 0, 0) && !r.skip(opMisc, miscMemoryFill, 0) {
			b.shortenJump(n)
		}
	case opEnd:
		b.level--
		b.dispatch.open = min(b.dispatch.open, b.level)
	case opI64Const:
		r.signed()
	case opF32Const:
		r.take(4)
	case opF64Const:
		r.take(8)
	case opSelectTyped:
		r.valueTypes()
	case opRefNull:
		r.valueType()
	case opTableSet:
		b.Restorable, b.switchboard.bypassed = false, true
		r.u32()
	case opTableGet:
		b.switchboard.bypassed = true
		r.u32()
	case opMemorySize:
		r.u32()
	case opMemoryGrow:
		r.u32()
		b.insert(appendU32([]byte{opCall}, uint32(len(b.Imports))+1)...)
	case opMisc:
		b.misc(start)
	case opVector:
		b.vector()
	default:
		b.plain(op)
	}
}

func (b *body) control(op byte, start int) {
	r, empty := &b.r, false
	switch op {
	case opBlock, opLoop, opIf:
		b.level++
		empty = b.blockType()
	case opBr, opBrIf:
		r.u32()
	case opBrTable:
		for range r.u32() {
			r.u32()
		}
		r.u32()
	case opCallIndirect:
		b.callIndirect(start)
		b.calls = true
	}
	if op == opLoop {
		b.insert(b.cost...)
		b.counted = b.counted || !b.branched
		if empty {
			b.findDispatch()
		}
	} else if op != opBlock {
		b.branched = true
	}
}

// blockType reads the type of a block, and reports whether it takes and gives nothing.
func (b *body) blockType() (empty bool) {
	if b.r.skip(emptyBlock) {
		return true
	}
	if typ := b.r.signed(); typ >= 0 {
		b.signature(uint32(typ))
	} else if _, known := typeNames[byte(typ&0x7f)]; !known {
		unsupported("typed references")
	}
	return false
}

func (b *body) plain(op byte) {
	switch {
	case opLoadFirst <= op && op <= opStoreLast:
		b.r.memoryArgument()
	case opNumericFirst <= op && op <= opNumericLast:
		if n := scalarNaN(op); n != nil {
			b.canonicalize(n)
		}
	case op == opUnreachable, op == opNop, op == opElse, op == opDrop, op == opSelect, op == opRefIsNull:
	default:
		unsupported(proposalOf(op))
	}
}

func (r *reader) memoryArgument() {
	if alignment := r.u32(); alignment > 4 {
		malformed("a memory access has alignment %d", alignment)
	}
	r.u32()
}

func (b *body) misc(start int) {
	op := b.r.u32()
	if op > miscTableFill {
		unsupported(fmt.Sprintf("instruction %#x %d", opMisc, op))
	}
	if op >= miscMemoryInit {
		b.r.u32()
	}
	switch op {
	case miscMemoryInit, miscMemoryCopy, miscTableInit, miscTableCopy:
		b.r.u32()
	}
	switch op {
	case miscMemoryInit, miscMemoryCopy, miscMemoryFill:
		b.countBulk(start, CopyShift)
	case miscTableInit, miscTableCopy, miscTableGrow, miscTableFill:
		b.countBulk(start, tableShift)
		b.Restorable = false
	case miscDataDrop, miscElemDrop:
		b.Restorable = false
	}
	b.switchboard.bypassed = b.switchboard.bypassed || op >= miscTableInit
	b.usesData = b.usesData || op == miscMemoryInit || op == miscDataDrop
}

func (b *body) vector() {
	switch op := b.r.u32(); {
	case op > vectorLast:
		unsupported("relaxed SIMD")
	case op < vectorConst, op == vectorLoad32Zero, op == vectorLoad64Zero:
		b.r.memoryArgument()
	case op == vectorConst, op == vectorShuffle:
		b.r.take(16)
	case vectorLaneFirst <= op && op <= vectorLaneLast:
		b.r.byte()
	case vectorMemoryLaneFirst <= op && op <= vectorMemoryLaneLast:
		b.r.memoryArgument()
		b.r.byte()
	default:
		if n := vectorNaN(op); n != nil {
			b.canonicalize(n)
		}
	}
}
