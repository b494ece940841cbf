package calltree

import (
	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/wire"
)

// tiers gives one node to a function that a runtime ran in several ways: interpreted, compiled or
// inlined. Those ways stay out of the key, and decide afterwards what the node looks like.
type tiers map[string]tierSet // by the key of the function

type tierSet uint8

const (
	ranInJIT tierSet = 1 << iota
	ranInlined
	ranByItself

	// maxTiers bounds the map. The functions beyond it look like plain user code.
	maxTiers = 1 << 15
)

// keyOf returns the key of a site's node.
func (t tiers) keyOf(s *callpath.Site) string {
	f := FrameOf(s)
	hasTiers := s.Kind != wire.FrameNative || s.Object.Path == ""
	if !hasTiers || f.Kind != User && f.Kind != JIT || s.Inlined && s.Kind != wire.FrameInlined {
		return f.key()
	}
	way := ranByItself
	if f.Inlined {
		way = ranInlined
	}
	if f.Kind == JIT {
		way |= ranInJIT
	}
	key := Frame{Name: f.Name, Object: f.Object}.key()
	if _, known := t[key]; known || len(t) < maxTiers {
		t[key] |= way
	}
	return key
}

// show marks the functions that ever ran as JIT code and, unless the tree lists functions, those that were always inlined.
func (t tiers) show(tree Tree, listsFunctions bool) {
	for _, node := range tree.Nodes {
		if node.Frame.Kind != User || node.Frame.Inlined {
			continue
		}
		ways := t[node.Frame.key()]
		node.Frame.Inlined = !listsFunctions && ways&(ranInlined|ranByItself) == ranInlined
		if ways&ranInJIT != 0 {
			node.Frame.Kind = JIT
		}
	}
}
