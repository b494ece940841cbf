package rowkey

import (
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/wire"
)

// LabelValues returns the value of a key, with commas between several.
func LabelValues(labels []wire.Label, key string) wire.Opt[string] {
	var values []string
	for _, l := range labels {
		if l.Key == key {
			values = append(values, l.Value())
		}
	}
	return wire.Opt[string]{Value: strings.Join(values, ","), Known: values != nil}
}

// HostOf returns the machine that a sample is from: its label "host", which a user gave, else the recorded name.
func HostOf(t *wire.Tables, s *wire.Sample) wire.Opt[string] {
	if given := LabelValues(t.Labels(s.Labels), string(Host)); given.Known {
		return given
	}
	host := t.Source(t.Thread(s.Thread).Source).Host
	return wire.Opt[string]{Value: host, Known: host != ""}
}

// AppendValue appends a field's value: a number in decimal, a pointer and raw bytes in hexadecimal, or its text.
func AppendValue(b []byte, f *wire.Field) []byte {
	switch f.Type {
	case wire.FieldUnsigned:
		return strconv.AppendUint(b, f.Number, 10)
	case wire.FieldSigned:
		return strconv.AppendInt(b, int64(f.Number), 10)
	case wire.FieldPointer:
		return strconv.AppendUint(append(b, "0x"...), f.Number, 16)
	case wire.FieldText:
		return append(b, f.Text...)
	default:
		return hex.AppendEncode(b, f.Text)
	}
}

// FieldNames collects the names of the fields that samples have, for a user who asks for another.
type FieldNames struct {
	names  map[string]bool
	looked *wire.Cache[wire.EventID, *int] // at so many of its rows
}

// The samples of one event have the same few fields, so a look at the first ones is enough.
const (
	maxLooks      = 64
	maxFieldNames = 1 << 10
)

// NewFieldNames returns FieldNames for the samples of t.
func NewFieldNames(t *wire.Tables) *FieldNames {
	return &FieldNames{names: map[string]bool{}, looked: wire.NewCache(t, func(wire.EventID) *int { return new(int) })}
}

// See notes the fields of a sample.
func (n *FieldNames) See(s *wire.Sample) {
	if len(s.Fields) == 0 || len(n.names) >= maxFieldNames {
		return
	}
	looks := n.looked.Get(s.Event)
	if *looks == maxLooks {
		return
	}
	*looks++
	for i := range s.Fields {
		n.names[s.Fields[i].Name] = true
	}
}

// Absence says that no sample has a field, and which fields they do have.
func (n *FieldNames) Absence(name string) string {
	if len(n.names) == 0 {
		return fmt.Sprintf("no sample has the field %s, or any other; they come from tracepoints and perf record -d, "+
			"and prof-agg drops those that its --by does not name", name)
	}
	return fmt.Sprintf("no sample has the field %s; the fields are %s", name,
		diag.List(slices.Sorted(maps.Keys(n.names)), 60))
}
