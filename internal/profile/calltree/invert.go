package calltree

import (
	"slices"

	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/spill"
)

// callers makes the inverted trees, which start from the sampled functions.
func (s *source) callers(pruners map[string]*pruner) (map[string]Tree, error) {
	if s.paths.Spilled() {
		return s.sortInverted(pruners)
	}
	return s.climb(pruners)
}

// sortInverted sums the paths anew, each from its end. It works at any size.
func (s *source) sortInverted(pruners map[string]*pruner) (map[string]Tree, error) {
	inverted := spill.NewTally(shareOf(s.memory, invertedShare))
	defer inverted.Close()
	tokens := spill.NewSlice[spill.Token](inverted) // of the start of the latest path
	var reversed []spill.Token
	err := s.paths.Each(func(path []string, shared int, totals spill.Totals) error {
		tokens.Entries = tokens.Entries[:min(shared, len(tokens.Entries))]
		if pruners[path[0]] == nil {
			return nil
		}
		weight := s.measure.Of(totals)
		frames, cost := splitCost(path[1:], weight)
		for _, key := range path[len(tokens.Entries) : 1+len(frames)] {
			tokens.Entries = append(tokens.Entries, inverted.Token(key))
		}
		reversed = append(reversed[:0], tokens.Entries...)
		slices.Reverse(reversed[1:])
		if cost.Base > 0 {
			reversed = append(reversed, inverted.Token(baseMark))
		} else if cost.Waiting > 0 {
			reversed = append(reversed, inverted.Token(waitMark))
		}
		return inverted.Add(spill.Totals{Weight: weight.Abs()}, reversed)
	})
	if err != nil {
		return nil, err
	}
	return buildTrees(inverted, cost.ByPeriod, pruners, newBuilder)
}

// climb gives the trees of sortInverted while all paths are in memory. Inverted paths share few
// nodes, and nearly all of those are too small to keep; climb never visits them. See BenchmarkInvert.
func (s *source) climb(pruners map[string]*pruner) (map[string]Tree, error) {
	keys := s.paths.Texts()
	c := climber{paths: s.paths, keys: keys, partOf: make([]uint32, len(keys))}
	events := make([]spill.Token, s.paths.Nodes()) // that each node's path starts with
	for node := spill.Root + 1; node < s.paths.Nodes(); node++ {
		parent, token := s.paths.Split(node)
		if parent != spill.Root {
			token = events[parent]
		}
		events[node] = token
	}
	byEvent := map[spill.Token][]climbingPath{}
	for node, totals := range s.paths.Sums() {
		parent, token := s.paths.Split(node)
		weight := s.measure.Of(*totals)
		path := climbingPath{at: node, cost: costOf(weight)}
		if parent != spill.Root && isMark(keys[token]) {
			path = climbingPath{at: parent, cost: markedCost(weight, keys[token])}
		}
		byEvent[events[node]] = append(byEvent[events[node]], path)
	}
	trees := map[string]Tree{}
	for event, paths := range byEvent {
		c.pruner = pruners[keys[event]]
		if c.pruner == nil {
			continue
		}
		var total Cost
		for i := range paths {
			total.add(paths[i].cost)
		}
		self, err := c.offerCallers(paths, 0)
		if err != nil {
			return nil, err
		}
		trees[keys[event]] = c.pruner.tree(self, total)
	}
	addEmptyTrees(trees, pruners)
	return trees, nil
}

// climber divides paths by their next caller, for as long as the parts are large enough to keep.
type climber struct {
	paths   *spill.Tally
	keys    []string // by token
	pruner  *pruner
	partOf  []uint32 // by token: during a division, the index in parts plus one
	parts   []part   // of all the divisions in progress
	scratch []climbingPath
}

type climbingPath struct {
	at   spill.Node // what is left of the path
	part uint32     // as in climber.partOf, or 0 if nothing is left
	cost Cost
}

// part is the paths that have one caller next.
type part struct {
	token      spill.Token
	start, end uint32
	total      Cost
}

// offerCallers offers the subtrees below the node at which paths agree, and returns its self cost.
func (c *climber) offerCallers(paths []climbingPath, depth int) (Cost, error) {
	first := len(c.parts)
	self := c.step(paths)
	c.gather(paths, c.parts[first:])
	for i, end := first, len(c.parts); i < end; i++ {
		caller := c.parts[i]
		if !c.pruner.wants(caller.total) {
			continue
		}
		callerSelf, err := c.offerCallers(paths[caller.start:caller.end], depth+1)
		if err == nil {
			err = c.pruner.offer(c.keys[caller.token], depth+1, callerSelf, caller.total)
		}
		if err != nil {
			return Cost{}, err
		}
	}
	c.parts = c.parts[:first]
	return self, nil
}

// step takes the last frame off each path, and appends a part for each distinct one, with its number
// of paths in end. It returns the cost of the paths that had no frame left.
func (c *climber) step(paths []climbingPath) (ended Cost) {
	for i := range paths {
		path := &paths[i]
		parent, token := c.paths.Split(path.at)
		if parent == spill.Root { // only the event is left
			path.part = 0
			ended.add(path.cost)
			continue
		}
		if c.partOf[token] == 0 {
			c.parts = append(c.parts, part{token: token})
			c.partOf[token] = uint32(len(c.parts))
		}
		path.at, path.part = parent, c.partOf[token]
		c.parts[path.part-1].end++
		c.parts[path.part-1].total.add(path.cost)
	}
	return ended
}

// gather moves the paths of each part together.
func (c *climber) gather(paths []climbingPath, parts []part) {
	for i := range parts {
		c.partOf[parts[i].token] = 0
	}
	if len(parts) == 1 && int(parts[0].end) == len(paths) {
		return
	}
	var start uint32
	for i := range parts {
		size := parts[i].end
		parts[i].start, parts[i].end = start, start
		start += size
	}
	c.scratch = append(c.scratch[:0], paths...)
	for _, path := range c.scratch {
		if path.part != 0 {
			p := &c.parts[path.part-1]
			paths[p.end] = path
			p.end++
		}
	}
}
