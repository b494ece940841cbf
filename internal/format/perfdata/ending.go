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
	endsSkipping                  // where a thread starts, but by no frame of the program
	endsAtLimit                   // the kernel would take no more entries
	endsInFullLBR                 // the hardware holds no more calls
	endsFrameless                 // in code that keeps no frame pointer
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
	broken := n[endsFrameless] + n[endsSkipping]
	if callchain.MostlyBroken(broken, n[endsWhole]+n[endsAtLimit]) {
		log.Warnf("%s: %d of %s %s", input, broken, stacks, callchain.LackFramePointers)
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

// endingOfFramePointers judges the user frames of a chain, from its root up to the first that is the program's own.
func (b *stackBuilder) endingOfFramePointers(frames []wire.FrameID) ending {
	var reachesStart, lacksFrame bool // of the frames so far
	for i := len(frames) - 1; i >= 0; i-- {
		role := b.view.RoleOf(frames[i])
		frameless := role.Linkage == unwind.Frameless || role.Linkage == unwind.InLinkRegister
		switch {
		case !role.Mapped:
			continue
		case role.Linkage == unwind.Outermost:
			reachesStart = true
			continue
		case !frameless && !role.InCLibrary && lacksFrame && !reachesStart:
			return endsFrameless // as a callback of qsort does
		case !frameless && !role.InCLibrary:
			return endsWhole
		}
		root := b.roots.Get(frames[i])
		reachesStart = reachesStart || root != callchain.NoRoot
		lacksFrame = lacksFrame || frameless && root != callchain.ThreadStart
		if !role.InCLibrary && root != callchain.ThreadStart { // which a static program has among its own
			break
		}
	}
	switch {
	case !lacksFrame:
		return endsUnjudged
	case reachesStart:
		return endsSkipping
	}
	return endsFrameless
}

// endingOfCalls judges the calls of --call-graph lbr, of which processors hold 16 or 32.
func (b *stackBuilder) endingOfCalls(calls []wire.FrameID) ending {
	if (len(calls) == 16 || len(calls) == 32) && b.roots.Get(calls[len(calls)-1]) != callchain.ThreadStart {
		return endsInFullLBR
	}
	return endsUnjudged
}

func (b *stackBuilder) rootAt(id wire.FrameID) callchain.Root {
	tables := b.out.Tables()
	frame := tables.Frame(id)
	address := frame.Address.Value
	if frame.Return {
		address--
	}
	name := b.view.FunctionName(address, frame.Mode)
	return callchain.RootAt(name, tables.MappedObject(frame.Mapping).Path, frame.Return)
}
