// Package stackdump reads the stacks that bpftrace, BCC's tools and DTrace print: indented
// frames from the leaf, and then a value. None of them has a version or a specification.
//
// A [parser] gathers lines into a [record], in bpftrace's way (map.go) or in that which BCC and DTrace
// share (block.go). frame.go takes the text of a frame apart, and unit.go decides what a value measures,
// which the record does not say.
package stackdump

import (
	"bytes"
	"errors"

	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/option"
	"github.com/profpipe/profpipe/wire"
)

// Options holds the choices that only this format has.
type Options struct {
	Unit   string     // of the values, or "" to go by the banner
	Period wire.Nanos // of the timer, or 0 if it is not known
}

// Format describes stack dumps.
func Format() *codec.Format {
	var o Options
	units := []string{"samples", "count", "ns", "us", "ms", "bytes"}
	return &codec.Format{
		Name:   "stacks",
		Detect: detect,
		Read:   func(j *ingest.Job) error { return o.Read(j) },
		ReadFlags: []option.Flag{
			option.Choice("unit", "the `UNIT` of the values in a stack dump of bpftrace, BCC or DTrace", units,
				func(i int) { o.Unit = unitNamed(units[i]) }),
			option.Period(&o.Period),
		},
	}
}

var errFound = errors.New("found")

// detect goes by the shape of a record, since a banner may have gone to stderr.
func detect(head []byte, whole bool) ingest.Confidence {
	if !whole {
		head = head[:bytes.LastIndexByte(head, '\n')+1]
	}
	var good, bad int
	p := parser{
		unparsed: func(int64, string) { bad++ },
		emit: func(r *record) error {
			if r.unmistakable {
				return errFound
			}
			if len(r.stacks) > 0 {
				good++
			}
			return nil
		},
	}
	if !hasEnding(head) {
		return ingest.No
	}
	for text := range bytes.Lines(head) {
		if err := p.line(0, text); errors.Is(err, errFound) {
			return ingest.Sure
		}
	}
	if whole && errors.Is(p.finish(), errFound) {
		return ingest.Sure
	}
	if good > bad {
		return ingest.Maybe
	}
	return ingest.No
}

// hasEnding quickly rules out most other text, in which no line could end a record.
func hasEnding(head []byte) bool {
	if bytes.Contains(head, []byte("`")) {
		return true
	}
	for text := range bytes.Lines(head) {
		text = bytes.TrimSpace(text)
		if bytes.HasPrefix(text, []byte("@")) || bytes.HasPrefix(text, []byte("^C@")) ||
			len(text) > 0 && len(bytes.TrimLeft(text, "0123456789")) == 0 {
			return true
		}
	}
	return false
}
