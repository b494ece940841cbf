package jfrfile

import (
	"encoding/binary"
	"io"
	"math/bits"
	"slices"
)

// cursor reads the numbers of a chunk through a window, as the chunk may be larger than memory.
// Past its limit it gives zeros and sets bad, so a caller checks once for each record.
type cursor struct {
	content *io.SectionReader
	window  []byte
	base    int64 // the offset of window
	offset  int64
	limit   int64
	bad     bool
	err     error // from the system, and not from the content
}

func newCursor(content *io.SectionReader, windowSize int) *cursor {
	return &cursor{content: content, window: make([]byte, 0, windowSize)}
}

// load makes the whole content the window, which another cursor may then share.
func (c *cursor) load(buffer []byte) {
	c.window = buffer[:0:c.content.Size()]
	c.seek(0, c.content.Size())
	c.ahead(1)
}

// seek starts a reading of [offset, limit).
func (c *cursor) seek(offset, limit int64) {
	c.offset, c.limit, c.bad = offset, limit, false
}

func (c *cursor) left() uint64 { return uint64(c.limit - c.offset) }

// ahead returns the next bytes, which are at least want unless the limit comes first.
func (c *cursor) ahead(want int64) []byte {
	end := c.base + int64(len(c.window))
	if c.offset < c.base || min(c.offset+want, c.limit) > end {
		n, err := c.content.ReadAt(c.window[:cap(c.window)], c.offset)
		if err != nil && !isEnd(err) {
			c.err = err
		}
		c.base, c.window, end = c.offset, c.window[:n], c.offset+int64(n)
	}
	return c.window[c.offset-c.base : min(end, c.limit)-c.base]
}

func (c *cursor) byte() byte {
	b := c.ahead(1)
	if len(b) == 0 {
		c.bad = true
		return 0
	}
	c.offset++
	return b[0]
}

// varint reads seven bits a byte, lowest first. A ninth byte is the last, and has eight.
func (c *cursor) varint() uint64 {
	value, size := varintOf(c.ahead(longestVarint))
	c.offset += int64(size)
	c.bad = c.bad || size == 0
	return value
}

const longestVarint = 9

// varintOf returns size 0 if the data ends first.
func varintOf(data []byte) (value uint64, size int) {
	for i, b := range data {
		if b < 0x80 || i == longestVarint-1 {
			return value | uint64(b)<<(7*i), i + 1
		}
		value |= uint64(b&0x7f) << (7 * i)
	}
	return 0, 0
}

// varints fills values. The frames of stacks are most of a file, so it asks for the window once for them all.
func (c *cursor) varints(values []uint64) {
	data, at := c.ahead(int64(longestVarint*len(values))), 0
	for i := range values {
		if at < len(data) && data[at] < 0x80 {
			values[i] = uint64(data[at])
			at++
			continue
		}
		value, size := varintOf(data[at:])
		if size == 0 {
			c.bad = true
			return
		}
		values[i] = value
		at += size
	}
	c.offset += int64(at)
}

// skipVarints passes over many at once, by counting the bytes that end one.
func (c *cursor) skipVarints(count int) {
	const wordSize, continues = 8, 0x8080808080808080
	for count > 0 && !c.bad {
		data, at := c.ahead(wordSize), 0
		for count >= wordSize && at+wordSize <= len(data) {
			ends := ^binary.LittleEndian.Uint64(data[at:]) & continues
			if ends == 0 {
				break
			}
			count -= bits.OnesCount64(ends)
			at += bits.Len64(ends) / 8
		}
		c.offset += int64(at)
		if count > 0 {
			c.varint()
			count--
		}
	}
}

// count reads the length of a list, whose entries take at least a byte each.
func (c *cursor) count() int {
	n := c.varint()
	if n > c.left() {
		c.bad = true
		return 0
	}
	return int(n)
}

func (c *cursor) skip(n int) {
	if uint64(n) > c.left() {
		c.bad = true
		return
	}
	c.offset += int64(n)
}

func (c *cursor) bytes(n int) []byte {
	all := slices.Grow([]byte(nil), n)
	for len(all) < n {
		b := c.ahead(1)
		if len(b) == 0 {
			c.bad = true
			return nil
		}
		b = b[:min(len(b), n-len(all))]
		all = append(all, b...)
		c.offset += int64(len(b))
	}
	return all
}
