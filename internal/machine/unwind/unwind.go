// Package unwind finds the callers in a copy of a thread's registers and stack,
// as perf record --call-graph dwarf takes them.
//
// A [Table] turns the call frame information of a binary into one row of rules
// for each address that is asked about. Where a binary has none, it infers them from the instructions.
// An [Unwinder] applies a row to get from
// the registers of a frame to those of its caller, until it meets the root.
package unwind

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
	// Return marks an address that follows a call. The first frame does not, nor
	// does a signal's trampoline or the frame that the signal interrupted.
	Return bool
}

// instruction returns an address within the instruction that the frame is executing.
func (f Frame) instruction() uint64 {
	if f.Return {
		return f.Address - 1
	}
	return f.Address
}

// Code is what a process has mapped at some address. The zero value is nothing.
type Code struct {
	Start, Limit uint64 // the mapping
	Offset       uint64 // in the file, of Start
	Table        *Table // nil if the file cannot be found, or there is none
	Anonymous    bool   // there is no file, as for JIT code
}

func (c *Code) holds(address uint64) bool { return c.Start <= address && address < c.Limit }

func (c *Code) offsetOf(address uint64) uint64 { return address - c.Start + c.Offset }

// lacksFile reports whether the code comes from a file that was not found.
func (c *Code) lacksFile() bool { return c.Limit != 0 && c.Table == nil && !c.Anonymous }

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
	OtherStack                // the callers are on another stack than the one dumped

	goOn // no stop: the caller was found
)

// Unwinder unwinds samples, one at a time, and counts the stacks that were cut short.
// The zero value is ready.
type Unwinder struct {
	walker    walker
	stops     [goOn]uint64
	guessed   uint64 // stacks that frame pointers led through a missing file
	doubted   uint64 // other stacks in which a caller may have been skipped
	smallDump int    // the largest dump that was too small
}

// Append appends the sample's frames to dst, innermost first; the first is the
// instruction pointer. Once the rules on its way are compiled, it allocates nothing.
func (u *Unwinder) Append(dst []Frame, s *Sample, space Space) ([]Frame, Stop) {
	dst, stop := u.walker.walk(dst, s, space)
	u.stops[stop]++
	if u.walker.guessed {
		u.guessed++
	} else if len(u.walker.doubtful) > 0 {
		u.doubted++
	}
	if stop == DumpTooSmall {
		u.smallDump = max(u.smallDump, s.DumpSize)
	}
	return dst, stop
}

// Doubtful returns the positions, in what Append last returned, of the frames whose callers may have been skipped.
func (u *Unwinder) Doubtful() []int { return u.walker.doubtful }
