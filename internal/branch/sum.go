package branch

import (
	"github.com/profpipe/profpipe/internal/aggregate"
	"github.com/profpipe/profpipe/wire"
)

// Sum is how often one branch or range was seen under one event.
type Sum struct {
	wire.Branch
	Event wire.EventID
	Kind  wire.RowKind
	Count uint64
}

// step is an entry of a branch stack, with the source of the next branch in
// time. That is all that a branch and the range after it depend on.
type step struct {
	from, to, next wire.FrameID
	event          wire.EventID
	flags          wire.BranchFlags
}

// stepBits sizes a direct-mapped cache for the hot steps of a large program.
const stepBits = 16

// summer adds up steps by their IDs, so that frames are looked at only when a sum leaves the cache.
type summer struct {
	tables *wire.Tables
	visit  func(*Sum) error
	slots  [1 << stepBits]struct {
		step
		count uint64
	}
	used []uint16 // so that many small inputs do not each cost a scan of the slots
	pair [2]wire.Branch
	sum  Sum
}

// EachSum reads a stream, and gives visit its branches and ranges, most repeats
// already added together. It gives sample every row that is a sample.
func EachSum(r *wire.Reader, visit func(*Sum) error, sample func(*wire.Sample) error) error {
	m := &summer{tables: r.Tables(), visit: visit}
	defer r.OnGenerationEnd(m.flush)()
	return r.Each(func(s *wire.Sample) error {
		if s.Kind != wire.KindSample {
			return m.emit(s, nil)
		}
		if err := sample(s); err != nil {
			return err
		}
		return m.add(s)
	})
}

func (m *summer) add(s *wire.Sample) error {
	count := uint64(1)
	if s.Count.Known {
		count = s.Count.Value
	}
	if count == 0 {
		return nil
	}
	var next wire.FrameID
	for _, b := range s.Branches {
		hash := (uint64(b.From)<<32|uint64(b.To))*0x9e3779b97f4a7c15 + (uint64(next)<<24^uint64(s.Event)<<8^uint64(b.Flags))*0xc2b2ae3d27d4eb4f
		i := uint16(hash >> (64 - stepBits))
		slot := &m.slots[i]
		if slot.from == b.From && slot.to == b.To && slot.next == next && slot.event == s.Event && slot.flags == b.Flags &&
			slot.count > 0 && slot.count+count > count {
			slot.count += count
		} else {
			if slot.count == 0 {
				m.used = append(m.used, i)
			} else if err := m.evict(i); err != nil {
				return err
			}
			slot.step, slot.count = step{b.From, b.To, next, s.Event, b.Flags}, count
		}
		next = b.From
	}
	return nil
}

// evict turns a step back into a stack of two, whose newer entry only ends the range.
func (m *summer) evict(i uint16) error {
	slot := &m.slots[i]
	m.pair = [2]wire.Branch{{From: slot.next, Flags: ^slot.flags}, {From: slot.from, To: slot.to, Flags: slot.flags}}
	row := wire.Sample{Event: slot.event, Count: wire.Some(slot.count), Branches: m.pair[:]}
	slot.count = 0
	return m.emit(&row, &m.pair[0])
}

// emit visits the branches and ranges of a row, but for one branch if skip is set.
func (m *summer) emit(s *wire.Sample, skip *wire.Branch) error {
	return aggregate.EachBranch(m.tables, s, func(kind wire.RowKind, b wire.Branch, count uint64) error {
		if count == 0 || skip != nil && kind == wire.KindBranch && b == *skip {
			return nil
		}
		m.sum = Sum{b, s.Event, kind, count}
		return m.visit(&m.sum)
	})
}

func (m *summer) flush() error {
	for _, i := range m.used {
		if err := m.evict(i); err != nil {
			return err
		}
	}
	m.used = m.used[:0]
	return nil
}
