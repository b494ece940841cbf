package protobuf

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// MaxFieldSize is the longest field that is held in memory.
const MaxFieldSize = 8 << 20

// Reader reads the fields of a message from a stream.
type Reader struct {
	in     *bufio.Reader
	offset int64
	long   bytes.Buffer
}

// NewReader returns a Reader that takes no more from in than the fields that it returns.
func NewReader(in *bufio.Reader) *Reader { return &Reader{in: in} }

// Offset returns the number of bytes that have been read.
func (r *Reader) Offset() int64 { return r.offset }

// Peek returns the next field without its data, and stays before it.
func (r *Reader) Peek() (Field, error) {
	f, _, err := r.peekHead()
	return f, err
}

func (r *Reader) peekHead() (f Field, size int, err error) {
	head, err := r.in.Peek(2 * binary.MaxVarintLen64)
	if len(head) == 0 || err != nil && !errors.Is(err, io.EOF) {
		return f, 0, err
	}
	f, rest, err := CutField(head)
	if f.Data != nil {
		err = nil // only the data is missing
	}
	size = len(head) - len(rest) - len(f.Data)
	f.Data = nil
	return f, size, err
}

// Enter steps to the data of the next field, so that a message of any size can be read field by field.
func (r *Reader) Enter() error {
	_, size, err := r.peekHead()
	if err != nil {
		return err
	}
	return r.Skip(size)
}

// Skip passes over bytes.
func (r *Reader) Skip(size int) error {
	n, err := r.in.Discard(size)
	r.offset += int64(n)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// Next returns a field and its encoding, which are good until the next call.
func (r *Reader) Next() (f Field, raw []byte, err error) {
	head, err := r.in.Peek(2 * binary.MaxVarintLen64)
	if len(head) == 0 || err != nil && !errors.Is(err, io.EOF) {
		return f, nil, err
	}
	raw, _ = r.in.Peek(r.in.Buffered())
	f, rest, err := CutField(raw)
	switch {
	case err == nil:
		raw = raw[:len(raw)-len(rest)]
		_, err = r.in.Discard(len(raw))
	case f.Data == nil:
	case f.Value > MaxFieldSize:
		err = fmt.Errorf("a field of %d bytes is over the limit of %d MiB", f.Value, MaxFieldSize>>20)
	default:
		r.long.Reset()
		_, err = io.CopyN(&r.long, r.in, int64(len(raw)-len(f.Data))+int64(f.Value))
		if err == nil || errors.Is(err, io.EOF) {
			raw = r.long.Bytes()
			f, _, err = CutField(raw)
		}
	}
	r.offset += int64(len(raw))
	return f, raw, err
}
