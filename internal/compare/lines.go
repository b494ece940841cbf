package compare

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/profpipe/profpipe/internal/compare/runs"
)

const (
	// mostLines is how many of a cause's lines are given.
	mostLines = 3
	// anchorLines is how many of each side's heaviest lines are tried as being the same one.
	anchorLines = 8
)

// source is the lines of one function in one file of one side.
type source struct {
	file      string
	startLine uint32
	costs     map[int]float64 // by line
}

// findLines gives the causes their places in the source code, where those are known.
func (r *Result) findLines() error {
	if len(r.Causes) == 0 {
		return nil
	}
	var wanted []functionID
	for _, c := range r.Causes {
		wanted = append(wanted, c.function)
	}
	var lines [2][]runs.Line
	for i, s := range r.sides {
		weights := make([]float64, len(s.Runs))
		for run, scale := range s.scales {
			weights[run] = scale / float64(len(s.Runs))
		}
		var err error
		lines[i], err = s.Lines(s.to, wanted, weights)
		if err != nil {
			return err
		}
	}
	for i := range r.Causes {
		r.Causes[i].locate(lines[0], lines[1])
	}
	return nil
}

func (c *Cause) locate(baseLines, newLines []runs.Line) {
	base, next := c.sources(baseLines), c.sources(newLines)
	// Functions of one name in several files are one row, so the file is the one that grew most.
	// Two versions are seldom built in the same folder.
	before := func(s *source) *source {
		if i := slices.IndexFunc(base, func(b *source) bool { return b.file == s.file }); i >= 0 {
			return base[i]
		}
		if i := slices.IndexFunc(base, func(b *source) bool { return path.Base(b.file) == path.Base(s.file) }); i >= 0 {
			return base[i]
		}
		if len(base) == 1 && len(next) == 1 {
			return base[0]
		}
		return &source{}
	}
	if len(next) == 0 {
		return
	}
	grown := slices.MaxFunc(next, func(a, b *source) int {
		return cmp.Compare(a.total()-before(a).total(), b.total()-before(b).total())
	})
	lines := grownLines(before(grown), grown)
	c.File, c.Line = grown.file, grown.startLine
	if c.Line == 0 && len(lines) > 0 {
		c.Line = lines[0].Line
	}
	// If only the base's debug information is missing, every line would seem new.
	if len(base) > 0 || c.New {
		c.Lines = lines
	}
}

func (c *Cause) sources(lines []runs.Line) (sources []*source) {
	for _, l := range lines {
		if l.Function != c.function || l.File == "" {
			continue
		}
		i := slices.IndexFunc(sources, func(s *source) bool { return s.file == l.File })
		if i < 0 {
			i = len(sources)
			sources = append(sources, &source{file: l.File, costs: map[int]float64{}})
		}
		s := sources[i]
		s.startLine = cmp.Or(s.startLine, l.StartLine)
		s.costs[int(l.Line)] += l.Self
		if !c.ownCode {
			s.costs[int(l.Line)] += l.Calls
		}
	}
	return sources
}

// lines returns the numbers of the lines, the heaviest first.
func (s *source) lines() []int {
	return slices.SortedFunc(maps.Keys(s.costs), func(a, b int) int {
		return cmp.Or(cmp.Compare(s.costs[b], s.costs[a]), a-b)
	})
}

func (s *source) total() (sum float64) {
	for _, line := range s.lines() {
		sum += s.costs[line]
	}
	return sum
}

// grownLines returns the lines that hold a tenth or more of the growth.
func grownLines(base, next *source) (lines []Line) {
	shift, least := shiftBetween(base, next), max(0, next.total()-base.total())/10
	for _, line := range next.lines() {
		l := Line{next.file, uint32(line), base.costs[line-shift], next.costs[line]}
		if l.New-l.Base > least {
			lines = append(lines, l)
		}
	}
	slices.SortStableFunc(lines, func(a, b Line) int { return cmp.Compare(b.New-b.Base, a.New-a.Base) })
	return lines[:min(len(lines), mostLines)]
}

// shiftBetween returns by how many lines a function has moved down its file: as far as its first line, or
// else by the shift under which the sides' costs overlap most.
func shiftBetween(base, next *source) (best int) {
	if base.startLine != 0 && next.startLine != 0 {
		return int(next.startLine) - int(base.startLine)
	}
	before, after := base.lines(), next.lines()
	overlap := func(shift int) (sum float64) {
		for _, line := range before {
			sum += min(base.costs[line], next.costs[line+shift])
		}
		return sum
	}
	most := 1.1 * overlap(0) // noise alone must not move a function
	for _, from := range before[:min(len(before), anchorLines)] {
		for _, to := range after[:min(len(after), anchorLines)] {
			if sum := overlap(to - from); sum > most {
				best, most = to-from, sum
			}
		}
	}
	return best
}
