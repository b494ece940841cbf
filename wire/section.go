package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// column is the tag of a column within its section.
type column uint8

const maxColumns = 32 // in any section of this version

// section holds the columns of one table, or of the rows, within one block.
//
// Its methods work in both directions: encoding, they append the value pointed
// to, and decoding, they set it. So schema.go states each layout only once.
type section struct {
	decoding bool
	flat     bool // every column goes to columns[0], which makes a map key

	records int
	// columns holds what has been written, or what is left to read.
	// A nil column reads as zeros.
	columns [maxColumns][]byte
	highest [maxColumns]uint64 // see reference
	time    Nanos              // of the last row that had one

	sourceBase SourceID // the sources of earlier streams in the input
	listed     int      // list entries decoded, which maxListed bounds
	err        error    // the first failure

	// Scratch space for lists.
	stored, ends []FrameID
	details      []uint32
}

// maxListed bounds the work that a few bytes can ask for, as zeros take no space.
const maxListed = maxTablesSize / entryCost

var errShortColumn = errors.New("a column ends early")

func (s *section) reset() {
	for i, c := range s.columns {
		s.columns[i] = c[:0]
	}
	s.records, s.highest, s.time = 0, [maxColumns]uint64{}, 0
}

func (s *section) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *section) put(c column, v uint64) {
	if s.flat {
		c = 0
	}
	b := &s.columns[c%maxColumns]
	for ; v >= 0x80; v >>= 7 {
		*b = append(*b, byte(v)|0x80)
	}
	*b = append(*b, byte(v))
}

func (s *section) get(c column) uint64 {
	b := &s.columns[c%maxColumns]
	if *b == nil {
		return 0
	}
	if rest := *b; len(rest) > 1 && rest[0] < 0x80 {
		*b = (*b)[1:]
		return uint64(rest[0])
	}
	v, n := shortUvarint(*b)
	if n == 0 {
		if v, n = binary.Uvarint(*b); n <= 0 {
			s.fail(errShortColumn)
			return 0
		}
	}
	*b = (*b)[n:]
	return v
}

// within returns v, or fails and returns 0 if it is above limit.
func (s *section) within(c column, v, limit uint64) uint64 {
	if v > limit {
		s.outOfRange(c, v, limit)
		return 0
	}
	return v
}

func (s *section) outOfRange(c column, v, limit uint64) {
	s.fail(fmt.Errorf("column %d holds %d, where at most %d is defined", c, v, limit))
}

type unsigned interface {
	~uint8 | ~uint16 | ~uint32 | ~uint64
}

// bounded codes a number that may not exceed limit.
func bounded[T unsigned](s *section, c column, v *T, limit uint64) {
	if s.decoding {
		*v = T(s.within(c, s.get(c), limit))
	} else {
		s.put(c, s.within(c, uint64(*v), limit))
	}
}

func number[T unsigned](s *section, c column, v *T) { bounded(s, c, v, uint64(^T(0))) }

func zigzag(v int64) uint64   { return uint64(v<<1) ^ uint64(v>>63) }
func unzigzag(v uint64) int64 { return int64(v>>1) ^ -int64(v&1) }

func signed[T ~int32 | ~int64](s *section, c column, v *T) {
	if !s.decoding {
		s.put(c, zigzag(int64(*v)))
		return
	}
	raw := s.get(c)
	if *v = T(unzigzag(raw)); int64(*v) != unzigzag(raw) {
		s.outOfRange(c, raw, math.MaxUint32)
	}
}

// reference codes an ID in a table of the given length. IDs are mostly first
// used in order, so 1 stands for the ID after the highest in the column so far,
// which compresses to nearly nothing, and any other ID but 0 is stored plus one.
func reference[ID ~uint32](s *section, c column, id *ID, tableLength int) {
	highest := &s.highest[c%maxColumns]
	v := uint64(*id)
	switch {
	case s.decoding:
		if v = s.get(c); v == 1 {
			v = *highest + 1
		} else if v > 0 {
			v--
		}
	case v == 0:
		s.put(c, 0)
	case v == *highest+1:
		s.put(c, 1)
	default:
		s.put(c, v+1)
	}
	v = s.within(c, v, uint64(tableLength-1))
	if *highest = max(*highest, v); s.decoding {
		*id = ID(v)
	}
}

// source codes a SourceID, which a Reader renumbers so that those of
// concatenated streams stay apart.
func (s *section) source(c column, id *SourceID, t *Tables) {
	bounded(s, c, id, uint64(t.Sources())-uint64(s.sourceBase))
	if s.decoding && *id != 0 {
		*id += s.sourceBase
	}
}

func (s *section) text(c column, v *string) {
	if !s.decoding {
		s.put(c, uint64(len(*v)))
		if s.flat {
			c = 0
		}
		s.columns[c] = append(s.columns[c], *v...)
		return
	}
	n := s.get(c)
	if n > uint64(len(s.columns[c])) {
		s.fail(errShortColumn)
		n = 0
	}
	*v, s.columns[c] = string(s.columns[c][:n]), s.columns[c][n:]
}

// flags codes booleans as the bits of one number, the first in bit 0.
// Bits beyond them belong to later versions, and are ignored.
func (s *section) flags(c column, flags ...*bool) {
	var set uint64
	if s.decoding {
		set = s.get(c)
		for i, f := range flags {
			*f = set>>i&1 != 0
		}
		return
	}
	for i, f := range flags {
		set |= uint64(flagIf(*f, 1)) << i
	}
	s.put(c, set)
}

// length codes the length of a list; decoding, it resizes the list, whose entries the caller then codes.
func length[T any](s *section, c column, list *[]T) {
	n := uint64(len(*list))
	bounded(s, c, &n, MaxStackDepth)
	if !s.decoding {
		return
	}
	if s.listed += int(n); s.listed > maxListed {
		s.fail(fmt.Errorf("its lists have more than %d entries", maxListed))
		n = 0
	}
	*list = append((*list)[:0], make([]T, n)...)
}

func allZero(b []byte) bool {
	for _, v := range b {
		if v != 0 {
			return false
		}
	}
	return true
}
