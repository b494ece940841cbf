package unwind

import (
	"debug/elf"
	"slices"

	"github.com/profpipe/profpipe/internal/machine/cursor"
	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/internal/machine/span"
)

// section is an .eh_frame or .debug_frame, which is read an entry at a time. DWARF 5, section 6.4.1, gives
// the layout of the latter, and the Linux Standard Base, "Exception Frames", of the former.
type section struct {
	data    content
	address uint64 // of its first byte, for relative pointers
	isEH    bool
	// moved is how far the code lies from where its entry has it.
	moved uint64
	// The linker's index is used if there is one, and otherwise all entries are listed once.
	index  object.UnwindIndex
	listed *span.Store[span.Index[uint64]]
	cies   map[uint64]*cie // by offset
}

// content is the bytes of a section, as [object.Section] gives them.
type content interface {
	Size() uint64
	Bytes(offset, size uint64) []byte
}

// inMemory is content that no file has.
type inMemory []byte

func (m inMemory) Size() uint64 { return uint64(len(m)) }

func (m inMemory) Bytes(offset, size uint64) []byte {
	if offset > m.Size() || size > m.Size()-offset {
		return nil
	}
	return m[offset : offset+size]
}

// piece is a cursor over a part of a section.
type piece struct {
	cursor.Cursor
	offset uint64 // of Data in the section
}

func (p *piece) position() uint64 { return p.offset + uint64(p.At) }

// maxEntry is far above what the largest functions need. A longer entry counts as damaged.
const maxEntry = 2 << 20

// cie is a common information entry: what the entries of many functions share.
type cie struct {
	codeFactor      uint64
	dataFactor      int64
	returnColumn    register
	pointerEncoding uint8
	augmented       bool // its functions' entries have augmentation data
	signal          bool
	program         piece
}

// fde is a frame description entry: the rules of the addresses [start, limit).
type fde struct {
	start, limit uint64
	cie          *cie
	program      piece
}

// entry is the head of an entry of either kind.
type entry struct {
	body  piece
	isCIE bool
	cieAt uint64
	next  uint64 // the offset of the entry after it
}

// entryAt reports false if the entry's length is damaged.
func (s *section) entryAt(offset uint64) (e entry, ok bool) {
	const longestLength = 12
	if offset >= s.data.Size() {
		return e, false
	}
	rest := s.data.Size() - offset
	head := cursor.Cursor{Data: s.data.Bytes(offset, min(longestLength, rest))}
	length, idSize := head.InitialLength()
	if head.Failed || length > min(rest-uint64(head.At), maxEntry) {
		return e, false
	}
	idAt := offset + uint64(head.At)
	e.body, e.next = piece{cursor.Cursor{Data: s.data.Bytes(idAt, length)}, idAt}, idAt+length
	if s.isEH {
		back := e.body.Unsigned(4)
		e.isCIE, e.cieAt = back == 0, idAt-back
	} else {
		e.cieAt = e.body.Unsigned(idSize)
		e.isCIE = e.cieAt == 1<<(8*idSize)-1
	}
	return e, true
}

// functionOf reports false for an entry that is damaged, or describes no function.
func (s *section) functionOf(e entry) (f fde, ok bool) {
	if e.body.Failed || e.isCIE {
		return f, false
	}
	f.cie = s.cieAt(e.cieAt)
	if f.cie == nil {
		return f, false
	}
	f.start = s.pointer(&e.body, f.cie.pointerEncoding)
	f.limit = f.start + s.pointer(&e.body, f.cie.pointerEncoding&pointerFormat)
	if f.cie.augmented {
		e.body.Skip(e.body.ULEB())
	}
	f.program = e.body
	// Linkers leave the entries of discarded functions at address 0 or -1.
	return f, !e.body.Failed && f.start != 0 && f.start < f.limit
}

func (s *section) cieAt(offset uint64) *cie {
	const most = 16 // a linker merges them into a few, but .debug_frame has one for each source file
	common, seen := s.cies[offset]
	if !seen {
		if s.cies == nil || len(s.cies) == most {
			s.cies = map[uint64]*cie{}
		}
		common = s.parseCIE(offset)
		s.cies[offset] = common
	}
	return common
}

// functions yields the addresses of each function, and the offset of its entry. A damaged length ends them.
func (s *section) functions(yield func(span.Span[uint64]) bool) {
	for offset := uint64(0); ; {
		e, ok := s.entryAt(offset)
		if !ok {
			return
		}
		f, ok := s.functionOf(e)
		if ok && !yield(span.Span[uint64]{Start: f.start, Limit: f.limit, Value: offset}) {
			return
		}
		offset = e.next
	}
}

