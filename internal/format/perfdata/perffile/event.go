package perffile

import (
	"fmt"
	"math/bits"

	"github.com/profpipe/profpipe/internal/format/tracepoint"
)

// Bits of perf_event_attr.sample_type.
const (
	hasIP = 1 << iota
	hasTID
	hasTime
	hasAddr
	hasRead
	hasCallchain
	hasID
	hasCPU
	hasPeriod
	hasStreamID
	hasRaw
	hasBranchStack
	hasUserRegisters
	hasUserStack
	hasWeight
	hasDataSource
	hasIdentifier
	hasTransaction
	hasInterruptRegisters
	hasPhysicalAddress
	hasAux
	hasCgroup
	hasDataPageSize
	hasCodePageSize
	hasWeightStruct
)

// Bits of perf_event_attr.read_format.
const (
	readTimeEnabled = 1 << iota
	readTimeRunning
	readID
	readGroup
	readLost
)

// Bits of perf_event_attr.branch_sample_type.
const (
	branchAny       = 1 << 3
	branchKinds     = 1<<4 | 1<<5 | 1<<6 | 1<<10 | 1<<12 | 1<<13 // calls, returns, and conditional and indirect jumps
	branchCallStack = 1 << 11
	branchHardIndex = 1 << 17
	branchCounters  = 1 << 19
)

// Places of the bit-fields of perf_event_attr.
const (
	flagInherit       = 1
	flagExcludeUser   = 4
	flagExcludeKernel = 5
	flagExcludeHV     = 6
	flagFrequency     = 10
	flagPrecise       = 15
	flagSampleIDAll   = 18
	flagExcludeHost   = 19
	flagExcludeGuest  = 20
	flagUseClockID    = 25
	flagContextSwitch = 26
)

const (
	minAttrSize   = 64
	knownAttrSize = 112 // the fields beyond this are of no use here
	// MaxEvents and maxIDs are far above every tracepoint of a kernel on every CPU of a server.
	MaxEvents = 1 << 16
	maxIDs    = 1 << 22
)

// Event is one perf_event_attr, and what the recording says of it.
type Event struct {
	Index int // in Recording.Events

	Period    uint64 // fixed, or 0
	Frequency uint64 // requested, or 0
	// UserRegisters is the mask of the registers in a sample.
	UserRegisters uint64
	// Clock is the clockid_t of the samples' times, or -1 for perf's own clock.
	Clock int32
	// CountsPerThread is set if each thread has its own counter under one ID.
	CountsPerThread bool
	// CallStack is set if the branch stack holds the calls that have not returned.
	CallStack bool
	// FiltersBranches is set if the branch stack leaves some kinds of branch out.
	FiltersBranches bool
	// MaxStack is the most entries of a call chain, or 0 if that was left to the kernel.
	MaxStack int

	name                                   string
	order                                  Order
	kind, size, breakpointKind             uint32
	config, breakpoint, flags              uint64
	sampleType, readFormat, branchSampling uint64
	branchCounters                         bool
	interruptRegisters                     uint64
	format                                 *tracepoint.Format
}

func (e *Event) flag(place int) bool { return e.order.field(e.flags, place, 1) != 0 }

// HasPeriod reports whether the event's samples have a known period.
// Only a frequency, with no period in the samples and no counter to read, leaves it unknown.
func (e *Event) HasPeriod() bool { return e.Frequency == 0 || e.sampleType&(hasPeriod|hasRead) != 0 }

// span returns the length of those of the given one-word fields that the event's samples have.
func (e *Event) span(fields uint64) int { return 8 * bits.OnesCount64(e.sampleType&fields) }

