package addrmap

import "math/rand/v2"

// MaxRegions is the most mappings that a reader takes from one input.
const MaxRegions = 1 << 20

// Space is an address space, in which a region hides whatever was there before it.
// The zero value is empty.
type Space struct{ root *piece }

// piece is the visible part of a region, and a node of a treap: maps come in any
// order, and there can be too many to keep in a sorted slice.
type piece struct {
	start, limit uint64
	region       *Region
	contested    bool
	priority     uint32
	left, right  *piece
}

// Add maps a region, which must not change afterwards.
func (s *Space) Add(r *Region) { s.add(r, r.Start, r.Limit) }

// Fill maps the part of a region that lies in the gap around an unmapped address, and so hides nothing.
func (s *Space) Fill(r *Region, address uint64) {
	start, limit := r.Start, r.Limit
	for p := s.root; p != nil; {
		if address < p.start {
			limit, p = min(limit, p.start), p.left
		} else {
			start, p = max(start, p.limit), p.right
		}
	}
	s.add(r, start, limit)
}

func (s *Space) add(r *Region, start, limit uint64) {
	below, rest := cut(s.root, start)
	hidden, above := cut(rest, limit)
	added := &piece{start: start, limit: limit, region: r, contested: hidden.differsFrom(r), priority: rand.Uint32()}
	s.root = join(join(below, added), above)
}

// Find returns the region at an address, or nil. It is contested if it hides other code.
func (s *Space) Find(address uint64) (r *Region, contested bool) {
	for p := s.root; p != nil; {
		switch {
		case address < p.start:
			p = p.left
		case address >= p.limit:
			p = p.right
		default:
			return p.region, p.contested
		}
	}
	return nil, false
}

func (p *piece) differsFrom(r *Region) bool {
	return p != nil && (p.contested || p.region.Object != r.Object || p.region.Bias() != r.Bias() ||
		p.left.differsFrom(r) || p.right.differsFrom(r))
}

// cut divides a tree at an address, and with it any piece that spans the address.
func cut(p *piece, at uint64) (below, above *piece) {
	switch {
	case p == nil:
		return nil, nil
	case at <= p.start:
		below, p.left = cut(p.left, at)
		return below, p
	case at >= p.limit:
		p.right, above = cut(p.right, at)
		return p, above
	}
	upper := &piece{start: at, limit: p.limit, region: p.region, contested: p.contested, priority: rand.Uint32()}
	above = join(upper, p.right)
	p.limit, p.right = at, nil
	return p, above
}

func join(below, above *piece) *piece {
	switch {
	case below == nil:
		return above
	case above == nil:
		return below
	case below.priority > above.priority:
		below.right = join(below.right, above)
		return below
	}
	above.left = join(below, above.left)
	return above
}
