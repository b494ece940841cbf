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

// maxListed is the most events that a message names.
const maxListed = 20

// Events sorts the rows of a stream into groups, and leaves out those that
// --event does not match. Only at the end is it known which group to show.
type Events struct {
	patterns []string
	measure  Measure
	log      *diag.Log
	tables   *wire.Tables
	field    *fieldWeigher // if weights come from a field

	groups  []*Group
	byKey   map[string]*Group
	shared  map[string][]sharedEvent // by [eventname.Share.Identity]
	byEvent map[eventKey]*Group
	left    map[string]bool // the names that no pattern matches

	members *wire.Cache[wire.EventID, member]
	isBase  *wire.Cache[wire.LabelsID, bool]
}

type eventKey struct{ name, unit string }

// member is an event's place in its group.
type member struct {
	group      *Group
	conversion Conversion
}

// NewEvents returns the Events of a query.
func NewEvents(q Query) *Events {
	e := &Events{
		patterns: q.Events, measure: q.Measure, log: q.Log, tables: q.In.Tables(),
		byKey: map[string]*Group{}, byEvent: map[eventKey]*Group{},
		shared: map[string][]sharedEvent{}, left: map[string]bool{},
	}
	if q.WeightField != "" {
		e.field = newFieldWeigher(e.tables, q.WeightField)
	}
	e.members = wire.NewCache(e.tables, e.memberOf)
	e.isBase = wire.NewCache(e.tables, func(id wire.LabelsID) bool {
		return slices.ContainsFunc(e.tables.Labels(id), func(l wire.Label) bool {
			return l.Key == BaseLabel && l.Text == "true"
		})
	})
	return e
}

func (e *Events) memberOf(id wire.EventID) member {
	event := e.tables.Event(id)
	event.Name = cmp.Or(event.Name, "unknown")
	matches := func(pattern string) bool { return eventname.Match(pattern, event.Name) }
	if len(e.patterns) > 0 && !slices.ContainsFunc(e.patterns, matches) {
		e.left[event.Name] = true
		return member{}
	}
	if len(e.patterns) == 0 && event.Derived && event.Name == eventname.OnCPU {
		return member{} // it repeats a recorded event
	}
	if e.field != nil {
		event.Unit, event.Period = e.field.name, 0
	}
	key := eventKey{event.Name, event.Unit}
	if e.byEvent[key] == nil {
		e.byEvent[key] = e.place(event)
	}
	group := e.byEvent[key]
	return member{group, Convert(event.Unit, group.Event.Unit)}
}

// place adds an event that has not been seen before to its group.
func (e *Events) place(event wire.Event) *Group {
	unit, _ := BaseUnit(event.Unit)
	whole := e.wholeOf(event.Name)
	key := unit
	if len(e.patterns) == 0 {
		key = whole + "\x00" + unit
	}
	g := e.byKey[key]
	if g == nil {
		g = &Group{
			Key: key, Event: event, ByField: e.field != nil, wholeOf: map[string]string{}, units: map[string]bool{},
		}
		e.byKey[key] = g
		e.groups = append(e.groups, g)
	}
	g.wholeOf[event.Name] = whole
	g.units[event.Unit] = true
	return g
}

// sharedEvent is an event of which each of several PMUs may count a part.
type sharedEvent struct {
	name  string
	parts map[string]string // the name on each PMU
}

// wholeOf returns the name of the event that name is one PMU's part of, or else name itself.
func (e *Events) wholeOf(name string) string {
	share, ok := eventname.AcrossPMUs(name)
	if !ok {
		return name
	}
	// A PMU may count one event twice, at two rates or precisions. Those must not be added,
	// so each joins the event that is spelt the same, else one that lacks this PMU.
	candidates := e.shared[share.Identity]
	i := slices.IndexFunc(candidates, func(whole sharedEvent) bool {
		return whole.name == share.Whole || whole.parts[share.PMU] == name
	})
	if i < 0 {
		i = slices.IndexFunc(candidates, func(whole sharedEvent) bool { return whole.parts[share.PMU] == "" })
	}
	if i >= 0 {
		candidates[i].parts[share.PMU] = name
		return candidates[i].name
	}
	whole := sharedEvent{share.Whole, map[string]string{share.PMU: name}}
	e.shared[share.Identity] = append(e.shared[share.Identity], whole)
	return whole.name
}

// Of returns the group of an event, or nil if it is left out.
func (e *Events) Of(id wire.EventID) *Group { return e.members.Get(id).group }

// Scale converts the weight of a row to the unit of its event's group, which must not be left out.
func (e *Events) Scale(s *wire.Sample) (err error) {
	s.Weight, err = e.members.Get(s.Event).conversion.Apply(s.Weight)
	return err
}

