// Package cost adds up what the rows of a stream cost.
//
// A [Query] names the stream, and the events and the measure that are wanted.
// [Events] sorts rows into the groups whose weights may be added, and chooses
// the group to show. [EachSum] and [EachBranchSum] merge repeated rows before a
// view looks at their stacks, and [Amount] spells a cost for people.
package cost

import (
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// Query says which costs to take from a stream.
type Query struct {
	In      *wire.Reader
	Log     *diag.Log
	Events  []string // patterns; see [Events]
	Measure Measure
	// WeightField, if set, names the field whose value takes the place of each sample's weight.
	WeightField string
	Memory      spill.Bytes // for all that is gathered
}

// Measure is the quantity that a one-number format shows.
type Measure uint8

// The measures.
const (
	ByPeriod Measure = iota
	ByCount
)

// Of returns the measured quantity of t.
func (m Measure) Of(t spill.Totals) wire.Weight {
	if m == ByCount {
		return t.Samples()
	}
	return t.Weight
}

// Unit returns the unit of the measured quantity.
func (m Measure) Unit(g *Group) string {
	if m == ByCount && !g.LacksCounts() {
		return wire.UnitSamples
	}
	return g.Event.Unit
}
