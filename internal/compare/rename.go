package compare

import (
	"cmp"
	"math"
	"slices"

	"github.com/profpipe/profpipe/internal/compare/runs"
	"github.com/profpipe/profpipe/internal/compare/stats"
)

const (
	// leastRenamed is the share of a side below which functions come and go by chance.
	leastRenamed = 0.001
	// fewestSamples is the like for a short recording.
	fewestSamples = 4
	// sameCost is the relative difference that a rename may show, beyond noise.
	sameCost = 0.2
	// sameCalls is how much of two functions' cost must have the same callers, or callees.
	sameCalls = 0.7
	// mostCandidates bounds the pairs that are weighed; only the heaviest of a side are.
	mostCandidates = 500
	// Of a candidate's first mostNeighbours callers or callees, the heaviest comparedNeighbours are compared.
	mostNeighbours, comparedNeighbours = 512, 64
)

// candidate is a function that only one side has.
type candidate struct {
	id               functionID
	cost             stats.Summary
	callers, callees []neighbour
	taken            bool
}

// neighbour is the share of a candidate's cost that involves another function.
type neighbour struct {
	other functionID
	share float64
}

type renamer struct {
	*Result
	tester *stats.Tester
	to     []functionID // for each function of the base
	shares []float64    // scratch, by function; the last is the root's
}

// guessRenames pairs functions that vanished with ones that appeared under the
// same callers at about the same cost. It gives the base's paths and costs the
// new names, and reports whether it found any.
func guessRenames(r *Result, c functionCosts, model *stats.Model) bool {
	self, total := c.self, c.total
	vanished, appeared := r.candidates(total, 0), r.candidates(total, 1)
	if len(vanished) == 0 || len(appeared) == 0 {
		return false
	}
	r.sides[0].findNeighbours(vanished, len(total))
	r.sides[1].findNeighbours(appeared, len(total))
	g := renamer{
		Result: r, tester: model.Tester(total, true),
		to: make([]functionID, len(total)), shares: make([]float64, len(total)+1),
	}
	for id := range g.to {
		g.to[id] = functionID(id)
	}
	found := false
	// A renamed caller must be known before its renamed callees can be.
	for g.pair(vanished, appeared) {
		found = true
	}
	for from, to := range g.to {
		if functionID(from) != to {
			r.functions[to].OldName, r.functions[to].Guessed = r.functions[from].Name, true
			self[to].Base, self[from].Base = self[from].Base, self[to].Base
			total[to].Base, total[from].Base = total[from].Base, total[to].Base
		}
	}
	for name, id := range r.sides[0].to {
		r.sides[0].to[name] = g.to[id]
	}
	return found
}

// candidates returns the functions that only the given side has, the heaviest first.
func (r *Result) candidates(total []stats.Pair, side int) []*candidate {
	var found []*candidate
	for id, p := range total {
		own, other, whole := p.Base, p.New, r.Base
		if side == 1 {
			own, other, whole = p.New, p.Base, r.New
		}
		mean := own.Mean()
		tooFew := whole.Samples.Known && mean*mean*float64(whole.Runs) < fewestSamples*own.Sampling
		if mean > leastRenamed*whole.Cost && other.Mean() == 0 && !tooFew {
			cost := stats.Summary{Mean: mean, Sampling: own.Sampling, Runs: whole.Runs}
			found = append(found, &candidate{id: functionID(id), cost: cost})
		}
	}
	slices.SortStableFunc(found, func(a, b *candidate) int { return cmp.Compare(b.cost.Mean, a.cost.Mean) })
	return found[:min(len(found), mostCandidates)]
}

// findNeighbours sets the callers and callees of candidates.
func (s *side) findNeighbours(candidates []*candidate, functions int) {
	type sums struct{ callers, callees map[functionID]float64 }
	sumsOf, outer := make([]*sums, functions), make(outermost, functions)
	for _, c := range candidates {
		sumsOf[c.id] = &sums{map[functionID]float64{}, map[functionID]float64{}}
	}
	add := func(sums map[functionID]float64, id functionID, amount float64) {
		if _, known := sums[id]; known || len(sums) < mostNeighbours {
			sums[id] += amount
		}
	}
	s.eachPath(func(path []functionID, _ int, c runs.Cost) {
		for i, id := range path {
			if sumsOf[id] == nil || !outer.isAt(path, i) {
				continue
			}
			add(sumsOf[id].callers, callerAt(path, i), c.Amount)
			if i+1 < len(path) {
				add(sumsOf[id].callees, path[i+1], c.Amount)
			}
		}
	})
	for _, c := range candidates {
		c.callers, c.callees = c.heaviest(sumsOf[c.id].callers), c.heaviest(sumsOf[c.id].callees)
	}
}

func (c *candidate) heaviest(amounts map[functionID]float64) (list []neighbour) {
	for other, amount := range amounts {
		list = append(list, neighbour{other, amount / c.cost.Mean})
	}
	slices.SortFunc(list, func(a, b neighbour) int {
		return cmp.Or(cmp.Compare(b.share, a.share), cmp.Compare(a.other, b.other))
	})
	return list[:min(len(list), comparedNeighbours)]
}

// pair takes the likeliest pairs that are left, and reports whether there were any.
func (g *renamer) pair(vanished, appeared []*candidate) bool {
	type option struct {
		from, to *candidate
		score    float64
	}
	var options []option
	for _, from := range vanished {
		for _, to := range appeared {
			if !from.taken && !to.taken {
				if score, ok := g.likeness(from, to); ok {
					options = append(options, option{from, to, score})
				}
			}
		}
	}
	slices.SortStableFunc(options, func(a, b option) int { return cmp.Compare(b.score, a.score) })
	for _, o := range options {
		if !o.from.taken && !o.to.taken {
			o.from.taken, o.to.taken, g.to[o.from.id] = true, true, o.to.id
		}
	}
	return len(options) > 0
}

func (g *renamer) likeness(from, to *candidate) (score float64, ok bool) {
	before, after := from.cost.Mean, to.cost.Mean/g.tester.Ratio()
	larger, gap := max(before, after), math.Abs(after-before)
	alike := gap <= sameCost*larger || gap <= min(3*g.tester.Deviation(from.cost, to.cost), larger/2)
	// A program under another name is the same program, whatever it costs now.
	bothRoots := from.callers[0].other == root && to.callers[0].other == root
	if !alike && !bothRoots {
		return 0, false
	}
	callers := g.overlap(from.callers, to.callers)
	if callers < sameCalls {
		return 0, false
	}
	callees := g.overlap(from.callees, to.callees)
	if !alike && callees < sameCalls {
		return 0, false
	}
	spelling := sharedEnds(g.functions[from.id].Name, g.functions[to.id].Name)
	return callers + callees - 2*gap/larger + spelling, true
}

// overlap returns the share of the cost that two lists of calls have in common.
func (g *renamer) overlap(before, after []neighbour) (sum float64) {
	slot := func(id functionID) *float64 { return &g.shares[min(id, functionID(len(g.to)))] }
	for _, c := range after {
		*slot(c.other) = c.share
	}
	for _, c := range before {
		if c.other != root {
			c.other = g.to[c.other]
		}
		sum += min(c.share, *slot(c.other))
	}
	for _, c := range after {
		*slot(c.other) = 0
	}
	return sum
}

// sharedEnds returns how much of the longer name is the other's start or end.
func sharedEnds(a, b string) float64 {
	shorter := min(len(a), len(b))
	start, end := 0, 0
	for start < shorter && a[start] == b[start] {
		start++
	}
	for start+end < shorter && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return float64(start+end) / float64(max(len(a), len(b), 1))
}
