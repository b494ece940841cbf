package info

import (
	"cmp"
	"slices"

	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// listedObjects is the length of the table of nameless frames.
const listedObjects = 20

// objectFrames counts each frame once for each sample that it is in.
type objectFrames struct {
	path             string
	frames, nameless float64
}

// nameCoverage is how many frames have no name, in all and in the objects that have the most.
type nameCoverage struct {
	all          objectFrames
	mostNameless []objectFrames
}

// frameCounter counts named and nameless frames by object. It adds up by ID within
// a generation, and by path in a Tally, as there may be more objects than memory holds.
type frameCounter struct {
	tables   *wire.Tables
	slotOf   *wire.Cache[wire.FrameID, slot]
	bySlot   []spill.Totals
	byObject *spill.Tally // has the paths (object, namedFrames or namelessFrames)
}

// slot is twice an ObjectID, plus one for its nameless frames.
type slot uint32

// The last string of a path in the Tally.
const (
	namedFrames    = "named"
	namelessFrames = "nameless"
)

func newFrameCounter(t *wire.Tables, memory spill.Bytes) *frameCounter {
	c := &frameCounter{tables: t, byObject: spill.NewTally(memory)}
	c.slotOf = wire.NewCache(t, func(id wire.FrameID) slot {
		f := t.Frame(id)
		s := 2 * slot(t.Mapping(f.Mapping).Object)
		if len(f.Lines) == 0 {
			s++
		}
		for len(c.bySlot) <= int(s) {
			c.bySlot = append(c.bySlot, spill.Totals{})
		}
		return s
	})
	return c
}

func (c *frameCounter) add(s *wire.Sample) error {
	samples := spill.Totals{Weight: spill.TotalsOf(s).Samples().Abs()}
	for id := range c.tables.Frames(s.Stack) {
		slot := c.slotOf.Get(id)
		if err := c.bySlot[slot].Add(samples); err != nil {
			return err
		}
	}
	return nil
}

// endGeneration moves the counts to the Tally, while their IDs still have a meaning.
func (c *frameCounter) endGeneration() error {
	for s, totals := range c.bySlot {
		if totals == (spill.Totals{}) {
			continue
		}
		kind := [...]string{namedFrames, namelessFrames}[s%2]
		if err := c.byObject.AddStrings(totals, c.tables.Object(wire.ObjectID(s/2)).Path, kind); err != nil {
			return err
		}
	}
	c.bySlot = c.bySlot[:0]
	return nil
}

func (c *frameCounter) coverage() (nameCoverage, error) {
	var result nameCoverage
	var object objectFrames
	err := c.byObject.Each(func(path []string, shared int, totals spill.Totals) error {
		if shared == 0 {
			object = objectFrames{path: path[0]}
		}
		frames := totals.Weight.Float64()
		object.frames += frames
		result.all.frames += frames
		if path[1] == namelessFrames { // which come after the object's named ones
			object.nameless = frames
			result.all.nameless += frames
			result.rank(object)
		}
		return nil
	})
	return result, err
}

func (n *nameCoverage) rank(object objectFrames) {
	place, _ := slices.BinarySearchFunc(n.mostNameless, object, func(a, b objectFrames) int {
		return cmp.Or(cmp.Compare(b.nameless, a.nameless), cmp.Compare(a.path, b.path))
	})
	n.mostNameless = slices.Insert(n.mostNameless, place, object)
	n.mostNameless = n.mostNameless[:min(len(n.mostNameless), listedObjects)]
}
