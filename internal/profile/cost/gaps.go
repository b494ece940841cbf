package cost

import (
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/wire"
)

// Gaps says, for people, each way in which an account shows a profile to be incomplete.
func Gaps(a wire.Account) []string {
	var gaps []string
	add := func(present bool, gap string) {
		if present {
			gaps = append(gaps, gap)
		}
	}
	add(a.Lost > 0, diag.Count(a.Lost, "sample")+" lost by the kernel")
	add(a.Skipped > 0, diag.Count(a.Skipped, "sample")+" skipped")
	add(a.UnparsedLines > 0, diag.Count(a.UnparsedLines, "line")+" not understood")
	add(a.CutStacks > 0, diag.Count(a.CutStacks, "stack")+" not unwound to the root")
	add(a.CutShort, "input cut short")
	add(a.Interrupted, "interrupted")
	return gaps
}
