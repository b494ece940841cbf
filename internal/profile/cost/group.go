package cost

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/profile/eventname"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// Group is the events whose weights are added together. That is one event, in any scale of its
// unit and on any PMU or, under --event, all the events of one unit that it matches.
type Group struct {
	// ByField is set if the weights are the values of a field, whose name then stands for their unit.
	ByField bool
	// Key is distinct for each group, to put first in a path. Groups of two streams that can be
	// compared have the same Key, though their units may need a [Conversion].
	Key string
	// Event is the first of the events, whose unit all weights are converted to. Once the input
	// has ended, Name is that of the whole: "cycles" for its PMUs' parts, else the names joined by "+".
	Event  wire.Event
	Totals spill.Totals
	// Negative is set if some row's weight was, as in a difference of two profiles.
	Negative bool
	// Base sums the magnitudes of the rows that have [BaseLabel]. If there are any, shares are of it.
	Base spill.Totals
	// Default is set, once the input has ended, if a recording names this as the event to show.
	Default bool
	// Position counts from 1 through the events of the recordings that name a default, in their
	// own order. It is 0 for other events, and until the input has ended.
	Position int

	wholeOf map[string]string // from the name of each event to that of the whole which it is part of
	units   map[string]bool
}

// BaseLabel is the key of the label that `pprof -diff_base` puts on the negated samples of the base.
const BaseLabel = "pprof::base"

// Names returns the names of the events that are added up, in order.
func (g *Group) Names() []string { return slices.Sorted(maps.Keys(g.wholeOf)) }

// FinestUnit returns the smallest of the units that the group's events came in.
func (g *Group) FinestUnit() string {
	finest := g.Event.Unit
	for _, unit := range slices.Sorted(maps.Keys(g.units)) {
		if multipleOf(unit).size < multipleOf(finest).size {
			finest = unit
		}
	}
	return finest
}

// wholes returns the names of the events, with one for all the parts that PMUs count.
func (g *Group) wholes() []string {
	if len(g.wholeOf) == 1 {
		return g.Names()
	}
	return slices.Compact(slices.Sorted(maps.Values(g.wholeOf)))
}

// maxJoinedNames is the most events that the name of a group lists.
const maxJoinedNames = 16

func (g *Group) settleName(patterns []string) {
	names := g.wholes()
	if len(names) > maxJoinedNames || slices.Equal(patterns, []string{eventname.Wall}) {
		names = patterns
	}
	g.Event.Name = strings.Join(names, "+")
}

// Preference orders groups so that the one to show by default is first: the event that a
// recording names, else the one with the most samples. Derived events are last.
func Preference(a, b *Group) int {
	return cmp.Or(
		cmp.Compare(a.rank(), b.rank()),
		cmp.Compare(a.Position, b.Position),
		b.Totals.Samples().Compare(a.Totals.Samples()),
		strings.Compare(a.Key, b.Key),
	)
}

func (g *Group) rank() int {
	switch {
	case g.Event.Derived:
		return 3
	case g.Default:
		return 0
	case g.Position == 0:
		return 1
	}
	return 2
}

// LacksCounts reports whether the group says nothing of its number of samples. A folded line's weight does.
func (g *Group) LacksCounts() bool { return g.Totals.Uncounted && g.Event.Unit != wire.UnitSamples }

// Summary gives the group's totals for people, as in "4000 samples, 1.00 s".
func (g *Group) Summary() string {
	amount := Amount(g.Totals.Weight.Float64(), g.Event.Unit)
	switch {
	case g.Base.Weight.Sign() != 0:
		return "a change of " + amount + " from " + Amount(g.Base.Weight.Float64(), g.Event.Unit)
	case g.Totals.Uncounted && g.Event.Unit == wire.UnitSamples:
		return "total weight " + g.Totals.Weight.String()
	case g.Totals.Uncounted:
		return amount + " in all"
	case g.ByField:
		amount += " in the field " + g.Event.Unit
	case g.Event.Unit == wire.UnitSamples:
		return diag.Count(g.Totals.Count, "sample")
	case g.Event.Unit == wire.UnitCount:
		amount += " events"
	}
	return diag.Count(g.Totals.Count, "sample") + ", " + amount
}
