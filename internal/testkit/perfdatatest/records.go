package perfdatatest

import (
	"math/bits"
	"slices"
)

// Mode is the privilege level of a record.
type Mode uint16

// The levels. The zero value is user mode.
const (
	User Mode = iota
	Kernel
	Hypervisor
	GuestKernel
	GuestUser
)

func (m Mode) misc() uint16 { return [...]uint16{2, 1, 3, 4, 5}[m] }

// Markers in a call chain.
const (
	InHypervisor  = 1<<64 - 32
	InKernel      = 1<<64 - 128
	InUser        = 1<<64 - 512
	Deferred      = 1<<64 - 640 // a cookie follows
	InGuest       = 1<<64 - 2048
	InGuestKernel = 1<<64 - 2176
	InGuestUser   = 1<<64 - 2560
)

// Task names a thread and its process.
type Task struct{ PID, TID int32 }

func (e *encoder) task(t Task) *encoder { return e.u32(uint32(t.PID), uint32(t.TID)) }

func (b *Builder) record(kind uint32, misc uint16, body []byte) []byte {
	if len(body) > 0xffff-8 {
		panic("perfdatatest: a record is too large")
	}
	return b.encoder().u32(kind).u16(misc).u16(uint16(8 + len(body))).bytes(body).data
}

// Record adds a record of any type.
func (b *Builder) Record(kind uint32, misc uint16, body []byte) { b.Bytes(b.record(kind, misc, body)) }

// Bytes adds bytes in the place of a record.
func (b *Builder) Bytes(data []byte) { b.records = append(b.records, data) }

// Round adds a FINISHED_ROUND.
func (b *Builder) Round() { b.Record(68, 0, nil) }

// sideband adds a record of the last event, with the sample_id fields.
func (b *Builder) sideband(kind uint32, misc uint16, time uint64, task Task, e *encoder) {
	last := len(b.Events) - 1
	fields, id := b.Events[last].Fields, IDOf(last)
	if time == 0 { // as perf makes them up
		fields, id = b.Events[0].Fields, 0
	}
	if b.NoSampleIDAll {
		fields = 0
	}
	if fields&TID != 0 {
		e.task(task)
	}
	e.words(fields, []word{{Time, time}, {ID, id}, {StreamID, id}, {CPU, 0}, {Identifier, id}})
	b.Record(kind, misc, e.data)
}

type word struct {
	field Fields
	value uint64
}

func (e *encoder) words(fields Fields, words []word) {
	for _, w := range words {
		if fields&w.field != 0 {
			e.u64(w.value)
		}
	}
}

// Comm names a thread. Like any record, it is one that perf made up if its time is 0.
func (b *Builder) Comm(time uint64, task Task, name string) {
	b.sideband(3, 0, time, task, b.encoder().task(task).padded(name))
}

// Exec is Comm for a new program.
func (b *Builder) Exec(time uint64, task Task, name string) {
	b.sideband(3, 1<<13, time, task, b.encoder().task(task).padded(name))
}

// Fork starts a task, or at time 0 tells of an existing one.
func (b *Builder) Fork(time uint64, child, parent Task) {
	var misc uint16
	if time == 0 {
		misc = 1 << 13
	}
	b.sideband(7, misc, time, parent,
		b.encoder().task(Task{child.PID, parent.PID}).task(Task{child.TID, parent.TID}).u64(time))
}

// Exit ends a thread.
func (b *Builder) Exit(time uint64, task Task) {
	b.sideband(4, 0, time, task, b.encoder().task(Task{task.PID, 1}).task(Task{task.TID, 1}).u64(time))
}

// Mmap describes a mapping.
type Mmap struct {
	Task
	Mode                  Mode
	Start, Length, Offset uint64
	Path                  string
	Inode                 uint64
	Major, Minor          uint32
	BuildID               []byte
	Data                  bool // not executable
	Old                   bool // an MMAP record, not an MMAP2
	NoProtection          bool // as one RHEL 7 kernel wrote it
}

// Mmap adds a mapping.
func (b *Builder) Mmap(time uint64, m Mmap) {
	e := b.encoder().task(m.Task).u64(m.Start, m.Length, m.Offset)
	kind, misc, protection := uint32(10), m.Mode.misc(), uint32(5)
	if m.Data {
		misc, protection = misc|1<<13, 3
	}
	switch {
	case m.Old:
		kind = 1
	case m.BuildID != nil:
		misc |= 1 << 14
		e.bytes([]byte{byte(len(m.BuildID)), 0, 0, 0}).bytes(m.BuildID).zeros(20 - len(m.BuildID))
	default:
		e.u32(m.Major, m.Minor).u64(m.Inode, 0)
	}
	if !m.Old && !m.NoProtection {
		e.u32(protection, 2)
	}
	b.sideband(kind, misc, time, m.Task, e.padded(m.Path))
}

// KernelSymbol adds or removes a BPF program.
func (b *Builder) KernelSymbol(time, start uint64, length uint32, name string, removed bool) {
	var flags uint16
	if removed {
		flags = 1
	}
	b.sideband(17, 0, time, Task{}, b.encoder().u64(start).u32(length).u16(1).u16(flags).padded(name))
}

// Lost tells of records for which a buffer had no room.
func (b *Builder) Lost(time, count uint64) {
	b.sideband(2, 0, time, Task{}, b.encoder().u64(IDOf(0), count))
}

// LostSamples tells of samples that the hardware dropped, or at time 0 gives perf's total of Lost.
func (b *Builder) LostSamples(time, count uint64, filtered bool) {
	var misc uint16
	if filtered {
		misc = 1 << 15
	}
	b.sideband(13, misc, time, Task{}, b.encoder().u64(count))
}

