// Package perfdatatest writes perf.data of every kind, for tests. It shares no
// code or constant with the reader, so that a mistake in one shows against the other.
//
//	b := perfdatatest.New(perfdatatest.Event{Name: "cycles", Fields: perfdatatest.Usual | perfdatatest.BranchStack})
//	b.Comm(1, task, "prog")
//	b.Mmap(2, perfdatatest.Mmap{Task: task, Start: 0x400000, Length: 0x1000, Path: "/opt/demo/prog"})
//	b.Sample(perfdatatest.Sample{Task: task, Time: 3, IP: 0x400010, Period: 1})
//	data := b.File()
package perfdatatest

import (
	"encoding/binary"
	"math/bits"
)

// Fields is perf_event_attr.sample_type.
type Fields uint64

// The fields of a sample.
const (
	IP Fields = 1 << iota
	TID
	Time
	Addr
	Read
	Callchain
	ID
	CPU
	Period
	StreamID
	Raw
	BranchStack
	UserRegisters
	UserStack
	Weight
	DataSource
	Identifier
	Transaction
	InterruptRegisters
	PhysicalAddr
	Aux
	Cgroup
	DataPageSize
	CodePageSize

	// Usual is what perf record asks for with no flags.
	Usual = IP | TID | Time | Period
)

// Bits of Event.ReadFormat.
const (
	ReadTimeEnabled = 1 << iota
	ReadTimeRunning
	ReadID
	ReadGroup
	ReadLost
)

// Bits of Event.BranchSampling.
const (
	BranchAny       = 1 << 3
	BranchCallStack = 1 << 11
	BranchHardIndex = 1 << 17
	BranchCounters  = 1 << 19
)

// Flags holds the bit-fields of perf_event_attr.
type Flags uint64

// Some of the flags. SampleIDAll is set unless Builder.NoSampleIDAll is.
const (
	Inherit           Flags = 1 << 1
	ExcludeUser       Flags = 1 << 4
	ExcludeKernel     Flags = 1 << 5
	ExcludeHypervisor Flags = 1 << 6
	Frequency         Flags = 1 << 10
	sampleIDAll       Flags = 1 << 18
	ExcludeGuest      Flags = 1 << 20
	NoKernelChain     Flags = 1 << 21
	// MonotonicClock is use_clockid, with CLOCK_MONOTONIC.
	MonotonicClock Flags = 1 << 25
)

// Values of Event.Type.
const (
	Hardware = iota
	Software
	Tracepoint
	Cache
	RawEvent
)

// Event is a perf_event_attr. Event i of a Builder has the IDs IDOf(i) and the one after.
type Event struct {
	Name           string // "" leaves it to the reader
	Type           uint32
	Config         uint64
	Period         uint64 // or the frequency
	Fields         Fields
	Flags          Flags
	Precise        uint64
	ReadFormat     uint64
	BranchSampling uint64
	Registers      uint64 // the mask of user registers
	MaxStack       uint16
}

// IDOf returns the first ID of event i.
func IDOf(i int) uint64 { return uint64(100 + 2*i) }

// Builder gathers a recording. Set its fields before adding records.
type Builder struct {
	Events              []Event
	BigEndian           bool
	Words32             bool // longs have 32 bits
	AttrSize            int
	NoSampleIDAll       bool
	Grouped             bool // the events form one group
	Host, Release, Arch string
	Command             []string
	BuildIDs            []BuildID
	Tracepoints         map[uint64]string // "system:name" by ID
	Features            map[int][]byte    // the bodies of further features, by number

	records [][]byte
}

// BuildID is an entry of the header's table.
type BuildID struct {
	Path   string
	ID     []byte
	Kernel bool
	Padded bool // as before Linux 5.11, its length is not stated
}

// New returns a Builder for an x86-64 machine.
func New(events ...Event) *Builder {
	return &Builder{Events: events, AttrSize: 128, Host: "demo", Release: "6.1.0-demo", Arch: "x86_64"}
}

// encoder appends fields in the recording's byte order.
type encoder struct {
	data  []byte
	order binary.AppendByteOrder
}

func (b *Builder) encoder() *encoder {
	if b.BigEndian {
		return &encoder{order: binary.BigEndian}
	}
	return &encoder{order: binary.LittleEndian}
}

func (e *encoder) u16(v uint16) *encoder { return e.bytes(e.order.AppendUint16(nil, v)) }

func (e *encoder) u32(values ...uint32) *encoder {
	for _, v := range values {
		e.data = e.order.AppendUint32(e.data, v)
	}
	return e
}

func (e *encoder) u64(values ...uint64) *encoder {
	for _, v := range values {
		e.data = e.order.AppendUint64(e.data, v)
	}
	return e
}

func (e *encoder) bytes(b []byte) *encoder {
	e.data = append(e.data, b...)
	return e
}

// padded appends text and at least one NUL, up to a multiple of 8 bytes.
func (e *encoder) padded(text string) *encoder { return e.bytes([]byte(text)).zeros(8 - len(text)%8) }

func (e *encoder) counted(text string) *encoder { return e.u32(uint32(len(text)/8*8 + 8)).padded(text) }

func (e *encoder) zeros(n int) *encoder { return e.bytes(make([]byte, n)) }

// bitFields appends one-bit flags and one wider field, as a C compiler of that byte order lays them out.
func (e *encoder) bitFields(flags, field uint64, first, width int) *encoder {
	if e.order == binary.BigEndian {
		return e.u64(bits.Reverse64(flags) | field<<(64-first-width))
	}
	return e.u64(flags | field<<first)
}

func (b *Builder) attr(event Event) []byte {
	if !b.NoSampleIDAll {
		event.Flags |= sampleIDAll
	}
	const clockMonotonic = 1
	e := b.encoder().u32(event.Type, uint32(b.AttrSize)).u64(event.Config, event.Period, uint64(event.Fields),
		event.ReadFormat)
	e.bitFields(uint64(event.Flags), event.Precise, 15, 2).zeros(24).u64(event.BranchSampling,
		event.Registers).u32(8192, clockMonotonic)
	e.zeros(12).u16(event.MaxStack)
	return e.zeros(b.AttrSize).data[:b.AttrSize]
}
