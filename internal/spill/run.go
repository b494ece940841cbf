package spill

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/s2"
	"github.com/profpipe/profpipe/wire"
)

// A run is an S2 stream of sorted records, each a length and then, as varints:
// the number of tokens shared with the record before, the totals, and the other
// tokens. A token is twice its number if pinned, else twice its length plus one
// and its text.

const (
	runBlock = 64 * KiB
	// runReaderCost is the memory that reading one run takes.
	runReaderCost = 3 * runBlock
)

// runFile holds all the runs of a Tally, which thus needs one descriptor.
type runFile struct {
	file    *File
	extents []extent
}

type extent struct{ offset, size int64 }

// write adds the records of each as a run.
func (f *runFile) write(pinned int, each func(func(*Record) error) error) (err error) {
	if f.file == nil {
		f.file, err = NewFile()
		if err != nil {
			return err
		}
	}
	start := f.file.Size()
	out := s2.NewWriter(f.file, s2.WriterBlockSize(int(runBlock)), s2.WriterConcurrency(2))
	var b []byte
	err = each(func(r *Record) error {
		b = appendRecord(append(b[:0], 0, 0, 0, 0), r, pinned)
		binary.LittleEndian.PutUint32(b, uint32(len(b)-4))
		_, err := out.Write(b)
		return err
	})
	if closeErr := out.Close(); err == nil {
		err = closeErr
	}
	f.extents = append(f.extents, extent{start, f.file.Size() - start})
	return err
}

func appendRecord(b []byte, r *Record, pinned int) []byte {
	head := uint64(r.Shared) << 1
	if r.Totals.Uncounted {
		head |= 1
	}
	hi, lo := r.Totals.Weight.Bits()
	for _, v := range [...]uint64{head, r.Totals.Count, uint64(hi), lo} {
		b = binary.AppendUvarint(b, v)
	}
	for i := r.Shared; i < len(r.Texts); i++ {
		if token := r.Tokens[i]; int(token) < pinned {
			b = binary.AppendUvarint(b, uint64(token)<<1)
		} else {
			b = append(binary.AppendUvarint(b, uint64(len(r.Texts[i]))<<1|1), r.Texts[i]...)
		}
	}
	return b
}

// runReader holds the current record of a run.
type runReader struct {
	Record
	in     *bufio.Reader
	pinned []string
	buffer []byte
	done   bool
	leaf   int // its place in the tournament
}

func (f *runFile) open(e extent, pinned []string) *runReader {
	in := s2.NewReader(io.NewSectionReader(f.file, e.offset, e.size), s2.ReaderMaxBlockSize(int(runBlock)))
	return &runReader{in: bufio.NewReader(in), pinned: pinned}
}

// advance reads the next record. S2 has checked its bytes, so they are not checked again.
func (r *runReader) advance() error {
	head, err := r.in.Peek(4)
	if len(head) == 0 && errors.Is(err, io.EOF) {
		r.done = true
		return nil
	}
	if err == nil {
		r.buffer = append(r.buffer[:0], make([]byte, 4+binary.LittleEndian.Uint32(head))...)
		_, err = io.ReadFull(r.in, r.buffer)
	}
	if err != nil {
		return fmt.Errorf("reading back a spill file: %w", err)
	}
	b := r.buffer[4:]
	next := func() uint64 {
		v, n := binary.Uvarint(b)
		b = b[n:]
		return v
	}
	first, count, hi, lo := next(), next(), next(), next()
	r.Shared, r.Totals = int(first>>1), Totals{wire.WeightFromBits(int64(hi), lo), count, first&1 != 0}
	r.Texts, r.Tokens = r.Texts[:r.Shared], r.Tokens[:r.Shared]
	for len(b) > 0 {
		if v := next(); v&1 == 0 {
			r.Texts, r.Tokens = append(r.Texts, r.pinned[v>>1]), append(r.Tokens, Token(v>>1))
		} else {
			r.Texts, r.Tokens = append(r.Texts, string(b[:v>>1])), append(r.Tokens, NoToken)
			b = b[v>>1:]
		}
	}
	return nil
}
