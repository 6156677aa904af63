package rewrite

import "slices"

// Go's compiler puts every function into the table, thousands of them with one
// type. An engine builds that table anew for each instance, and it is then most
// of an instance's size. So calls through it go to one added function instead,
// which switches on the index and calls directly, and the table is dropped.

// Switchboard is that function's name, which stack traces leave out.
const Switchboard = reserved + "switchboard"

// The bounds on the tables that get one.
const (
	switchedEntriesMin = 256
	switchedTableMax   = 100_000
)

// A switchboard stands in for a module's only table.
type switchboard struct {
	entries map[uint32]uint32 // the function at each place that has one, or nil if the table is not so plain
	typ     uint32            // of the calls that it takes
	used    bool
	// bypassed means that code reaches the table in some other way too. Then the
	// table stays, and the switchboard only calls through it.
	bypassed bool
}

// planSwitchboard decides on a switchboard if nine in ten entries have one type.
func (w *rewriter) planSwitchboard() {
	s := &w.switchboard
	if len(w.tables) != 1 || w.tables[0] > switchedTableMax || len(s.entries) < switchedEntriesMin {
		return
	}
	counts := make([]int, len(w.types))
	for _, function := range s.entries {
		counts[w.functions[function]]++
	}
	most := slices.Max(counts)
	s.typ, s.used = uint32(slices.Index(counts, most)), most >= len(s.entries)*9/10
}

// callIndirect reads the operands of the instruction at start, and redirects it if it can.
func (b *body) callIndirect(start int) {
	s := &b.switchboard
	if signature, table := b.signature(b.r.u32()), b.r.u32(); s.used && table == 0 && signature == b.types[s.typ] {
		b.insertAt(start, appendU32([]byte{opCall}, b.switchboardIndex()))
		b.copied = b.r.pos
	} else {
		s.bypassed = true
	}
}

func (w *rewriter) switchboardIndex() uint32 { return uint32(len(w.functions)) + addedImports }

// addSwitchboard adds the function, once all code has been read.
func (w *rewriter) addSwitchboard() {
	s := &w.switchboard
	if !s.used {
		return
	}
	signature := w.types[s.typ]
	var arguments []byte
	for i := range signature.Params {
		arguments = appendU32(append(arguments, opLocalGet), uint32(i))
	}
	index := appendU32([]byte{opLocalGet}, uint32(len(signature.Params)))
	through := func(index []byte) []byte {
		return slices.Concat(arguments, index, appendU32([]byte{opCallIndirect}, s.typ), []byte{0})
	}

	code := through(index)
	if !s.bypassed {
		// A table of one entry is left, so that a call of the wrong type and a call
		// of nothing trap as they would have.
		targets, misfit := w.switchedTargets()
		code = w.switchOver(index, targets)
		for _, function := range targets {
			code = append(appendU32(append(append(code, arguments...), opCall), w.function(function)), opReturn, opEnd)
		}
		code = slices.Concat(code, through(appendConst(nil, 0)), []byte{opReturn, opEnd}, through(appendConst(nil, 1)))
		w.sections[sectionTable] = appendLimits([]byte{1, funcref}, 1, 1)
		w.sections[sectionElement] = appendU32([]byte{1, 0, opI32Const, 0, opEnd, 1}, w.function(misfit))
	}

	w.push(sectionType, appendSized(appendSized([]byte{0x60}, signature.Params+string(rune(I32))), signature.Results))
	w.push(sectionFunction, appendU32(nil, uint32(len(w.types))+1))
	w.push(sectionCode, appendSized(nil, slices.Concat([]byte{0}, code, []byte{opEnd})))
}

// switchedTargets returns the table's functions of the switchboard's type, in
// their order, and one of another type if there is any.
func (w *rewriter) switchedTargets() (targets []uint32, misfit uint32) {
	for place := range w.tables[0] {
		if function, set := w.switchboard.entries[place]; set && w.fits(function) {
			targets = append(targets, function)
		} else if set {
			misfit = function
		}
	}
	return targets, misfit
}

func (w *rewriter) fits(function uint32) bool {
	return w.types[w.functions[function]] == w.types[w.switchboard.typ]
}

// switchOver opens a block for each target, one for the misfits and one for the
// empty places, and branches to the end of the one that the index stands for.
func (w *rewriter) switchOver(index []byte, targets []uint32) []byte {
	misfits, empty := uint32(len(targets)), uint32(len(targets))+1
	code := slices.Concat(slices.Repeat([]byte{opBlock, emptyBlock}, len(targets)+2), index, appendU32([]byte{opBrTable}, w.tables[0]))
	var next uint32
	for place := range w.tables[0] {
		switch function, set := w.switchboard.entries[place]; {
		case !set:
			code = appendU32(code, empty)
		case !w.fits(function):
			code = appendU32(code, misfits)
		default:
			code, next = appendU32(code, next), next+1
		}
	}
	return append(appendU32(code, empty), opEnd)
}

// push adds an entry at the end of a section.
func (w *rewriter) push(id byte, entry []byte) {
	r := &reader{data: w.sections[id]}
	n := r.u32()
	w.sections[id] = slices.Concat(appendU32(nil, n+1), r.data[r.pos:], entry)
}
