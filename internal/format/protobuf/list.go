package protobuf

import (
	"encoding/binary"
	"slices"

	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/spool"
)

// List holds records to be read back by position. Past its budget they are in temporary files.
type List struct {
	records *spool.Buffer
	ends    *spool.Buffer // where each record ends; 32 bits are enough for the 2 GiB of a message
	length  uint64

	bounds [2 * endSize]byte
	record []byte
}

const endSize = 4

// NewList returns an empty List. Close it.
func NewList(budget spill.Bytes) *List {
	return &List{records: spool.New(budget * 3 / 4), ends: spool.New(budget / 4)}
}

// Len returns the number of records.
func (l *List) Len() uint64 { return l.length }

// Close frees the memory and the files.
func (l *List) Close() {
	l.records.Close()
	l.ends.Close()
}

// Add appends a record.
func (l *List) Add(record []byte) error {
	if _, err := l.records.Write(record); err != nil {
		return err
	}
	l.length++
	_, err := l.ends.Write(binary.LittleEndian.AppendUint32(l.bounds[:0], uint32(l.records.Size())))
	return err
}

// At returns a record, which is good until the next call.
func (l *List) At(position uint64) ([]byte, error) {
	bounds, from := l.bounds[:], (int64(position)-1)*endSize
	if position == 0 {
		clear(bounds) // the first starts at 0
		bounds, from = bounds[endSize:], 0
	}
	if _, err := l.ends.ReadAt(bounds, from); err != nil {
		return nil, err
	}
	start, end := binary.LittleEndian.Uint32(l.bounds[:]), binary.LittleEndian.Uint32(l.bounds[endSize:])
	l.record = slices.Grow(l.record[:0], int(end-start))[:end-start]
	_, err := l.records.ReadAt(l.record, int64(start))
	return l.record, err
}
