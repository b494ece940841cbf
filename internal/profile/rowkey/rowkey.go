// Package rowkey names the things by which commands group rows, as --by spells them,
// and gives the values that a sample has for them.
package rowkey

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/profpipe/profpipe/wire"
)

// Field is one item of a --by list.
type Field string

// The items. Those with a colon stand for all of their kind, among the allowed ones.
const (
	Function Field = "function"
	Line     Field = "line"
	File     Field = "file"
	DSO      Field = "dso"
	Comm     Field = "comm"
	PID      Field = "pid"
	TID      Field = "tid"
	CPU      Field = "cpu"
	Event    Field = "event"
	Host     Field = "host"
	None     Field = "none"
	AnyLabel Field = "label:KEY"
	AnyField Field = "field:NAME"
	AnyTime  Field = "time:SPAN"
)

// Label returns the item for a label.
func Label(key string) Field { return Field("label:" + key) }

// LabelKey returns the key, if f is a label.
func (f Field) LabelKey() (key string, ok bool) { return strings.CutPrefix(string(f), "label:") }

// FieldName returns the name, if f is a [wire.Field] of samples.
func (f Field) FieldName() (name string, ok bool) { return strings.CutPrefix(string(f), "field:") }

// Span returns the length of the spans of time that f keeps apart, if it does.
func (f Field) Span() (span wire.Nanos, ok bool) {
	text, isTime := strings.CutPrefix(string(f), "time:")
	length, err := time.ParseDuration(text)
	return wire.Nanos(length), isTime && err == nil && length > 0
}

// kind returns the allowed item that f is a case of.
func (f Field) kind() Field {
	if key, ok := f.LabelKey(); ok && key != "" {
		return AnyLabel
	}
	if name, ok := f.FieldName(); ok && name != "" {
		return AnyField
	}
	if strings.HasPrefix(string(f), "time:") {
		return AnyTime
	}
	return f
}

// Missing returns the warning for an item that no sample has.
func (f Field) Missing() string {
	return fmt.Sprintf("--by %s: no sample has that field; it was not recorded, or an earlier prof-agg dropped it", f)
}

// Parse adds the items of a comma-separated list to fields, each once.
func Parse(fields []Field, list string, allowed ...Field) ([]Field, error) {
	isTime := func(f Field) bool { return f.kind() == AnyTime }
	for item := range strings.SplitSeq(list, ",") {
		f := Field(strings.TrimSpace(item))
		_, hasSpan := f.Span()
		switch {
		case !slices.Contains(allowed, f.kind()):
			return nil, fmt.Errorf("%q is not one of %s", f, Join(allowed))
		case isTime(f) && !hasSpan:
			return nil, fmt.Errorf("%q needs a positive time with its unit, such as time:1s", f)
		case slices.Contains(fields, f):
		case isTime(f) && slices.ContainsFunc(fields, isTime):
			return nil, errors.New("time:SPAN may be given once")
		default:
			fields = append(fields, f)
		}
	}
	return fields, nil
}

// Join lists items for people.
func Join(fields []Field) string {
	var names []string
	for _, f := range fields {
		names = append(names, string(f))
	}
	return strings.Join(names, ", ")
}
