package pprof

import (
	"fmt"
	"slices"

	"github.com/profpipe/profpipe/internal/format/protobuf"
	"github.com/profpipe/profpipe/wire"
)

// The labels that carry a thread, as Google's perf_to_profile names them.
const (
	pidKey  = "pid"
	tidKey  = "tid"
	commKey = "comm"
)

// appendThreadLabels appends what is known of a thread.
func appendThreadLabels(labels []wire.Label, t wire.Thread) []wire.Label {
	if t.Comm.Known {
		labels = append(labels, wire.Label{Key: commKey, Text: t.Comm.Value})
	}
	if t.PID.Known {
		labels = append(labels, wire.Label{Key: pidKey, Number: wire.Some(int64(t.PID.Value))})
	}
	if t.TID.Known {
		labels = append(labels, wire.Label{Key: tidKey, Number: wire.Some(int64(t.TID.Value))})
	}
	return labels
}

// takeThread is the inverse of appendThreadLabels. It leaves among the labels
// whatever would not be written back the same.
func takeThread(labels []wire.Label) (t wire.Thread, rest []wire.Label) {
	take := func(key string, fits func(wire.Label) bool) (wire.Label, bool) {
		hasKey := func(l wire.Label) bool { return l.Key == key }
		i := slices.IndexFunc(labels, hasKey)
		if i < 0 || !fits(labels[i]) || slices.ContainsFunc(labels[i+1:], hasKey) {
			return wire.Label{}, false
		}
		l := labels[i]
		labels = slices.Delete(labels, i, i+1)
		return l, true
	}
	takeID := func(key string) wire.Opt[wire.PID] {
		l, ok := take(key, func(l wire.Label) bool {
			return l.Number.Known && l.Unit == "" && int64(wire.PID(l.Number.Value)) == l.Number.Value
		})
		return wire.Opt[wire.PID]{Value: wire.PID(l.Number.Value), Known: ok}
	}
	comm, ok := take(commKey, func(l wire.Label) bool { return !l.Number.Known })
	t = wire.Thread{PID: takeID(pidKey), TID: takeID(tidKey), Comm: wire.Opt[string]{Value: comm.Text, Known: ok}}
	return t, labels
}

// impliedUnit returns the unit that pprof assumes for a number that has none.
// Spelling it out saves a zero, which pprof otherwise takes for no label at all.
func impliedUnit(key string) string {
	if key == "alignment" || key == "request" {
		return "bytes"
	}
	return key
}

// appendLabel encodes a label as a field of a sample.
func appendLabel(b []byte, l wire.Label, indexOf func(string) uint64) []byte {
	message := protobuf.AppendNumber(make([]byte, 0, 32), labelKey, indexOf(l.Key))
	if !l.Number.Known {
		return protobuf.AppendBytes(b, sampleLabel, protobuf.AppendNumber(message, labelText, indexOf(l.Text)))
	}
	message = protobuf.AppendNumber(message, labelNumber, uint64(l.Number.Value))
	if l.Unit == "" && l.Number.Value == 0 {
		l.Unit = impliedUnit(l.Key)
	}
	if l.Unit != "" {
		message = protobuf.AppendNumber(message, labelUnit, indexOf(l.Unit))
	}
	return protobuf.AppendBytes(b, sampleLabel, message)
}

// parseLabel decodes a label, in a file with so many strings. One with neither text nor number has empty text.
func parseLabel(message []byte, strings uint64, text func(index uint64) string) (l wire.Label, err error) {
	var values [labelUnit + 1]uint64
	var hasNumber bool
	err = protobuf.EachField(message, func(f protobuf.Field) error {
		switch {
		case f.Number > labelUnit:
			return nil
		case f.Encoding != protobuf.AsVarint:
			return protobuf.ErrMalformed
		case f.Number != labelNumber && f.Value >= strings:
			return fmt.Errorf("a label uses string %d, of %d", f.Value, strings)
		}
		values[f.Number], hasNumber = f.Value, hasNumber || f.Number == labelNumber
		return nil
	})
	if err != nil {
		return l, err
	}
	l = wire.Label{Key: text(values[labelKey]), Text: text(values[labelText])}
	if values[labelText] == 0 && (hasNumber || values[labelUnit] != 0) {
		l.Number, l.Unit = wire.Some(int64(values[labelNumber])), text(values[labelUnit])
		if l.Number.Value == 0 && l.Unit == l.Key {
			l.Unit = ""
		}
	}
	return l, nil
}
