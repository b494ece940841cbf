package compare

import (
	"cmp"

	"github.com/profpipe/profpipe/internal/compare/runs"
	"github.com/profpipe/profpipe/internal/compare/stats"
	"github.com/profpipe/profpipe/wire"
)

// functionID indexes the functions of both sides.
type functionID = runs.NameID

// sides holds the base, then the new side.
type sides [2]*side

type side struct {
	*runs.Side
	scales []float64 // for each run, from the event's unit to the Result's
	costs  []pathCost    // of each path, in the average run
}

// pathCost is an amount in the average run, with the variance that sampling gives one run.
type pathCost struct{ mean, sampling float64 }

func (c *pathCost) add(d pathCost) { c.mean, c.sampling = c.mean+d.mean, c.sampling+d.sampling }

func newSide(of *runs.Side, normalize bool, work float64) *side {
	s := &side{Side: of, costs: make([]pathCost, of.Paths.Len())}
	n := float64(len(of.Runs))
	for _, run := range of.Runs {
		scale := 1 / cmp.Or(work, 1)
		if normalize {
			scale = 100 / cmp.Or(run.Event().Busy, 1)
		}
		s.scales = append(s.scales, scale)
		for _, cell := range run.Event().Cells {
			s.costs[cell.Path].add(pathCost{cell.Cost * scale / n, cell.Sampling * scale * scale / n})
		}
	}
	return s
}

func (s *side) summary() Summary {
	n := float64(len(s.Runs))
	sum := Summary{Runs: len(s.Runs), Format: s.Runs[0].Format}
	var samples float64
	counted := true
	for i, run := range s.Runs {
		e := run.Event()
		sum.CPUs += float64(run.CPUs)
		sum.Elapsed += float64(run.Account.Elapsed)
		sum.Idle, sum.Busy, sum.Cost = sum.Idle+e.Idle, sum.Busy+e.Busy, sum.Cost+e.Busy*s.scales[i]
		samples, counted = samples+float64(e.Totals.Count), counted && !e.Totals.Uncounted
	}
	for _, total := range []*float64{&sum.CPUs, &sum.Elapsed, &sum.Idle, &sum.Busy, &sum.Cost} {
		*total /= n
	}
	if counted {
		sum.Samples = wire.Some(samples / n)
	}
	return sum
}

// eachPath visits the paths that cost something.
func (s *side) eachPath(visit func(path []functionID, c pathCost)) {
	for id, c := range s.costs {
		if c.mean > 0 {
			visit(s.Paths.At(runs.PathID(id)), c)
		}
	}
}

// functionCosts returns each function's costs in each run.
func (s *sides) functionCosts(functions int) (self, total []stats.Pair) {
	baseSelf, baseTotal := s[0].series(functions)
	newSelf, newTotal := s[1].series(functions)
	self, total = make([]stats.Pair, functions), make([]stats.Pair, functions)
	for id := range functions {
		self[id] = stats.Pair{Base: baseSelf[id], New: newSelf[id]}
		total[id] = stats.Pair{Base: baseTotal[id], New: newTotal[id]}
	}
	return self, total
}

func (s *side) series(functions int) (self, total []stats.Series) {
	n := len(s.Runs)
	self, total = newSeries(functions, n), newSeries(functions, n)
	seen := newMarks(functions)
	selves, totals := make([]pathCost, functions), make([]pathCost, functions)
	for i, run := range s.Runs {
		for _, cell := range run.Event().Cells {
			path, c := s.Paths.At(cell.Path), pathCost{cell.Cost, cell.Sampling}
			selves[path[len(path)-1]].add(c)
			seen.reset()
			for _, id := range path {
				if seen.first(id) {
					totals[id].add(c)
				}
			}
		}
		move := func(to []stats.Series, from []pathCost) {
			for id, c := range from {
				to[id].Runs[i] = c.mean * s.scales[i]
				to[id].Sampling += c.sampling * s.scales[i] * s.scales[i] / float64(n)
			}
			clear(from)
		}
		move(self, selves)
		move(total, totals)
	}
	return self, total
}

func newSeries(functions, runs int) []stats.Series {
	series, values := make([]stats.Series, functions), make([]float64, functions*runs)
	for id := range series {
		series[id].Runs = values[id*runs:][:runs]
	}
	return series
}

// marks is a set of functions that empties at no cost, so that recursion counts once in a path.
type marks struct {
	stamps []uint64
	now    uint64
}

func newMarks(functions int) *marks { return &marks{stamps: make([]uint64, functions), now: 1} }

func (m *marks) reset() { m.now++ }

// first adds id, and reports whether it was absent.
func (m *marks) first(id functionID) bool {
	absent := m.stamps[id] != m.now
	m.stamps[id] = m.now
	return absent
}