// parseCIE returns nil if the entry is damaged, or of an unknown kind.
func (s *section) parseCIE(at uint64) *cie {
	const longestAugmentation = 16
	e, _ := s.entryAt(at)
	body := e.body
	body.Data = slices.Clone(body.Data) // or else it would keep a page of the cache alive
	version := body.Byte()
	augmentation := body.TextWithin(longestAugmentation)
	if !e.isCIE || version != 1 && version != 3 && version != 4 {
		return nil
	}
	if version == 4 && (body.Byte() != wordSize || body.Byte() != 0) { // sizes of an address and a segment
		return nil
	}
	common := &cie{codeFactor: body.ULEB(), dataFactor: body.SLEB()}
	if version == 1 {
		common.returnColumn = registerNumbered(uint64(body.Byte()))
	} else {
		common.returnColumn = registerNumbered(body.ULEB())
	}
	if !s.augment(common, augmentation, &body) || body.Failed || common.returnColumn == untracked {
		return nil
	}
	common.program = body
	return common
}

// augment reads what the letters of an augmentation string announce.
func (s *section) augment(common *cie, letters []byte, body *piece) (ok bool) {
	data := piece{offset: body.offset}
	for i, letter := range letters {
		switch {
		case letter == 'z' && i == 0:
			common.augmented, data.Cursor = true, body.Part(body.ULEB())
		case letter == 'R':
			common.pointerEncoding = data.Byte()
		case letter == 'L': // how the exception table's address is encoded
			data.Byte()
		case letter == 'P': // the personality routine
			s.pointer(&data, data.Byte()&pointerFormat)
		case letter == 'S':
			common.signal = true
		case letter == 'B', letter == 'G': // arm64's second signing key, and tagged stacks
		default:
			return false
		}
	}
	return !data.Failed
}

// The parts of a DW_EH_PE pointer encoding.
const (
	pointerFormat   = 0x0f
	pointerRelative = 0x10 // to the pointer's own address
)

func (s *section) pointer(c *piece, encoding uint8) uint64 {
	var base uint64
	switch encoding &^ pointerFormat {
	case 0:
	case pointerRelative:
		base = s.address + c.position()
	default:
		c.Fail()
	}
	switch format := encoding & pointerFormat; format {
	case 0x0, 0x8:
		return base + c.Unsigned(wordSize)
	case 0x1:
		return base + c.ULEB()
	case 0x2, 0x3, 0x4:
		return base + c.Unsigned(1<<(format-0x1))
	case 0x9:
		return base + uint64(c.SLEB())
	case 0xa, 0xb, 0xc:
		return base + uint64(c.Signed(1<<(format-0x9)))
	}
	c.Fail()
	return 0
}

// find returns the entry that covers an address, if there is one.
func (s *section) find(address uint64) (fde, bool) {
	offset, ok := s.candidate(address)
	if !ok {
		return fde{}, false
	}
	e, ok := s.entryAt(offset)
	if !ok {
		return fde{}, false
	}
	f, ok := s.functionOf(e)
	return f, ok && f.start <= address && address < f.limit
}

// candidate returns the offset of the only entry that may cover an address.
func (s *section) candidate(address uint64) (uint64, bool) {
	if s.index.Count > 0 {
		after := s.index.After(address)
		return s.index.Entry(max(after-1, 0)) - s.address, after > 0
	}
	if s.data.Size() == 0 {
		return 0, false
	}
	if s.listed == nil {
		s.listed = span.NewStore(span.Source[span.Index[uint64]]{
			Spans: s.functions, Table: sortedIndex, Failed: object.NoteSpillFailure,
		})
	}
	found := s.listed.Around(address).Find(address)
	if found == nil {
		return 0, false
	}
	return found.Value, true
}

func sortedIndex(spans span.Index[uint64]) (span.Index[uint64], int) {
	spans.Sort()
	return spans, spans.Size()
}

func debugFrame(f *object.File) *section {
	if f == nil {
		return &section{data: inMemory(nil)}
	}
	return &section{data: f.Section(".debug_frame")}
}

func ehFrame(f *object.File) *section {
	s := &section{data: f.Section(".eh_frame"), isEH: true, index: f.UnwindIndex()}
	if header := f.ELF.Section(".eh_frame"); header != nil {
		s.address = header.Addr
		return s
	}
	// Without section headers only the start is known, which .eh_frame_hdr gives.
	const longestStart = 16
	header := section{address: s.index.Address}
	start := piece{Cursor: cursor.Cursor{Data: s.index.Header.Bytes(0, min(longestStart, s.index.Header.Size()))}}
	versionAndEncodings := start.Take(4)
	if !start.Failed {
		s.address = header.pointer(&start, versionAndEncodings[1])
	}
	for _, p := range f.ELF.Progs {
		if skipped := s.address - p.Vaddr; s.address != 0 && p.Type == elf.PT_LOAD && skipped < p.Filesz {
			s.data = f.SectionAt(s.address, p.Filesz-skipped)
		}
	}
	return s
}
