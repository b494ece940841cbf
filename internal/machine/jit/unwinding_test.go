package jit

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"testing"
)

func TestUnwindingRecordBelongsToTheNextLoad(t *testing.T) {
	record := func(kind uint64, text string, words ...uint64) []byte {
		size := uint64(recordHeaderSize + 8*len(words) + len(text))
		data, _ := binary.Append(nil, binary.LittleEndian, append([]uint64{size<<32 | kind, 1}, words...))
		return append(data, text...)
	}
	header, _ := binary.Append(nil, binary.LittleEndian, []uint64{1<<32 | dumpMagic, dumpHeaderSize, 0, 0, 0})
	dump := slices.Concat(header,
		record(recordUnwinding, "rulesHDR", 8, 3, 8),
		record(recordLoad, "first\x00", 0, 0x100, 0x100, 8, 1),
		record(recordLoad, "second\x00", 0, 0x200, 0x200, 8, 2))
	found := index{archive: &archive{}}
	if _, err := new(dumpParser).parse(io.NewSectionReader(bytes.NewReader(dump), 0, int64(len(dump))), &found); err != nil {
		t.Fatal(err)
	}
	if len(found.codes) != 2 || found.codes[0].symbolAt(0x100).EHFrame != "rules" || found.codes[1].ehFrame != "" {
		t.Errorf("got %+v", found.codes)
	}
}
