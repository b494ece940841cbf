package unwind

import (
	"cmp"
	"math"
	"slices"
	"sort"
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

func (c *cursor) rest() span { return span{uint32(c.at), uint32(len(c.data))} }

func (s *section) cursorOver(part span) cursor {
	return cursor{data: s.data[:part.limit], at: int(part.start)}
}

// index lists the functions. A damaged entry is left out, and a damaged length ends the list.
func (s *section) index() {
	cies := map[uint64]*cie{}
	for c := (cursor{data: s.data}); c.more(); {
		body, cieAt, isCIE := s.entry(&c)
		if body.failed || isCIE {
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
			body.take(body.uleb())
		}
		// Linkers leave the entries of discarded functions at address 0 or -1.
		if !body.failed && start != 0 && start < limit {
			s.fdes = append(s.fdes, fde{start, limit, common, body.rest()})
		}
	}
	slices.SortFunc(s.fdes, func(a, b fde) int { return cmp.Compare(a.start, b.start) })
}

// entry reads the head of an entry, and skips the body.
func (s *section) entry(c *cursor) (body cursor, cieAt uint64, isCIE bool) {
	length, idSize := c.unsigned(4), uint64(4)
	if length == math.MaxUint32 {
		if length = c.unsigned(8); !s.isEH {
			idSize = 8
		}
	}
	body = c.part(length)
	idAt := uint64(body.at)
	id := body.unsigned(idSize)
	if s.isEH {
		return body, idAt - id, id == 0
	}
	return body, id, id == 1<<(8*idSize)-1
}

// parseCIE returns nil if the entry is damaged, or of an unknown kind.
func (s *section) parseCIE(at uint64) *cie {
	const longestAugmentation = 16
	c := cursor{data: s.data}
	c.take(at)
	body, _, isCIE := s.entry(&c)
	version := body.u8()
	augmentation := body.text(longestAugmentation)
	if !isCIE || version != 1 && version != 3 && version != 4 {
		return nil
	}
	if version == 4 && (body.u8() != wordSize || body.u8() != 0) { // sizes of an address and a segment
		return nil
	}
	common := &cie{codeFactor: body.uleb(), dataFactor: body.sleb()}
	if version == 1 {
		common.returnColumn = registerNumbered(uint64(body.u8()))
	} else {
		common.returnColumn = registerNumbered(body.uleb())
	}
	if !s.augment(common, augmentation, &body) || body.failed || common.returnColumn == untracked {
		return nil
	}
	common.program = body.rest()
	return common
}

// augment reads what the letters of an augmentation string announce.
func (s *section) augment(common *cie, letters []byte, body *cursor) (ok bool) {
	var data cursor
	for i, letter := range letters {
		switch {
		case letter == 'z' && i == 0:
			common.augmented, data = true, body.part(body.uleb())
		case letter == 'R':
			common.pointerEncoding = data.u8()
		case letter == 'L': // how the exception table's address is encoded
			data.u8()
		case letter == 'P': // the personality routine
			s.pointer(&data, data.u8()&pointerFormat)
		case letter == 'S':
			common.signal = true
		case letter == 'B', letter == 'G': // arm64's second signing key, and tagged stacks
		default:
			return false
		}
	}
	return !data.failed
}

// The parts of a DW_EH_PE pointer encoding.
const (
	pointerFormat   = 0x0f
	pointerRelative = 0x10 // to the pointer's own address
)

func (s *section) pointer(c *cursor, encoding uint8) uint64 {
	var base uint64
	switch encoding &^ pointerFormat {
	case 0:
	case pointerRelative:
		base = s.address + uint64(c.at)
	default:
		c.fail()
	}
	switch format := encoding & pointerFormat; format {
	case 0x0, 0x8:
		return base + c.unsigned(wordSize)
	case 0x1:
		return base + c.uleb()
	case 0x2, 0x3, 0x4:
		return base + c.unsigned(1<<(format-0x1))
	case 0x9:
		return base + uint64(c.sleb())
	case 0xa, 0xb, 0xc:
		return base + uint64(c.signed(1<<(format-0x9)))
	}
	c.fail()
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
