package runs

import (
	"cmp"
	"encoding/binary"
	"math"

	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/spool"
)

// Store holds lists that are written once and then read many times: in memory while they
// are small, and past its budget in a temporary file. The first failure of that file
// sticks, so that the many passes over the lists need only one check, of [Store.Err].
type Store struct {
	bytes *spool.Buffer
	err   error
}

// NewStore returns an empty Store. Close it.
func NewStore(budget spill.Bytes) *Store { return &Store{bytes: spool.New(budget)} }

// Err returns the first failure. After one, lists seem shorter than they are.
func (s *Store) Err() error { return s.err }

// Close frees the Store's memory and file.
func (s *Store) Close() { s.bytes.Close() }

// records is one list in a Store. It is kept in blocks of whole records.
type records struct {
	store   *Store
	blocks  []block
	pending []byte // to append records to; call endRecord after each
}

type block struct{ offset, size int64 }

const blockSize = 64 << 10

func (r *records) endRecord() {
	if len(r.pending) >= blockSize {
		r.writeBlock()
	}
}

func (r *records) writeBlock() {
	r.blocks = append(r.blocks, block{r.store.bytes.Size(), int64(len(r.pending))})
	_, err := r.store.bytes.Write(r.pending)
	r.store.err = cmp.Or(r.store.err, err)
	r.pending = r.pending[:0]
}

// flush makes all records readable.
func (r *records) flush() {
	if len(r.pending) > 0 {
		r.writeBlock()
	}
	r.pending = nil
}

func (r *records) putNumber(n uint64) { r.pending = binary.AppendUvarint(r.pending, n) }

func (r *records) putFloat(v float64) {
	r.pending = binary.LittleEndian.AppendUint64(r.pending, math.Float64bits(v))
}

// each calls decode until it has taken all the records.
func (r *records) each(decode func(*fields)) {
	var buffer []byte
	var rest fields
	for _, b := range r.blocks {
		if r.store.err != nil {
			return
		}
		buffer = append(buffer[:0], make([]byte, b.size)...)
		_, r.store.err = r.store.bytes.ReadAt(buffer, b.offset)
		for rest = buffer; len(rest) > 0 && r.store.err == nil; {
			decode(&rest)
		}
	}
}

// fields is what is left of a block.
type fields []byte

func (f *fields) number() uint64 {
	n, size := binary.Uvarint(*f)
	*f = (*f)[size:]
	return n
}

func (f *fields) float() float64 {
	bits := binary.LittleEndian.Uint64(*f)
	*f = (*f)[8:]
	return math.Float64frombits(bits)
}
