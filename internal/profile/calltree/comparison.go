package calltree

import (
	"cmp"

	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// FrameID names a frame of a [Comparison].
type FrameID uint32

// comparedEvent starts every path of a Comparison.
const comparedEvent = "event"

// Comparison makes one Profile of the paths of two sides.
type Comparison struct {
	memory spill.Bytes
	paths  *spill.Tally
	total  Cost
	keys   []string                            // by FrameID
	tokens *spill.Slice[wire.Opt[spill.Token]] // by FrameID
	path   []spill.Token
}

// NewComparison returns an empty Comparison that uses about so much memory. Close it.
func NewComparison(memory spill.Bytes) *Comparison {
	c := &Comparison{memory: memory, paths: spill.NewTally(shareOf(memory, pathsShare))}
	c.tokens = spill.NewSlice[wire.Opt[spill.Token]](c.paths)
	return c
}

// Close frees the Comparison's memory and files.
func (c *Comparison) Close() { c.paths.Close() }

// Frame defines a frame; call it once for each. Equal frames merge, so leave
// Object empty if it may differ between the sides.
func (c *Comparison) Frame(f Frame) FrameID {
	c.keys = append(c.keys, f.key())
	return FrameID(len(c.keys) - 1)
}

// Add adds the cost of a path, given from its root: Base is the old side's, and
// Value the new. They count to six decimal places. Paths may repeat, in any order.
func (c *Comparison) Add(path []FrameID, cost Cost) error {
	// A negative weight on one side changes the difference as a positive one on the other does.
	cost = Cost{Value: max(cost.Value, 0) - min(cost.Base, 0), Base: max(cost.Base, 0) - min(cost.Value, 0)}
	c.total.add(cost)
	return cmp.Or(c.addSide(path, cost.Value, false), c.addSide(path, cost.Base, true))
}

func (c *Comparison) addSide(path []FrameID, cost float64, base bool) error {
	weight, err := weightOf(cost)
	if err != nil || cost == 0 {
		return err
	}
	c.path = append(c.path[:0], c.paths.Token(comparedEvent))
	for _, id := range path {
		token := c.tokens.At(int(id))
		if !token.Known {
			*token = wire.Some(c.paths.Token(c.keys[id]))
		}
		c.path = append(c.path, token.Value)
	}
	if base {
		c.path = append(c.path, c.paths.Token(baseMark))
	}
	return c.paths.Add(spill.Totals{Weight: weight}, c.path)
}

// Profile returns the views of all that was added, with a threshold that keeps a page small. Call it once.
func (c *Comparison) Profile() (*Profile, error) {
	s := source{paths: c.paths, limits: limits{Nodes: profileNodes}, memory: c.memory}
	profiles, err := s.profiles(map[string]float64{comparedEvent: c.total.Size()})
	if err != nil {
		return nil, err
	}
	profiles[comparedEvent].Compared = true
	return profiles[comparedEvent], nil
}
