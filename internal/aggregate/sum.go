package aggregate

import (
	"math/bits"

	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// Keep lists the fields that a caller of [EachSum] looks at, beside event and stack.
type Keep struct{ Thread, Labels, CPU bool }

// EachSum is like r.Each for a caller that only adds rows up. It first sums
// many of the samples that agree in event, stack and the kept fields, so that a
// hot stack is looked at seldom. The rows that visit gets are in no useful
// order, and have only those fields. Branch and range rows are left out.
func EachSum(r *wire.Reader, keep Keep, visit func(*wire.Sample) error) error {
	sums := newSummer(keep, visit)
	defer r.OnGenerationEnd(sums.flush)()
	return r.Each(func(s *wire.Sample) error {
		if s.Kind != wire.KindSample {
			return nil
		}
		return sums.add(s)
	})
}

// sumSlots is small enough for the processor's cache, and large enough for the
// hot stacks of a service.
const sumSlots = 1 << 13

// summer is a direct-mapped cache of sums: a row pushes out the one in its slot.
type summer struct {
	keep  Keep
	visit func(*wire.Sample) error
	slots []sum
	used  []uint16 // so that many small inputs do not each cost a scan of the slots
	row   wire.Sample
}

type sum struct {
	key    sumKey
	totals spill.Totals
}

type sumKey struct {
	event  wire.EventID
	stack  wire.StackID
	thread wire.ThreadID
	labels wire.LabelsID
	cpu    uint32
	flags  uint32
}

const (
	sumInUse = 1 << iota
	sumHasCPU
	sumHasCount
)

func newSummer(keep Keep, visit func(*wire.Sample) error) *summer {
	return &summer{keep: keep, visit: visit, slots: make([]sum, sumSlots)}
}

func (m *summer) add(s *wire.Sample) error {
	key := sumKey{event: s.Event, stack: s.Stack, flags: sumInUse}
	if m.keep.Thread {
		key.thread = s.Thread
	}
	if m.keep.Labels {
		key.labels = s.Labels
	}
	if m.keep.CPU && s.CPU.Known {
		key.cpu, key.flags = s.CPU.Value, key.flags|sumHasCPU
	}
	if s.Count.Known {
		key.flags |= sumHasCount
	}
	others := uint32(key.thread) ^ bits.RotateLeft32(uint32(key.event), 12) ^ bits.RotateLeft32(uint32(key.labels), 16) ^ key.cpu<<20
	index := (uint32(key.stack) + others*0x9e3779b1>>8) % sumSlots
	slot := &m.slots[index]
	switch {
	case slot.key == key:
		return slot.totals.Add(spill.TotalsOf(s))
	case slot.key.flags == 0:
		m.used = append(m.used, uint16(index))
	default:
		if err := m.emit(slot); err != nil {
			return err
		}
	}
	*slot = sum{key, spill.TotalsOf(s)}
	return nil
}

func (m *summer) emit(slot *sum) error {
	k := &slot.key
	m.row = wire.Sample{
		Event: k.event, Stack: k.stack, Thread: k.thread, Labels: k.labels,
		CPU:   wire.Opt[uint32]{Value: k.cpu, Known: k.flags&sumHasCPU != 0},
		Count: slot.totals.KnownCount(), Weight: slot.totals.Weight,
	}
	return m.visit(&m.row)
}

func (m *summer) flush() error {
	for _, index := range m.used {
		if err := m.emit(&m.slots[index]); err != nil {
			return err
		}
		m.slots[index] = sum{}
	}
	m.used = m.used[:0]
	return nil
}
