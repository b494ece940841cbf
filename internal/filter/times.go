package filter

import (
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/profpipe/profpipe/internal/profile/timeline"
	"github.com/profpipe/profpipe/wire"
)

// Times is a set of spans. Each holds its start but not its end.
type Times []span

type span struct{ start, end moment }

// moment is an end of a span, as the user gave it.
type moment struct {
	kind momentKind
	// value counts from a recording's first sample, from midnight or from the Unix epoch.
	value wire.Nanos
}

type momentKind uint8

const (
	open momentKind = iota
	sinceFirstSample
	timeOfDay
	absolute
)

// Add adds a span such as "2s..10s", "14:30..14:35" or "2026-03-01T14:30:00Z..".
func (t *Times) Add(text string) error {
	from, to, isSpan := strings.Cut(text, "..")
	start, hasStart := parseMoment(from)
	end, hasEnd := parseMoment(to)
	switch {
	case !isSpan || !hasStart || !hasEnd:
		return errors.New("want a span with units, such as 2s..10s, 500ms.. or ..1m; or with times of day, " +
			"such as 14:30..14:35:10; or with RFC 3339 times, such as 2026-03-01T14:30:00Z..2026-03-01T14:35:00Z")
	case start.kind == end.kind && start.kind != open && start.kind != timeOfDay && end.value <= start.value:
		return errors.New("the span must end after it starts")
	}
	*t = append(*t, span{start, end})
	return nil
}

func parseMoment(text string) (moment, bool) {
	text = strings.TrimSpace(text)
	if text == "" {
		return moment{}, true
	}
	if length, err := time.ParseDuration(text); err == nil {
		return moment{sinceFirstSample, wire.Nanos(length)}, length >= 0
	}
	for _, layout := range []string{time.TimeOnly, "15:04"} {
		if at, err := time.Parse(layout, text); err == nil {
			return moment{timeOfDay, wire.Nanos(at.Sub(at.Truncate(24 * time.Hour)))}, true
		}
	}
	// RFC 3339 allows a space and lower case. With no offset, the time is local.
	text = strings.ToUpper(strings.Replace(text, " ", "T", 1))
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if at, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			// Sub stops at the ends of the range, where UnixNano would wrap.
			return moment{absolute, wire.Nanos(max(at.Sub(time.Unix(0, 0)), 0))}, true
		}
	}
	return moment{}, false
}

func (m moment) needsClock() bool { return m.kind == timeOfDay || m.kind == absolute }

// needClock reports whether some span is by the wall clock.
func (t Times) needClock() bool {
	return slices.ContainsFunc(t, func(s span) bool { return s.start.needsClock() || s.end.needsClock() })
}

// offsets is spans of time, counted from a recording's first sample.
type offsets []interval[wire.Nanos]

// in returns the spans for a recording that began at a time since the Unix epoch.
func (t Times) in(began wire.Nanos) offsets {
	// A time of day is the one nearest to the recording's start or, at the end of a span, the first after its start.
	const halfDay = wire.Nanos(12 * time.Hour)
	var all offsets
	for _, s := range t {
		start, end, earliestEnd := wire.Nanos(math.MinInt64), wire.Nanos(math.MaxInt64), began-halfDay
		if s.start.kind != open {
			start = s.start.since(began, began-halfDay)
			earliestEnd = began + start + 1
		}
		if s.end.kind != open {
			end = s.end.since(began, earliestEnd)
		}
		all = append(all, interval[wire.Nanos]{start, end - 1})
	}
	return all
}

// since returns how long after began the moment is. A time of day is taken to be no sooner than earliest.
func (m moment) since(began, earliest wire.Nanos) wire.Nanos {
	switch m.kind {
	case absolute:
		return m.value - began
	case timeOfDay:
		year, month, day := time.Unix(0, int64(earliest)).Date()
		seconds, nanoseconds := int(m.value/1e9), int(m.value%1e9)
		at := time.Date(year, month, day, 0, 0, seconds, nanoseconds, time.Local)
		if at.UnixNano() < int64(earliest) {
			at = time.Date(year, month, day+1, 0, 0, seconds, nanoseconds, time.Local)
		}
		return wire.Nanos(at.UnixNano()) - began
	default:
		return m.value
	}
}

// timeJudge applies Times to rows.
type timeJudge struct {
	needClock bool
	tables    *wire.Tables
	origins   *timeline.Origins
	spans     *wire.Memo[wire.Nanos, offsets] // by the time at which a recording began
}

func newTimeJudge(t *wire.Tables, times Times) *timeJudge {
	return &timeJudge{times.needClock(), t, timeline.NewOrigins(t), wire.NewMemo(t, times.in)}
}

func (j *timeJudge) judge(s *wire.Sample) verdict {
	var began wire.Opt[wire.Nanos]
	if j.needClock {
		began = j.tables.Source(j.tables.Thread(s.Thread).Source).WallTime
	}
	switch {
	case j.needClock && !began.Known, !j.needClock && !s.Time.Known:
		return lacking
	case !s.Time.Known: // as in pprof, where only the whole profile has a time
		return judge(true, within(j.spans.Get(began.Value), 0))
	}
	_, origin := j.origins.Of(s)
	return judge(true, within(j.spans.Get(began.Value), s.Time.Value-origin))
}

// room returns how long after a row's time a span next begins or ends.
func (j *timeJudge) room(s *wire.Sample) wire.Nanos {
	var began wire.Nanos
	if j.needClock {
		began = j.tables.Source(j.tables.Thread(s.Thread).Source).WallTime.Value
	}
	_, origin := j.origins.Of(s)
	now, room := s.Time.Value-origin, wire.Nanos(math.MaxInt64)
	for _, span := range j.spans.Get(began) {
		for _, edge := range [...]wire.Nanos{span.first, span.last + 1} {
			if edge > now && edge-now > 0 { // the difference from an open end may overflow
				room = min(room, edge-now)
			}
		}
	}
	return room
}
