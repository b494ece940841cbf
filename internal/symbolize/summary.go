package symbolize

import (
	"cmp"
	"slices"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/object"
)

// summaryLength is the number of objects that the summary names.
const summaryLength = 5

// loss is the frames of one path that lack names for one reason.
type loss struct {
	path    string
	problem object.Problem
}

func (s *Symbolizer) summarize() {
	var losses []loss
	var total uint64
	frames := map[loss]uint64{}
	for _, o := range s.order {
		if o.nameless == 0 {
			continue
		}
		if l := (loss{o.recorded.Path, o.build.Problem()}); l.problem.Cause != "" {
			if frames[l] == 0 {
				losses = append(losses, l)
			}
			frames[l] += o.nameless
			total += o.nameless
		}
	}
	if total > 0 {
		s.log.Warnf("no name for %s:", diag.Count(total, "distinct frame"))
	}
	slices.SortStableFunc(losses, func(a, b loss) int { return cmp.Compare(frames[b], frames[a]) })
	for i, l := range losses {
		if i == summaryLength {
			s.log.Notef("  %d in %s; prof-write --format info lists them", total, diag.Count(len(losses)-i, "other object"))
			break
		}
		s.log.Notef("  %d in %s: %s; %s", frames[l], l.path, l.problem.Cause, l.problem.Cure)
		total -= frames[l]
	}
}
