package wire

import "strconv"

// IDs name the definitions in [Tables]. Zero always means "none" or "unknown",
// and looks up as the zero value.
type (
	// SourceID names a [Source]. It outlives generations.
	SourceID uint32
	// ThreadID names a [Thread].
	ThreadID uint32
	// EventID names an [Event].
	EventID uint32
	// ObjectID names an [Object].
	ObjectID uint32
	// MappingID names a [Mapping].
	MappingID uint32
	// FunctionID names a [Function].
	FunctionID uint32
	// FrameID names a [Frame].
	FrameID uint32
	// StackID names a frame on top of the stack of its callers.
	StackID uint32
	// LabelsID names a set of [Label] values.
	LabelsID uint32
)

// PID is a process or thread ID. Linux reports -1 for a task that is exiting.
type PID int32

// Nanos is a reading of a source's clock, or a span of time, in nanoseconds.
type Nanos int64

// Opt is a value that may be unknown, which differs from zero.
// Value is zero unless Known.
type Opt[T comparable] struct {
	Value T
	Known bool
}

// Some returns v as a known value.
func Some[T comparable](v T) Opt[T] { return Opt[T]{v, true} }

// Source is one recording. Pids and times mean something only within it.
// Empty strings and zero counts are unknown.
type Source struct {
	Format    string // what it was read from, such as "perf.data"
	Host      string
	Kernel    string // the release, as uname -r gives it
	Arch      string // as uname -m gives it
	Command   string
	Clock     string // such as "monotonic"
	CPUs      uint32
	FirstTime Opt[Nanos] // the first sample's time
	WallTime  Opt[Nanos] // when the recording began, since the Unix epoch
	Traits    Traits
	// Events lists the events that the recording declares, whether or not it has samples of them.
	Events EventList

	Extension Extension
}

// Traits is what a stage may assume of a recording, so that it need not know the format.
type Traits uint32

// The traits.
const (
	// HasAncestors is set if threads list the processes that started theirs.
	HasAncestors Traits = 1 << iota
	// ObjectsChecked is set if the reader compared each mapping with the file at its path.
	// An object that it left without a build ID is then not known to be that file.
	ObjectsChecked
	// RootMayBeThread is set if the outermost frame of a stack may be the name of a thread, as in folded text.
	RootMayBeThread
	// IRIXKernel is set if the samples are of the IRIX kernel, whose idle loops have names of their own.
	IRIXKernel
	// OffsetsInDoubt is set if the offsets of frames that have no address may in truth be addresses,
	// as in text from a version of perf script that is not known.
	OffsetsInDoubt
)

// Thread is a task under one name: after an exec or a rename it is another Thread.
type Thread struct {
	Source    SourceID
	PID, TID  Opt[PID]
	Comm      Opt[string]
	StartTime Opt[Nanos] // of the process; tells apart two uses of one pid
	Ancestors []PID      // of the process, parent first

	Extension Extension
}

// Units of an [Event] that profpipe itself gives. Others come from pprof files.
const (
	UnitNanoseconds = "nanoseconds"
	UnitCount       = "count"   // occurrences, such as cycles
	UnitSamples     = "samples" // the input had no periods
)

// Event is what was sampled. Weights may be added only if their events have the
// same Name and Unit.
type Event struct {
	Name        string
	Unit        string // of a sample's weight
	Period      uint64 // the fixed sampling period, or 0
	Frequency   uint64 // the requested samples per second, or 0
	RunningTime bool   // samples fall evenly over the time that a thread runs
	WaitingTime bool   // its weights are time that threads spent off the CPU
	Derived     bool   // a reader computed it from other records, so it is shown only when asked for

	Extension Extension
}

// ObjectKind tells what sort of code an [Object] holds.
type ObjectKind uint8

// The kinds of object.
const (
	ObjectUser ObjectKind = iota
	ObjectKernel
	ObjectModule
	ObjectJIT
)

// KernelPath is the Path of the kernel's own [Object].
const KernelPath = "[kernel.kallsyms]"

// Object is a file of code. Its build ID and an offset identify code across
// processes and hosts; its path and an address do not.
type Object struct {
	Path    string // KernelPath for the kernel, "[name]" for a module
	BuildID string // lower-case hex, or empty
	Kind    ObjectKind
	// Anchor is the symbol, such as "_text", from which a kernel's offsets count.
	// A module's count from the start of its code, and all others are file offsets.
	Anchor string
	// File is what the recorded machine's file system called the object, where the recording says so.
	File FileID
	// Displaced is set if the file at Path was found to be another one, which must not lend its names.
	Displaced bool

	Extension Extension
}

// FileID identifies a file on one machine. Zero numbers are unknown.
type FileID struct {
	Device, Inode, Generation uint64
	// Modified is when the file had last been written, since the Unix epoch, if a reader found it.
	Modified Nanos
}

