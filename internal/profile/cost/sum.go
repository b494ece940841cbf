package cost

import (
	"math/bits"

	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// Keep lists the fields that a caller of [EachSum] looks at, beside event, stack and
// [wire.Sample.Fields].
type Keep struct{ Thread, Labels, CPU, Cut, Time bool }

// Context is what summed rows agree in, beside their code. Fields that are not kept are zero.
type Context struct {
	Event  wire.EventID
	thread wire.ThreadID
	labels wire.LabelsID
	// Not an Opt, whose padding would make == compare field by field.
	cpu           uint32
	hasCPU, isCut uint16
}

func (k Keep) contextOf(s *wire.Sample) Context {
	c := Context{Event: s.Event}
	if k.Thread {
		c.thread = s.Thread
	}
	if k.Labels {
		c.labels = s.Labels
	}
	if k.CPU && s.CPU.Known {
		c.cpu, c.hasCPU = s.CPU.Value, 1
	}
	if k.Cut && s.Cut {
		c.isCut = 1
	}
	return c
}

func (c Context) hash() uint32 {
	ids := uint32(c.thread) ^ bits.RotateLeft32(uint32(c.Event), 12) ^ bits.RotateLeft32(uint32(c.labels), 16)
	return (ids ^ c.cpu<<20) * 0x9e3779b1
}

// Row returns a row that has only the context's fields.
func (c Context) Row() wire.Sample {
	return wire.Sample{
		Event: c.Event, Thread: c.thread, Labels: c.labels,
		CPU: wire.Opt[uint32]{Value: c.cpu, Known: c.hasCPU != 0}, Cut: c.isCut != 0,
	}
}

// EachSum is like r.Each for a caller that only adds rows up. It first sums
// many of the samples that agree in event, stack and the kept fields, so that a
// hot stack is looked at seldom. The rows that visit gets are in no useful
// order, and have only those fields. Branch and range rows are left out.
func EachSum(r *wire.Reader, keep Keep, visit func(*wire.Sample) error) error {
	sums := NewRowCache(keep, visit)
	defer r.OnGenerationEnd(sums.Flush)()
	return r.Each(sums.Add)
}

// sumBits is small enough for the processor's cache, and large enough for the
// hot stacks of a service.
const sumBits = 14

// RowCache is a direct-mapped cache of sums: a row pushes out the one in its slot.
type RowCache struct {
	keep   Keep
	visit  func(*wire.Sample) error
	slots  []sum
	used   []uint16     // so that many small inputs do not each cost a scan of the slots
	newest wire.StackID // so far in this generation
	row    wire.Sample
}

type sum struct {
	context Context
	stack   wire.StackID
	inUse   bool
	totals  spill.Totals
}

// NewRowCache returns a cache that gives its sums to visit.
func NewRowCache(keep Keep, visit func(*wire.Sample) error) *RowCache {
	return &RowCache{keep: keep, visit: visit, slots: make([]sum, 1<<sumBits)}
}

// Add takes a row, and ignores it unless it is a sample.
func (m *RowCache) Add(s *wire.Sample) error {
	if s.Kind != wire.KindSample {
		return nil
	}
	context, totals := m.keep.contextOf(s), spill.TotalsOf(s)
	if len(s.Fields) > 0 || m.keep.Time { // such rows are all different
		m.row = context.Row()
		m.row.Stack, m.row.Count, m.row.Weight = s.Stack, s.Count, s.Weight
		m.row.Time, m.row.Fields = s.Time, s.Fields
		return m.visit(&m.row)
	}
	// Most stacks of a large profile never come again, and now is when they are in the processor's cache.
	if s.Stack > m.newest {
		m.newest = s.Stack
		return m.emit(&sum{context: context, stack: s.Stack, totals: totals})
	}
	index := (uint32(s.Stack) + context.hash()>>(32-sumBits)) % (1 << sumBits)
	slot := &m.slots[index]
	switch {
	case !slot.inUse:
		m.used = append(m.used, uint16(index))
	case slot.stack == s.Stack && slot.context == context && slot.totals.Uncounted == totals.Uncounted:
		return slot.totals.Add(totals)
	default:
		if err := m.emit(slot); err != nil {
			return err
		}
	}
	*slot = sum{context, s.Stack, true, totals}
	return nil
}

func (m *RowCache) emit(slot *sum) error {
	m.row = slot.context.Row()
	m.row.Stack, m.row.Count, m.row.Weight = slot.stack, slot.totals.KnownCount(), slot.totals.Weight
	return m.visit(&m.row)
}

// Flush gives up all sums. It must be called before their IDs lose their meaning.
func (m *RowCache) Flush() error {
	for _, index := range m.used {
		if err := m.emit(&m.slots[index]); err != nil {
			return err
		}
		m.slots[index].inUse = false
	}
	m.used, m.newest = m.used[:0], 0
	return nil
}
