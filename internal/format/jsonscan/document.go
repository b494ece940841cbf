package jsonscan

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/spill"
)

const longestPreamble = 4 << 10

// EachDocument calls read for each document of the input, as there are several where files were joined.
// read scans one, and then writes what it has found, even if the Scanner is damaged.
func EachDocument(j *ingest.Job, read func(*Scanner) error) error {
	head, _ := j.Reader.Peek(longestPreamble) // the decoder meets any error again
	if _, err := j.Reader.Discard(len(head) - len(withoutPreamble(head))); err != nil {
		return err
	}
	s := &Scanner{job: j}
	s.decoder = newDecoder(boundedReader{s})
	if kind := s.peek(); kind != '{' && kind != '[' {
		return cmp.Or(s.Refusal(), errors.New("this is no JSON object or array"))
	}
	for {
		s.room = j.Memory * 3 / 4
		if err := read(s); err != nil {
			return s.explain(err)
		}
		if s.err != nil || !s.hasDocument() {
			break
		}
		if err := j.End(); err != nil {
			return err
		}
	}
	if s.Damaged() {
		j.CutShortf("%s; kept the samples that are whole", s.damage())
	}
	return s.Refusal()
}

// hasDocument reports whether another document follows. Anything else that does is damage.
func (s *Scanner) hasDocument() bool {
	if kind := s.decoder.PeekKind(); kind == '{' || kind == '[' {
		return true
	}
	_, err := s.decoder.ReadToken()
	switch {
	case err == nil:
		s.err = errors.New("text follows the profile")
	case !errors.Is(err, io.EOF):
		s.err = err
	}
	return false
}

// explain adds the damage to an error that may only be its result.
func (s *Scanner) explain(err error) error {
	if s.Damaged() {
		return fmt.Errorf("%s, and %w", s.damage(), err)
	}
	return err
}

func (s *Scanner) damage() string {
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](s.err)
	switch {
	case errors.Is(s.err, io.ErrUnexpectedEOF):
		return fmt.Sprintf("the JSON ends early, after %d bytes", s.read)
	case isSyntax:
		return fmt.Sprintf("the JSON cannot be read past byte %d (%v)", syntax.ByteOffset, syntax.Err)
	}
	return fmt.Sprintf("the JSON cannot be read past byte %d (%v)", s.decoder.InputOffset(), s.err)
}

// boundedReader keeps the decoder, which holds a whole token, within the budget.
type boundedReader struct{ *Scanner }

func (r boundedReader) Read(into []byte) (int, error) {
	limit := max(r.job.Memory/2, spill.MiB)
	if spill.Bytes(r.read-r.decoder.InputOffset()) > limit {
		return 0, refusal{fmt.Errorf("a string of more than %d MiB does not fit in memory; raise --memory", limit>>20)}
	}
	n, err := r.job.Reader.Read(into)
	r.read += int64(n)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		err = refusal{err}
	}
	return n, err
}

// Refusal returns the error, if there is one after which nothing may be written.
func (s *Scanner) Refusal() error {
	if r, ok := errors.AsType[refusal](s.err); ok {
		return r.error
	}
	return nil
}

// Damaged reports whether the document has turned out to be cut or corrupt.
func (s *Scanner) Damaged() bool { return s.err != nil && s.Refusal() == nil }

// OK reports whether all has been well so far.
func (s *Scanner) OK() bool { return s.err == nil }

// Refuse ends the scan with an error, unless that is nil or the scan has ended already.
func (s *Scanner) Refuse(err error) {
	if s.err == nil && err != nil {
		s.err = refusal{err}
	}
}

// Spend takes memory for a table of the reader, and ends the scan if the budget is used up.
func (s *Scanner) Spend(size int) {
	s.room -= spill.Bytes(size)
	if s.room < 0 {
		s.Refuse(errors.New("the profile's functions and stacks do not fit in memory; raise --memory"))
	}
}
