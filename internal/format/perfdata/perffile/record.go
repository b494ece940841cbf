package perffile

import (
	"fmt"
	"strings"

	"github.com/profpipe/profpipe/wire"
)

// Type is the type of a record.
type Type uint32

// The types that are acted on. Those from 64 up are perf's own, and have no event and no time.
const (
	TypeMmap          Type = 1
	TypeLost          Type = 2
	TypeComm          Type = 3
	TypeExit          Type = 4
	TypeFork          Type = 7
	TypeSample        Type = 9
	TypeMmap2         Type = 10
	TypeLostSamples   Type = 13
	TypeSwitch        Type = 14
	TypeSwitchCPUWide Type = 15
	TypeKernelSymbol  Type = 17
	TypeCgroup        Type = 19
	TypeDeferredChain Type = 22
	TypeAttr          Type = 64
	TypeEventType     Type = 65
	TypeTracingData   Type = 66
	TypeBuildID       Type = 67
	TypeFinishedRound Type = 68
	TypeAuxtrace      Type = 71
	TypeStat          Type = 76
	TypeEventUpdate   Type = 78
	TypeFeature       Type = 80
	TypeCompressed    Type = 81
	TypeCompressed2   Type = 83

	lastPerfType Type = 86
)

// Known reports whether some version of Linux or perf, up to 7.0, defines the type.
func (t Type) Known() bool {
	return t >= TypeMmap && t <= TypeDeferredChain || t >= TypeAttr && t <= lastPerfType
}

// String returns the name of the type, without PERF_RECORD_.
func (t Type) String() string {
	switch {
	case !t.Known():
		return fmt.Sprintf("UNKNOWN(%d)", uint32(t))
	case t < TypeAttr:
		return strings.Fields(`
			MMAP LOST COMM EXIT THROTTLE UNTHROTTLE FORK READ SAMPLE MMAP2 AUX ITRACE_START LOST_SAMPLES
			SWITCH SWITCH_CPU_WIDE NAMESPACES KSYMBOL BPF_EVENT CGROUP TEXT_POKE AUX_OUTPUT_HW_ID
			CALLCHAIN_DEFERRED`)[t-TypeMmap]
	}
	return strings.Fields(`
			ATTR EVENT_TYPE TRACING_DATA BUILD_ID FINISHED_ROUND ID_INDEX AUXTRACE_INFO AUXTRACE
			AUXTRACE_ERROR THREAD_MAP CPU_MAP STAT_CONFIG STAT STAT_ROUND EVENT_UPDATE TIME_CONV FEATURE
			COMPRESSED FINISHED_INIT COMPRESSED2 BPF_METADATA SCHEDSTAT_CPU SCHEDSTAT_DOMAIN`)[t-TypeAttr]
}

const headerSize = 8

// Record is one record, not yet decoded. It is good until the function that received it returns.
// It goes by pointer, as a copy just after its small fields were set stalls the processor.
type Record struct {
	Type Type
	Misc uint16
	Body []byte // without the header
	// Offset is where it lies in its file, or where the compressed record that completed it does.
	Offset int64
}

// Size returns the size that the record's header states.
func (rec *Record) Size() int { return headerSize + len(rec.Body) }

// split takes the bytes of a whole record.
func (rec *Record) split(b []byte, o Order) {
	rec.Type = Type(o.U32(b))
	rec.Misc = o.U16(b[4:])
	rec.Body = b[headerSize:]
}

func (r *Recording) cursor(b []byte) cursor { return cursor{rest: b, order: r.Order} }

// Mode returns the privilege level to which the record belongs.
func (rec *Record) Mode() wire.Mode {
	return [8]wire.Mode{
		1: wire.ModeKernel, 2: wire.ModeUser, 3: wire.ModeHypervisor, 4: wire.ModeGuestKernel, 5: wire.ModeGuestUser,
	}[rec.Misc&7]
}

// Bits of a record's misc field, whose meaning depends on its type.
const (
	miscProcTimeout = 1 << 12
	miscMmapData    = 1 << 13
	miscCommExec    = 1 << 13
	miscForkExisted = 1 << 13
	miscMmapBuildID = 1 << 14
	miscLostByBPF   = 1 << 15
)

// Task names a thread and its process.
type Task = struct{ PID, TID wire.PID }

func (c *cursor) task() Task { return Task{wire.PID(c.u32()), wire.PID(c.u32())} }

// Mmap is an MMAP or MMAP2 record.
type Mmap struct {
	Task
	Start, Length, Offset  uint64
	Major, Minor           uint32 // of the device
	Inode, InodeGeneration uint64
	BuildID                string
	Path                   []byte
	Executable             bool
	HugeTLB                bool // it was made with MAP_HUGETLB
	// Incomplete is set on the last mapping that perf listed of a process before it gave up.
	Incomplete bool
}

