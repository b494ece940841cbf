package wire

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// column holds one field of all the records of a section, as varints and bytes.
type column struct {
	data []byte
	at   int // how much of data has been decoded
	// absent is set for a column that was left out, and so reads as endless zeros.
	absent bool
	// short is set once a read has gone past the end. It is checked after a record, not after each value.
	short bool
	// highest is the highest ID so far; see putID.
	highest uint64
}

// zeros stands in for the data of an absent column, so that reading one needs no test of its own.
var zeros [1 << 10]byte

func absentColumn() column { return column{data: zeros[:], absent: true} }

func (c *column) reset() { *c = column{data: c.data[:0]} }

func (c *column) put(v uint64) {
	for ; v >= 0x80; v >>= 7 {
		c.data = append(c.data, byte(v)|0x80)
	}
	c.data = append(c.data, byte(v))
}

func (c *column) get() uint64 {
	if c.at < len(c.data) && c.data[c.at] < 0x80 {
		c.at++
		return uint64(c.data[c.at-1])
	}
	return c.getLong()
}

func (c *column) getLong() uint64 {
	if c.absent {
		c.at = 0
		return 0
	}
	v, size := shortUvarint(c.data[c.at:])
	if size == 0 {
		v, size = binary.Uvarint(c.data[c.at:])
	}
	if size <= 0 {
		c.short = true
		return 0
	}
	c.at += size
	return v
}

// getUnpredictable is get for a column whose values differ in length at random, as IDs and times do.
func (c *column) getUnpredictable() uint64 {
	v, size := shortUvarint(c.data[c.at:])
	if size == 0 {
		return c.getLong()
	}
	c.at += size
	return v
}

// shortUvarint decodes a varint of up to three bytes, with no branch that depends on its length.
// It returns size 0 for any other.
func shortUvarint(b []byte) (v uint64, size int) {
	if len(b) < 4 {
		return 0, 0
	}
	word := binary.LittleEndian.Uint32(b)
	ends := ^word & 0x808080
	word &= ends ^ (ends - 1)
	return uint64(word&0x7f | word>>1&0x3f80 | word>>2&0x1fc000), (bits.TrailingZeros32(ends) + 1) / 8 & 3
}

func putText[T ~string | ~[]byte](c *column, text T) {
	c.put(uint64(len(text)))
	c.data = append(c.data, text...)
}

// getText returns part of the column's own memory.
func (c *column) getText() []byte {
	size := c.get()
	if size == 0 {
		return nil
	}
	if size > uint64(len(c.data)-c.at) {
		c.short = true
		return nil
	}
	start := c.at
	c.at += int(size)
	return c.data[start:c.at:c.at]
}

// putID codes an ID. IDs are mostly first used in order, so 1 stands for the ID after the highest
// in the column so far, which compresses to nearly nothing. Any other ID but 0 is stored plus one.
func (c *column) putID(id uint64) {
	stored := id + min(id, 1)
	if id == c.highest+1 {
		stored = 1
	}
	c.highest = max(c.highest, id)
	c.put(stored)
}

// idOf undoes putID. Whoever calls it must check highest against the length of the table.
func (c *column) idOf(stored uint64) uint64 {
	id := stored - min(stored, 1)
	if stored == 1 {
		id = c.highest + 1
	}
	c.highest = max(c.highest, id)
	return id
}

func zigzag(v int64) uint64   { return uint64(v<<1) ^ uint64(v>>63) }
func unzigzag(v uint64) int64 { return int64(v>>1) ^ -int64(v&1) }

func allZero(b []byte) bool { return len(bytes.TrimLeft(b, "\x00")) == 0 }
