package object

import (
	"bufio"
	"debug/elf"
	"encoding/binary"
	"io"
	"iter"

	"github.com/profpipe/profpipe/internal/machine/span"
)

// A record of a kernel's list is an address, the number of its table, a binding, the length of a name, and the name.
const (
	recordTableAt   = 8
	recordBindingAt = 12
	recordLengthAt  = 13
	recordNameAt    = 15
)

// listedTable is the part of a kernel's list that belongs to the kernel itself, or to one module.
type listedTable struct {
	table *SymbolTable

	number        uint32
	count         int
	from, to      int64 // its records lie between these, perhaps among others
	last, highest uint64
}

type recordWriter struct {
	out    *bufio.Writer
	size   int64
	tables uint32
}

// add writes a record. An error shows when out is flushed.
func (w *recordWriter) add(t *listedTable, address uint64, binding elf.SymBind, name []byte) {
	if t.to == 0 {
		w.tables++
		t.number, t.from = w.tables, w.size
	}
	order := binary.LittleEndian
	record := order.AppendUint64(w.out.AvailableBuffer(), address)
	record = order.AppendUint32(record, t.number)
	record = append(record, byte(binding))
	record = order.AppendUint16(record, uint16(len(name)))
	record = append(record, name...)
	_, _ = w.out.Write(record)
	w.size += int64(len(record))
	t.count++
	t.to, t.last, t.highest = w.size, address, max(t.highest, address)
}

// open makes the table, once all records have been written. An entry's name is the offset of its record.
func (t *listedTable) open(records *io.SectionReader) {
	name := func(offset uint32) string { return nameInRecord(records, int64(offset)) }
	t.table = &SymbolTable{parts: span.NewStore(span.Source[*SymbolTable]{
		Spans:      t.spans(records),
		Most:       t.count,
		Table:      func(spans span.Index[uint64]) (*SymbolTable, int) { return tableOf(spans, name) },
		EndsAtNext: func(uint64) bool { return true },
		Failed:     NoteSpillFailure,
	})}
}

func (t *listedTable) spans(records *io.SectionReader) iter.Seq[span.Span[uint64]] {
	limit := alignUp(t.highest+1, kernelPage) // nothing says how far the last symbol runs
	return func(yield func(span.Span[uint64]) bool) {
		in, order := bufio.NewReader(io.NewSectionReader(records, t.from, t.to-t.from)), binary.LittleEndian
		for offset := t.from; offset < t.to; {
			head, err := in.Peek(recordNameAt)
			if err != nil {
				NoteSpillFailure(err)
				return
			}
			e := entry{name: uint32(offset), binding: head[recordBindingAt], unsized: true}
			symbol := span.Span[uint64]{Start: order.Uint64(head), Limit: limit, Value: e.pack()}
			if order.Uint32(head[recordTableAt:]) == t.number && !yield(symbol) {
				return
			}
			size := recordNameAt + int(order.Uint16(head[recordLengthAt:]))
			_, _ = in.Discard(size) // a failure shows at the next record
			offset += int64(size)
		}
	}
}

func nameInRecord(records *io.SectionReader, offset int64) string {
	var length [2]byte
	_, err := records.ReadAt(length[:], offset+recordLengthAt)
	name := make([]byte, binary.LittleEndian.Uint16(length[:]))
	if err == nil && len(name) > 0 {
		_, err = records.ReadAt(name, offset+recordNameAt)
	}
	if err != nil {
		NoteSpillFailure(err)
		return ""
	}
	return string(name)
}