// Mmap decodes an MMAP or MMAP2 record. Like the other decoders, it reports whether the record was long enough.
func (r *Recording) Mmap(rec *Record) (Mmap, bool) {
	c := r.cursor(rec.Body)
	m := Mmap{
		Task: c.task(), Start: c.u64(), Length: c.u64(), Offset: c.u64(),
		Executable: rec.Misc&miscMmapData == 0, Incomplete: rec.Misc&miscProcTimeout != 0,
	}
	var protection uint32
	if rec.Type == TypeMmap2 {
		file := c.bytes(24)
		if len(c.rest) == 0 {
			return m, false
		}
		if rec.Misc&miscMmapBuildID != 0 {
			m.BuildID = buildID(file[4:], int(file[0]))
		} else {
			m.Major, m.Minor = r.Order.U32(file), r.Order.U32(file[4:])
			m.Inode, m.InodeGeneration = r.Order.U64(file[8:]), r.Order.U64(file[16:])
		}
		// A RHEL 7 kernel has the path here, in place of the protection and flags.
		if c.rest[0] != '/' && c.rest[0] != '[' {
			protection = c.u32()
			m.HugeTLB = c.u32()&r.hugeTLBFlag() != 0
		}
	}
	m.Path = untilNUL(c.rest)
	if protection&protectionJITSymbols != 0 {
		r.markCompiled(m.Path)
	}
	return m, !c.short
}

// hugeTLBFlag returns MAP_HUGETLB, as the recorded machine numbers it.
func (r *Recording) hugeTLBFlag() uint32 {
	if strings.HasPrefix(r.Source.Arch, "mips") {
		return 0x80000
	}
	return 0x40000
}

// Comm is a COMM record.
type Comm struct {
	Task
	Name []byte
	Exec bool
}

// Comm decodes a COMM record.
func (r *Recording) Comm(rec *Record) (Comm, bool) {
	c := r.cursor(rec.Body)
	comm := Comm{Task: c.task(), Name: untilNUL(c.rest), Exec: rec.Misc&miscCommExec != 0}
	return comm, !c.short
}

// Fork is a FORK or EXIT record.
type Fork struct {
	Task
	Parent Task
	Time   uint64
	// Existed is set if perf made the record up, for a task older than the recording.
	Existed bool
}

// Fork decodes a FORK or EXIT record.
func (r *Recording) Fork(rec *Record) (Fork, bool) {
	c := r.cursor(rec.Body)
	pids, tids := c.task(), c.task()
	f := Fork{
		Task: Task{pids.PID, tids.PID}, Parent: Task{pids.TID, tids.TID}, Time: c.u64(),
		Existed: rec.Misc&miscForkExisted != 0,
	}
	return f, !c.short
}

// KernelSymbol is a KSYMBOL record, which tells of a BPF program or a trampoline.
type KernelSymbol struct {
	Start, Length uint64
	Name          []byte
	Removed       bool
}

// KernelSymbol decodes a KSYMBOL record.
func (r *Recording) KernelSymbol(rec *Record) (KernelSymbol, bool) {
	c := r.cursor(rec.Body)
	s := KernelSymbol{Start: c.u64(), Length: uint64(c.u32())}
	kindAndFlags := c.bytes(4)
	if kindAndFlags != nil {
		s.Removed = r.Order.U16(kindAndFlags[2:])&1 != 0
	}
	s.Name = untilNUL(c.rest)
	return s, !c.short
}

// Lost decodes a LOST or LOST_SAMPLES record. Samples that a BPF filter dropped on purpose count as none.
func (r *Recording) Lost(rec *Record) (uint64, bool) {
	c := r.cursor(rec.Body)
	if rec.Type == TypeLost {
		c.u64() // ID
	} else if rec.Misc&miscLostByBPF != 0 {
		return 0, true
	}
	count := c.u64()
	return count, !c.short
}

// DeferredChain is a CALLCHAIN_DEFERRED record: the user frames of the samples that carry its cookie.
type DeferredChain struct {
	Task   wire.Opt[Task]
	Cookie uint64
	Chain  []byte
}

// DeferredChain decodes a CALLCHAIN_DEFERRED record of event e.
func (r *Recording) DeferredChain(rec *Record, e *Event) (DeferredChain, bool) {
	c := r.cursor(rec.Body)
	d := DeferredChain{Cookie: c.u64(), Chain: c.array(c.u64(), 8)}
	if e.trailer() > 0 && e.sampleType&hasTID != 0 {
		c.bytes(uint64(len(c.rest) - e.trailer()))
		d.Task = wire.Some(c.task())
	}
	return d, !c.short
}

// readOwnRecord takes in what one of perf's own records says of the recording.
func (r *Recording) readOwnRecord(rec *Record) error {
	c, whole := r.cursor(rec.Body), true
	switch rec.Type {
	case TypeAttr:
		c.u32()
		size := max(c.u32(), minAttrSize)
		whole = uint64(size) <= uint64(len(rec.Body))
		if whole {
			return r.addEvent(rec.Body[:size], rec.Body[size:])
		}
	case TypeEventType:
		r.readEventType(rec.Body)
	case TypeBuildID:
		whole = r.readBuildID(rec)
	case TypeFeature:
		f := feature(c.u64())
		whole = r.readFeature(f, c.rest)
	case TypeEventUpdate:
		const updateName = 2
		kind := c.u64()
		e := r.byID[c.u64()]
		if kind == updateName && e != nil {
			e.name = string(untilNUL(c.rest))
		}
	default:
	}
	if !whole {
		r.Malformed(rec)
	}
	return nil
}

// Malformed reports a record that is too short for what it should hold.
func (r *Recording) Malformed(rec *Record) {
	r.job.CutShortf("byte %d: a %v record is damaged, and was skipped", rec.Offset, rec.Type)
}
