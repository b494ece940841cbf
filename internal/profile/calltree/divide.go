package calltree

import (
	"slices"

	"github.com/profpipe/profpipe/internal/spill"
)

// heldPaths is the paths of one event, where all fit in memory. Trees can then
// be made from the root down, with no sorting, and no look at what is folded away.
type heldPaths struct {
	keys  []string // by token
	paths []heldPath
	total Cost
}

type heldPath struct {
	tokens []spill.Token
	cost   Cost
}

// hold returns the paths of a Tally by their first string, or false if it has spilled.
func hold(s *source) (map[string]*heldPaths, bool) {
	paths, keys, ok := s.paths.InMemory()
	if !ok {
		return nil, false
	}
	counts := map[spill.Token]int{}
	for tokens := range paths {
		counts[tokens[0]]++
	}
	byToken, byKey := map[spill.Token]*heldPaths{}, map[string]*heldPaths{}
	for token, count := range counts {
		byToken[token] = &heldPaths{keys: keys, paths: make([]heldPath, 0, count)}
		byKey[keys[token]] = byToken[token]
	}
	for tokens, totals := range paths {
		held, end := byToken[tokens[0]], len(tokens)
		isBase := end > 1 && keys[tokens[end-1]] == baseMark
		if isBase {
			end--
		}
		cost := costOf(s.measure.Of(totals), isBase)
		held.paths = append(held.paths, heldPath{tokens[1:end], cost})
		held.total.add(cost)
	}
	return byKey, true
}

// divider divides paths by their next frame, for as long as the parts are large enough to keep.
type divider struct {
	*heldPaths
	pruner   *pruner
	inverted bool
	partOf   []uint32 // by token: during a division, the index in parts plus one
	parts    []part   // of all the divisions in progress
	scratch  []member
}

type part struct {
	token      spill.Token
	start, end uint32 // of its members
	total      Cost
}

type member struct{ path, part uint32 }

func (h *heldPaths) tree(p *pruner, inverted bool) (Tree, error) {
	d := divider{heldPaths: h, pruner: p, inverted: inverted, partOf: make([]uint32, len(h.keys))}
	members := make([]member, len(h.paths))
	for i := range members {
		members[i].path = uint32(i)
	}
	self, err := d.offerChildren(members, 0)
	return p.tree(self, h.total), err
}

// offerChildren offers the subtrees below the node at which members agree, and returns its self cost.
func (d *divider) offerChildren(members []member, depth int) (Cost, error) {
	first := len(d.parts)
	self := d.divide(members, depth)
	for i, end := first, len(d.parts); i < end; i++ {
		child := d.parts[i]
		if !d.pruner.wants(child.total) {
			continue
		}
		childSelf, err := d.offerChildren(members[child.start:child.end], depth+1)
		if err == nil {
			err = d.pruner.offer(d.keys[child.token], depth+1, childSelf, child.total)
		}
		if err != nil {
			return Cost{}, err
		}
	}
	d.parts = d.parts[:first]
	return self, nil
}

// divide appends a part for each frame that members have at depth, and moves
// those of each part together. It returns the cost of the ones that end before.
func (d *divider) divide(members []member, depth int) (ended Cost) {
	first := len(d.parts)
	for i := range members {
		path := &d.paths[members[i].path]
		if depth == len(path.tokens) {
			members[i].part = 0
			ended.add(path.cost)
			continue
		}
		at := depth
		if d.inverted {
			at = len(path.tokens) - 1 - depth
		}
		token := path.tokens[at]
		if d.partOf[token] == 0 {
			d.parts = append(d.parts, part{token: token})
			d.partOf[token] = uint32(len(d.parts))
		}
		members[i].part = d.partOf[token]
		p := &d.parts[members[i].part-1]
		p.end++
		p.total.add(path.cost)
	}
	parts := d.parts[first:]
	if len(parts) == 1 && int(parts[0].end) == len(members) {
		d.partOf[parts[0].token] = 0
		return ended
	}
	var start uint32
	for i := range parts {
		p := &parts[i]
		d.partOf[p.token] = 0
		p.start, p.end, start = start, start, start+p.end
	}
	d.scratch = append(d.scratch[:0], members...)
	for _, m := range d.scratch {
		if m.part != 0 {
			p := &d.parts[m.part-1]
			members[p.end] = m
			p.end++
		}
	}
	return ended
}

// functions returns a tree with each function as a child of the root.
func (h *heldPaths) functions(p *pruner) (Tree, error) {
	type sum struct {
		key         string
		self, total Cost
		lastPath    int // plus one; so that recursion counts once
	}
	var sums []sum
	indexes, byKey := slices.Repeat([]int32{-1}, len(h.keys)), map[string]int32{}
	for i, path := range h.paths {
		for depth, token := range path.tokens {
			if indexes[token] < 0 {
				key := functionKey(h.keys[token])
				if _, ok := byKey[key]; !ok {
					byKey[key], sums = int32(len(sums)), append(sums, sum{key: key})
				}
				indexes[token] = byKey[key]
			}
			s := &sums[indexes[token]]
			if s.lastPath <= i {
				s.lastPath = i + 1
				s.total.add(path.cost)
			}
			if depth == len(path.tokens)-1 {
				s.self.add(path.cost)
			}
		}
	}
	for _, s := range sums {
		if kindOf(s.key) == Thread {
			continue
		}
		if err := p.offer(s.key, 1, s.self, s.total); err != nil {
			return Tree{}, err
		}
	}
	return p.tree(Cost{}, h.total), nil
}
