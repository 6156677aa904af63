package rewrite

import "slices"

// Go's compiler puts every function into the table, thousands of them with one
// type. An engine builds that table anew for each instance, and it is then most
// of an instance's size. So calls through it go to one added function instead,
// which switches on the index and calls directly, and the table is dropped.

// Switchboard is that function's name, which stack traces leave out.
const Switchboard = reserved + "switchboard"

// The bounds on the tables that get one. They keep its code below 3 MB.
const (
	switchedEntriesMin = 256
	switchedTableMax   = 100_000
	switchedValuesMax  = 4 // parameters and results
)

// It switches first on a group of places, and then on the place in that group,
// since the time to compile one switch grows with the square of its size.
const (
	groupShift  = 10
	groupPlaces = 1 << groupShift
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
	s.typ = uint32(slices.Index(counts, most))
	signature := w.types[s.typ]
	s.used = most >= len(s.entries)*9/10 && len(signature.Params)+len(signature.Results) <= switchedValuesMax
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
		code = slices.Concat(w.switchOver(index, arguments), through(appendConst(nil, 0)), []byte{opReturn, opEnd}, through(appendConst(nil, 1)))
		w.sections[sectionTable] = appendLimits([]byte{1, funcref}, 1, 1)
		w.sections[sectionElement] = appendU32([]byte{1, 0, opI32Const, 0, opEnd, 1}, w.function(w.misfit()))
	}

	w.push(sectionType, appendSized(appendSized([]byte{0x60}, signature.Params+string(rune(I32))), signature.Results))
	w.push(sectionFunction, appendU32(nil, uint32(len(w.types))+1))
	w.push(sectionCode, appendSized(nil, slices.Concat([]byte{0}, code, []byte{opEnd})))
}

func (w *rewriter) fits(function uint32) bool {
	return w.types[w.functions[function]] == w.types[w.switchboard.typ]
}

// misfit returns a function in the table that has another type, if there is one.
func (w *rewriter) misfit() uint32 {
	for place := range w.tables[0] {
		if function, set := w.switchboard.entries[place]; set && !w.fits(function) {
			return function
		}
	}
	return 0
}

// switchOver returns code that calls the function at an index and returns. For a
// misfit it goes on after itself, and for an empty place after the next end.
func (w *rewriter) switchOver(index, arguments []byte) []byte {
	groups := (w.tables[0] + groupPlaces - 1) / groupPlaces
	labels := make([]uint32, groups)
	for group := range groups {
		labels[group] = group
	}
	code := branchTable(groups+2, slices.Concat(index, appendConst(nil, groupShift), []byte{opI32ShrU}), labels, groups+1)
	for group := range groups {
		code = append(code, w.switchGroup(group*groupPlaces, groups-1-group, index, arguments)...)
	}
	return code
}

// switchGroup returns the code for the group of places from first on. It stands
// within the blocks of the later groups, and closes the innermost.
func (w *rewriter) switchGroup(first, later uint32, index, arguments []byte) []byte {
	var calls []byte
	var targets uint32
	labels := make([]uint32, groupPlaces)
	for i := range labels {
		if function, set := w.switchboard.entries[first+uint32(i)]; set && w.fits(function) {
			calls = append(appendU32(append(append(calls, arguments...), opCall), w.function(function)), opReturn, opEnd)
			labels[i] = targets
			targets++
		}
	}
	misfits, empty := targets+later, targets+later+1
	for i := range labels {
		if function, set := w.switchboard.entries[first+uint32(i)]; !set {
			labels[i] = empty
		} else if !w.fits(function) {
			labels[i] = misfits
		}
	}
	place := slices.Concat(index, appendConst(nil, first), []byte{opI32Sub})
	return append(branchTable(targets, place, labels, empty), calls...)
}

// branchTable opens blocks, branches by a value, and closes the innermost block.
func branchTable(blocks uint32, value []byte, labels []uint32, otherwise uint32) []byte {
	code := slices.Concat(slices.Repeat([]byte{opBlock, emptyBlock}, int(blocks)), value, appendU32([]byte{opBrTable}, uint32(len(labels))))
	for _, label := range labels {
		code = appendU32(code, label)
	}
	return append(appendU32(code, otherwise), opEnd)
}

// push adds an entry at the end of a section.
func (w *rewriter) push(id byte, entry []byte) {
	r := &reader{data: w.sections[id]}
	n := r.u32()
	w.sections[id] = slices.Concat(appendU32(nil, n+1), r.data[r.pos:], entry)
}
