// Package rowkey names the fields by which commands group rows, as --by spells them.
package rowkey

import (
	"fmt"
	"slices"
	"strings"
)

// Field is one item of a --by list.
type Field string

// The fields. A label's is "label:KEY".
const (
	Function Field = "function"
	Line     Field = "line"
	DSO      Field = "dso"
	Comm     Field = "comm"
	PID      Field = "pid"
	TID      Field = "tid"
	CPU      Field = "cpu"
	None     Field = "none"
	AnyLabel Field = "label:KEY" // among the allowed fields, allows every label
)

// Label returns the field of a label.
func Label(key string) Field { return Field("label:" + key) }

// LabelKey returns the key, if f is a label.
func (f Field) LabelKey() (key string, ok bool) { return strings.CutPrefix(string(f), "label:") }

// Missing returns the warning for a field that no sample has.
func (f Field) Missing() string {
	return fmt.Sprintf("--by %s: no sample has that field; it was not recorded, or an earlier prof-agg dropped it", f)
}

// Parse adds the fields of a comma-separated list to fields, each once.
func Parse(fields []Field, list string, allowed ...Field) ([]Field, error) {
	for item := range strings.SplitSeq(list, ",") {
		f := Field(strings.TrimSpace(item))
		key, isLabel := f.LabelKey()
		if !slices.Contains(allowed, f) && (!isLabel || key == "" || !slices.Contains(allowed, AnyLabel)) {
			return nil, fmt.Errorf("%q is not one of %s", f, strings.ReplaceAll(strings.Trim(fmt.Sprint(allowed), "[]"), " ", ", "))
		}
		if !slices.Contains(fields, f) {
			fields = append(fields, f)
		}
	}
	return fields, nil
}
