package annotate

import (
	"encoding/binary"

	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// column tells what an entry of the Tally says. An entry's path is a group's key, the function's name
// and file, its object and start, and last a column with a position.
type column uint8

const (
	self column = iota
	total
	taken
	mispredicted
	runsStarted
	runsEnded

	// These are of the whole function.
	functionSelf
	functionTotal
	// These only state a fact of the function, in their position.
	startsAtLine
	hasOffset
	hasPlaces
)

// sums holds the sums of a function or a place. There are few: most profiles have one event, and no branches.
type sums struct {
	costs    []groupCost
	branches []sum
}

// groupCost says where a Collector has the self and total cost of one group of events.
type groupCost struct {
	group *cost.Group
	id    costID
}

// costID is a place in costTable. 0 takes the self cost of the stacks that end elsewhere.
type costID uint32

type costTable struct {
	cost.SelfAndTotal[costID, spill.Totals, *spill.Totals]
	last costID
}

func (t *costTable) idOf(s *sums, group *cost.Group) costID {
	for _, c := range s.costs {
		if c.group == group {
			return c.id
		}
	}
	t.last++
	s.costs = append(s.costs, groupCost{group, t.last})
	return t.last
}

// all returns the sums of a function or a place, of every column.
func (t *costTable) all(s *sums) []sum {
	all := s.branches
	for _, c := range s.costs {
		own, whole := t.Of(c.id)
		all = append(all, sum{c.group, self, own}, sum{c.group, total, whole})
	}
	return all
}

type sum struct {
	group  *cost.Group
	column column
	totals spill.Totals
}

func (s *sums) add(group *cost.Group, to column, totals spill.Totals) error {
	for i := range s.branches {
		if entry := &s.branches[i]; entry.group == group && entry.column == to {
			return entry.totals.Add(totals)
		}
	}
	s.branches = append(s.branches, sum{group, to, totals})
	return nil
}

func (f *functionSums) moveTo(tally *spill.Tally, key functionKey, costs *costTable) error {
	identity := string(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(nil, key.object), key.start))
	var err error
	add := func(group *cost.Group, to column, position uint64, totals spill.Totals) {
		if err == nil {
			entry := binary.BigEndian.AppendUint64([]byte{byte(to)}, position)
			err = tally.AddStrings(totals, group.Key, key.name, key.file, identity, string(entry))
		}
	}
	fact := spill.Totals{Weight: wire.WeightOf(1), Count: 1}
	for _, s := range costs.all(&f.sums) {
		add(s.group, s.column-self+functionSelf, 0, s.totals)
		if f.startLine != 0 {
			add(s.group, startsAtLine, uint64(f.startLine), fact)
		}
		if f.offset.Known {
			add(s.group, hasOffset, f.offset.Value, fact)
		}
		if f.hasPlaces {
			add(s.group, hasPlaces, 0, fact)
		}
	}
	for position, place := range f.places {
		for _, s := range costs.all(&place.sums) {
			add(s.group, s.column, position, s.totals)
		}
	}
	return err
}

// functionPath is the number of strings in a path that name a function, its group included.
const functionPath = 4

func (c *Collector) functionAt(path []string) *Function {
	object := c.objects[binary.BigEndian.Uint32([]byte(path[3]))]
	return &Function{Name: path[1], File: path[2], Object: object, Places: map[uint64]*Place{}}
}

// take sets what an entry of the Tally says. Entries come in order, so a fact keeps its lowest position.
func (f *Function) take(entry string, amount float64) {
	position := binary.BigEndian.Uint64([]byte(entry[1:]))
	switch column(entry[0]) {
	case self:
		f.place(position).Self = amount
	case total:
		f.place(position).Total = amount
	case taken:
		f.place(position).Taken = amount
	case mispredicted:
		f.place(position).Mispredicted = amount
	case runsStarted:
		f.place(position).RunsStarted = amount
	case runsEnded:
		f.place(position).RunsEnded = amount
	case functionSelf:
		f.Self = amount
	case functionTotal:
		f.Total = amount
	case startsAtLine:
		if f.startLine == 0 {
			f.startLine = uint32(position)
		}
	case hasOffset:
		if !f.offset.Known {
			f.offset = wire.Some(position)
		}
	case hasPlaces:
		f.hasPlaces = true
	}
}

func (f *Function) place(position uint64) *Place {
	if f.Places[position] == nil {
		f.Places[position] = new(Place)
	}
	return f.Places[position]
}
