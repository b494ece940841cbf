// Package layout orders code so that hot paths run straight on and share pages.
package layout

import (
	"cmp"
	"container/heap"
	"slices"
)

// Node is a block or a function.
type Node struct {
	Size  uint64 // in bytes
	Count uint64 // how often it ran
}

// Edge is a transfer of control between two nodes, given by their indexes.
type Edge struct {
	From, To int
	Count    uint64
}

// The Ext-TSP model: a fall-through is worth ten short jumps, and a jump's
// worth fades to nothing over these distances in bytes.
const (
	fallThroughWorth = 10
	forwardReach     = 1024
	backwardReach    = 680
)

// maxSplitLength bounds the chains that may be cut in two, as each cut is scored edge by edge.
const maxSplitLength = 64

// worth scores an edge that leaves at the position end and arrives at start.
func worth(count, end, start uint64) float64 {
	switch {
	case end == start:
		return float64(float64(count) * fallThroughWorth)
	case end < start && start-end < forwardReach:
		return float64(count) * float64(forwardReach-(start-end)) / forwardReach
	case end > start && end-start < backwardReach:
		return float64(count) * float64(backwardReach-(end-start)) / backwardReach
	}
	return 0
}

// Score returns the Ext-TSP score of an order of all the blocks. Higher is better.
func Score(blocks []Node, edges []Edge, order []int) float64 {
	starts, position := make([]uint64, len(blocks)), uint64(0)
	for _, i := range order {
		starts[i] = position
		position += max(blocks[i].Size, 1)
	}
	score := 0.0
	for _, e := range edges {
		score += worth(e.Count, starts[e.From]+max(blocks[e.From].Size, 1), starts[e.To])
	}
	return score
}

// OrderBlocks returns an order of a function's blocks that starts with block 0
// and scores at least as well as the order given. Each block starts as a chain,
// and the two chains whose union gains most are merged until none gains.
func OrderBlocks(blocks []Node, edges []Edge) []int {
	m := newMerger(blocks, edges)
	for len(m.queue) > 0 && m.queue[0].gain > 0 {
		m.merge(m.queue[0])
	}
	chains := slices.DeleteFunc(m.chains, func(c *chain) bool { return len(c.blocks) == 0 })
	slices.SortStableFunc(chains, func(a, b *chain) int {
		return cmp.Or(cmp.Compare(min(a.blocks[0], 1), min(b.blocks[0], 1)),
			cmp.Compare(b.heat/float64(b.size), a.heat/float64(a.size)))
	})
	var order []int
	for _, c := range chains {
		order = append(order, c.blocks...)
	}
	// A greedy search can end up worse than the compiler's own choice.
	if given := slices.Sorted(slices.Values(order)); Score(blocks, edges, given) >= Score(blocks, edges, order) {
		return given
	}
	return order
}

// chain is a run of blocks.
type chain struct {
	blocks []int
	size   uint64
	heat   float64 // bytes executed
	inner  []Edge
	score  float64 // of inner
	links  map[*chain]*link
}

// link holds the edges between two chains, and the best way to join them.
type link struct {
	a, b  *chain
	edges []Edge
	best  join
	gain  float64
	id    int // breaks ties
	slot  int // in the queue
}

// piece is a part of a join.
type piece uint8

const (
	front piece = iota // of the cut chain
	back
	whole // the other chain
)

// join puts two chains together, one of them cut before its block number cut.
type join struct {
	x, y  *chain
	cut   int
	order [3]piece
}

type placement struct {
	chain       *chain
	start, size uint64
}

type merger struct {
	places []placement // by block
	chains []*chain
	queue  linkQueue
}

func newMerger(blocks []Node, edges []Edge) *merger {
	m := &merger{}
	for i, b := range blocks {
		// An empty block would fall through to any block that shares its position.
		size := max(b.Size, 1)
		c := &chain{blocks: []int{i}, size: size, heat: float64(b.Count) * float64(size), links: map[*chain]*link{}}
		m.chains, m.places = append(m.chains, c), append(m.places, placement{c, 0, size})
	}
	for _, e := range edges {
		a, b := m.chains[e.From], m.chains[e.To]
		if a == b {
			continue // a loop of one block is worth the same anywhere
		}
		l := a.links[b]
		if l == nil {
			l = &link{a: a, b: b, id: len(m.queue), slot: len(m.queue)}
			a.links[b], b.links[a], m.queue = l, l, append(m.queue, l)
		}
		l.edges = append(l.edges, e)
	}
	for _, l := range m.queue {
		m.rate(l)
	}
	heap.Init(&m.queue)
	return m
}

