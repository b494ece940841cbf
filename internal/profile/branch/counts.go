package branch

import (
	"cmp"
	"math/bits"
)

// Pair is the two ends of a branch or a range.
type Pair struct{ From, To Address }

func (p Pair) compare(q Pair) int {
	return cmp.Or(cmp.Compare(p.From, q.From), cmp.Compare(p.To, q.To))
}

// Jump is a taken branch of any kind. One of its ends may be [Outside].
type Jump struct {
	Pair
	Count, Mispredicted uint64
}

// Range is code that ran without a taken branch. To is the start of its last instruction.
type Range struct {
	Pair
	Count uint64
}

// Hit is an instruction on which samples fell.
type Hit struct {
	Address Address
	Count   uint64
}

// Counts is what one event recorded of one binary. Each list is sorted by
// address, and the sum of all counts fits a uint64.
type Counts struct {
	Event  string
	Jumps  []Jump
	Ranges []Range
	Hits   []Hit // only if there are no jumps
}

// Entered returns, for each range, the part of its count that began with a jump of
// the chosen kind. Sums do not say which jump led to which range, so the ranges
// from an address are divided as the jumps to it are.
func (c *Counts) Entered(chosen func(Pair) bool) []uint64 {
	type arrivals struct{ chosen, all uint64 }
	at := map[Address]arrivals{}
	for _, j := range c.Jumps {
		a := at[j.To]
		a.all += j.Count
		if chosen(j.Pair) {
			a.chosen += j.Count
		}
		at[j.To] = a
	}
	parts := make([]uint64, len(c.Ranges))
	var total, given uint64 // so far from this address, so that rounding does not add up
	for i, r := range c.Ranges {
		if i > 0 && r.From != c.Ranges[i-1].From {
			total, given = 0, 0
		}
		if a := at[r.From]; a.chosen > 0 {
			total += r.Count
			hi, lo := bits.Mul64(total, a.chosen)
			lo, carry := bits.Add64(lo, a.all/2, 0)
			due, _ := bits.Div64(hi+carry, lo, a.all)
			parts[i], given = due-given, due
		}
	}
	return parts
}
