// Package plaintext is where text enters. However a file was saved, what comes
// out is UTF-8 with no byte order marks, whose lines end in LF alone, so that no
// reader has to know of the other forms. Bytes that are not UTF-8 pass unchanged.
package plaintext

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// mark is the byte order mark in UTF-8. Files that were joined have it in the middle too.
const mark = "\ufeff"

// NewReader returns a reader of the text that r gives.
func NewReader(r io.Reader) io.Reader { return &reader{source: r} }

// Bytes returns data as plain text, which is data itself if there is nothing to change.
func Bytes(data []byte) []byte {
	if isPlain(data, true) {
		return data
	}
	text, _, _ := transform.Bytes(converter(true), data) // no input makes these transformers fail
	return text
}

// HasMark reports whether data begins with a byte order mark.
func HasMark(data []byte) bool {
	return bytes.HasPrefix(data, []byte(mark)) ||
		bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff"))
}

// reader passes reads straight to its source until one needs converting. Most text
// never does, and a [transform.Reader] would copy it twice, in reads of 4 KiB.
type reader struct {
	source     io.Reader
	started    bool
	converting bool
}

func (r *reader) Read(buffer []byte) (int, error) {
	n, err := r.source.Read(buffer)
	if r.converting || isPlain(buffer[:n], !r.started) {
		r.started = r.started || n > 0
		return n, err
	}
	rest := r.source
	if err != nil {
		rest = failed{err}
	}
	all := io.MultiReader(bytes.NewReader(bytes.Clone(buffer[:n])), rest)
	r.source = transform.NewReader(all, converter(!r.started))
	r.converting = true
	return r.source.Read(buffer)
}

// failed is a reader that has already given its last error.
type failed struct{ err error }

func (f failed) Read([]byte) (int, error) { return 0, f.err }

// isPlain looks only for first bytes, as a mark may be divided between two reads.
func isPlain(data []byte, atStart bool) bool {
	if atStart && len(data) > 0 && data[0] >= 0xfe {
		return false
	}
	return bytes.IndexByte(data, '\r') < 0 && bytes.IndexByte(data, mark[0]) < 0
}

func converter(atStart bool) transform.Transformer {
	if atStart {
		return transform.Chain(unicode.BOMOverride(transform.Nop), &lineEnds{})
	}
	return &lineEnds{}
}
