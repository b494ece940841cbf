package jfrfile

import "unicode/utf16"

// The encodings of a string, which its first byte gives.
const (
	stringNull = iota
	stringEmpty
	stringPooled
	stringUTF8
	stringUTF16 // a varint for each unit
	stringLatin1
)

// maxText is the length past which a string counts as damage. The JVM's names stop at 64 KiB.
const maxText = 1 << 20

func (c *cursor) skipString() {
	switch c.byte() {
	case stringNull, stringEmpty:
	case stringPooled:
		c.varint()
	case stringUTF8, stringLatin1:
		c.skip(c.count())
	case stringUTF16:
		for n := c.count(); n > 0 && !c.bad; n-- {
			c.varint()
		}
	default:
		c.bad = true
	}
}

// string reads a string, or the ID under which the pool of strings has it.
func (c *cursor) string() (text string, id uint64, pooled bool) {
	encoding := c.byte()
	switch encoding {
	case stringNull, stringEmpty:
		return "", 0, false
	case stringPooled:
		return "", c.varint(), true
	}
	length := c.count()
	if length > maxText || encoding > stringLatin1 {
		c.bad = true
		return "", 0, false
	}
	if encoding == stringUTF8 {
		return string(c.bytes(length)), 0, false
	}
	units := make([]uint16, length)
	for i := range units {
		if encoding == stringLatin1 {
			units[i] = uint16(c.byte())
		} else {
			units[i] = uint16(c.varint())
		}
	}
	return string(utf16.Decode(units)), 0, false
}
