package perffile

import (
	"encoding/binary"
	"math/bits"

	"github.com/profpipe/profpipe/internal/format/tracepoint"
	"github.com/profpipe/profpipe/wire"
)

// Sample is a SAMPLE record, as far as the last field that has a place in a stream.
// Its slices are parts of the record.
type Sample struct {
	Mode   wire.Mode
	IP     wire.Opt[uint64]
	Task   wire.Opt[Task]
	Time   wire.Opt[wire.Nanos]
	CPU    wire.Opt[uint32]
	Period uint64

	// Counters is what a group read gave; each stands for a sample of its own event.
	Counters []Counter
	Chain    []byte // words, leaf first; see Context
	Branches []byte // entries of BranchSize bytes, newest first
	// LacksUserFrames is for the reader to set, if the deferred part of Chain never came.
	LacksUserFrames bool

	Registers []byte // of user mode
	Is32Bit   bool
	Stack     []byte // the valid part of the user stack's dump
	DumpSize  int

	Payload []byte // of a tracepoint
	Access  tracepoint.Access
	Cgroup  uint64 // its ID, or 0
}

// Counter is the value of an event since the recording began.
type Counter struct{ ID, Value uint64 }

// Sample decodes a SAMPLE record of event e into s, whose memory it reuses.
func (r *Recording) Sample(rec *Record, e *Event, s *Sample) bool {
	c, fields := r.cursor(rec.Body), e.sampleType
	*s = Sample{Mode: rec.Mode(), Period: e.Period, Counters: s.Counters[:0]}
	if fields&hasIdentifier != 0 {
		c.u64()
	}
	if fields&hasIP != 0 {
		s.IP = wire.Some(c.u64())
	}
	if fields&hasTID != 0 {
		s.Task = wire.Some(c.task())
	}
	if fields&hasTime != 0 {
		// perf record --off-cpu marks its sums with times at the top of the range.
		time := wire.Nanos(c.u64())
		if time >= 0 {
			s.Time = wire.Some(time)
		}
	}
	if fields&hasAddr != 0 {
		s.Access.Address = c.u64()
	}
	c.bytes(uint64(e.span(hasID | hasStreamID)))
	if fields&hasCPU != 0 {
		cpu := c.u32()
		c.u32() // reserved
		if int32(cpu) >= 0 {
			s.CPU = wire.Some(cpu)
		}
	}
	if fields&hasPeriod != 0 {
		s.Period = c.u64()
	}
	if fields&hasRead != 0 {
		s.readCounters(&c, e)
	}
	if fields&hasCallchain != 0 {
		s.Chain = c.array(c.u64(), 8)
	}
	if fields&hasRaw != 0 {
		s.Payload = c.bytes(uint64(c.u32()))
		if e.IsOffCPU() && !s.readWait(r.cursor(s.Payload)) {
			return false
		}
	}
	if fields&(hasBranchStack|hasUserRegisters|hasUserStack) != 0 {
		s.readTail(&c, e)
	}
	if fields&lastFields != 0 {
		s.readLastFields(c, e)
	}
	return !c.short
}

func (s *Sample) readCounters(c *cursor, e *Event) {
	skip := func(fields uint64) { c.bytes(8 * uint64(bits.OnesCount64(e.readFormat&fields))) }
	members, group := uint64(1), e.readFormat&readGroup != 0
	if group {
		members = c.u64()
		skip(readTimeEnabled | readTimeRunning)
	}
	for ; members > 0 && !c.short; members-- {
		value := c.u64()
		if !group {
			skip(readTimeEnabled | readTimeRunning)
		}
		if e.readFormat&readID != 0 {
			s.Counters = append(s.Counters, Counter{c.u64(), value})
		}
		skip(readLost)
	}
}

func (s *Sample) readTail(c *cursor, e *Event) {
	if e.sampleType&hasBranchStack != 0 {
		count := c.u64()
		if e.branchSampling&branchHardIndex != 0 {
			c.u64()
		}
		s.Branches = c.array(count, BranchSize)
		if e.branchCounters && e.sampleType&(hasUserRegisters|hasUserStack|lastFields) != 0 {
			c.array(count, 8)
		}
	}
	if e.sampleType&hasUserRegisters != 0 {
		s.readRegisters(c, e.UserRegisters)
	}
	if e.sampleType&hasUserStack != 0 {
		dump := c.bytes(c.u64())
		if len(dump) > 0 {
			s.DumpSize, s.Stack = len(dump), dump[:min(c.u64(), uint64(len(dump)))]
		}
	}
}

func (s *Sample) readRegisters(c *cursor, mask uint64) {
	const abi32, abiSIMD = 1 << 0, 1 << 2
	abi := c.u64()
	if abi == 0 {
		return // a kernel thread has none
	}
	s.Is32Bit = abi&abi32 != 0
	s.Registers = c.array(uint64(bits.OnesCount64(mask)), 8)
	if abi&abiSIMD != 0 {
		vectors, vectorWords, predicates, predicateWords := c.u64(), c.u64(), c.u64(), c.u64()
		c.array(vectors*vectorWords+predicates*predicateWords, 8)
	}
}

// Markers among the entries of a call chain.
const (
	FirstContext = 1<<64 - 4095
	// ContextDeferred is before user frames that the kernel walked later, on its way back to user mode.
	ContextDeferred = 1<<64 - 640
)

// Context returns the privilege level that a marker, from FirstContext up, gives the entries after it.
func Context(marker uint64) wire.Mode {
	switch -marker {
	case 32:
		return wire.ModeHypervisor
	case 128:
		return wire.ModeKernel
	case 512, 640:
		return wire.ModeUser
	case 2176:
		return wire.ModeGuestKernel
	case 2560:
		return wire.ModeGuestUser
	}
	return wire.ModeUnknown
}

// TakeCookie removes from the chain the cookie that stands for user frames still to come, if it has one.
func (s *Sample) TakeCookie(o Order) (cookie uint64, deferred bool) {
	end := len(s.Chain) - 16
	if end < 0 || o.U64(s.Chain[end:]) != ContextDeferred {
		return 0, false
	}
	cookie, s.Chain = o.U64(s.Chain[end+8:]), s.Chain[:end+8]
	return cookie, true
}

// BranchSize is that of an entry of a branch stack.
const BranchSize = 24

// Branch is a taken branch.
type Branch struct{ From, To uint64 }

// Branch decodes the ends of the entry at the start of b.
func (o Order) Branch(b []byte) Branch { return Branch{o.U64(b), o.U64(b[8:])} }

// IsNotTaken reports whether that entry is a conditional branch that fell through, as Arm SPE records them.
func (o Order) IsNotTaken(b []byte) bool { return o.field(o.U64(b[16:]), 33, 1) != 0 }

// BranchInfo decodes the flags and cycles of that entry.
// The first flags of perf_branch_entry are those of wire, in order.
func (o Order) BranchInfo(b []byte) (flags wire.BranchFlags, cycles uint16) {
	if o.Big {
		return wire.BranchFlags(bits.Reverse8(b[16]) & 0xf), uint16(binary.BigEndian.Uint32(b[16:]) >> 12)
	}
	return wire.BranchFlags(b[16] & 0xf), uint16(binary.LittleEndian.Uint32(b[16:]) >> 4)
}