// Add counts a row in its group, and returns that. It converts the row's weight to the
// group's unit. It returns nil for an event that is left out, and for branch and range rows.
func (e *Events) Add(s *wire.Sample) (*Group, error) {
	if s.Kind != wire.KindSample {
		return nil, nil
	}
	m := e.members.Get(s.Event)
	g := m.group
	if g == nil {
		return nil, nil
	}
	if e.field != nil {
		if has, err := e.field.weigh(s, g); !has {
			return nil, err
		}
	}
	var err error
	s.Weight, err = m.conversion.Apply(s.Weight)
	if err != nil {
		return nil, err
	}
	g.Negative = g.Negative || s.Weight.Sign() < 0
	if s.Labels != 0 && e.isBase.Get(s.Labels) {
		base := spill.TotalsOf(s)
		base.Weight = base.Weight.Abs()
		if err := g.Base.Add(base); err != nil {
			return nil, err
		}
	}
	return g, g.Totals.Add(spill.TotalsOf(s))
}

// Unmatched ends the input: it settles each group's name, and whether it is the default.
// It returns an error if the stream had events and --event matched none.
func (e *Events) Unmatched() error {
	if e.field != nil && len(e.groups) > 0 {
		e.groups = slices.DeleteFunc(e.groups, func(g *Group) bool { return !e.field.groups[g] })
		if len(e.groups) == 0 {
			return e.field.absence()
		}
	}
	for _, g := range e.groups {
		g.settleName(e.patterns)
	}
	e.applyDeclarations()
	if len(e.groups) > 0 || len(e.left) == 0 {
		return nil
	}
	err := fmt.Errorf("no event matches --event %s; the stream has %s",
		strings.Join(e.patterns, ","), diag.List(slices.Sorted(maps.Keys(e.left)), maxListed))
	if slices.ContainsFunc(e.patterns, eventname.AsksForWaits) {
		return fmt.Errorf("%w; %s", err, eventname.HowToRecordWaits)
	}
	return err
}

// applyDeclarations gives the groups the order and the default that their recordings name.
func (e *Events) applyDeclarations() {
	seen := map[wire.EventList]bool{}
	position := 0
	for id := range wire.SourceID(e.tables.Sources()) {
		list := e.tables.Source(id + 1).Events
		if seen[list] {
			continue
		}
		seen[list] = true
		declared := list.All()
		if !slices.ContainsFunc(declared, func(d wire.DeclaredEvent) bool { return d.Default }) {
			continue
		}
		for _, d := range declared {
			g := e.byEvent[eventKey{cmp.Or(d.Name, "unknown"), d.Unit}]
			if g == nil {
				continue
			}
			position++
			g.Position = cmp.Or(g.Position, position)
			g.Default = g.Default || d.Default
		}
	}
}

// Every returns all the groups, derived ones too, in the order of [Preference].
// It fails if --event matched nothing.
func (e *Events) Every() ([]*Group, error) {
	if err := e.Unmatched(); err != nil {
		return nil, err
	}
	if len(e.groups) == 0 {
		e.log.Warnf("the input has no samples")
	}
	slices.SortFunc(e.groups, Preference)
	return e.groups, nil
}

// All returns the groups for a format that holds several, the default first. Derived events
// are left out and named on stderr, unless --event asks for them or there are no others.
func (e *Events) All() ([]*Group, error) {
	groups, err := e.Every()
	if err != nil {
		return nil, err
	}
	firstDerived := slices.IndexFunc(groups, func(g *Group) bool { return g.Event.Derived })
	if firstDerived > 0 && len(e.patterns) == 0 {
		e.log.Notef("the input also gives %s; choose with --event", describe(groups[firstDerived:]))
		groups = groups[:firstDerived]
	}
	e.explain(groups)
	return groups, nil
}

// One returns the group for a format that holds one, and names the others on
// stderr. With no samples at all, that is an empty group whose key no path has.
func (e *Events) One() (*Group, error) {
	groups, err := e.Every()
	if len(groups) == 0 {
		return &Group{}, err
	}
	e.explain(groups[:1])
	if len(groups) > 1 {
		e.log.Notef("this format holds one event: showing %s and leaving out %s; choose with --event",
			describe(groups[:1]), describe(groups[1:]))
	}
	return groups[0], nil
}

// explain says what a user might not expect of the groups that are shown.
func (e *Events) explain(groups []*Group) {
	var uncounted []string
	for _, g := range groups {
		if len(g.wholes()) > 1 && g.Event.Name != eventname.Wall {
			e.log.Notef("adding up the events %s", diag.List(g.Names(), maxListed))
		}
		if g.FinestUnit() != g.Event.Unit {
			e.log.Notef("%s comes in several units, which are added up as %s", g.Event.Name, g.Event.Unit)
		}
		if e.measure == ByCount && g.LacksCounts() {
			uncounted = append(uncounted, g.Event.Name)
		}
	}
	if uncounted != nil {
		e.log.Warnf("--weight count: there are no sample counts for %s, so weights are shown",
			diag.List(uncounted, maxListed))
	}
}

func describe(groups []*Group) string {
	var names []string
	for _, g := range groups {
		names = append(names, fmt.Sprintf("%s (%s)", g.Event.Name, g.Summary()))
	}
	return diag.List(names, maxListed)
}
