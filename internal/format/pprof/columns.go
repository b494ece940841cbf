package pprof

import (
	"cmp"
	"math"
	"slices"

	"github.com/google/pprof/profile"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/wire"
)

// layOut sets the sample types and period of p, so that [seriesOf] gives the
// events back. It returns the columns of each group; those come largest first.
func layOut(p *profile.Profile, groups []*cost.Group, measure cost.Measure) map[*cost.Group]series {
	if len(groups) == 0 {
		p.SampleType = []*profile.ValueType{{Type: countType, Unit: wire.UnitCount}} // pprof refuses a file with none
		return nil
	}
	// Weights of unlike units say nothing of size. By name, the types of Go's heap
	// and mutex profiles keep their order, in which pprof shows the last.
	var counted, uncounted []*cost.Group
	for _, g := range groups {
		if g.Totals.Uncounted || isPlainCount(g) {
			uncounted = append(uncounted, g)
		} else {
			counted = append(counted, g)
		}
	}
	slices.SortStableFunc(uncounted, func(a, b *cost.Group) int { return cmp.Compare(sortName(a), sortName(b)) })

	names, columns := uniqueNames{}, map[*cost.Group]series{}
	addType := func(name, unit string) int {
		p.SampleType = append(p.SampleType, &profile.ValueType{Type: name, Unit: unit})
		return len(p.SampleType) - 1
	}
	ordered := slices.Concat(counted, uncounted)
	for i, g := range ordered {
		s := series{event: g.Event, count: noColumn}
		name, unit := names.claim(g.Event.Name), g.Event.Unit
		switch {
		case isPlainCount(g):
			unit = wire.UnitCount
		case i >= len(counted):
		case i == 0 && (len(groups) == 1 || len(counted) > 1) && !slices.ContainsFunc(groups, func(g *cost.Group) bool { return g.Event.Name == countType }):
			s.count = addType(countType, wire.UnitCount) // the name that the Go compiler looks for
		default:
			s.count = addType(names.claim(name+countSuffix), wire.UnitCount)
		}
		s.weight = addType(name, unit)
		columns[g] = s
	}
	switch first, totals := columns[ordered[0]], ordered[0].Totals; {
	case first.count == noColumn:
	// Without periods the columns are equal, and pprof would print "12samples" for the weight.
	case measure == cost.ByCount || first.event.Unit == wire.UnitSamples && totals.Weight == totals.Samples():
		p.DefaultSampleType = p.SampleType[first.count].Type
	case len(groups) > 1:
		p.DefaultSampleType = p.SampleType[first.weight].Type
	}
	setPeriod(p, ordered)
	return columns
}

// isPlainCount reports whether a group is all in one column samples/count, as folded stacks are.
func isPlainCount(g *cost.Group) bool {
	return g.Event.Name == countType && g.Event.Unit == wire.UnitSamples
}

func sortName(g *cost.Group) string {
	if isPlainCount(g) {
		return ""
	}
	return g.Event.Name
}

func setPeriod(p *profile.Profile, groups []*cost.Group) {
	chosen := groups[0]
	if i := slices.IndexFunc(groups, func(g *cost.Group) bool { return g.Event.Period != 0 }); i >= 0 && chosen.Event.Frequency == 0 {
		chosen = groups[i]
	}
	if isPlainCount(chosen) {
		return
	}
	e := chosen.Event
	p.PeriodType, p.Period = &profile.ValueType{Type: periodTypeOf(e.Name), Unit: e.Unit}, int64(min(e.Period, math.MaxInt64))
	if e.Period == 0 && e.Frequency != 0 && e.Unit == wire.UnitNanoseconds {
		p.Period = int64(1e9 / e.Frequency)
	}
}