// Mapping places part of an object at the addresses [Start, Limit).
// All three numbers are zero where only the object is known.
type Mapping struct {
	Object       ObjectID
	Start, Limit uint64
	Offset       uint64 // in the object, of Start

	Extension Extension
}

// Function is a function of the source code.
type Function struct {
	Name        string      // demangled
	LinkageName string      // empty if it equals Name
	File        string      // of the lines that refer to this Function
	StartLine   uint32      // 0 if unknown
	Start       Opt[uint64] // offset of the entry point in its object
	// Suffix is what a profiler wrote after the name in text, such as "_[j]" or " (app.py:42)".
	// It is no part of the function's identity, and serves only to write the same text again.
	Suffix string

	Extension Extension
}

// Line is a place in the source code. Zero numbers are unknown.
type Line struct {
	Function                    FunctionID
	Line, Column, Discriminator uint32
}

// Mode is the privilege level at which code ran.
type Mode uint8

// The privilege levels.
const (
	ModeUnknown Mode = iota
	ModeUser
	ModeKernel
	ModeHypervisor
	ModeGuestUser
	ModeGuestKernel
)

// String returns the mode's name, such as "user" or "guest-kernel".
func (m Mode) String() string {
	if m > ModeGuestKernel {
		m = ModeUnknown
	}
	return [...]string{"unknown", "user", "kernel", "hypervisor", "guest-user", "guest-kernel"}[m]
}

// FrameKind tells how a frame's code was run, or that the frame is not code.
type FrameKind uint8

// The kinds of frame.
const (
	FrameNative      FrameKind = iota // compiled ahead of time, or not known
	FrameInterpreted                  // run by an interpreter
	FrameBaseline                     // compiled by a JIT's quick tier, such as HotSpot's C1
	FrameJIT                          // compiled by a JIT
	FrameInlined                      // inlined in the next frame, where the input has it as a frame of its own
	FrameIdle                         // not code: the thread had nothing to do
	FrameRuntime                      // not code: work of the runtime, such as garbage collection
)

// Frame is one entry of a stack. It may have an address, names or both, so any
// stage can symbolize it.
type Frame struct {
	Mapping MappingID
	Address Opt[uint64] // in the process
	Offset  Opt[uint64] // in the mapping's object
	Mode    Mode
	// Return marks a return address, whose call is at the byte before.
	// A frame's position in its stack never decides that.
	Return bool
	Kind   FrameKind
	// CallerInDoubt is set if the next frame may not be the direct caller, as when
	// a chain of frame pointers starts in a function that has no frame.
	CallerInDoubt bool
	// Lines runs from the innermost function outwards: all but the last were
	// inlined. It is empty if the frame has no name.
	Lines []Line

	Extension Extension
}

// Label tags a sample with a string, or with a number and its unit.
// A key may occur several times in one set.
type Label struct {
	Key    string
	Text   string
	Number Opt[int64] // if known, Text is unused
	Unit   string
}

// Value returns the label's text, or its number in decimal.
func (l Label) Value() string {
	if l.Number.Known {
		return strconv.FormatInt(l.Number.Value, 10)
	}
	return l.Text
}

// RowKind tells what a [Sample] row holds.
type RowKind uint8

// The kinds of row. Branch and range rows sum up branch stacks: they have one
// entry in Branches, the times it was seen in Count, and no part in any total.
const (
	KindSample RowKind = iota
	KindBranch         // a jump that was taken
	KindRange          // code that ran without a jump, From and To included
)

// Known reports whether this version knows the kind. Other rows are part of no total, and can only be passed on.
func (k RowKind) Known() bool { return k <= KindRange }

// BranchFlags holds what the hardware said of a branch.
type BranchFlags uint8

// The flags of a branch. Neither of the first two is set where prediction is unknown.
const (
	BranchMispredicted BranchFlags = 1 << iota
	BranchPredicted
	BranchInTransaction
	BranchAborted
	// BranchFiltered is set if only some kinds of branch were recorded, so others may have come between two entries.
	BranchFiltered
)

// Branch is one taken branch.
type Branch struct {
	From, To FrameID
	Flags    BranchFlags
	Cycles   uint16 // since the previous branch, or 0
}

// Sample is one row of a stream: a sample, or several merged.
type Sample struct {
	Kind     RowKind
	Event    EventID
	Thread   ThreadID
	Stack    StackID
	Labels   LabelsID
	CPU      Opt[uint32]
	Time     Opt[Nanos]  // may go backwards; the start, for a window
	Duration Opt[Nanos]  // the length of a window
	Count    Opt[uint64] // the number of samples
	Weight   Weight      // the sum of their periods, or Count where there are none
	Branches []Branch    // newest first
	Cut      bool        // the stack does not reach its root
	Fields   []Field

	Extension Extension
}
