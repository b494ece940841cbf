package pprof

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// sampleWriter joins the neighbouring paths of one stack into a sample.
type sampleWriter struct {
	out        *bufio.Writer
	series     []column // by a tail's group
	stringBase uint64
	rounded    int

	path           []string // of the open sample, without a tail
	labels         []byte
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
	if shared < firstFrame {
		if w.labels, err = appendRebased(w.labels[:0], []byte(path[0]+path[1]), w.stringBase); err != nil {
			return err
		}
	}
	t := parseTail(path[last])
	s := w.series[t.group]
	if s.event.Name == "" {
		return nil // a derived event
	}
	if s.count != noColumn {
		count := wire.WeightOf(totals.Count)
		if t.negative {
			count = count.Neg() // as pprof subtracts a base
		}
		if w.values[s.count], err = w.values[s.count].Add(count); err != nil {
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
	if len(w.path) == 0 {
		return nil
	}
	w.packed, w.sample = w.packed[:0], w.sample[:0]
	for _, id := range slices.Backward(w.path[firstFrame:]) {
		w.packed = append(w.packed, id...)
	}
	if len(w.packed) > 0 {
		w.sample = appendBytes(w.sample, sampleLocation, w.packed)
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
	if clear(w.values); !exact {
		w.rounded++
	}
	w.sample = append(appendBytes(w.sample, sampleValue, w.packed), w.labels...)
	_, err := w.out.Write(appendBytes(w.out.AvailableBuffer(), profileSample, w.sample))
	return err
}
