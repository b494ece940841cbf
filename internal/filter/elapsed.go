package filter

import (
	"cmp"
	"math"
	"slices"

	"github.com/profpipe/profpipe/internal/profile/timeline"
	"github.com/profpipe/profpipe/wire"
)

// elapsed works out how long the selected part of each recording lasted.
// Rates such as pprof's share of one CPU divide by that.
type elapsed struct {
	tables    *wire.Tables
	origins   *timeline.Origins
	options   *Options
	onlyTimes bool     // no other flag selects rows
	extents   []extent // by source
	anyPassed bool
}

// extent is what was seen of one recording. Times count from its first sample.
type extent struct {
	seen, passed, timed bool
	first, last         wire.Nanos
}

func newElapsed(t *wire.Tables, o *Options, s *selection) *elapsed {
	return &elapsed{tables: t, origins: timeline.NewOrigins(t), options: o, onlyTimes: len(s.criteria) == 1}
}

func (e *elapsed) extentOf(source wire.SourceID) *extent {
	for len(e.extents) <= int(source) {
		e.extents = append(e.extents, extent{})
	}
	return &e.extents[source]
}

func (e *elapsed) add(s *wire.Sample, passed bool) {
	x := e.extentOf(e.tables.Thread(s.Thread).Source)
	x.seen = true
	x.passed = x.passed || passed
	e.anyPassed = e.anyPassed || passed
	if !s.Time.Known || e.options.Times == nil && !e.options.Head.Known {
		return
	}
	_, origin := e.origins.Of(s)
	start := s.Time.Value - origin
	if !x.timed {
		x.timed, x.first, x.last = true, start, start
	}
	x.first = min(x.first, start)
	x.last = max(x.last, start+s.Duration.Value)
}

// of returns the selected time of a recording that lasted whole. stopped is set if --head ended the reading in it.
func (e *elapsed) of(source wire.SourceID, whole wire.Nanos, stopped bool) wire.Nanos {
	x, o := e.extentOf(source), e.options
	switch {
	case x.seen && !x.passed && e.anyPassed:
		return 0 // other recordings were chosen in its place
	case !x.timed:
		return whole
	case stopped:
		whole = x.last - x.first
	}
	// An earlier filter may have cut off the beginning, which shows in rows that come after whole.
	start := max(min(x.first, x.last-whole), 0)
	end := max(x.last, whole)
	inSpans := min(o.Times.in(e.tables.Source(source).WallTime.Value).overlap(start, end), whole)
	switch {
	case o.Times == nil:
		return whole
	case !o.Invert:
		return inSpans
	case e.onlyTimes:
		return whole - inSpans
	}
	return whole
}

// overlap returns how much of the time from start to end lies in some span.
func (t offsets) overlap(start, end wire.Nanos) wire.Nanos {
	byStart := func(a, b interval[wire.Nanos]) int { return cmp.Compare(a.first, b.first) }
	var sum wire.Nanos
	for _, span := range slices.SortedFunc(slices.Values(t), byStart) {
		from := max(span.first, start)
		to := min(min(span.last, math.MaxInt64-1)+1, end)
		if to > from {
			sum += to - from
			start = to // so that spans which overlap count once
		}
	}
	return sum
}
