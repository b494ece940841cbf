package spill

import "github.com/profpipe/profpipe/wire"

// Totals is the sum of some rows. The zero value is the sum of none.
type Totals struct {
	Weight    wire.Weight
	Count     uint64
	Uncounted bool // some row's count is unknown, so Count is too small
}

// TotalsOf returns the totals of one row.
func TotalsOf(s *wire.Sample) Totals { return Totals{s.Weight, s.Count.Value, !s.Count.Known} }

// Add adds u to t, or returns [wire.ErrOverflow].
func (t *Totals) Add(u Totals) error {
	weight, err := t.Weight.Add(u.Weight)
	count := t.Count + u.Count
	if err != nil || count < u.Count {
		return wire.ErrOverflow
	}
	*t = Totals{weight, count, t.Uncounted || u.Uncounted}
	return nil
}

// KnownCount returns the count, as a row holds it.
func (t Totals) KnownCount() wire.Opt[uint64] {
	if t.Uncounted {
		return wire.Opt[uint64]{}
	}
	return wire.Some(t.Count)
}

// Samples returns the count or, where that is unknown, the weight: the number
// on a folded line is all that it says of its samples.
func (t Totals) Samples() wire.Weight {
	if t.Uncounted {
		return t.Weight
	}
	return wire.WeightOf(t.Count)
}
