package pprof

import (
	"fmt"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/profile/cost"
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

func isCount(t valueType, name string) bool {
	return t.name == name && t.unit == wire.UnitCount
}

// declare lists the events for later stages, with the one in the given column as the default.
func declare(all []series, shown int) wire.EventList {
	chosen := slices.IndexFunc(all, func(s series) bool { return s.weight == shown })
	if chosen < 0 {
		chosen = slices.IndexFunc(all, func(s series) bool { return s.count == shown })
	}
	var events []wire.DeclaredEvent
	for i, s := range all {
		events = append(events, wire.DeclaredEvent{Name: s.event.Name, Unit: s.event.Unit, Default: i == chosen})
	}
	return wire.NewEventList(events...)
}

// countColumns returns, for each column of weights that has one, the column that counts its samples.
func countColumns(types []valueType) map[int]int {
	countOf, paired := map[int]int{}, map[int]bool{}
	for i := 1; i < len(types); i++ {
		if !paired[i-1] && isCount(types[i-1], types[i].name+countSuffix) {
			countOf[i] = i - 1
			paired[i-1], paired[i] = true, true
		}
	}
	switch {
	case len(types) < 2 || paired[0] || paired[1]:
	case isCount(types[0], countType) && (len(types) == 2 || len(paired) > 0):
		countOf[1] = 0
	case isCount(types[1], countType) && len(types) == 2:
		countOf[0] = 1
	}
	return countOf
}

// seriesOf groups a profile's sample types into events.
func seriesOf(h *header) []series {
	types, shown := h.sampleTypes, h.defaultColumn()
	countOf, onlyCounts := countColumns(types), map[int]bool{}
	for weight, count := range countOf {
		// A count that the file shows by default is an event too, unless the weights only repeat it.
		onlyCounts[count] = count != shown || types[weight].unit == wire.UnitSamples
	}

	var all []series
	names := uniqueNames{}
	for i, t := range types {
		count, hasCount := countOf[i]
		s := series{event: wire.Event{Name: t.name, Unit: t.unit}, count: count, weight: i}
		switch {
		case hasCount:
		case onlyCounts[i]:
			continue
		case isCount(t, countType):
			s.count, s.event.Unit = i, wire.UnitSamples
		default:
			s.count = noColumn
		}
		s.event.Name = names.claim(s.event.Name)
		unit, _ := cost.BaseUnit(t.unit)
		isTime := unit == wire.UnitNanoseconds
		s.event.RunningTime = t.name == "cpu" && isTime || eventname.MeasuresRunningTime(t.name)
		if h.period > 0 && h.periodType == (valueType{periodTypeOf(s.event.Name), s.event.Unit}) {
			s.event.Period = uint64(h.period)
		}
		all = append(all, s)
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