// DeferredChain gives the user frames of the samples with a cookie.
func (b *Builder) DeferredChain(time uint64, task Task, cookie uint64, chain ...uint64) {
	b.sideband(22, 0, time, task, b.encoder().u64(cookie, uint64(len(chain))).u64(chain...))
}

// HardwareTrace adds an AUXTRACE record, and the trace after it.
func (b *Builder) HardwareTrace(trace []byte) {
	b.Bytes(append(b.record(71, 0, b.encoder().u64(uint64(len(trace))).zeros(32).data), trace...))
}

// Branch is an entry of a branch stack.
type Branch struct {
	From, To                uint64
	Mispredicted, Predicted bool
	NotTaken                bool
	Cycles                  uint16
}

// Sample describes a sample. What its event's Fields leave out is ignored.
type Sample struct {
	Task
	Event            int
	ID               uint64 // 0 for one of its event's
	Mode             Mode
	IP, Time, Period uint64
	CPU              uint32
	Counters         []uint64 // of events 0, 1 and so on in a group, else of its own
	Chain            []uint64
	Branches         []Branch // newest first
	Registers        []uint64 // none for a kernel thread
	Vectors          uint64   // the number of SIMD registers after them
	Payload          []byte   // of a raw sample
	Stack            []byte
}

// filler stands in the fields that no reader should look at.
const filler = 0xa5a5a5a5a5a5a5a5

// Sample adds a sample.
func (b *Builder) Sample(s Sample) {
	event, e := b.Events[s.Event], b.encoder()
	fields := event.Fields
	if s.ID == 0 {
		s.ID = IDOf(s.Event) + uint64(s.CPU%2)
	}
	e.words(fields, []word{{Identifier, s.ID}, {IP, s.IP}})
	if fields&TID != 0 {
		e.task(s.Task)
	}
	e.words(fields, []word{{Time, s.Time}, {Addr, filler}, {ID, s.ID}, {StreamID, filler}})
	if fields&CPU != 0 {
		e.u32(s.CPU, 0)
	}
	e.words(fields, []word{{Period, s.Period}})
	if fields&Read != 0 {
		e.counters(Fields(event.ReadFormat), &s)
	}
	if fields&Callchain != 0 {
		e.u64(uint64(len(s.Chain))).u64(s.Chain...)
	}
	if fields&Raw != 0 && s.Payload != nil {
		e.u32(uint32(len(s.Payload))).bytes(s.Payload)
	} else if fields&Raw != 0 {
		e.u32(12, filler>>32).u64(filler)
	}
	if fields&BranchStack != 0 {
		b.branches(e, event, s.Branches)
	}
	e.userState(event, &s)
	e.words(fields, []word{
		{Weight, filler}, {DataSource, filler}, {Transaction, filler}, {InterruptRegisters, 0},
		{PhysicalAddr, filler}, {Cgroup, filler}, {DataPageSize, filler}, {CodePageSize, filler}, {Aux, 0},
	})
	b.Record(9, s.Mode.misc(), e.data)
}

func (e *encoder) counters(format Fields, s *Sample) {
	times := []word{{ReadTimeEnabled, filler}, {ReadTimeRunning, filler}}
	if format&ReadGroup == 0 {
		e.u64(s.Counters[0]).words(format, append(times, word{ReadID, s.ID}, word{ReadLost, filler}))
		return
	}
	e.u64(uint64(len(s.Counters))).words(format, times)
	for i, value := range s.Counters {
		e.u64(value).words(format, []word{{ReadID, IDOf(i) + uint64(s.CPU%2)}, {ReadLost, filler}})
	}
}

func (b *Builder) branches(e *encoder, event Event, branches []Branch) {
	e.u64(uint64(len(branches))).words(Fields(event.BranchSampling), []word{{BranchHardIndex, filler}})
	for _, branch := range branches {
		var flags uint64
		if branch.Mispredicted {
			flags = 1
		} else if branch.Predicted {
			flags = 2
		}
		if branch.NotTaken {
			flags |= 1 << 33
		}
		e.u64(branch.From, branch.To).bitFields(flags, uint64(branch.Cycles), 4, 16)
	}
	counts := func(e Event) bool { return e.BranchSampling&BranchCounters != 0 }
	if counts(event) || b.Grouped && slices.ContainsFunc(b.Events, counts) {
		e.u64(slices.Repeat([]uint64{filler}, len(branches))...)
	}
}

func (e *encoder) userState(event Event, s *Sample) {
	if event.Fields&UserRegisters != 0 && s.Registers == nil {
		e.u64(0)
	} else if event.Fields&UserRegisters != 0 && s.Vectors > 0 {
		const abi64WithSIMD, vectorWords = 6, 2
		e.u64(abi64WithSIMD).u64(s.Registers...).u64(s.Vectors, vectorWords, 0,
			0).zeros(8 * vectorWords * int(s.Vectors))
	} else if event.Fields&UserRegisters != 0 {
		const abi64 = 2
		e.u64(abi64).u64(s.Registers...).zeros(8 * (bits.OnesCount64(event.Registers) - len(s.Registers)))
	}
	if event.Fields&UserStack != 0 && s.Registers == nil {
		e.u64(0)
	} else if event.Fields&UserStack != 0 {
		size := len(s.Stack)/8*8 + 64
		e.u64(uint64(size)).bytes(s.Stack).zeros(size - len(s.Stack)).u64(uint64(len(s.Stack)))
	}
}
