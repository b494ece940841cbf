package cost

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/profile/eventname"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// Group is the events whose weights are added together: those of one name and
// unit or, under --event, all those of one unit that it matches.
type Group struct {
	Key    string     // distinct for each group, to put first in a path
	Event  wire.Event // the first of them; Name joins all their names with "+"
	Totals spill.Totals
	// Negative is set if some row's weight was, as in a difference of two profiles.
	Negative bool

	names []string
}

// Names returns the names of the events that are added up, in order.
func (g *Group) Names() []string { return g.names }

// LacksCounts reports whether the group says nothing of its number of samples. A folded line's weight does.
func (g *Group) LacksCounts() bool { return g.Totals.Uncounted && g.Event.Unit != wire.UnitSamples }

// Summary gives the group's totals for people, as in "4000 samples, 1.00 s".
func (g *Group) Summary() string {
	amount := Amount(g.Totals.Weight.Float64(), g.Event.Unit)
	switch {
	case g.Totals.Uncounted && g.Event.Unit == wire.UnitSamples:
		return "total weight " + g.Totals.Weight.String()
	case g.Totals.Uncounted:
		return amount + " in all"
	case g.Event.Unit == wire.UnitSamples:
		return diag.Count(g.Totals.Count, "sample")
	case g.Event.Unit == wire.UnitCount:
		amount += " events"
	}
	return diag.Count(g.Totals.Count, "sample") + ", " + amount
}

// Events sorts the rows of a stream into groups, and leaves out those that
// --event does not match. Only at the end is it known which group is largest.
type Events struct {
	patterns []string
	measure  Measure
	log      *diag.Log
	groups   []*Group
	byKey    map[string]*Group
	left     map[string]bool // the names that no pattern matches
	ofEvent  *wire.Cache[wire.EventID, *Group]
}

// NewEvents returns the Events of a query.
func NewEvents(q Query) *Events {
	e := &Events{patterns: q.Events, measure: q.Measure, log: q.Log, byKey: map[string]*Group{}, left: map[string]bool{}}
	tables := q.In.Tables()
	e.ofEvent = wire.NewCache(tables, func(id wire.EventID) *Group { return e.groupOf(tables.Event(id)) })
	return e
}

func (e *Events) groupOf(event wire.Event) *Group {
	event.Name = cmp.Or(event.Name, "unknown")
	key := event.Unit
	if len(e.patterns) == 0 {
		key = event.Name + "\x00" + event.Unit
	} else if !slices.ContainsFunc(e.patterns, func(p string) bool { return eventname.Match(p, event.Name) }) {
		e.left[event.Name] = true
		return nil
	}
	g := e.byKey[key]
	if g == nil {
		g = &Group{Key: key, Event: event}
		e.byKey[key], e.groups = g, append(e.groups, g)
	}
	if i, found := slices.BinarySearch(g.names, event.Name); !found {
		g.names = slices.Insert(g.names, i, event.Name)
		g.Event.Name = strings.Join(g.names, "+")
	}
	return g
}

// Of returns the group of an event, or nil if it is left out.
func (e *Events) Of(id wire.EventID) *Group { return e.ofEvent.Get(id) }

// Add counts a row in its group, and returns that. It returns nil for an event
// that is left out, and for branch and range rows.
func (e *Events) Add(s *wire.Sample) (*Group, error) {
	if s.Kind != wire.KindSample {
		return nil, nil
	}
	g := e.Of(s.Event)
	if g == nil {
		return nil, nil
	}
	g.Negative = g.Negative || s.Weight.Sign() < 0
	return g, g.Totals.Add(spill.TotalsOf(s))
}

// Unmatched returns an error if the stream had events and --event matched none.
func (e *Events) Unmatched() error {
	if len(e.groups) > 0 || len(e.left) == 0 {
		return nil
	}
	return fmt.Errorf("no event matches --event %s; the stream has %s",
		strings.Join(e.patterns, ","), diag.List(slices.Sorted(maps.Keys(e.left)), 20))
}

// All returns the groups, that with the most samples first, for a format that
// holds several. It fails if --event matched nothing.
func (e *Events) All() ([]*Group, error) {
	if err := e.Unmatched(); err != nil {
		return nil, err
	}
	if len(e.groups) == 0 {
		e.log.Warnf("the input has no samples")
	}
	slices.SortFunc(e.groups, func(a, b *Group) int {
		return cmp.Or(b.Totals.Samples().Compare(a.Totals.Samples()), strings.Compare(a.Key, b.Key))
	})
	var uncounted []string
	for _, g := range e.groups {
		if len(g.names) > 1 {
			e.log.Notef("adding up the events %s", diag.List(g.names, 20))
		}
		if e.measure == ByCount && g.LacksCounts() {
			uncounted = append(uncounted, g.Event.Name)
		}
	}
	if uncounted != nil {
		e.log.Warnf("--weight count: there are no sample counts for %s, so weights are shown", diag.List(uncounted, 20))
	}
	return e.groups, nil
}

// One returns the group for a format that holds one, and names the others on
// stderr. With no samples at all, that is an empty group whose key no path has.
func (e *Events) One() (*Group, error) {
	groups, err := e.All()
	if len(groups) == 0 {
		return &Group{}, err
	}
	var names []string
	for _, g := range groups {
		names = append(names, fmt.Sprintf("%s (%s)", g.Event.Name, g.Summary()))
	}
	if len(groups) > 1 {
		e.log.Notef("this format holds one event: showing %s and leaving out %s; choose with --event",
			names[0], diag.List(names[1:], 20))
	}
	return groups[0], nil
}
