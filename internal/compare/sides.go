package compare

import (
	"cmp"
	"math"
	"slices"

	"github.com/profpipe/profpipe/internal/compare/runs"
	"github.com/profpipe/profpipe/internal/compare/stats"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/wire"
)

// functionID indexes the functions of both sides.
type functionID = runs.NameID

// root stands for the caller of a path's first function, and for no function at all.
const root = functionID(math.MaxUint32)

// sides holds the base, then the new side.
type sides [2]*side

type side struct {
	*runs.Side
	scales []float64 // for each run, from its event's unit to the Result's
	// to gives the function of each of the side's names. Guessed renames change it, and stated keeps it as it was.
	to, stated []functionID
}

func newSide(of *runs.Side, to []functionID, normalize bool, work float64) *side {
	s := &side{Side: of, to: to, stated: slices.Clone(to)}
	for _, run := range of.Runs {
		scale := run.Event().Factor / cmp.Or(work, 1)
		if normalize {
			scale = 100 / cmp.Or(run.Event().Busy, 1)
		}
		s.scales = append(s.scales, scale)
	}
	return s
}

func (s *sides) err() error { return cmp.Or(s[0].Store.Err(), s[1].Store.Err()) }

func (s *sides) runs() []*runs.Run { return slices.Concat(s[0].Runs, s[1].Runs) }

func (s *sides) sampling() stats.Sampling {
	sampling := stats.Sampling{Counted: true, Quantum: math.Inf(1)}
	for _, r := range s.runs() {
		sampling.Counted = sampling.Counted && r.Event().Counted
		sampling.Quantum = min(sampling.Quantum, r.Event().Quantum)
	}
	return sampling
}

func (s *side) summary() Summary {
	n := float64(len(s.Runs))
	sum := Summary{Runs: len(s.Runs), Traits: s.Runs[0].Traits}
	var samples float64
	counted := true
	for i, run := range s.Runs {
		e := run.Event()
		sum.Names = append(sum.Names, run.Name)
		sum.CPUs += float64(run.CPUs)
		sum.Elapsed += float64(run.Account.Elapsed)
		sum.Idle += e.Idle * e.Factor
		sum.Busy += e.Busy * e.Factor
		sum.Cost += e.Busy * s.scales[i]
		samples += float64(e.Totals.Count)
		counted = counted && !e.Totals.Uncounted
	}
	for _, total := range []*float64{&sum.CPUs, &sum.Elapsed, &sum.Idle, &sum.Busy, &sum.Cost} {
		*total /= n
	}
	if counted {
		sum.Samples = wire.Some(samples / n)
	}
	return sum
}

// eachPath visits the paths of all runs. Their amounts add up to the average run's,
// and their variances to that of one run.
func (s *side) eachPath(visit runs.Visit) {
	n := float64(len(s.Runs))
	for i, run := range s.Runs {
		scale := s.scales[i]
		run.Event().EachPath(s.to, func(path []functionID, shared int, c runs.Cost) {
			visit(path, shared, runs.Cost{Amount: c.Amount * scale / n, Sampling: c.Sampling * scale * scale / n})
		})
	}
}

// costs is the cost of some paths in the base and on the new side.
type costs [2]runs.Cost

// on returns a cost of one side.
func on(side int, c runs.Cost) (both costs) {
	both[side] = c
	return both
}

func (c costs) plus(d costs) costs { return costs{c[0].Plus(d[0]), c[1].Plus(d[1])} }

// Add makes costs a [cost.Summable]. It never fails.
func (c *costs) Add(d costs) error {
	*c = c.plus(d)
	return nil
}

func (c costs) without(part costs) costs {
	for i := range c {
		c[i].Amount = max(0, c[i].Amount-part[i].Amount)
		c[i].Sampling = max(0, c[i].Sampling-part[i].Sampling)
	}
	return c
}

// functionSums holds the self and total cost of each function in some paths.
type functionSums struct {
	cost.SelfAndTotal[functionID, costs, *costs]
}

func (f *functionSums) addPath(path []functionID, c costs) {
	_ = f.Add(path, path[len(path)-1], c) // which fails only if adding costs does
}

// functionCosts holds the costs in each run: of each function by its ID, and of all together.
type functionCosts struct {
	self, total []stats.Pair
	whole       stats.Pair
}

func (s *sides) functionCosts(functions int) functionCosts {
	baseSelf, baseTotal := s[0].series(functions)
	newSelf, newTotal := s[1].series(functions)
	c := functionCosts{whole: stats.Pair{Base: s[0].wholeSeries(baseSelf), New: s[1].wholeSeries(newSelf)}}
	c.self, c.total = make([]stats.Pair, functions), make([]stats.Pair, functions)
	for id := range functions {
		c.self[id] = stats.Pair{Base: baseSelf[id], New: newSelf[id]}
		c.total[id] = stats.Pair{Base: baseTotal[id], New: newTotal[id]}
	}
	return c
}

func (s *side) series(functions int) (self, total []stats.Series) {
	n := len(s.Runs)
	self, total = newSeries(functions, n), newSeries(functions, n)
	var sums functionSums
	for i, run := range s.Runs {
		sums.Reset()
		run.Event().EachPath(s.to, func(path []functionID, _ int, c runs.Cost) { sums.addPath(path, costs{c}) })
		scale := s.scales[i]
		set := func(series *stats.Series, c runs.Cost) {
			series.Runs[i] = c.Amount * scale
			series.Sampling += c.Sampling * scale * scale / float64(n)
		}
		for id := range functions {
			own, all := sums.Of(functionID(id))
			set(&self[id], own[0])
			set(&total[id], all[0])
		}
	}
	return self, total
}

func (s *side) wholeSeries(self []stats.Series) (whole stats.Series) {
	for i, run := range s.Runs {
		whole.Runs = append(whole.Runs, run.Event().Busy*s.scales[i])
	}
	for _, series := range self {
		whole.Sampling += series.Sampling
	}
	return whole
}

func newSeries(functions, runs int) []stats.Series {
	series, values := make([]stats.Series, functions), make([]float64, functions*runs)
	for id := range series {
		series[id].Runs = values[id*runs:][:runs]
	}
	return series
}

// outermost finds each function's outermost call in a path, so that recursion counts once.
// It holds, by function, a position that is right if the path has the function there.
type outermost []int32

// isAt reports whether a position has the outermost call of its function. Ask about every position in order;
// those that a path shares with the one before may be skipped.
func (o outermost) isAt(path []functionID, i int) bool {
	id := path[i]
	if known := int(o[id]); known < i && path[known] == id {
		return false
	}
	o[id] = int32(i)
	return true
}

// callerAt returns the function before a position of a path.
func callerAt(path []functionID, i int) functionID {
	if i == 0 {
		return root
	}
	return path[i-1]
}
