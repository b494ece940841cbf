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
	entries   []sum
	lastVisit uint64
}

type sum struct {
	group  *cost.Group
	column column
	totals spill.Totals
}

func (s *sums) add(group *cost.Group, to column, totals spill.Totals) error {
	for i := range s.entries {
		if entry := &s.entries[i]; entry.group == group && entry.column == to {
			return entry.totals.Add(totals)
		}
	}
	s.entries = append(s.entries, sum{group, to, totals})
	return nil
}

// addSample adds a stack's cost, unless a frame nearer its leaf has already done so.
func (s *sums) addSample(group *cost.Group, totals spill.Totals, isSelf bool, visit uint64) error {
	if s.lastVisit == visit {
		return nil
	}
	s.lastVisit = visit
	if isSelf {
		if err := s.add(group, self, totals); err != nil {
			return err
		}
	}
	return s.add(group, total, totals)
}

func (f *functionSums) moveTo(tally *spill.Tally, key functionKey) error {
	identity := string(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(nil, key.object), key.start))
	var err error
	add := func(group *cost.Group, to column, position uint64, totals spill.Totals) {
		if err == nil {
			entry := binary.BigEndian.AppendUint64([]byte{byte(to)}, position)
			err = tally.AddStrings(totals, group.Key, key.name, key.file, identity, string(entry))
		}
	}
	fact := spill.Totals{Weight: wire.WeightOf(1), Count: 1}
	for _, s := range f.entries {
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
		for _, s := range place.entries {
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
