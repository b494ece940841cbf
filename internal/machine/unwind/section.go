package unwind

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/profpipe/profpipe/internal/machine/cursor"
)

// section is an indexed .eh_frame or .debug_frame. DWARF 5, section 6.4.1, gives
// the layout of the latter, and the Linux Standard Base, "Exception Frames", of the former.
type section struct {
	data    []byte
	address uint64 // of data[0], for relative pointers
	isEH    bool
	fdes    []fde // by start
}

// cie is a common information entry: what the entries of many functions share.
type cie struct {
	codeFactor      uint64
	dataFactor      int64
	returnColumn    register
	pointerEncoding uint8
	augmented       bool // its functions' entries have augmentation data
	signal          bool
	program         span
}

// fde is a frame description entry: the rules of the addresses [start, limit).
type fde struct {
	start, limit uint64
	cie          *cie
	program      span
}

// span is a part of a section's data.
type span struct{ start, limit uint32 }

func restOf(c *cursor.Cursor) span { return span{uint32(c.At), uint32(len(c.Data))} }

func (s *section) cursorOver(part span) cursor.Cursor {
	return cursor.Cursor{Data: s.data[:part.limit], At: int(part.start)}
}

// index lists the functions. A damaged entry is left out, and a damaged length ends the list.
func (s *section) index() {
	cies := map[uint64]*cie{}
	for c := (cursor.Cursor{Data: s.data}); c.More(); {
		body, cieAt, isCIE := s.entry(&c)
		if body.Failed || isCIE {
			continue
		}
		common, seen := cies[cieAt]
		if !seen {
			common = s.parseCIE(cieAt)
			cies[cieAt] = common
		}
		if common == nil {
			continue
		}
		start := s.pointer(&body, common.pointerEncoding)
		limit := start + s.pointer(&body, common.pointerEncoding&pointerFormat)
		if common.augmented {
			body.Take(body.ULEB())
		}
		// Linkers leave the entries of discarded functions at address 0 or -1.
		if !body.Failed && start != 0 && start < limit {
			s.fdes = append(s.fdes, fde{start, limit, common, restOf(&body)})
		}
	}
	slices.SortFunc(s.fdes, func(a, b fde) int { return cmp.Compare(a.start, b.start) })
}

// entry reads the head of an entry, and skips the body.
func (s *section) entry(c *cursor.Cursor) (body cursor.Cursor, cieAt uint64, isCIE bool) {
	length, idSize := c.Unsigned(4), 4
	if length == math.MaxUint32 {
		length = c.Unsigned(8)
		if !s.isEH {
			idSize = 8
		}
	}
	body = c.Part(length)
	idAt := uint64(body.At)
	id := body.Unsigned(idSize)
	if s.isEH {
		return body, idAt - id, id == 0
	}
	return body, id, id == 1<<(8*idSize)-1
}

// parseCIE returns nil if the entry is damaged, or of an unknown kind.
func (s *section) parseCIE(at uint64) *cie {
	const longestAugmentation = 16
	c := cursor.Cursor{Data: s.data}
	c.Take(at)
	body, _, isCIE := s.entry(&c)
	version := body.Byte()
	augmentation := body.TextWithin(longestAugmentation)
	if !isCIE || version != 1 && version != 3 && version != 4 {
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
	common.program = restOf(&body)
	return common
}

// augment reads what the letters of an augmentation string announce.
func (s *section) augment(common *cie, letters []byte, body *cursor.Cursor) (ok bool) {
	var data cursor.Cursor
	for i, letter := range letters {
		switch {
		case letter == 'z' && i == 0:
			common.augmented, data = true, body.Part(body.ULEB())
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

func (s *section) pointer(c *cursor.Cursor, encoding uint8) uint64 {
	var base uint64
	switch encoding &^ pointerFormat {
	case 0:
	case pointerRelative:
		base = s.address + uint64(c.At)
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

// find returns the entry that covers an address, or nil.
func (s *section) find(address uint64) *fde {
	after := sort.Search(len(s.fdes), func(i int) bool { return s.fdes[i].start > address })
	if after == 0 || address >= s.fdes[after-1].limit {
		return nil
	}
	return &s.fdes[after-1]
}
