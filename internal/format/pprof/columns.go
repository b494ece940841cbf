package pprof

import (
	"cmp"
	"math"
	"slices"

	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/wire"
)

// column says where the sums of a group go.
type column struct {
	series
	conversion cost.Conversion // to the finest unit that came in, as pprof holds only whole numbers
}

// layOut sets the sample types and period of h, so that [seriesOf] gives the
// events back. It returns the columns of each group. The first group is the default.
func layOut(h *header, groups []*cost.Group, measure cost.Measure) map[*cost.Group]column {
	if len(groups) == 0 {
		// pprof refuses a file with no type.
		h.sampleTypes = []valueType{{countType, wire.UnitCount}}
		return nil
	}
	var plainCount *cost.Group
	if i := slices.IndexFunc(groups, isPlainCount); i >= 0 {
		plainCount = groups[i]
	}
	needsCount := func(g *cost.Group) bool {
		if g.Totals.Uncounted || g == plainCount {
			return false
		}
		// Events that came from one file with its samples/count share that column again.
		return plainCount == nil || g.Position == 0 || g.Totals.Count != plainCount.Totals.Count
	}
	ordered := inFileOrder(groups, needsCount)
	// The Go compiler looks for samples/count. Beside events with no counts, it would not be known whose it is.
	firstIsSamples := (len(groups) == 1 || slices.ContainsFunc(ordered[1:], needsCount)) &&
		!slices.ContainsFunc(groups, func(g *cost.Group) bool { return g.Event.Name == countType })

	names, columns := uniqueNames{}, map[*cost.Group]column{}
	addType := func(name, unit string) int {
		h.sampleTypes = append(h.sampleTypes, valueType{name, unit})
		return len(h.sampleTypes) - 1
	}
	for i, g := range ordered {
		name, unit := names.claim(g.Event.Name), g.FinestUnit()
		c := column{series{event: g.Event, count: noColumn}, cost.Convert(g.Event.Unit, unit)}
		switch {
		case isPlainCount(g):
			unit = wire.UnitCount
		case !needsCount(g):
		case i == 0 && firstIsSamples:
			c.count = addType(countType, wire.UnitCount)
		default:
			c.count = addType(names.claim(name+countSuffix), wire.UnitCount)
		}
		c.weight = addType(name, unit)
		columns[g] = c
	}
	shown := shownColumn(groups[0], columns[groups[0]], measure)
	if shown != len(h.sampleTypes)-1 {
		h.defaultType = h.sampleTypes[shown].name
	}
	setPeriod(h, ordered)
	return columns
}

// inFileOrder keeps the order of a file that the groups came from. Others go
// before those: first the ones with counts, then the rest by name.
func inFileOrder(groups []*cost.Group, needsCount func(*cost.Group) bool) []*cost.Group {
	name := func(g *cost.Group) string {
		switch {
		case needsCount(g):
			return ""
		case isPlainCount(g):
			return "\x00"
		}
		return g.Event.Name
	}
	return slices.SortedStableFunc(slices.Values(groups), func(a, b *cost.Group) int {
		return cmp.Or(cmp.Compare(a.Position, b.Position), cmp.Compare(name(a), name(b)))
	})
}

// shownColumn returns the column of a group that pprof is to show.
func shownColumn(g *cost.Group, c column, measure cost.Measure) int {
	// Without periods the columns are equal, and pprof would print "12samples" for the weight.
	lacksPeriods := g.Event.Unit == wire.UnitSamples && g.Totals.Weight == g.Totals.Samples()
	if c.count != noColumn && (measure == cost.ByCount || lacksPeriods) {
		return c.count
	}
	return c.weight
}

// isPlainCount reports whether a group is all in one column samples/count, as folded stacks are.
func isPlainCount(g *cost.Group) bool {
	return g.Event.Name == countType && g.Event.Unit == wire.UnitSamples
}

func setPeriod(h *header, groups []*cost.Group) {
	chosen := groups[0]
	withPeriod := slices.IndexFunc(groups, func(g *cost.Group) bool { return g.Event.Period != 0 })
	if withPeriod >= 0 && chosen.Event.Frequency == 0 {
		chosen = groups[withPeriod]
	}
	if isPlainCount(chosen) {
		return
	}
	e, unit := chosen.Event, chosen.FinestUnit()
	h.periodType = valueType{periodTypeOf(e.Name), unit}
	factor := uint64(cost.Convert(e.Unit, unit).Factor())
	h.period = int64(min(e.Period, math.MaxInt64/factor) * factor)
	if e.Period == 0 && e.Frequency != 0 && unit == wire.UnitNanoseconds {
		h.period = int64(1e9 / e.Frequency)
	}
}
