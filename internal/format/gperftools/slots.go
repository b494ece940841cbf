// Package gperftools reads and writes the CPU profiles of gperftools' libprofiler.
//
// A file is a run of slots, each a machine word: a header; for each stack its
// count, its depth and its addresses, leaf first; and a trailer. Text follows,
// which gives the memory map or, in the Java variant, a name for each address.
package gperftools

import (
	"encoding/binary"

	"github.com/profpipe/profpipe/internal/format/ingest"
)

const (
	headerSlots = 5
	// The header's second slot counts those that follow it.
	headerLength = headerSlots - 2

	versionNative = 0
	versionJava   = 1
)

// shape is the size and byte order of a file's slots.
type shape struct {
	size  int // in bytes
	order binary.ByteOrder
}

// slot returns slot i of b.
func (s shape) slot(b []byte, i int) uint64 {
	if s.size == 4 {
		return uint64(s.order.Uint32(b[4*i:]))
	}
	return s.order.Uint64(b[8*i:])
}

// shapeOf returns the shape in which head begins as a header does.
func shapeOf(head []byte) (shape, bool) {
	shapes := []shape{{4, binary.LittleEndian}, {4, binary.BigEndian}, {8, binary.LittleEndian}, {8, binary.BigEndian}}
	for _, s := range shapes {
		if len(head) < 3*s.size {
			break
		}
		if s.slot(head, 0) == 0 && s.slot(head, 1) == headerLength && s.slot(head, 2) <= versionJava {
			return s, true
		}
	}
	return shape{}, false
}

// Detect takes input that begins with the header, in any word size and byte order.
func Detect(head []byte, _ bool) ingest.Confidence {
	if _, ok := shapeOf(head); ok {
		return ingest.Sure
	}
	return ingest.No
}
