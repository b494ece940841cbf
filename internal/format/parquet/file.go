package parquet

import (
	"bufio"
	"encoding/binary"

	"github.com/klauspost/compress/zstd"
)

const (
	magic = "PAR1"
	// These sizes are fixed, so that the file does not depend on --memory.
	fullPage     = 128 << 10
	fullRowGroup = 4 << 20 // compressed
	maxGroupRows = 1 << 17
)

// file writes row groups as they fill, so it needs no seeking, and then the footer that lists them.
type file struct {
	out     *bufio.Writer
	offset  int64
	schema  element
	columns []*column
	encoder *zstd.Encoder
	packed  []byte

	rows, groupRows int64
	groups          int
	groupList       thrift
}

func newFile(out *bufio.Writer, schema element) (*file, error) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest),
		zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(2*fullPage))
	f := &file{out: out, schema: schema, columns: schema.leaves(column{}), encoder: encoder}
	f.write([]byte(magic))
	return f, err
}

func (f *file) write(b []byte) {
	f.out.Write(b)
	f.offset += int64(len(b))
}

func (f *file) compress(page []byte) []byte {
	f.packed = f.encoder.EncodeAll(page, f.packed[:0])
	return f.packed
}

// endRow is called once every column has the row's values.
func (f *file) endRow() error {
	f.rows++
	f.groupRows++
	size := 0
	for _, c := range f.columns {
		if c.inList {
			c.endList()
		}
		if c.pageSize() >= fullPage {
			c.endPage(f.compress)
		}
		size += len(c.pages)
	}
	if size >= fullRowGroup || f.groupRows == maxGroupRows {
		f.endGroup()
	}
	_, err := f.out.Write(nil) // gives the first failure
	return err
}

func (f *file) endGroup() {
	if f.groupRows == 0 {
		return
	}
	t := &f.groupList
	t.bareStruct(func() { // RowGroup
		var size int64
		t.list(1, thriftStruct, len(f.columns))
		for _, c := range f.columns {
			c.endPage(f.compress)
			t.bareStruct(func() { c.encodeChunk(t, f.offset) })
			f.write(c.pages)
			size += c.uncompressed
			c.pages, c.places, c.uncompressed = c.pages[:0], 0, 0
		}
		t.int64(2, size)
		t.int64(3, f.groupRows)
	})
	f.groups++
	f.groupRows = 0
}

// close writes the footer, with a note under the key "profpipe" unless that is empty.
func (f *file) close(note string) {
	f.endGroup()
	var t thrift
	t.bareStruct(func() { // FileMetaData
		t.int32(1, 1)
		elements := f.schema.flatten()
		t.list(2, thriftStruct, len(elements))
		for _, e := range elements {
			t.bareStruct(func() { e.encode(&t) })
		}
		t.int64(3, f.rows)
		t.list(4, thriftStruct, f.groups)
		t.bytes = append(t.bytes, f.groupList.bytes...)
		if note != "" {
			t.list(5, thriftStruct, 1)
			t.bareStruct(func() { // KeyValue
				t.text(1, "profpipe")
				t.text(2, note)
			})
		}
		t.text(6, "profpipe")
	})
	f.write(append(binary.LittleEndian.AppendUint32(t.bytes, uint32(len(t.bytes))), magic...))
}
