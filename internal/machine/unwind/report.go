package unwind

import (
	"fmt"

	"github.com/profpipe/profpipe/internal/diag"
)

const findFiles = "give their place with --binary or --symfs"

// Report warns of the stacks that were cut short, with the cure for each cause.
// missing names the files in which stacks ended with BinaryMissing.
func (u *Unwinder) Report(log *diag.Log, input string, missing []string) {
	var total uint64
	for _, count := range u.stops {
		total += count
	}
	for stop := Root + 1; stop < goOn; stop++ {
		if count := u.stops[stop]; count > 0 {
			log.Warnf("%s: %d of %s cut short: %s", input, count, diag.Count(total, "stack"), u.explain(stop, missing))
		}
	}
	if u.guessed > 0 {
		log.Warnf("%s: %d of %s may lack callers: only frame pointers led through files that were not found; %s",
			input, u.guessed, diag.Count(total, "stack"), findFiles)
	}
	if u.doubted > 0 {
		log.Warnf("%s: %d of %s may lack a caller: they pass through code that has no unwind tables, "+
			"and whose instructions do not show its frame", input, u.doubted, diag.Count(total, "stack"))
	}
}

func (u *Unwinder) explain(stop Stop, missing []string) string {
	switch stop {
	case DumpTooSmall:
		larger := min(max(4*u.smallDump, 8192), maxDump)
		cure := fmt.Sprintf("record with a larger one, as in --call-graph dwarf,%d", larger)
		// The kernel shrinks the largest dumps to fit the rest of the sample into a record.
		if u.smallDump > maxDump-4096 {
			cure = "perf can take no more, so build with -fno-omit-frame-pointer and record with -g"
		}
		return fmt.Sprintf("the stack dump of %d bytes is too small; %s", u.smallDump, cure)
	case StackUnread:
		return "the kernel could not copy the stack, as happens during exec and page faults; " +
			"a larger dump would not help"
	case BinaryMissing:
		files := ""
		if len(missing) > 0 {
			files = " (" + diag.List(missing, 3) + ")"
		}
		return "they end in files that are missing or have changed" + files + "; " + findFiles
	case OtherStack:
		return "the callers are on another stack, as with sigaltstack, coroutines or Go's runtime, " +
			"and perf dumps only one; code that has frame pointers can be recorded with -g"
	case Unsupported:
		return "only 64-bit x86 and Arm code, sampled with its registers, can be unwound; " +
			"for other code, use perf script | prof-read"
	default:
		return "they end in code with neither unwind tables nor a frame pointer; " +
			"build it with -fasynchronous-unwind-tables, or give its debug file with --debug-dir"
	}
}
