package perfscript

import (
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/machine/callchain"
	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/wire"
)

// endings counts how the call chains of a text end.
type endings struct {
	atLimit, frameless, inUserCode uint64
	kinds                          *wire.Cache[wire.FrameID, rootKind]
}

// rootKind is what a frame at the root of a chain says of it.
type rootKind uint8

const (
	otherRoot   rootKind = iota // such as the kernel or JIT code
	wholeRoot                   // a whole chain may end here
	programRoot                 // a named function that has a caller
	rubbishRoot                 // an address in no object
)

func rootKindOf(t *wire.Tables, id wire.FrameID) rootKind {
	frame := t.Frame(id)
	path, name := t.MappedObject(frame.Mapping).Path, ""
	if n := len(frame.Lines); n > 0 {
		name = t.Function(frame.Lines[n-1].Function).Name
	}
	// Text that was made from folded stacks has no numbers, and says nothing of how a chain was walked.
	wasWalked := (frame.Address.Known || frame.Offset.Known) && frame.Mode != wire.ModeKernel
	switch {
	case callchain.RootAt(name, path, frame.Return) != callchain.NoRoot, name == "main":
		return wholeRoot
	case name == "" && !perfpath.IsFile(path) && wasWalked:
		return rubbishRoot
	case name != "" && perfpath.IsFile(path) && wasWalked:
		return programRoot
	}
	return otherRoot
}

// markIfCut marks the open sample if its call chain shows that it does not reach a thread's start.
func (s *sampler) markIfCut(frames []wire.FrameID) {
	if len(frames) == 0 || s.directive.madeUp != 0 { // text with made-up fields was not recorded by perf
		return
	}
	if s.isAtLimit(frames) {
		s.endings.atLimit++
	} else if !s.endsInRubbish(frames) {
		return
	}
	s.row.Cut = true
	s.job.Account.CutStacks++
}

func (s *sampler) isAtLimit(frames []wire.FrameID) bool {
	atLimit := callchain.AtLimit(len(frames), 0)
	t := s.job.Out.Tables()
	if len(frames) == callchain.OffCPULimit {
		atLimit = t.Event(s.row.Event).WaitingTime
	}
	if !atLimit {
		return false
	}
	outermost := t.Frame(frames[len(frames)-1]).Lines
	return len(outermost) == 0 || !callchain.StartsThread(t.Function(outermost[len(outermost)-1].Function).Name)
}

// endsInRubbish reports whether a frame pointer led from a function of the program to no code at all.
// A chain that merely stops in such a function may have been shortened on purpose, so it is only counted.
func (s *sampler) endsInRubbish(frames []wire.FrameID) bool {
	e := &s.endings
	if e.kinds == nil {
		t := s.job.Out.Tables()
		e.kinds = wire.NewCache(t, func(id wire.FrameID) rootKind { return rootKindOf(t, id) })
	}
	last := len(frames) - 1
	for last > 0 && e.kinds.Get(frames[last]) == rubbishRoot {
		last--
	}
	kind, hasRubbish := e.kinds.Get(frames[last]), last < len(frames)-1
	if kind == wholeRoot || kind == programRoot {
		e.inUserCode++
	}
	if kind == programRoot && (hasRubbish || last == 0) {
		e.frameless++
	}
	return kind == programRoot && hasRubbish
}

func (s *sampler) warnOfCutStacks() {
	e, stacks := &s.endings, diag.Count(s.written, "stack")
	if e.atLimit > 0 {
		s.job.Log.Warnf("%s: %d of %s cut short at the kernel's limit on frames; raise it with "+
			"sysctl kernel.perf_event_max_stack, and give --max-stack to perf record and perf script",
			s.job.Name, e.atLimit, stacks)
	}
	if callchain.MostlyBroken(e.frameless, e.inUserCode-e.frameless) {
		s.job.Log.Warnf("%s: %d of %s %s", s.job.Name, e.frameless, stacks, callchain.LackFramePointers)
	}
}
