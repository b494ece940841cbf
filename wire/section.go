package wire

import (
	"errors"
	"fmt"
	"math"
)

// section holds the columns of one table, or of the rows, within one block.
//
// Its methods work in both directions: encoding, they append the value pointed
// to, and decoding, they set it. So records.go states each layout only once.
type section struct {
	tag      sectionTag
	decoding bool
	version  uint8 // of the stream being decoded
	flat     bool  // all values go to one column, which makes a map key

	records int      // that have been encoded, or are left to decode
	columns []column // as many as the schema gives
	later   []laterColumn

	sourceBase SourceID // the sources of earlier streams in the input
	listed     int      // list entries decoded, which maxListed bounds
	err        error    // the first failure
}

// maxListed bounds the work that a few bytes can ask for, as zeros take no space.
const maxListed = 12 << 20

var errShortColumn = errors.New("a column ends early")

func newSection(tag sectionTag) section {
	return section{tag: tag, columns: make([]column, len(schemaOf(tag).columns))}
}

func flatSection() section { return section{flat: true, columns: make([]column, 1)} }

func (s *section) reset() {
	for i := range s.columns {
		s.columns[i].reset()
	}
	s.records = 0
	s.later = nil
}

func (s *section) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// failure returns the first thing that went wrong in any record so far.
func (s *section) failure() error {
	for i := range s.columns {
		if s.columns[i].short {
			s.fail(errShortColumn)
		}
	}
	return s.err
}

func (s *section) column(c columnTag) *column {
	if s.flat {
		return &s.columns[0]
	}
	return &s.columns[c]
}

// within returns v, or fails and returns 0 if it is above limit.
func (s *section) within(c columnTag, v, limit uint64) uint64 {
	if v > limit {
		s.outOfRange(c, v, limit)
		return 0
	}
	return v
}

func (s *section) outOfRange(c columnTag, v, limit uint64) {
	s.fail(fmt.Errorf("column %d holds %d, where at most %d is defined", c, v, limit))
}

// list checks the length of a list that is about to be decoded, and returns it, or else 0.
func (s *section) list(c columnTag, length uint64) int {
	n := int(s.within(c, length, MaxStackDepth))
	s.listed += n
	if s.listed > maxListed {
		s.fail(fmt.Errorf("its lists have more than %d entries", maxListed))
		return 0
	}
	return n
}

type unsigned interface {
	~uint8 | ~uint16 | ~uint32 | ~uint64
}

// bounded codes a number that may not exceed limit.
func bounded[T unsigned](s *section, c columnTag, v *T, limit uint64) {
	if s.decoding {
		*v = T(s.within(c, s.column(c).get(), limit))
	} else {
		s.column(c).put(s.within(c, uint64(*v), limit))
	}
}

func number[T unsigned](s *section, c columnTag, v *T) { bounded(s, c, v, uint64(^T(0))) }

func signed[T ~int32 | ~int64](s *section, c columnTag, v *T) {
	if !s.decoding {
		s.column(c).put(zigzag(int64(*v)))
		return
	}
	raw := s.column(c).get()
	*v = T(unzigzag(raw))
	if int64(*v) != unzigzag(raw) {
		s.outOfRange(c, raw, math.MaxUint32)
	}
}

func optionalSigned[T ~int32 | ~int64](s *section, c columnTag, v *Opt[T]) {
	if v.Known {
		signed(s, c, &v.Value)
	}
}

func optionalNumber[T unsigned](s *section, c columnTag, v *Opt[T]) {
	if v.Known {
		number(s, c, &v.Value)
	}
}

// reference codes an ID in a table of the given length.
func reference[ID ~uint32](s *section, c columnTag, id *ID, tableLength int) {
	ids, last := s.column(c), uint64(tableLength-1)
	if s.decoding {
		*id = ID(s.within(c, ids.idOf(ids.get()), last))
	} else {
		ids.putID(s.within(c, uint64(*id), last))
	}
}

// sourceID codes a SourceID, which a Reader renumbers so that those of concatenated streams stay apart.
func (s *section) sourceID(c columnTag, id *SourceID, t *Tables) {
	bounded(s, c, id, uint64(t.Sources())-uint64(s.sourceBase))
	if s.decoding && *id != 0 {
		*id += s.sourceBase
	}
}

func (s *section) text(c columnTag, v *string) {
	if s.decoding {
		*v = string(s.column(c).getText())
	} else {
		putText(s.column(c), *v)
	}
}

// flags codes booleans as the bits of one number, the first in bit 0. Other bits are ignored.
func (s *section) flags(c columnTag, flags ...*bool) {
	if s.decoding {
		set := s.column(c).get()
		for i, flag := range flags {
			*flag = set>>i&1 != 0
		}
		return
	}
	var set uint64
	for i, flag := range flags {
		set |= uint64(flagIf(*flag, 1)) << i
	}
	s.column(c).put(set)
}

// length codes the length of a list. Decoding, it resizes the list, whose entries the caller then codes.
func length[T any](s *section, c columnTag, list *[]T) {
	if !s.decoding {
		s.column(c).put(s.within(c, uint64(len(*list)), MaxStackDepth))
		return
	}
	*list = append((*list)[:0], make([]T, s.list(c, s.column(c).get()))...)
}
