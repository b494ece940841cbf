package calltree

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// limits bounds a tree.
type limits struct {
	// MinShare, if known, is the user's threshold, as a fraction of the total.
	// It is obeyed, or refused if the tree would not fit in memory.
	MinShare wire.Opt[float64]
	// Otherwise the threshold starts at DefaultShare, and rises until at most
	// Nodes remain, whose distinct names take at most nameBytesPerNode each.
	DefaultShare float64
	Nodes        int
}

const (
	nameBytesPerNode = 30
	// nameOverhead counts with each name, as many short ones weigh on memory more than their bytes.
	nameOverhead = 32
	// nodeCost allows for a slice's growth, and for the copy that orders it.
	nodeCost = 3 * spill.Bytes(unsafe.Sizeof(Node{}))
	// frameCost is for a Frame and its map entry.
	frameCost = 64
)

// pruner keeps the nodes that reach a threshold. A node is never larger than
// its parent, so whatever the threshold they form a tree.
type pruner struct {
	limits    limits
	memory    spill.Bytes
	threshold float64
	dropped   bool
	nodes     []Node
	frames    map[string]*Frame
	nameBytes int
}

func newPruner(limits limits, total float64, memory spill.Bytes) *pruner {
	share := limits.DefaultShare
	if limits.MinShare.Known {
		share = limits.MinShare.Value
	}
	return &pruner{limits: limits, memory: memory, threshold: share * total, frames: map[string]*Frame{}}
}

// tooSmall forgives rounding, by which a tenth of 30 would be more than 3.
func (p *pruner) tooSmall(c Cost) bool { return c.Size() < p.threshold*(1-1e-12) }

// wants reports whether a node of this total would be kept, and if not, counts it as left out.
func (p *pruner) wants(total Cost) bool {
	if p.tooSmall(total.rounded()) {
		p.dropped = true
		return false
	}
	return true
}

func (p *pruner) offer(key string, depth int, self, total Cost) error {
	if !p.wants(total) {
		return nil
	}
	frame := p.frames[key]
	if frame == nil {
		frame = parseKey(key)
		p.frames[key] = frame
		p.nameBytes += nameOverhead + len(key)
	}
	p.nodes = append(p.nodes, Node{frame, int32(depth), self.rounded(), total.rounded()})
	for len(p.nodes) > p.limits.Nodes || p.nameBytes > nameBytesPerNode*p.limits.Nodes {
		if p.limits.MinShare.Known {
			return p.checkMemory()
		}
		p.raiseThreshold()
	}
	return nil
}

func (p *pruner) checkMemory() error {
	if spill.Bytes(len(p.nodes))*nodeCost+spill.Bytes(len(p.frames)*frameCost+p.nameBytes) <= p.memory {
		return nil
	}
	return fmt.Errorf("--min-share %.6g%% keeps more frames than fit in memory; raise it, or --memory",
		100*p.limits.MinShare.Value)
}

// raiseThreshold drops at least the smallest node.
func (p *pruner) raiseThreshold() {
	smallest := math.Inf(1)
	for i := range p.nodes {
		smallest = min(smallest, p.nodes[i].Total.Size())
	}
	p.threshold, p.dropped = roundNumberAbove(smallest), true
	p.nodes = slices.DeleteFunc(p.nodes, func(n Node) bool { return p.tooSmall(n.Total) })
	used := make(map[*Frame]bool, len(p.frames))
	for i := range p.nodes {
		used[p.nodes[i].Frame] = true
	}
	for key, frame := range p.frames {
		if !used[frame] {
			delete(p.frames, key)
			p.nameBytes -= nameOverhead + len(key)
		}
	}
}

// roundNumberAbove returns a number that reads well in "frames below 1.5 ms".
func roundNumberAbove(v float64) float64 {
	v = max(v*(1+1e-9), 1e-7)
	power := math.Pow10(int(math.Floor(math.Log10(v))))
	for _, digits := range [...]float64{1, 1.5, 2, 3, 5, 7} {
		if digits*power >= v {
			return digits * power
		}
	}
	return 10 * power
}

// tree returns the nodes, each of which was offered after its children, under a root.
func (p *pruner) tree(self, total Cost) Tree {
	t := Tree{Nodes: largestFirst(append(p.nodes, Node{Root(), 0, self.rounded(), total.rounded()}))}
	if p.dropped {
		t.Threshold = p.threshold
	}
	p.nodes, p.frames = nil, nil
	return t
}
