package pprof

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
	"github.com/profpipe/profpipe/internal/profile/eventname"
	"github.com/profpipe/profpipe/wire"
)

const (
	countType = "samples"
	// countSuffix makes the name of a count column for each event after the first.
	countSuffix = "_" + countType
	noColumn    = -1
)

// series is an event, and the columns of a sample's values that belong to it.
type series struct {
	event         wire.Event
	count, weight int // the count may be noColumn, or the same as the weight
}

func isCount(t *profile.ValueType, name string) bool {
	return t.Type == name && t.Unit == wire.UnitCount
}

// seriesOf groups a profile's sample types into events.
func seriesOf(p *profile.Profile) []series {
	types := p.SampleType
	countOf, paired := map[int]int{}, map[int]bool{}
	pair := func(count, weight int) { countOf[weight], paired[count], paired[weight] = count, true, true }
	for i := 1; i < len(types); i++ {
		if !paired[i-1] && isCount(types[i-1], types[i].Type+countSuffix) {
			pair(i-1, i)
		}
	}
	switch {
	case len(types) < 2 || paired[0] || paired[1]:
	case isCount(types[0], countType) && (len(types) == 2 || len(paired) > 0):
		pair(0, 1)
	case isCount(types[1], countType) && len(types) == 2:
		pair(1, 0)
	}

	var all []series
	names := uniqueNames{}
	for i, t := range types {
		count, hasCount := countOf[i]
		s := series{wire.Event{Name: t.Type, Unit: t.Unit}, count, i}
		switch {
		case hasCount:
		case paired[i]:
			continue
		case isCount(t, countType):
			s.count, s.event.Unit = i, wire.UnitSamples
		default:
			s.count = noColumn
		}
		s.event.Name = names.claim(s.event.Name)
		s.event.RunningTime = t.Type == "cpu" && t.Unit == wire.UnitNanoseconds || eventname.MeasuresRunningTime(t.Type)
		all = append(all, s)
	}
	for i := range all {
		if e := &all[i].event; p.Period > 0 && e.Unit == p.PeriodType.Unit && periodTypeOf(e.Name) == p.PeriodType.Type {
			e.Period = uint64(p.Period)
		}
	}
	return all
}

// periodTypeOf returns the period type of profiles that have the event. pprof
// compares or merges two profiles only if theirs are equal.
func periodTypeOf(event string) string {
	if slices.Contains([]string{"alloc_space", "inuse_space"}, event) {
		return event[strings.IndexByte(event, '_')+1:]
	}
	return event
}

// uniqueNames keeps sample types apart: pprof drops those that share a name, and
// a stream would add them up.
type uniqueNames map[string]bool

func (taken uniqueNames) claim(name string) string {
	unique := name
	for n := 2; taken[unique]; n++ {
		unique = fmt.Sprintf("%s_%d", name, n)
	}
	taken[unique] = true
	return unique
}
