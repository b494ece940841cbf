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

// defaultColumn returns the sample type that pprof shows: the one that the file names, else the last.
func defaultColumn(p *profile.Profile) int {
	named := slices.IndexFunc(p.SampleType, func(t *profile.ValueType) bool { return t.Type == p.DefaultSampleType })
	if named < 0 || p.DefaultSampleType == "" {
		return len(p.SampleType) - 1
	}
	return named
}

// declare lists the events for later stages, with the one in the given column as the default.
func declare(all []series, shown int) wire.EventList {
	var events []wire.DeclaredEvent
	for _, s := range all {
		isShown := s.weight == shown || s.count == shown
		events = append(events, wire.DeclaredEvent{Name: s.event.Name, Unit: s.event.Unit, Default: isShown})
	}
	return wire.NewEventList(events...)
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
	// A count that the file shows by default is an event of its own, unless the weights only repeat it.
	shown := defaultColumn(p)
	isPair := func(count, weight int) bool {
		return isCount(types[count], countType) && (count != shown || types[weight].Unit == wire.UnitSamples)
	}
	switch {
	case len(types) < 2 || paired[0] || paired[1]:
	case isPair(0, 1) && (len(types) == 2 || len(paired) > 0):
		pair(0, 1)
	case isPair(1, 0) && len(types) == 2:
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
