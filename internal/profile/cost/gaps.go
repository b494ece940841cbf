package cost

import (
	"strconv"
	"strings"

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

// ParseGaps is the inverse of [Gaps], for the comments of a file that we may have written.
// It passes over any other text.
func ParseGaps(comments []string) wire.Account {
	var total wire.Account
	for _, comment := range comments {
		number, _, _ := strings.Cut(comment, " ")
		n, _ := strconv.ParseUint(number, 10, 64) // 0 if there is none
		for _, a := range []wire.Account{
			{Lost: n}, {Skipped: n}, {UnparsedLines: n}, {CutStacks: n}, {CutShort: true}, {Interrupted: true},
		} {
			if strings.Join(Gaps(a), "") == comment {
				total.Add(a)
			}
		}
	}
	return total
}
