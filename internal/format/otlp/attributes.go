package otlp

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/profpipe/profpipe/internal/format/protobuf"
	"github.com/profpipe/profpipe/wire"
)

// The limits keep a small message, whose attributes share long strings, from taking much memory.
const (
	maxNesting   = 16
	maxLabels    = 4096
	maxLabelText = 4 << 20
)

var (
	errNesting = fmt.Errorf("an attribute is nested more than %d deep", maxNesting)
	errLabels  = fmt.Errorf("attributes are over the limit of %d values or %d MiB", maxLabels, maxLabelText>>20)
)

// labelSet is decoded attributes. Those that have a place of their own in a stream are taken out of it.
type labelSet struct {
	list []wire.Label
	size int
}

func (s *labelSet) add(labels ...wire.Label) error {
	for _, l := range labels {
		s.size += len(l.Key) + len(l.Text) + len(l.Unit)
		if len(s.list) == maxLabels || s.size > maxLabelText {
			return errLabels
		}
		s.list = append(s.list, l)
	}
	return nil
}

// take removes the last label that has a key and fits, which is the one nearest to the sample.
func (s *labelSet) take(key string, fits func(wire.Label) bool) (wire.Label, bool) {
	for i, l := range slices.Backward(s.list) {
		if l.Key == key && fits(l) {
			s.list = slices.DeleteFunc(slices.Delete(s.list, i, i+1), func(other wire.Label) bool { return other == l })
			return l, true
		}
	}
	return wire.Label{}, false
}

func (s *labelSet) takeText(key string) wire.Opt[string] {
	l, ok := s.take(key, func(l wire.Label) bool { return !l.Number.Known })
	return wire.Opt[string]{Value: l.Text, Known: ok}
}

// takeNumber leaves a number that T cannot hold as a label.
func takeNumber[T wire.PID | uint32 | uint64](s *labelSet, key string) wire.Opt[T] {
	l, ok := s.take(key, func(l wire.Label) bool {
		n := l.Number.Value
		return l.Number.Known && int64(T(n)) == n && (T(n) < 0) == (n < 0)
	})
	return wire.Opt[T]{Value: T(l.Number.Value), Known: ok}
}

// attribute decodes an entry of the table of attributes.
func (d *definer) attribute(index uint64) []wire.Label {
	entry := d.entry(attributeTable, index)
	fields := d.numbers(entry)
	var labels labelSet
	named := wire.Label{Key: d.text(fields[attributeKey]), Unit: d.text(fields[attributeUnit])}
	d.addValue(&labels, named, descend(entry, attributeValue), 0)
	return labels.list
}

// addAttributes adds the attributes whose indices are a field of a message.
func (d *definer) addAttributes(labels *labelSet, message []byte, number protobuf.Number) {
	d.eachNumber(message, number, func(index uint64) error { return labels.add(d.attributes.Get(index)...) })
}

// addPairs adds the KeyValue messages that are a field of a message.
func (d *definer) addPairs(labels *labelSet, prefix string, message []byte, number protobuf.Number, depth int) {
	d.eachMessage(message, number, func(pair []byte) {
		key := string(descend(pair, pairKey))
		if key == "" {
			key = d.text(d.numbers(pair)[pairKeyIndex])
		}
		d.addValue(labels, wire.Label{Key: prefix + key}, descend(pair, pairValue), depth)
	})
}

// addValue adds a label for an AnyValue. An array repeats the key, and a map extends it.
func (d *definer) addValue(labels *labelSet, named wire.Label, value []byte, depth int) {
	if depth > maxNesting {
		d.fail(errNesting)
	}
	if len(named.Key) > maxLabelText/maxNesting {
		d.fail(errLabels)
	}
	if len(value) == 0 || d.err != nil {
		return
	}
	f, _, err := protobuf.CutField(value)
	d.fail(err)
	label := wire.Label{Key: named.Key}
	switch {
	case f.Number == valueString:
		label.Text = string(f.Data)
	case f.Number == valueStringIndex:
		label.Text = d.text(f.Value)
	case f.Number == valueBool:
		label.Text = strconv.FormatBool(f.Value != 0)
	case f.Number == valueInt:
		label.Number, label.Unit = wire.Some(int64(f.Value)), named.Unit
	case f.Number == valueDouble && f.Encoding == protobuf.AsFixed64 && err == nil:
		label.Text = strconv.FormatFloat(math.Float64frombits(binary.LittleEndian.Uint64(f.Data)), 'g', -1, 64)
	case f.Number == valueBytes:
		label.Text = hex.EncodeToString(f.Data)
	case f.Number == valueArray:
		d.eachMessage(f.Data, listEntry, func(entry []byte) { d.addValue(labels, named, entry, depth+1) })
		return
	case f.Number == valuePairs:
		d.addPairs(labels, named.Key+".", f.Data, listEntry, depth+1)
		return
	default:
		return
	}
	d.fail(labels.add(label))
}

// addLink adds the IDs of a sample's span.
func (d *definer) addLink(labels *labelSet, index uint64) {
	if index == 0 {
		return
	}
	link := d.entry(linkTable, index)
	d.fail(labels.add(
		wire.Label{Key: traceKey, Text: hex.EncodeToString(descend(link, linkTrace))},
		wire.Label{Key: spanKey, Text: hex.EncodeToString(descend(link, linkSpan))},
	))
}
