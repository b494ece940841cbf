package pprof

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/profpipe/profpipe/internal/format/protobuf"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// sampleWriter joins the neighbouring paths of one stack into a sample.
type sampleWriter struct {
	out     *bufio.Writer
	columns []column // by a tail's group
	rounded int

	path           []string // of the open sample, without a tail
	filled         bool     // some event has a value in it
	values         []wire.Weight
	packed, sample []byte
}

func (w *sampleWriter) add(path []string, shared int, totals spill.Totals) (err error) {
	last := len(path) - 1
	if shared < last || last != len(w.path) {
		if err := w.flush(); err != nil {
			return err
		}
		w.path = append(w.path[:0], path[:last]...)
	}
	t := parseTail(path[last])
	s := w.columns[t.group]
	if s.event.Name == "" {
		return nil // a derived event, which was not asked for
	}
	w.filled = true
	if s.count != noColumn {
		count := wire.WeightOf(totals.Count)
		if t.negative {
			count = count.Neg() // as pprof subtracts a base
		}
		w.values[s.count], err = w.values[s.count].Add(count)
		if err != nil {
			return err
		}
	}
	weight, err := s.conversion.Apply(totals.Weight)
	if err != nil {
		return err
	}
	w.values[s.weight], err = w.values[s.weight].Add(weight)
	return err
}

func (w *sampleWriter) flush() error {
	if !w.filled {
		return nil
	}
	w.filled = false
	w.packed, w.sample = w.packed[:0], w.sample[:0]
	for _, id := range slices.Backward(w.path[firstFrame:]) {
		w.packed = append(w.packed, id...)
	}
	if len(w.packed) > 0 {
		w.sample = protobuf.AppendBytes(w.sample, sampleLocation, w.packed)
	}
	w.packed = w.packed[:0]
	exact := true
	for _, value := range w.values {
		n, err := value.Round()
		if err != nil {
			return fmt.Errorf("a stack's total of %s is more than the 63 bits that pprof holds", value)
		}
		exact = exact && wire.WeightOfInt(n) == value
		w.packed = binary.AppendUvarint(w.packed, uint64(n))
	}
	clear(w.values)
	if !exact {
		w.rounded++
	}
	w.sample = protobuf.AppendBytes(w.sample, sampleValue, w.packed)
	for _, labels := range w.path[:firstFrame] {
		w.sample = append(w.sample, labels...)
	}
	_, err := w.out.Write(protobuf.AppendBytes(w.out.AvailableBuffer(), profileSample, w.sample))
	return err
}
