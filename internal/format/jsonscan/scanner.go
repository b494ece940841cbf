// Package jsonscan reads profiles in JSON as they stream by, for the readers of several formats.
//
// A [Scanner] walks a document. Keys come in any order, and tables often follow the samples that use them,
// so a reader puts the samples in a [Backlog] until the document ends. Numbers are a [Decimal], as a float
// would round times. [HasKey] serves detection.
package jsonscan

import (
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/spill"
)

// Scanner walks JSON. After an error it gives zero values and its loops end, so only [EachDocument] checks.
// A value of another type than the caller asks for is passed over, like null.
type Scanner struct {
	job     *ingest.Job
	decoder *jsontext.Decoder
	err     error
	room    spill.Bytes // for the reader's tables
	read    int64
	text    []byte
}

// refusal is an error after which nothing is kept, unlike damage.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func newDecoder(r io.Reader) *jsontext.Decoder {
	// To look for duplicates would take memory, and JavaScript's names may hold half a surrogate pair.
	return jsontext.NewDecoder(r, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// peek returns the kind of the next token, or 0 after an error.
func (s *Scanner) peek() jsontext.Kind {
	if s.err != nil {
		return 0
	}
	kind := s.decoder.PeekKind()
	if kind == 0 {
		_, s.err = s.decoder.ReadToken()
	}
	return kind
}

// AtArray reports whether the next value is an array.
func (s *Scanner) AtArray() bool { return s.peek() == '[' }

// AtObject reports whether the next value is an object.
func (s *Scanner) AtObject() bool { return s.peek() == '{' }

func (s *Scanner) step() {
	if s.err == nil {
		_, s.err = s.decoder.ReadToken()
	}
}

func (s *Scanner) skip() {
	if s.err == nil {
		s.err = s.decoder.SkipValue()
	}
}

// enter steps into an object or an array, and passes over anything else.
func (s *Scanner) enter(kind jsontext.Kind) bool {
	if s.peek() != kind {
		s.skip()
		return false
	}
	s.step()
	return true
}

// before reports whether more comes before a closing bracket. If not, it steps over that.
func (s *Scanner) before(closing jsontext.Kind) bool {
	if s.peek() == closing {
		s.step()
		return false
	}
	return s.err == nil
}

// skipIfUnread passes over the value that follows offset, unless the body of a loop has read it.
func (s *Scanner) skipIfUnread(offset int64) {
	if s.decoder.InputOffset() == offset {
		s.skip()
	}
}

// Keys yields the keys of an object, each good until the next call. The loop reads the values that it wants.
func (s *Scanner) Keys(yield func([]byte) bool) {
	if !s.enter('{') {
		return
	}
	for s.before('}') {
		var quoted jsontext.Value
		quoted, s.err = s.decoder.ReadValue()
		offset := s.decoder.InputOffset()
		if s.err != nil || !yield(quoted[1:len(quoted)-1]) {
			return
		}
		s.skipIfUnread(offset)
	}
}

// Entries yields before each value of an array.
func (s *Scanner) Entries(yield func() bool) { s.entries(yield, false) }

// OpenEntries is Entries for an array that may lack its end, as a trace does while it is being written.
func (s *Scanner) OpenEntries(yield func() bool) { s.entries(yield, true) }

func (s *Scanner) entries(yield func() bool, mayBeOpen bool) {
	if !s.enter('[') {
		return
	}
	for s.before(']') {
		offset := s.decoder.InputOffset()
		if !yield() {
			return
		}
		s.skipIfUnread(offset)
		if s.err != nil {
			return
		}
	}
	rest := func() string { return strings.Trim(string(s.decoder.UnreadBuffer()), ", \t\r\n") }
	if mayBeOpen && s.err != nil && (errors.Is(s.err, io.ErrUnexpectedEOF) && rest() == "" || rest() == "]") {
		s.decoder.Reset(strings.NewReader(""))
		s.err = nil
	}
}

// scalar returns the text of a string or a number, good until the next call.
func (s *Scanner) scalar() []byte {
	kind := s.peek()
	if kind != '"' && kind != '0' {
		s.skip()
		return nil
	}
	var value jsontext.Value
	value, s.err = s.decoder.ReadValue()
	switch {
	case s.err != nil:
		return nil
	case kind == '"':
		s.text, _ = jsontext.AppendUnquote(s.text[:0], value) // what is not UTF-8 is replaced
		return s.text
	case len(s.decoder.UnreadBuffer()) == 0:
		s.err = io.ErrUnexpectedEOF // the number may have lost digits
		return nil
	}
	return value
}

// Text reads a string, or a number as it was written.
func (s *Scanner) Text() string { return string(s.scalar()) }

// IsTrue reads any value, and reports whether it is the literal true.
func (s *Scanner) IsTrue() bool {
	kind := s.peek()
	s.skip()
	return kind == 't'
}

// Decimal reads a number, which may be in quotes.
func (s *Scanner) Decimal() (d Decimal, ok bool) { return parseDecimal(s.scalar()) }

// Int reads a number, and returns it in units of ten to the power of -places.
func (s *Scanner) Int(places int) (n int64, ok bool) {
	d, ok := s.Decimal()
	if !ok {
		return 0, false
	}
	return d.Scaled(places)
}

// Require ends the scan as damaged if a value was not what the format demands.
func (s *Scanner) Require(ok bool, what string) bool {
	if !ok && s.err == nil {
		s.err = errors.New("expected " + what)
	}
	return s.err == nil
}
