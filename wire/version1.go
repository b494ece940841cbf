package wire

import (
	"errors"
	"slices"
)

// Version 1 differs from the present one in three things: the header of a part, stacks as
// flat lists, and what a Source does not say. This file reads those as the present ones.

const version1 = 1

// splitVersion1Tag takes apart the number that opens a part.
func splitVersion1Tag(stored uint64) (tag uint64, s shape) {
	if stored&1 != 0 {
		return stored >> 1, required
	}
	return stored >> 1, optional
}

// version1Traits holds what the stages of that version concluded from the name of a format.
var version1Traits = map[string]Traits{
	"perf.data": HasAncestors | ObjectsChecked,
	"folded":    RootMayBeThread,
	"prfpr":     IRIXKernel,
}

// flatStacks turns the stacks of version 1 into branches of the tree. Each is its
// own frames, leaf first, on top of the root end of an earlier one.
type flatStacks struct {
	ids     []StackID // by the ID in the stream, less one
	own     []FrameID
	climbed int // steps up the tree in this generation
}

const (
	// What version 1 counts towards the size of a generation.
	flatStackCost, flatFrameCost = 16, 4
	// maxClimbed is far more than a writer asks for, and about a second's work.
	maxClimbed = 1 << 28
)

func (f *flatStacks) reset() { *f = flatStacks{ids: f.ids[:0], own: f.own} }

func (f *flatStacks) define(s *section, t *Tables) {
	var distance uint32
	var stack StackID
	bounded(s, 0, &distance, uint64(len(f.ids)))
	if distance != 0 {
		var shared uint16
		stack = f.ids[len(f.ids)-int(distance)]
		bounded(s, 1, &shared, uint64(t.Depth(stack)))
		for ; t.Depth(stack) > int(shared); f.climbed++ {
			stack = t.Caller(stack)
		}
	}
	if f.climbed > maxClimbed {
		s.fail(errors.New("its stacks take too long to put together"))
	}
	length(s, 2, &f.own)
	for i := range f.own {
		reference(s, 3, &f.own[i], len(t.frames))
	}
	depth := t.Depth(stack) + len(f.own)
	if s.within(2, uint64(depth), MaxStackDepth) == 0 {
		f.own = f.own[:0]
	}
	size := t.size
	for _, frame := range slices.Backward(f.own) {
		stack = t.appendCall(call{stack, frame})
	}
	t.size = size + flatStackCost + flatFrameCost*depth
	f.ids = append(f.ids, stack)
}

// stack decodes the stack of a row.
func (f *flatStacks) stack(s *section) StackID {
	var id uint32
	reference(s, rowStack, &id, len(f.ids)+1)
	if id == 0 {
		return 0
	}
	return f.ids[id-1]
}
