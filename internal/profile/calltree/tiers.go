package calltree

import (
	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// Tiers gives one node to a function that a runtime ran in several ways: interpreted, compiled or
// inlined. Those ways stay out of the key, and decide afterwards what the node looks like.
type Tiers map[uint64]tierSet // by a hash of the function's key, as names can be long

type tierSet uint8

const (
	ranInJIT tierSet = 1 << iota
	ranInlined
	ranByItself

	// maxTiers bounds the map. The functions beyond it look like plain user code.
	maxTiers = 1 << 17
)

// FrameOf returns the frame of a site's node, before [Tiers.Shown].
func (t Tiers) FrameOf(s *callpath.Site) Frame {
	f := FrameOf(s)
	hasTiers := s.Kind != wire.FrameNative || s.Object.Path == ""
	if !hasTiers || f.Kind != User && f.Kind != JIT || s.Inlined && s.Kind != wire.FrameInlined {
		return f
	}
	way := ranByItself
	if f.Inlined {
		way = ranInlined
	}
	if f.Kind == JIT {
		way |= ranInJIT
	}
	merged := Frame{Name: f.Name, Object: f.Object}
	key := spill.HashText(merged.key())
	if _, known := t[key]; known || len(t) < maxTiers {
		t[key] |= way
	}
	return merged
}

// Shown marks a frame if its function ever ran as JIT code, or was always inlined. All sites must have been seen.
func (t Tiers) Shown(f Frame) Frame {
	if f.Kind != User || f.Inlined {
		return f
	}
	ways := t[spill.HashText(f.key())]
	f.Inlined = ways&(ranInlined|ranByItself) == ranInlined
	if ways&ranInJIT != 0 {
		f.Kind = JIT
	}
	return f
}

// show marks the frames of a tree. One that lists functions has no inlined ones.
func (t Tiers) show(tree Tree, listsFunctions bool) {
	for _, node := range tree.Nodes {
		*node.Frame = t.Shown(*node.Frame)
		node.Frame.Inlined = node.Frame.Inlined && !listsFunctions
	}
}
