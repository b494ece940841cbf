package perfscript

import (
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/machine/callchain"
	"github.com/profpipe/profpipe/wire"
)

// markIfCut marks the open sample if its call chain is as long as the kernel allows, and does not
// reach a thread's start.
func (s *sampler) markIfCut(frames []wire.FrameID) {
	atLimit := callchain.AtLimit(len(frames), 0)
	t := s.job.Out.Tables()
	if len(frames) == callchain.OffCPULimit {
		atLimit = t.Event(s.row.Event).WaitingTime
	}
	if !atLimit || s.directive.madeUp != 0 { // text with made-up fields was not recorded by perf
		return
	}
	outermost := t.Frame(frames[len(frames)-1]).Lines
	if n := len(outermost); n > 0 && callchain.StartsThread(t.Function(outermost[n-1].Function).Name) {
		return
	}
	s.row.Cut = true
	s.job.Account.CutStacks++
	s.cutStacks++
}

func (s *sampler) warnOfCutStacks() {
	if s.cutStacks > 0 {
		s.job.Log.Warnf("%s: %d of %s cut short at the kernel's limit on frames; raise it with "+
			"sysctl kernel.perf_event_max_stack, and give --max-stack to perf record and perf script",
			s.job.Name, s.cutStacks, diag.Count(s.written, "stack"))
	}
}
