package perffile

import (
	"math/bits"
	"slices"

	"github.com/profpipe/profpipe/internal/format/tracepoint"
	"github.com/profpipe/profpipe/wire"
)

// lastFields are the parts of a sample after its user stack that are of use.
const lastFields = hasWeight | hasWeightStruct | hasDataSource | hasCgroup

// HasDetails reports whether the event's samples have a payload, an access or a cgroup.
func (e *Event) HasDetails() bool { return e.sampleType&(hasAddr|hasRaw|lastFields) != 0 }

// readLastFields reads what follows the user stack. It takes a copy of the cursor,
// as a sample that lacks these fields is still of use.
func (s *Sample) readLastFields(c cursor, e *Event) {
	if e.sampleType&hasWeight != 0 {
		s.Access.Latency = c.u64()
	} else if e.sampleType&hasWeightStruct != 0 {
		s.Access.Latency = uint64(uint32(c.u64())) // var1_dw is the low half in both byte orders
	}
	if e.sampleType&hasDataSource != 0 {
		s.Access.Source = c.u64()
	}
	c.bytes(uint64(e.span(hasTransaction)))
	if e.sampleType&hasInterruptRegisters != 0 {
		var unused Sample
		unused.readRegisters(&c, e.interruptRegisters)
	}
	c.bytes(uint64(e.span(hasPhysicalAddress)))
	if e.sampleType&hasCgroup != 0 {
		s.Cgroup = c.u64()
	}
}

// Format returns the description of a tracepoint's payloads, or nil if the recording has none.
func (r *Recording) Format(e *Event) *tracepoint.Format {
	if e.format == nil && e.kind == kindTracepoint {
		if description := r.descriptions[e.config]; description != nil {
			e.format = tracepoint.ParseFormat(description, r.Order.Big)
		}
	}
	return e.format
}

// Cgroup decodes a CGROUP record, which gives the path of the ID that samples have.
func (r *Recording) Cgroup(rec *Record) (id uint64, path []byte, whole bool) {
	c := r.cursor(rec.Body)
	id = c.u64()
	return id, untilNUL(c.rest), !c.short
}

// HasSwitchRecords reports whether the recording was made with --switch-events.
func (r *Recording) HasSwitchRecords() bool {
	return slices.ContainsFunc(r.Events, func(e *Event) bool { return e.flag(flagContextSwitch) })
}

// Switch is a SWITCH or SWITCH_CPU_WIDE record.
type Switch struct {
	Task
	CPU            wire.Opt[uint32]
	Out, Preempted bool
}

// Switch decodes a switch of event e, and reports whether it names its task.
func (r *Recording) Switch(rec *Record, e *Event) (Switch, bool) {
	const miscOut, miscPreempted = 1 << 13, 1 << 14
	start := len(rec.Body) - e.trailer()
	if e.trailer() == 0 || start < 0 || e.sampleType&hasTID == 0 {
		return Switch{}, false
	}
	c := r.cursor(rec.Body[start:])
	s := Switch{Task: c.task(), Out: rec.Misc&miscOut != 0, Preempted: rec.Misc&miscPreempted != 0}
	if e.sampleType&hasCPU != 0 {
		c.bytes(uint64(e.span(hasTime | hasID | hasStreamID)))
		s.CPU = wire.Some(c.u32())
	}
	return s, true
}

// Buffer tells which CPU's ring buffer a record of event e came from. A recording of one command does not
// name the CPU, but it has an ID for each, and lists those of every event in the same order.
func (r *Recording) Buffer(rec *Record, e *Event) uint32 {
	start := len(rec.Body) - e.trailer() + e.span(hasTID|hasTime)
	identifier := len(rec.Body) - 8
	if rec.Type == TypeSample {
		start, identifier = e.span(hasIdentifier|hasIP|hasTID|hasTime|hasAddr), 0
	}
	switch {
	case e.sampleType&hasCPU != 0:
		cpu := r.word(rec, start+e.span(hasID|hasStreamID))
		if r.Order.Big {
			cpu = bits.RotateLeft64(cpu, 32)
		}
		return uint32(cpu)
	case e.sampleType&hasIdentifier != 0:
		return r.idPositions[r.word(rec, identifier)]
	case e.sampleType&hasID != 0:
		return r.idPositions[r.word(rec, start)]
	}
	return 0
}
