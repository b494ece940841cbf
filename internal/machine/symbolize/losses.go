package symbolize

import (
	"cmp"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/machine/object"
)

// loss is the frames of one path that lack names for one reason.
type loss struct {
	path    string
	problem object.Problem
}

// losses counts nameless frames. Only the worst are ever shown, so of very many it forgets the least.
type losses struct {
	frames map[loss]uint64
	order  []loss

	forgotten       int
	forgottenFrames uint64
}

func (all *losses) add(l loss, frames uint64) {
	const maxLosses = 2048
	if frames == 0 || l.problem.Cause == "" {
		return
	}
	if all.frames == nil {
		all.frames = map[loss]uint64{}
	}
	if all.frames[l] == 0 {
		all.order = append(all.order, l)
	}
	all.frames[l] += frames
	if len(all.order) < maxLosses {
		return
	}
	for _, least := range all.worstFirst()[maxLosses/2:] {
		if !all.isOrdinary(least) {
			all.forgotten++
			all.forgottenFrames += all.frames[least]
		}
		delete(all.frames, least)
	}
	all.order = all.order[:maxLosses/2]
}

func (all *losses) worstFirst() []loss {
	slices.SortStableFunc(all.order, func(a, b loss) int { return cmp.Compare(all.frames[b], all.frames[a]) })
	return all.order
}

// isOrdinary reports whether the object is one of the system's stripped
// libraries, and was hardly sampled. Nearly every recording has a few such frames,
// below main if nowhere else, and a warning that always comes is never read.
func (all *losses) isOrdinary(l loss) bool {
	const fewFrames = 50
	path := strings.TrimPrefix(l.path, "/usr")
	isShell := path == "/bin/dash" || path == "/bin/bash" // it starts many a recorded command
	isSystems := strings.HasPrefix(path, "/lib") || isShell
	return all.frames[l] < fewFrames && isSystems && l.problem.Cause == object.Stripped
}
