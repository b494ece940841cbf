package wire

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// The frames of stacks and the branches of rows are most of a stream. These
// functions code a whole list in one loop, as calling number or reference for
// each entry would.

// numbers codes values, none of which may exceed limit.
func numbers[T ~uint32](s *section, c column, values []T, limit uint32) {
	b := s.columns[c]
	switch {
	case !s.decoding:
		at := len(b)
		b = slices.Grow(b, binary.MaxVarintLen32*len(values))
		b = b[:cap(b)]
		for _, v := range values {
			for ; v >= 0x80; v >>= 7 {
				b[at] = byte(v) | 0x80
				at++
			}
			b[at] = byte(v)
			at++
		}
		s.columns[c] = b[:at]
	case b == nil:
		clear(values)
	default:
		for i := range values {
			v, size := shortUvarint(b)
			if size == 0 {
				if v, size = binary.Uvarint(b); size <= 0 {
					s.fail(errShortColumn)
					v, size = 0, 0
				}
			}
			values[i], b = T(s.within(c, v, uint64(limit))), b[size:]
		}
		s.columns[c] = b
	}
}

// shortUvarint decodes a varint of up to three bytes, with no branch that depends on its length,
// which in a column of IDs cannot be predicted. It returns size 0 for any other.
func shortUvarint(b []byte) (v uint64, size int) {
	if len(b) < 4 {
		return 0, 0
	}
	word := binary.LittleEndian.Uint32(b)
	ends := ^word & 0x808080
	word &= ends ^ (ends - 1)
	return uint64(word&0x7f | word>>1&0x3f80 | word>>2&0x1fc000), (bits.TrailingZeros32(ends) + 1) / 8 & 3
}

// frameList codes frames as references.
func (s *section) frameList(c column, frames []FrameID, t *Tables) {
	highest := FrameID(s.highest[c])
	if s.decoding {
		numbers(s, c, frames, math.MaxUint32)
		for i, v := range frames {
			if v == 1 {
				v = highest + 2
			}
			frames[i] = max(v, 1) - 1
			highest = max(highest, frames[i])
		}
	} else {
		s.stored = append(s.stored[:0], frames...)
		for i, id := range frames {
			if id == highest+1 {
				s.stored[i] = 1
			} else if id != 0 {
				s.stored[i] = id + 1
			}
			highest = max(highest, id)
		}
		numbers(s, c, s.stored, math.MaxUint32)
	}
	if s.highest[c] = s.within(c, uint64(highest), uint64(len(t.frames)-1)); s.err != nil && s.decoding {
		clear(frames) // so that looking them up is safe
	}
}

// branches codes columns 12 to 15 of a row.
func (s *section) branches(list *[]Branch, t *Tables) {
	length(s, 12, list)
	n := len(*list)
	s.ends, s.details = slices.Grow(s.ends[:0], 2*n)[:2*n], slices.Grow(s.details[:0], 2*n)[:2*n]
	ends, flags, cycles := s.ends, s.details[:n], s.details[n:]
	if !s.decoding {
		for i, b := range *list {
			ends[2*i], ends[2*i+1], flags[i], cycles[i] = b.From, b.To, uint32(b.Flags), uint32(b.Cycles)
		}
	}
	s.frameList(13, ends, t)
	numbers(s, 14, flags, math.MaxUint8)
	numbers(s, 15, cycles, math.MaxUint16)
	if s.decoding {
		for i := range *list {
			(*list)[i] = Branch{ends[2*i], ends[2*i+1], BranchFlags(flags[i]), uint16(cycles[i])}
		}
	}
}
