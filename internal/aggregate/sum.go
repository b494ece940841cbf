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
	thread wire.ThreadID
	labels wire.LabelsID
	cpu    uint32
	// code is the stack, or the two ends of a branch or range.
	code        [2]uint32
	kind        wire.RowKind
	branchFlags wire.BranchFlags
	flags       uint16
}

const (
	sumInUse = 1 << iota
	sumHasCPU
	sumHasCount
)

func newSummer(keep Keep, visit func(*wire.Sample) error) *summer {
	return &summer{keep: keep, visit: visit, slots: make([]sum, sumSlots)}
}

// add sums a sample, without its branches.
func (m *summer) add(s *wire.Sample) error {
	key := sumKey{code: [2]uint32{uint32(s.Stack)}}
	if s.Count.Known {
		key.flags = sumHasCount
	}
	return m.sum(&key, s, spill.TotalsOf(s))
}

// addBranch sums a branch or range of s.
func (m *summer) addBranch(s *wire.Sample, kind wire.RowKind, b wire.Branch, count uint64) error {
	key := sumKey{code: [2]uint32{uint32(b.From), uint32(b.To)}, kind: kind, branchFlags: b.Flags, flags: sumHasCount}
	return m.sum(&key, s, spill.Totals{Weight: wire.WeightOf(count), Count: count})
}

func (m *summer) sum(key *sumKey, s *wire.Sample, totals spill.Totals) error {
	key.event, key.flags = s.Event, key.flags|sumInUse
	if m.keep.Thread {
		key.thread = s.Thread
	}
	if m.keep.Labels {
		key.labels = s.Labels
	}
	if m.keep.CPU && s.CPU.Known {
		key.cpu, key.flags = s.CPU.Value, key.flags|sumHasCPU
	}
	others := uint32(key.thread) ^ bits.RotateLeft32(uint32(key.event), 12) ^ bits.RotateLeft32(uint32(key.labels), 16) ^ key.cpu<<20 ^
		bits.RotateLeft32(key.code[1], 8) ^ uint32(key.branchFlags)<<4
	index := (key.code[0] + others*0x9e3779b1>>19) % sumSlots
	slot := &m.slots[index]
	switch {
	case slot.key == *key:
		return slot.totals.Add(totals)
	case slot.key.flags == 0:
		m.used = append(m.used, uint16(index))
	default:
		if err := m.emit(slot); err != nil {
			return err
		}
	}
	*slot = sum{*key, totals}
	return nil
}

func (m *summer) emit(slot *sum) error {
	k := &slot.key
	m.row = wire.Sample{
		Kind: k.kind, Event: k.event, Thread: k.thread, Labels: k.labels,
		CPU:   wire.Opt[uint32]{Value: k.cpu, Known: k.flags&sumHasCPU != 0},
		Count: slot.totals.KnownCount(), Weight: slot.totals.Weight, Branches: m.row.Branches[:0],
	}
	if k.kind == wire.KindSample {
		m.row.Stack = wire.StackID(k.code[0])
	} else {
		m.row.Branches = append(m.row.Branches, wire.Branch{From: wire.FrameID(k.code[0]), To: wire.FrameID(k.code[1]), Flags: k.branchFlags})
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