// addEvent defines an event from its attributes, which may be of any version, and its IDs.
func (r *Recording) addEvent(attr, ids []byte) error {
	if len(r.Events) == MaxEvents || len(r.byID)+len(ids)/8 > maxIDs {
		return fmt.Errorf("the recording is over the limit of %d events or %d event IDs", MaxEvents, maxIDs)
	}
	var b [knownAttrSize]byte
	copy(b[:], attr)
	o := r.Order
	e := &Event{
		Index: len(r.Events), order: o, Clock: -1,
		kind: o.U32(b[0:]), size: uint32(len(attr)), config: o.U64(b[8:]), Period: o.U64(b[16:]),
		sampleType: o.U64(b[24:]), readFormat: o.U64(b[32:]), flags: o.U64(b[40:]),
		breakpointKind: o.U32(b[52:]), breakpoint: o.U64(b[56:]),
		branchSampling: o.U64(b[72:]), UserRegisters: o.U64(b[80:]), interruptRegisters: o.U64(b[96:]),
	}
	if e.flag(flagFrequency) {
		e.Period, e.Frequency = 0, e.Period
	}
	if e.flag(flagUseClockID) {
		e.Clock = int32(o.U32(b[92:]))
	}
	e.CountsPerThread = e.flag(flagInherit) && e.sampleType&hasTID != 0
	e.CallStack = e.sampleType&hasBranchStack != 0 && e.branchSampling&branchCallStack != 0
	e.MaxStack = int(o.U16(b[108:]))
	e.FiltersBranches = e.CallStack || e.branchSampling&branchKinds != 0 && e.branchSampling&branchAny == 0
	e.branchCounters = e.branchSampling&branchCounters != 0
	r.Events = append(r.Events, e)
	for position := range len(ids) / 8 {
		id := o.U64(ids[8*position:])
		r.byID[id] = e
		if e.sampleType&hasCPU == 0 {
			r.idPositions[id] = uint32(position)
		}
	}
	return nil
}

// EventByID returns the event that has an ID, or nil.
func (r *Recording) EventByID(id uint64) *Event {
	// The IDs of a recording are nearly consecutive, so this seldom misses.
	recent := &r.recentIDs[id%uint64(len(r.recentIDs))]
	if recent.id != id || recent.event == nil {
		recent.id, recent.event = id, r.byID[id]
	}
	return recent.event
}

// Ambiguous reports whether the recording has several sampling events, and samples that do not say which is theirs.
func (r *Recording) Ambiguous() bool {
	sampling := 0
	for _, e := range r.Events {
		if !e.isDummy() {
			sampling++
		}
	}
	return sampling > 1 && r.Events[0].sampleType&(hasID|hasIdentifier) == 0
}

// Owner returns the event of a record that the kernel made. It is nil before
// any event is defined, and for a sample with an unknown ID.
func (r *Recording) Owner(rec *Record) *Event {
	if len(r.Events) == 0 {
		return nil
	}
	first, isSample := r.Events[0], rec.Type == TypeSample
	if len(r.Events) == 1 || first.sampleType&(hasID|hasIdentifier) == 0 || !isSample && !first.flag(flagSampleIDAll) {
		return first
	}
	var at int
	switch identifier := first.sampleType&hasIdentifier != 0; {
	case isSample && identifier:
	case isSample:
		at = first.span(hasIP | hasTID | hasTime | hasAddr)
	case identifier:
		at = len(rec.Body) - 8
	default:
		at = len(rec.Body) - 8 - first.span(hasStreamID|hasCPU)
	}
	id := r.word(rec, at)
	if e := r.EventByID(id); e != nil || isSample && id != 0 {
		return e
	}
	return first // perf gives ID 0 to the records that it makes up
}

// word returns the number at an offset in a record's body, or 0 if that lies outside it.
func (r *Recording) word(rec *Record, at int) uint64 {
	if at < 0 || at+8 > len(rec.Body) {
		return 0
	}
	return r.Order.U64(rec.Body[at:])
}

// trailer returns the length of the sample_id fields that end the event's records, other than samples.
func (e *Event) trailer() int {
	if e == nil || !e.flag(flagSampleIDAll) {
		return 0
	}
	return e.span(hasTID | hasTime | hasID | hasStreamID | hasCPU | hasIdentifier)
}

// Time returns the time by which a record of event e is to be ordered, or 0 if it takes effect at once.
func (r *Recording) Time(rec *Record, e *Event) uint64 {
	// Where only samples have times, sorting would move them past the records that explain them.
	if e == nil || e.sampleType&hasTime == 0 || !e.flag(flagSampleIDAll) {
		return 0
	}
	at := e.span(hasIdentifier | hasIP | hasTID)
	if rec.Type != TypeSample {
		at = len(rec.Body) - e.trailer() + e.span(hasTID)
	}
	if time := r.word(rec, at); time != 1<<64-1 {
		return time
	}
	return 0
}
