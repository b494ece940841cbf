package perffile

import (
	"errors"
	"io"
)

// scannerSize holds the largest record several times over, and stays in a core's cache.
const scannerSize = 256 << 10

// scanner is a buffer from which records are taken without a copy.
type scanner struct {
	from       io.Reader
	buffer     []byte
	start, end int
	offset     int64 // in the input, of the first buffered byte
	err        error // what ended from

	abandoned   bool // damage hides where the next record starts
	cutReported bool // a partial record at the end needs no warning of its own
}

func newScanner(from io.Reader) *scanner {
	return &scanner{from: from, buffer: make([]byte, scannerSize)}
}

func (s *scanner) reset(from io.Reader, offset int64) {
	*s = scanner{from: from, buffer: s.buffer, offset: offset}
}

func (s *scanner) buffered() []byte { return s.buffer[s.start:s.end] }

// fill reports whether n bytes could be buffered. It reads only if it must.
func (s *scanner) fill(n int) bool { return s.end-s.start >= n || s.read(n) }

func (s *scanner) read(n int) bool {
	s.start, s.end = 0, copy(s.buffer, s.buffered())
	for s.end < min(n, len(s.buffer)) && s.err == nil {
		var got int
		got, s.err = s.from.Read(s.buffer[s.end:])
		s.end += got
	}
	return s.end >= n
}

// take consumes buffered bytes, which are good until the next fill.
func (s *scanner) take(n int) []byte {
	b := s.buffer[s.start : s.start+n]
	s.start += n
	s.offset += int64(n)
	return b
}

// pass consumes n bytes, giving them to use in pieces, and reports whether there were that many.
func (s *scanner) pass(n uint64, use func([]byte)) bool {
	for n > 0 && s.fill(1) {
		piece := s.take(int(min(n, uint64(s.end-s.start))))
		use(piece)
		n -= uint64(len(piece))
	}
	return n == 0
}

// failure returns what ended the input, unless that was its end.
func (s *scanner) failure() error {
	if errors.Is(s.err, io.EOF) {
		return nil
	}
	return s.err
}
