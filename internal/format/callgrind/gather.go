package callgrind

import (
	"cmp"

	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/sortkey"
	"github.com/profpipe/profpipe/wire"
)

// function is what the format tells functions apart by.
type function struct{ object, file, name string }

func (f *function) code(k *sortkey.Key) {
	sortkey.Text(k, &f.object)
	sortkey.Text(k, &f.file)
	sortkey.Text(k, &f.name)
}

// place is a line of a function, which is spelt as its key.
type place struct {
	function string
	line     uint32
}

type (
	placeID uint32
	entryID uint32
)

// entry is a line's own cost or, if callee is set, the cost of its calls to that function.
type entry struct {
	group  *cost.Group
	caller placeID
	callee wire.Opt[placeID] // with no line
}

// The parts of a path in the Tally.
const (
	atFunction = iota
	atCallee   // empty for the function's own cost
	atLine
	atGroup
)

// entryCost is the memory of a place or an entry, beside its text.
const entryCost = 256

// gatherer sums entries by their numbers, and moves them to a Tally when they outgrow their budget.
type gatherer struct {
	events       *cost.Events
	moved        *spill.Tally
	budget, used spill.Bytes

	sites   *callpath.Numberer[placeID]
	places  spill.Numbering[place, placeID]
	starts  []placeID // beside places: the same function, with no line
	entries spill.Numbering[entry, entryID]
	sums    cost.SelfAndTotal[entryID, spill.Totals, *spill.Totals]

	key          sortkey.Key
	stack        []placeID
	stackEntries []entryID
}

// gather reads the job's input. The caller closes the Tally.
func gather(j *render.Job, events *cost.Events) (*spill.Tally, error) {
	g := &gatherer{events: events, moved: spill.NewTally(j.Memory / 3), budget: j.Memory / 3}
	g.sites = callpath.NewNumberer(j.In.Tables(), true, g.placeOf)
	err := cost.EachSum(j.In, cost.Keep{}, g.add)
	if err == nil {
		err = g.move()
	}
	if err != nil {
		g.moved.Close()
		return nil, err
	}
	return g.moved, nil
}

func (g *gatherer) placeOf(s *callpath.Site) placeID {
	f := function{s.ObjectName(), cmp.Or(s.Function.File, "???"), s.Name()}
	f.code(g.key.Start())
	key := string(g.key.Bytes())
	start := g.number(place{function: key}, wire.Opt[placeID]{})
	return g.number(place{function: key, line: s.Line}, wire.Some(start))
}

func (g *gatherer) number(p place, start wire.Opt[placeID]) placeID {
	id, isNew := g.places.Of(p)
	if !isNew {
		return id
	}
	if !start.Known {
		start.Value = id
	}
	g.starts = append(g.starts, start.Value)
	g.used += entryCost + spill.Bytes(len(p.function))
	return id
}

func (g *gatherer) add(s *wire.Sample) error {
	group, err := g.events.Add(s)
	if group == nil || err != nil {
		return err
	}
	g.stack = g.sites.AppendStack(g.stack[:0], s.Stack)
	if s.Stack == 0 {
		g.stack = append(g.stack, g.sites.Of(0)...)
	}
	g.stackEntries = append(g.stackEntries[:0], g.entryOf(entry{group: group, caller: g.stack[0]}))
	for i, caller := range g.stack[1:] {
		g.stackEntries = append(g.stackEntries, g.entryOf(entry{group, caller, wire.Some(g.starts[g.stack[i]])}))
	}
	// A total counts each entry once in a stack, as a recursive call needs.
	if err := g.sums.Add(g.stackEntries, g.stackEntries[0], spill.TotalsOf(s)); err != nil || g.used <= g.budget {
		return err
	}
	return g.move()
}

func (g *gatherer) entryOf(e entry) entryID {
	id, isNew := g.entries.Of(e)
	if isNew {
		g.used += entryCost
	}
	return id
}

func (g *gatherer) move() error {
	for id, e := range g.entries.Values {
		caller, callee := g.places.Values[e.caller], place{}
		if e.callee.Known {
			callee = g.places.Values[e.callee.Value]
		}
		sortkey.Number(g.key.Start(), &caller.line)
		_, total := g.sums.Of(entryID(id))
		if err := g.moved.AddStrings(total, caller.function, callee.function, string(g.key.Bytes()),
			e.group.Key); err != nil {
			return err
		}
	}
	g.places.Reset()
	g.entries.Reset()
	g.starts, g.used = g.starts[:0], 0
	g.sites.Reset()
	g.sums.Reset()
	return nil
}
