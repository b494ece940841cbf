package debuginfo

import (
	"cmp"
	"math"
	"slices"

	"github.com/profpipe/profpipe/internal/machine/span"
)

// stretch is a part of a sequence of rows. A decoded table would be several times the size
// of its program, so the index keeps only the row that opens each stretch, and a lookup
// runs the program on from there.
type stretch struct {
	first  place
	resume uint32 // from the table's offset, of the operation after the first row
	// opening is the first row of the whole sequence, which tells whose sequence that is.
	openingFile, openingLine uint32
}

// stretchSize is about how many bytes of the program a lookup may have to run.
const stretchSize = 512

// The opcodes that change a register that matters here.
const (
	opExtended       = 0
	opCopy           = 1
	opAdvancePC      = 2
	opAdvanceLine    = 3
	opSetFile        = 4
	opSetColumn      = 5
	opConstAddPC     = 8
	opFixedAdvancePC = 9

	opEndSequence      = 1
	opSetAddress       = 2
	opSetDiscriminator = 4
)

// row is the registers of the program.
type row struct {
	address uint64
	place
	endsSequence bool
}

var initialRow = row{place: place{file: 1, line: 1}}

// lineMachine runs a line number program.
type lineMachine struct {
	window
	table *lineTable
	row
}

func (t *lineTable) machine(offset uint64, from row) lineMachine {
	d := t.unit.dwarf
	return lineMachine{window: d.window(d.line, offset, t.limit), table: t, row: from}
}

// next runs up to the next row. At damage it reports false, and the window has failed.
func (m *lineMachine) next() bool {
	if m.endsSequence {
		m.row = initialRow
	}
	m.discriminator = 0
	for !m.atEnd() {
		offset, before := m.position(), m.row
		isRow := m.execute()
		switch {
		case m.retry(offset):
			m.row = before
		case m.Failed:
			return false
		case isRow:
			return true
		}
	}
	return false
}

// execute runs one operation, and reports whether that adds a row.
func (m *lineMachine) execute() bool {
	t := m.table
	op := m.Byte()
	if op >= t.firstCode && op != opExtended {
		step := op - t.firstCode
		m.address += uint64(step/t.lineRange) * t.instructionSize
		m.line += uint32(int32(t.lineBase) + int32(step%t.lineRange))
		return true
	}
	switch op {
	case opExtended:
		m.executeExtended()
		return m.endsSequence
	case opCopy:
		return true
	case opAdvancePC:
		m.address += m.ULEB() * t.instructionSize
	case opAdvanceLine:
		m.line += uint32(m.SLEB())
	case opSetFile:
		m.file = uint32(m.ULEB())
	case opSetColumn:
		m.column = uint32(m.ULEB())
	case opConstAddPC:
		m.address += uint64((255-t.firstCode)/t.lineRange) * t.instructionSize
	case opFixedAdvancePC:
		m.address += m.Unsigned(2)
	default:
		for range t.operands[op-1] {
			m.ULEB()
		}
	}
	return false
}

func (m *lineMachine) executeExtended() {
	operation := m.Part(m.ULEB())
	switch operation.Byte() {
	case opEndSequence:
		m.endsSequence = true
	case opSetAddress:
		m.address = operation.Unsigned(int(operation.Left()))
	case opSetDiscriminator:
		m.discriminator = uint32(operation.ULEB())
	}
}

// index runs the whole program once to find its stretches, and reports whether it was whole.
func (t *lineTable) index() bool {
	var (
		current              stretch
		start                uint64
		inSequence, isLinked bool
	)
	m := t.machine(t.programOffset, initialRow)
	for m.next() {
		position := uint32(m.position() - t.offset)
		if inSequence && !m.endsSequence && position-current.resume < stretchSize {
			continue
		}
		if !inSequence {
			isLinked = t.unit.dwarf.isCode(m.address) // or else the linker discarded the code
			current.openingFile, current.openingLine = m.file, m.line
		} else if isLinked && start < m.address {
			t.stretches.Add(start, m.address, current)
		}
		start, current.first, current.resume = m.address, m.place, position
		inSequence = !m.endsSequence
	}
	t.stretches = slices.Clone(t.stretches) // without spare room
	t.stretches.Sort()
	if !m.Failed {
		t.shelveIndex()
	}
	return !m.Failed
}

// placeIn returns the place of an address in a stretch. Of several rows for it, the last describes the instruction.
func (t *lineTable) placeIn(s *span.Span[stretch], address uint64) place {
	at := s.Value.first
	m := t.machine(t.offset+uint64(s.Value.resume), row{address: s.Start, place: at})
	for m.next() && m.address <= address && !m.endsSequence {
		at = m.place
	}
	return at
}

// find returns the place of the instruction at an address, which lies in inner, as inlined into outer.
//
// Of functions that it folds into one, a linker keeps the lines of all. The right sequence is
// the one that opens nearest to outer's declaration, and has the instruction nearest to inner's.
func (t *lineTable) find(address uint64, outer, inner reference) (at place, found bool) {
	if t == nil {
		return at, false
	}
	opening := func(s *stretch) uint32 { return t.distance(outer, s.openingFile, s.openingLine) }
	var best *stretch
	for i := range t.stretches.Holding(address) {
		s := &t.stretches[i].Value
		here := t.placeIn(&t.stretches[i], address)
		if best == nil || cmp.Or(
			cmp.Compare(opening(s), opening(best)),
			cmp.Compare(t.distance(inner, here.file, here.line), t.distance(inner, at.file, at.line)),
			cmp.Compare(s.resume, best.resume),
		) < 0 {
			best, at = s, here
		}
	}
	return at, best != nil
}

// distance returns how many lines a place lies after a function's declaration, or more than any if it does not.
func (t *lineTable) distance(r reference, file, line uint32) uint32 {
	if r.offset == 0 {
		return math.MaxUint32
	}
	f := r.function()
	if line < f.startLine || f.fileUnit != nil && f.fileUnit.lines().path(f.file) != t.path(file) {
		return math.MaxUint32
	}
	return line - f.startLine
}

// allSequenceStarts yields the first byte of each sequence in the file.
func (d *DWARF) allSequenceStarts(yield func(span.Span[uint64]) bool) {
	anyUnit := &unit{dwarf: d}
	for offset := uint64(0); ; {
		t := anyUnit.readLineHeader(offset)
		if t == nil {
			return
		}
		offset = t.limit
		opens := true
		for m := t.machine(t.programOffset, initialRow); m.next(); opens = m.endsSequence {
			if opens && d.isCode(m.address) && !yield(span.Span[uint64]{Start: m.address, Limit: m.address + 1}) {
				return
			}
		}
	}
}
