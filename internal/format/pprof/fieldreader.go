package pprof

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

const maxFieldSize = 8 << 20

// fieldReader reads the top-level fields of a profile.
type fieldReader struct {
	in     *bufio.Reader
	offset int64
	long   bytes.Buffer
}

// next returns a field and its encoding, which are good until the next call.
func (r *fieldReader) next() (f field, raw []byte, err error) {
	head, err := r.in.Peek(2 * binary.MaxVarintLen64)
	if len(head) == 0 || err != nil && !errors.Is(err, io.EOF) {
		return f, nil, err
	}
	raw, _ = r.in.Peek(r.in.Buffered())
	f, rest, err := cutField(raw)
	switch {
	case err == nil:
		raw = raw[:len(raw)-len(rest)]
		_, err = r.in.Discard(len(raw))
	case f.data == nil:
	case f.value > maxFieldSize:
		err = fmt.Errorf("a field of %d bytes is over the limit of %d MiB", f.value, maxFieldSize>>20)
	default:
		r.long.Reset()
		_, err = io.CopyN(&r.long, r.in, int64(len(raw)-len(f.data))+int64(f.value))
		if err == nil || errors.Is(err, io.EOF) {
			raw = r.long.Bytes()
			f, _, err = cutField(raw)
		}
	}
	r.offset += int64(len(raw))
	return f, raw, err
}
