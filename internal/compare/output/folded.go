package output

import (
	"slices"
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/internal/compare"
	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/profile/callpath"
)

// writeFolded writes each path with its old and new cost, as FlameGraph's difffolded.pl does.
func writeFolded(j *Job) error {
	stacks := j.Stacks()
	names := make([]string, len(stacks.Functions))
	for id, f := range stacks.Functions {
		if names[id] = callpath.FoldedName(f.Name); j.Terminal != nil {
			names[id] = safetext.Line(names[id])
		}
	}
	slices.SortFunc(stacks.Paths, func(a, b compare.Path) int { return slices.Compare(a.Functions, b.Functions) })
	for rest := stacks.Paths; len(rest) > 0; {
		path := rest[0].Functions
		var base, next float64
		for ; len(rest) > 0 && slices.Equal(rest[0].Functions, path); rest = rest[1:] {
			if rest[0].New {
				next += rest[0].Cost
			} else {
				base += rest[0].Cost
			}
		}
		for i, id := range path {
			if i > 0 {
				j.Out.WriteByte(';')
			}
			j.Out.WriteString(names[id])
		}
		if _, err := j.Out.WriteString(" " + decimal(base) + " " + decimal(next) + "\n"); err != nil {
			return err
		}
	}
	return nil
}

// decimal writes a cost to the six places of a weight.
func decimal(cost float64) string {
	if whole := int64(cost); float64(whole) == cost {
		return strconv.FormatInt(whole, 10)
	}
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(cost, 'f', 6, 64), "0"), ".")
}