// rate finds the best join of a link's chains.
func (m *merger) rate(l *link) {
	l.gain = 0
	for _, pair := range [][2]*chain{{l.a, l.b}, {l.b, l.a}} {
		x, y := pair[0], pair[1]
		m.try(l, join{x, y, len(x.blocks), [3]piece{front, back, whole}})
		if len(x.blocks) > maxSplitLength {
			continue
		}
		// A cut pays only where it lets an edge fall through: into y's head or out of its tail.
		for _, e := range l.edges {
			var cut int
			var orders [2][3]piece
			switch {
			case e.To == y.blocks[0]:
				cut, orders = slices.Index(x.blocks, e.From)+1, [2][3]piece{{front, whole, back}, {back, front, whole}}
			case e.From == y.blocks[len(y.blocks)-1]:
				cut, orders = slices.Index(x.blocks, e.To), [2][3]piece{{front, whole, back}, {whole, back, front}}
			}
			if cut > 0 && cut < len(x.blocks) {
				m.try(l, join{x, y, cut, orders[0]})
				m.try(l, join{x, y, cut, orders[1]})
			}
		}
	}
}

func (j *join) blocks(p piece) []int {
	return [...][]int{front: j.x.blocks[:j.cut], back: j.x.blocks[j.cut:], whole: j.y.blocks}[p]
}

// try makes j the link's best join, if it is.
func (m *merger) try(l *link, j join) {
	if (j.x.blocks[0] == 0 || j.y.blocks[0] == 0) && j.blocks(j.order[0])[0] != 0 {
		return
	}
	cutAt := j.x.size
	if j.cut < len(j.x.blocks) {
		cutAt = m.places[j.x.blocks[j.cut]].start
	}
	var bases [3]uint64
	sizes, position := [3]uint64{front: cutAt, back: j.x.size - cutAt, whole: j.y.size}, uint64(0)
	for _, p := range j.order {
		bases[p] = position
		position += sizes[p]
	}
	start := func(block int) uint64 {
		switch p := &m.places[block]; {
		case p.chain == j.y:
			return bases[whole] + p.start
		case p.start < cutAt:
			return bases[front] + p.start
		default:
			return bases[back] + p.start - cutAt
		}
	}
	score := func(edges []Edge) (sum float64) {
		for _, e := range edges {
			sum += worth(e.Count, start(e.From)+m.places[e.From].size, start(e.To))
		}
		return sum
	}
	gain := score(l.edges)
	if cutAt < j.x.size {
		gain += score(j.x.inner) - j.x.score
	}
	if gain > l.gain {
		l.gain, l.best = gain, j
	}
}

// merge carries out a link's best join, which leaves everything in its chain x.
func (m *merger) merge(l *link) {
	heap.Remove(&m.queue, l.slot)
	j := l.best
	x, y := j.x, j.y
	moved := y.blocks
	if j.cut == len(x.blocks) {
		x.blocks = append(x.blocks, moved...)
	} else {
		moved = slices.Concat(j.blocks(j.order[0]), j.blocks(j.order[1]), j.blocks(j.order[2]))
		x.blocks, x.size = moved, 0
	}
	x.heat, x.score = x.heat+y.heat, x.score+y.score+l.gain
	for _, block := range moved {
		p := &m.places[block]
		p.chain, p.start = x, x.size
		x.size += p.size
	}
	if len(x.blocks) <= maxSplitLength {
		x.inner = slices.Concat(x.inner, y.inner, l.edges)
	}

	delete(x.links, y)
	delete(y.links, x)
	for other, inherited := range y.links {
		delete(other.links, y)
		if kept := x.links[other]; kept != nil {
			kept.edges = append(kept.edges, inherited.edges...)
			heap.Remove(&m.queue, inherited.slot)
		} else {
			inherited.a, inherited.b = x, other
			x.links[other], other.links[x] = inherited, inherited
		}
	}
	*y = chain{}
	for _, changed := range x.links {
		m.rate(changed)
		heap.Fix(&m.queue, changed.slot)
	}
}

// linkQueue is a [heap.Interface] with the greatest gain first.
type linkQueue []*link

func (q linkQueue) Len() int { return len(q) }

func (q linkQueue) Less(i, j int) bool {
	return q[i].gain > q[j].gain || q[i].gain == q[j].gain && q[i].id < q[j].id
}

func (q linkQueue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].slot, q[j].slot = i, j
}

func (q *linkQueue) Push(l any) {
	l.(*link).slot = len(*q)
	*q = append(*q, l.(*link))
}

func (q *linkQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
