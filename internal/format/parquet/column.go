package parquet

import (
	"encoding/binary"
	"math"

	"github.com/profpipe/profpipe/wire"
)

// column collects one leaf of the schema, a page at a time. Parquet stores only the values that are
// there, and for each place two levels: whether it goes on with a list, and how much of its path exists.
type column struct {
	physical physicalType
	path     []string
	inList   bool
	defined  uint8 // the definition level of a value; a null has one less, and an empty list 0

	// continues is set while the values belong to the list that the last one began.
	continues bool

	repetitions, definitions []uint8
	values                   []byte
	booleans                 int // in values, a bit each

	pages        []byte // of the row group, compressed
	places       int64
	uncompressed int64
}

func (c *column) place(definition uint8) {
	c.definitions = append(c.definitions, definition)
	if !c.inList {
		return
	}
	repetition := uint8(0)
	if c.continues {
		repetition = 1
	}
	c.repetitions = append(c.repetitions, repetition)
	c.continues = true
}

func (c *column) null() { c.place(c.defined - 1) }

// endList ends a row's list, which may have had no entries.
func (c *column) endList() {
	if !c.continues {
		c.place(0)
	}
	c.continues = false
}

// text adds a string, which must be UTF-8.
func (c *column) text(v string) {
	c.place(c.defined)
	c.values = append(binary.LittleEndian.AppendUint32(c.values, uint32(len(v))), v...)
}

// textOrNull takes an empty string for an unknown one.
func (c *column) textOrNull(v string) {
	if v == "" {
		c.null()
	} else {
		c.text(v)
	}
}

func (c *column) float(v float64) {
	c.place(c.defined)
	c.values = binary.LittleEndian.AppendUint64(c.values, math.Float64bits(v))
}

func (c *column) flag(v bool) {
	c.place(c.defined)
	if c.booleans%8 == 0 {
		c.values = append(c.values, 0)
	}
	if v {
		c.values[len(c.values)-1] |= 1 << (c.booleans % 8)
	}
	c.booleans++
}

func addNumber[T ~int32 | ~int64 | ~uint32 | ~uint64](c *column, v wire.Opt[T]) {
	switch {
	case !v.Known:
		c.null()
	case c.physical == integer32:
		c.place(c.defined)
		c.values = binary.LittleEndian.AppendUint32(c.values, uint32(v.Value))
	default:
		c.place(c.defined)
		c.values = binary.LittleEndian.AppendUint64(c.values, uint64(v.Value))
	}
}

func (c *column) pageSize() int { return len(c.values) + len(c.definitions) }

// The values of parquet.thrift's Encoding, PageType and CompressionCodec that are used.
const (
	plainEncoding, runEncoding = 0, 3
	dataPage                   = 0
	zstdCodec                  = 6
)

// endPage compresses what has been collected. It must be called between rows.
func (c *column) endPage(compress func([]byte) []byte) {
	if len(c.definitions) == 0 {
		return
	}
	page := make([]byte, 0, c.pageSize())
	if c.inList {
		page = appendLevels(page, c.repetitions)
	}
	page = append(appendLevels(page, c.definitions), c.values...)
	packed := compress(page)
	var header thrift
	header.bareStruct(func() { // PageHeader
		header.int32(1, dataPage)
		header.int32(2, int32(len(page)))
		header.int32(3, int32(len(packed)))
		header.nested(5, func() { // DataPageHeader
			header.int32(1, int32(len(c.definitions)))
			header.int32(2, plainEncoding)
			header.int32(3, runEncoding)
			header.int32(4, runEncoding)
		})
	})
	c.pages = append(append(c.pages, header.bytes...), packed...)
	c.places += int64(len(c.definitions))
	c.uncompressed += int64(len(header.bytes) + len(page))
	c.repetitions, c.definitions, c.values, c.booleans = c.repetitions[:0], c.definitions[:0], c.values[:0], 0
}

// appendLevels appends their length in bytes, and then runs: twice the length of each, and its level.
func appendLevels(b []byte, levels []uint8) []byte {
	start := len(b)
	b = append(b, 0, 0, 0, 0)
	for len(levels) > 0 {
		run := 1
		for run < len(levels) && levels[run] == levels[0] {
			run++
		}
		b = append(binary.AppendUvarint(b, uint64(run)<<1), levels[0])
		levels = levels[run:]
	}
	binary.LittleEndian.PutUint32(b[start:], uint32(len(b)-start-4))
	return b
}

// encodeChunk writes the ColumnChunk of the pages, which lie at an offset in the file.
func (c *column) encodeChunk(t *thrift, offset int64) {
	t.int64(2, offset)
	t.nested(3, func() { // ColumnMetaData
		t.int32(1, int32(c.physical))
		t.list(2, thriftInt32, 2)
		t.bytes = binary.AppendVarint(binary.AppendVarint(t.bytes, plainEncoding), runEncoding)
		t.list(3, thriftBinary, len(c.path))
		for _, name := range c.path {
			t.bareText(name)
		}
		t.int32(4, zstdCodec)
		t.int64(5, c.places)
		t.int64(6, c.uncompressed)
		t.int64(7, int64(len(c.pages)))
		t.int64(9, offset)
	})
}
