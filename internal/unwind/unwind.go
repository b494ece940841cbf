// Package unwind finds the callers in a copy of a thread's registers and stack,
// as perf record --call-graph dwarf takes them.
package unwind

import (
	"debug/elf"

	"github.com/profpipe/profpipe/internal/diag"
)

// Arch is an architecture whose stacks can be unwound.
type Arch struct{}

// ArchNamed returns the architecture that uname -m calls name, or nil if it is not supported.
func ArchNamed(name string) *Arch { return nil }

// Sample is the user-mode state of a thread.
type Sample struct {
	Arch      *Arch
	Is32Bit   bool   // the registers' ABI is PERF_SAMPLE_REGS_ABI_32
	Mask      uint64 // the event's sample_regs_user
	Registers []byte // 8 little-endian bytes for each bit of Mask
	Stack     []byte // the valid part of the dump (dyn_size bytes), from the stack pointer up
	DumpSize  int    // the size that the record gives the dump, valid or not
}

// Frame is one entry of a stack.
type Frame struct {
	Address uint64
	Return  bool // a return address; the first frame, and one that a signal interrupted, are not
}

// Code is what a process has mapped at some address. The zero value is nothing.
type Code struct {
	Start, Limit uint64 // the mapping
	Offset       uint64 // in the file, of Start
	Table        *Table // nil if the file cannot be found, or there is none
	Anonymous    bool   // there is no file, as for JIT code
}

// Space is the address space of a process.
type Space interface {
	// Code returns the executable mapping that holds the address.
	Code(address uint64) Code
}

// Stop tells why unwinding ended.
type Stop uint8

// The reasons to stop. All but Root leave the stack cut short.
const (
	Root          Stop = iota // the outermost frame was reached
	DumpTooSmall              // the callers lie beyond the dump
	StackUnread               // the kernel copied less than it was asked to
	BinaryMissing             // the last frame lies in a file that was not found
	NoRule                    // neither a rule nor a frame pointer leads on from the last frame
	Unsupported               // the architecture is another, or the sample lacks registers
)

// Unwinder unwinds samples, one at a time, and counts the stacks that were cut short.
// The zero value is ready.
type Unwinder struct{}

// Append appends the sample's frames to dst, innermost first; the first is the
// instruction pointer. Once the rules on its way are compiled, it allocates nothing.
func (u *Unwinder) Append(dst []Frame, s *Sample, space Space) ([]Frame, Stop) {
	return dst, Unsupported
}

// Report warns of the stacks that were cut short, with the cure for each cause.
// missing names the files in which stacks ended with BinaryMissing.
func (u *Unwinder) Report(log *diag.Log, input string, missing []string) {}

// Table holds the unwinding rules of one binary. It is not safe for concurrent use.
type Table struct{}

// NewTable returns the rules of a binary, which it reads when they are first needed.
// debug, which may be nil, returns its separate debug file or nil.
func NewTable(binary *elf.File, debug func() *elf.File) *Table { return &Table{} }
