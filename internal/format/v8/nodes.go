package v8

import (
	"math"

	"github.com/profpipe/profpipe/internal/format/jsonscan"
)

type (
	// nodeID is the file's number for a node. It is no index, and holds within one profile.
	nodeID int64
	// nodeIndex is a place in nodeTable.nodes, and frameIndex one in nodeTable.frames. For both, 0 is none.
	nodeIndex  uint32
	frameIndex uint32
)

// callFrame is a function. Many have no name, so its place tells it from others.
type callFrame struct {
	name, url    string
	line, column uint32 // of its start, from 1
}

type node struct {
	id     nodeID
	self   int64 // hitCount, or selfSize in a heap profile
	parent nodeIndex
	frame  frameIndex // 0 if the file is cut before it
}

// edge joins two nodes by their IDs, as either may come later in the file.
type edge struct{ parent, child nodeID }

// What the tables take for each entry, with their slack and the caches that follow them.
const (
	nodeCost  = 64
	frameCost = 160
)

// nodeTable holds the nodes of all the profiles in a document.
type nodeTable struct {
	in      *jsonscan.Scanner
	nodes   []node
	edges   []edge
	frames  []callFrame
	indexes map[callFrame]frameIndex
	ticks   map[nodeIndex][]lineTicks
	// hasSizes is set if nodes have a selfSize, which only those of a heap profile do.
	hasSizes bool
}

func newNodeTable(in *jsonscan.Scanner) *nodeTable {
	return &nodeTable{
		in: in, nodes: make([]node, 1), frames: make([]callFrame, 1),
		indexes: map[callFrame]frameIndex{}, ticks: map[nodeIndex][]lineTicks{},
	}
}

// scanNode reads a node, and those that are nested in it.
func (t *nodeTable) scanNode(parent nodeIndex) {
	in := t.in
	index := nodeIndex(len(t.nodes))
	t.nodes = append(t.nodes, node{parent: parent})
	in.Spend(nodeCost)

	var frame callFrame
	var children []nodeID
	var parentID int64
	var hasFrame, hasParent bool
	for key := range in.Keys {
		switch string(key) {
		case "id":
			id, _ := in.Int(0)
			t.nodes[index].id = nodeID(id)
		case "parent":
			parentID, hasParent = in.Int(0)
		case "hitCount":
			t.nodes[index].self, _ = in.Int(0)
		case "selfSize":
			t.nodes[index].self, _ = in.Int(0)
			t.hasSizes = true
		case "positionTicks":
			t.scanTicks(index)
		case "children":
			children = t.scanChildren(index)
		case "callFrame":
			for key := range in.Keys {
				frame.scan(in, key, 0)
			}
			hasFrame = in.OK()
		default: // before 2016 the node itself had the frame's keys, and counted from 1
			frame.scan(in, key, 1)
			hasFrame = hasFrame || frame.name != "" && in.OK()
		}
	}
	if hasFrame || in.OK() {
		t.nodes[index].frame = t.indexOf(frame)
	}
	id := t.nodes[index].id
	for _, child := range children {
		t.edges = append(t.edges, edge{id, child})
	}
	if hasParent {
		t.edges = append(t.edges, edge{nodeID(parentID), id})
	}
}

// scanChildren reads children that are nested, and returns the IDs of those that are not.
func (t *nodeTable) scanChildren(parent nodeIndex) (ids []nodeID) {
	const edgeCost = 24
	for range t.in.Entries {
		if t.in.AtObject() {
			t.scanNode(parent)
		} else if id, ok := t.in.Int(0); ok {
			ids = append(ids, nodeID(id))
			t.in.Spend(edgeCost)
		}
	}
	return ids
}

// scan reads the value of one key. first is the number that the file gives to the first line.
func (f *callFrame) scan(in *jsonscan.Scanner, key []byte, first int64) {
	position := func() uint32 {
		n, ok := in.Int(0)
		if !ok || n < first || n >= math.MaxUint32 {
			return 0
		}
		return uint32(n - first + 1)
	}
	switch string(key) {
	case "functionName":
		f.name = in.Text()
	case "url":
		f.url = in.Text()
	case "lineNumber":
		f.line = position()
	case "columnNumber":
		f.column = position()
	}
}

func (t *nodeTable) indexOf(f callFrame) frameIndex {
	index, ok := t.indexes[f]
	if !ok {
		index = frameIndex(len(t.frames))
		t.frames, t.indexes[f] = append(t.frames, f), index
		t.in.Spend(frameCost + len(f.name) + len(f.url))
	}
	return index
}

// link gives the nodes of a profile's parts their parents, and returns their places by ID.
func (t *nodeTable) link(parts []part) map[nodeID]nodeIndex {
	byID := map[nodeID]nodeIndex{}
	for _, p := range parts {
		for i := p.firstNode; i < p.endNode; i++ {
			byID[t.nodes[i].id] = i
		}
	}
	for _, p := range parts {
		for _, e := range t.edges[p.firstEdge:p.endEdge] {
			if child := byID[e.child]; child != 0 {
				t.nodes[child].parent = byID[e.parent]
			}
		}
	}
	return byID
}
