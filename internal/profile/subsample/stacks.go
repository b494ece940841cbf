package subsample

import (
	"github.com/profpipe/profpipe/internal/profile/calltree"
	"github.com/profpipe/profpipe/internal/spill"
)

// definitions numbers the stacks, frames and threads of the rows that are kept.
type definitions struct {
	nodes     []Node
	nodeIndex spill.Index
	frames    spill.Numbering[calltree.Frame, FrameID]
	threads   spill.Numbering[Thread, ThreadID]
	nameBytes int
}

func newDefinitions() *definitions {
	d := new(definitions)
	d.nodes = []Node{{}} // the root, which no look-up may find
	return d
}

func (d *definitions) frameID(f calltree.Frame) FrameID {
	id, isNew := d.frames.Of(f)
	if isNew {
		d.nameBytes += nameOverhead + len(f.Name)
	}
	return id
}

func (n Node) hash() uint64 { return spill.Mix(0, uint64(n.Parent)<<32|uint64(n.Frame)) }

func (d *definitions) nodeID(node Node) NodeID {
	id := d.nodeIndex.Intern(node.hash(), uint32(len(d.nodes)), func(id uint32) bool { return d.nodes[id] == node })
	if int(id) == len(d.nodes) {
		d.nodes = append(d.nodes, node)
	}
	return NodeID(id)
}

// compacted returns the definitions that some rows use, and renumbers the rows.
// They are put in the order of the old ones, so that a parent still comes first.
func (d *definitions) compacted(eachRow func(visit func(*Row))) *definitions {
	isUsed := make([]bool, len(d.nodes))
	eachRow(func(r *Row) {
		for node := r.Stack; !r.inStream && !isUsed[node]; node = d.nodes[node].Parent {
			isUsed[node] = true
		}
	})
	kept := newDefinitions()
	nodes := make([]NodeID, len(isUsed))
	frames := make([]FrameID, len(d.frames.Values)) // plus one
	for id, node := range d.nodes {
		if id == 0 || !isUsed[id] {
			continue
		}
		if frames[node.Frame] == 0 {
			frames[node.Frame] = kept.frameID(d.frames.Values[node.Frame]) + 1
		}
		nodes[id] = NodeID(len(kept.nodes))
		kept.nodes = append(kept.nodes, Node{nodes[node.Parent], frames[node.Frame] - 1})
	}
	threads := make([]ThreadID, len(d.threads.Values)) // plus one
	eachRow(func(r *Row) {
		if r.inStream {
			return
		}
		if threads[r.Thread] == 0 {
			id, _ := kept.threads.Of(d.threads.Values[r.Thread])
			threads[r.Thread] = id + 1
		}
		r.Stack, r.Thread = nodes[r.Stack], threads[r.Thread]-1
	})
	return kept
}

// index lets compacted definitions take more stacks.
func (d *definitions) index() {
	for id := 1; id < len(d.nodes); id++ {
		d.nodeIndex.Intern(d.nodes[id].hash(), uint32(id), func(uint32) bool { return false })
	}
}
