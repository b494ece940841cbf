package blockmap

import (
	"cmp"
	"maps"
	"slices"

	"github.com/profpipe/profpipe/internal/profile/branch"
)

// Edge is how often control passed from one block to another.
type Edge struct {
	From, To BlockIndex
	Count    uint64
}

// Flow is the counts of a binary in terms of its blocks.
type Flow struct {
	// Runs is how often each block was seen to run.
	Runs []uint64
	// Edges stay within a function, and Calls lead to a function's entry. Both are sorted.
	Edges, Calls []Edge
	// Ranges is the sum of the counts of the ranges, and Impossible of those left out.
	Ranges, Impossible uint64
}

type blockPair struct{ from, to BlockIndex }

// Flow works out the flow of control from branch stacks.
func (m *Map) Flow(c *branch.Counts) *Flow {
	f := &Flow{Runs: make([]uint64, len(m.Blocks))}
	edges, calls := map[blockPair]uint64{}, map[blockPair]uint64{}
	// A block that makes calls is left and entered several times in one run, so
	// runs are taken from the greater of its arrivals and its busiest instruction.
	arrivals := make(map[BlockIndex]uint64)
	seen := func(i BlockIndex, count uint64) {
		if i != None {
			f.Runs[i] = max(f.Runs[i], count)
		}
	}
	for _, j := range c.Jumps {
		from, to := m.Source(j.From), m.Target(j.To)
		seen(from, j.Count)
		switch {
		case m.isReturn(j.Pair):
			seen(m.caller(j.To), j.Count)
		case to == None:
		case m.IsEntry(to, j.To):
			arrivals[to] += j.Count
			if from != None {
				calls[blockPair{from, to}] += j.Count
			}
		case from == None || m.Blocks[from].Function != m.Blocks[to].Function:
			arrivals[to] += j.Count // a landing pad, or the end of an interrupt
		case m.Blocks[to].Start == j.To:
			edges[blockPair{from, to}] += j.Count
		}
	}

	returned := c.Entered(m.isReturn)
	for i, r := range c.Ranges {
		first, last := m.Target(r.From), m.Source(r.To)
		caller := m.caller(r.From)
		if last == None || first == None && returned[i] == 0 {
			continue // in code without symbols, such as the PLT
		}
		f.Ranges += r.Count
		for _, part := range []struct {
			first BlockIndex
			count uint64
		}{{first, r.Count - returned[i]}, {caller, returned[i]}} {
			switch {
			case part.count == 0:
			case !m.fallsThrough(part.first, last):
				f.Impossible += part.count
			default:
				seen(part.first, part.count)
				for b := part.first; b < last; b++ {
					edges[blockPair{b, b + 1}] += part.count
				}
			}
		}
	}

	for pair, count := range edges {
		arrivals[pair.to] += count
	}
	for i, count := range arrivals {
		seen(i, count)
	}
	f.Edges, f.Calls = sorted(edges), sorted(calls)
	return f
}

// isReturn reports whether a jump goes back to the instruction after a call.
func (m *Map) isReturn(p branch.Pair) bool {
	caller := m.caller(p.To)
	if caller == None {
		return false
	}
	function := m.Blocks[caller].Function
	// The unwinder and the kernel enter blocks that no call comes before.
	if to := m.Target(p.To); to != None && to != caller &&
		(m.Blocks[to].Function != function || m.Blocks[to].Flags&LandingPad != 0 ||
			m.Blocks[caller].Flags&FallsThrough == 0) {
		return false
	}
	from := m.Source(p.From)
	return from == None || m.Blocks[from].Function != function || m.Blocks[from].Flags&Returns != 0
}

// caller returns the block of the call that returns to an address, which may lie
// in the next block or in padding.
func (m *Map) caller(a branch.Address) BlockIndex {
	if a == branch.Outside {
		return None
	}
	return m.Source(a - 1)
}

// fallsThrough reports whether control can run from first to last without a jump.
func (m *Map) fallsThrough(first, last BlockIndex) bool {
	if first == None || first > last || m.Blocks[first].Function != m.Blocks[last].Function {
		return false
	}
	for b := first; b < last; b++ {
		if m.Blocks[b].Flags&FallsThrough == 0 || m.Blocks[b].Function != m.Blocks[last].Function {
			return false
		}
	}
	return true
}

func sorted(counts map[blockPair]uint64) []Edge {
	edges := make([]Edge, 0, len(counts))
	for _, p := range slices.SortedFunc(maps.Keys(counts), func(a, b blockPair) int {
		return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to))
	}) {
		edges = append(edges, Edge{p.from, p.to, counts[p]})
	}
	return edges
}
