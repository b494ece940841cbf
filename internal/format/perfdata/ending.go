package perfdata

import (
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/perfdata/perffile"
	"github.com/profpipe/profpipe/internal/machine/callchain"
	"github.com/profpipe/profpipe/internal/machine/unwind"
	"github.com/profpipe/profpipe/wire"
)

// ending tells how a stack ends. It follows from the sample alone, so it can be remembered with the stack.
type ending uint8

const (
	endsWhole       ending = iota // as far as can be told
	endsUnjudged                  // it has no user frames that frame pointers led to
	endsInCLibrary                // all its frames are there, and it may have begun there
	endsAtLimit                   // the kernel would take no more entries
	endsInFullLBR                 // the hardware holds no more calls
	endsFrameless                 // in code of the program that keeps no frame pointer
	endsUnwinding                 // the unwinder stopped, and counts why
	endsUndelivered               // its deferred user frames never came
	endingCount
)

func (e ending) isCut() bool { return e >= endsAtLimit }

// endings counts the stacks of a recording.
type endings [endingCount]uint64

// report warns of the cut stacks that nothing else counts.
func (n *endings) report(log *diag.Log, input string) {
	var total uint64
	for _, count := range n {
		total += count
	}
	stacks := diag.Count(total, "stack")
	if count := n[endsAtLimit]; count > 0 {
		log.Warnf("%s: %d of %s cut short at the limit on a call chain's depth; "+
			"raise it with sysctl kernel.perf_event_max_stack, and record again", input, count, stacks)
	}
	if count := n[endsInFullLBR]; count > 0 {
		log.Warnf("%s: %d of %s cut short: the processor's branch stack holds no more calls; "+
			"record with -g or --call-graph dwarf", input, count, stacks)
	}
	// Nearly every recording has a few broken stacks, and a warning that always comes is never read.
	const tooFewToTell = 20
	broken := n[endsFrameless] + n[endsInCLibrary]
	if broken >= tooFewToTell && broken > n[endsWhole]+n[endsAtLimit] {
		log.Warnf("%s: %d of %s lack callers, as the code keeps no frame pointers; build it with "+
			"-fno-omit-frame-pointer -mno-omit-leaf-frame-pointer, or record with --call-graph "+
			"dwarf", input, broken, stacks)
	}
}

// isAtLimit reports whether the kernel stopped walking a chain for its length, before it reached the root.
func (b *stackBuilder) isAtLimit(e *perffile.Event, s *perffile.Sample) bool {
	limit := e.MaxStack
	if e.IsOffCPU() {
		limit = callchain.OffCPULimit
	}
	words := len(s.Chain) / 8
	if words < limit || limit == 0 && words < min(callchain.DefaultLimit, b.hostLimit) {
		return false
	}
	entries, mode := 0, s.Mode
	var outermost uint64
	for chain := s.Chain; len(chain) >= 8; chain = chain[8:] {
		word := b.recording.Order.U64(chain)
		if word < perffile.FirstContext {
			entries++
			outermost = word
			continue
		}
		mode = perffile.Context(word)
		if word == perffile.ContextDeferred {
			entries, limit = 0, callchain.DeferredLimit
		}
	}
	full := callchain.AtLimit(entries, limit) || limit == 0 && entries == b.hostLimit
	return full && !callchain.StartsThread(b.view.FunctionName(outermost-1, mode))
}

// endingOfFramePointers judges the user frames of a chain by the outermost one that is the program's own.
// If that keeps a frame pointer, the chain went on into the C library, where threads start.
func (b *stackBuilder) endingOfFramePointers(frames []wire.FrameID) ending {
	result := endsUnjudged
	for i := len(frames) - 1; i >= 0; i-- {
		role := b.view.RoleOf(frames[i])
		frameless := role.Linkage == unwind.Frameless || role.Linkage == unwind.InLinkRegister
		switch {
		case !role.Mapped, role.Linkage == unwind.Outermost:
		case role.InCLibrary:
			if frameless && result == endsUnjudged {
				result = endsInCLibrary
			}
		case !frameless:
			return endsWhole
		case b.startsThread(frames[i]): // the C library of a static program
			result = endsWhole
		default:
			return endsFrameless
		}
	}
	return result
}

// endingOfCalls judges the calls of --call-graph lbr, of which processors hold 16 or 32.
func (b *stackBuilder) endingOfCalls(calls []wire.FrameID) ending {
	if (len(calls) == 16 || len(calls) == 32) && !b.startsThread(calls[len(calls)-1]) {
		return endsInFullLBR
	}
	return endsUnjudged
}

func (b *stackBuilder) startsThread(id wire.FrameID) bool {
	return b.threadStarts.Get(id)
}

func (b *stackBuilder) isThreadStart(id wire.FrameID) bool {
	frame := b.out.Tables().Frame(id)
	address := frame.Address.Value
	if frame.Return {
		address--
	}
	return callchain.StartsThread(b.view.FunctionName(address, frame.Mode))
}
