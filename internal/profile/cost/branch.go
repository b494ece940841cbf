package cost

import "github.com/profpipe/profpipe/wire"

// BranchSum is how often a branch was taken, or a range of code between two
// branches ran. It has no cycles.
type BranchSum struct {
	wire.Branch
	Context
	Kind  wire.RowKind
	Count uint64
}

// EachBranchSum reads a stream, and gives visit its branches and ranges, most
// repeats already added together. Raw branch stacks and the rows that prof-agg
// makes of them give the same sums. It gives sample every row that is a sample.
func EachBranchSum(r *wire.Reader, visit func(*BranchSum) error, sample func(*wire.Sample) error) error {
	sums := NewBranchCache(r.Tables(), Keep{}, visit)
	defer r.OnGenerationEnd(sums.Flush)()
	return r.Each(func(s *wire.Sample) error {
		if s.Kind == wire.KindSample {
			if err := sample(s); err != nil {
				return err
			}
		}
		return sums.Add(s)
	})
}

// step is an entry of a branch stack, with the source of the next branch in
// time. That is all that a branch and the range after it depend on.
type step struct {
	from, to, next wire.FrameID
	flags          uint32
	Context
}

// stepBits sizes a direct-mapped cache for the hot steps of a large program.
const stepBits = 15

// BranchCache adds up steps by their IDs, so that frames are looked at only when a sum leaves the cache.
type BranchCache struct {
	tables *wire.Tables
	keep   Keep
	visit  func(*BranchSum) error
	slots  *[1 << stepBits]stepSum // made on first use
	used   []uint16                // so that many small inputs do not each cost a scan of the slots
	sum    BranchSum
}

// NewBranchCache returns a cache that gives its sums to visit.
func NewBranchCache(t *wire.Tables, keep Keep, visit func(*BranchSum) error) *BranchCache {
	return &BranchCache{tables: t, keep: keep, visit: visit}
}

type stepSum struct {
	step
	count uint64 // 0 in a free slot
}

// Add takes the branches of a row.
func (m *BranchCache) Add(s *wire.Sample) error {
	count, context := s.Count.Value, m.keep.contextOf(s)
	if !s.Count.Known {
		count = 1
	}
	switch {
	case count == 0 || len(s.Branches) == 0:
		return nil
	case s.Kind != wire.KindSample:
		return m.emit(s.Kind, s.Branches[0], context, count)
	case m.slots == nil:
		m.slots = new([1 << stepBits]stepSum)
	}
	next, seed := wire.FrameID(0), uint64(context.hash())<<36
	for _, b := range s.Branches {
		hash := (uint64(b.From)<<32 | uint64(b.To)) * 0x9e3779b97f4a7c15
		hash += (seed ^ uint64(next)<<4 ^ uint64(b.Flags)) * 0xc2b2ae3d27d4eb4f
		index := uint16(hash >> (64 - stepBits))
		slot := &m.slots[index]
		same := slot.from == b.From && slot.to == b.To && slot.next == next && slot.flags == uint32(b.Flags)
		if same && slot.Context == context && slot.count > 0 && slot.count+count > count {
			slot.count += count
		} else {
			if slot.count == 0 {
				m.used = append(m.used, index)
			} else if err := m.evict(slot); err != nil {
				return err
			}
			*slot = stepSum{step{b.From, b.To, next, uint32(b.Flags), context}, count}
		}
		next = b.From
	}
	return nil
}

func (m *BranchCache) evict(slot *stepSum) error {
	s := *slot
	slot.count = 0
	to := placeOf(m.tables, s.to)
	if to != (place{}) || placeOf(m.tables, s.from) != (place{}) { // hardware leaves unused entries zero
		taken := wire.Branch{From: s.from, To: s.to, Flags: wire.BranchFlags(s.flags)}
		if err := m.emit(wire.KindBranch, taken, s.Context, s.count); err != nil {
			return err
		}
	}
	if wire.BranchFlags(s.flags)&wire.BranchFiltered == 0 && to.runsOnTo(placeOf(m.tables, s.next)) {
		return m.emit(wire.KindRange, wire.Branch{From: s.to, To: s.next}, s.Context, s.count)
	}
	return nil
}

func (m *BranchCache) emit(kind wire.RowKind, b wire.Branch, context Context, count uint64) error {
	b.Cycles = 0
	m.sum = BranchSum{b, context, kind, count}
	return m.visit(&m.sum)
}

// Flush gives up all sums. It must be called before their IDs lose their meaning.
func (m *BranchCache) Flush() error {
	for _, index := range m.used {
		if err := m.evict(&m.slots[index]); err != nil {
			return err
		}
	}
	m.used = m.used[:0]
	return nil
}

// place locates an end of a branch. The zero value is nowhere.
type place struct {
	object   wire.ObjectID
	isOffset bool
	position uint64 // in the object if isOffset, else in the process
}

func placeOf(t *wire.Tables, id wire.FrameID) place {
	f := t.Frame(id)
	if f.Offset.Known {
		return place{t.Mapping(f.Mapping).Object, true, f.Offset.Value}
	}
	if f.Address.Value == 0 {
		return place{}
	}
	return place{t.Mapping(f.Mapping).Object, false, f.Address.Value}
}

// runsOnTo reports whether code could get from p to end without a jump. Where
// it could not, the hardware repeated an entry or filtered some out.
func (p place) runsOnTo(end place) bool {
	return p != (place{}) && p.object == end.object && p.isOffset == end.isOffset && p.position <= end.position
}
