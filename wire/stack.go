package wire

import (
	"errors"
	"iter"
	"math"
)

// Stacks form a tree. Each is a call: one frame on top of the stack of its callers.
// A stage can thus answer for a stack from its answer for the callers; see [StackCache].
type call struct {
	callers StackID
	frame   FrameID
}

// Leaf returns the innermost frame of a stack, or 0 for the empty stack.
func (t *Tables) Leaf(id StackID) FrameID { return t.calls[id].frame }

// Caller returns a stack without its innermost frame. That ID is always lower.
func (t *Tables) Caller(id StackID) StackID { return t.calls[id].callers }

// Depth returns the number of frames in a stack.
func (t *Tables) Depth(id StackID) int { return int(t.depths[id]) }

// Stacks returns the highest StackID so far.
func (t *Tables) Stacks() int { return len(t.calls) - 1 }

// Stack returns a stack's frames, leaf first, in a new slice. [Tables.AppendStack] allocates nothing.
func (t *Tables) Stack(id StackID) []FrameID {
	if id == 0 {
		return nil
	}
	return t.AppendStack(make([]FrameID, 0, t.Depth(id)), id)
}

// AppendStack appends a stack's frames, leaf first.
func (t *Tables) AppendStack(frames []FrameID, id StackID) []FrameID {
	for calls := t.calls; id != 0; id = calls[id].callers {
		frames = append(frames, calls[id].frame)
	}
	return frames
}

// Frames yields a stack's frames, leaf first.
func (t *Tables) Frames(id StackID) iter.Seq[FrameID] {
	return func(yield func(FrameID) bool) {
		for stack := id; stack != 0 && yield(t.calls[stack].frame); {
			stack = t.calls[stack].callers
		}
	}
}

// appendCall defines a stack, whose callers must be less than MaxStackDepth deep.
func (t *Tables) appendCall(c call) StackID {
	if len(t.calls) == cap(t.calls) {
		t.calls = withRoom(t.calls, 1, t.size)
		t.depths = append(make([]uint16, 0, cap(t.calls)), t.depths...)
	}
	t.calls = append(t.calls, c)
	t.depths = append(t.depths, t.depths[c.callers]+1)
	t.size += callCost
	return StackID(len(t.calls) - 1)
}

// The columns of the stack section, whose records are runs of calls, each on top of the one before.
const (
	runDistance columnTag = iota // back from the first call's ID to that of its callers, less one
	runLength
	runFrames
)

// encodeRun encodes the longest run that begins with a stack, and returns the stack that ends it.
func (s *section) encodeRun(t *Tables, first StackID) StackID {
	last, frames := first, &s.columns[runFrames]
	frames.putID(uint64(t.calls[first].frame))
	for int(last)+1 < len(t.calls) && t.calls[last+1].callers == last {
		last++
		frames.putID(uint64(t.calls[last].frame))
	}
	s.columns[runDistance].put(uint64(first - t.calls[first].callers - 1))
	s.columns[runLength].put(uint64(last - first + 1))
	s.within(runFrames, frames.highest, uint64(len(t.frames)-1))
	s.records++
	return last
}

// defineRun decodes a run into t, and returns the stack that ends it.
func (s *section) defineRun(t *Tables) StackID {
	newest := uint64(t.Stacks())
	stack := StackID(newest - s.within(runDistance, s.columns[runDistance].getUnpredictable(), newest))
	length := s.within(runLength, s.columns[runLength].get(), uint64(MaxStackDepth-t.Depth(stack)))
	if length == 0 {
		s.fail(errors.New("a run of calls is empty"))
	}
	frames, lastFrame := &s.columns[runFrames], uint64(len(t.frames)-1)
	for range length {
		frame := s.within(runFrames, frames.idOf(frames.getUnpredictable()), lastFrame)
		stack = t.appendCall(call{stack, FrameID(frame)})
	}
	return stack
}

// runEnds lists the stacks at which the runs of a block end. Rows mostly use them
// in that order, so the next of them takes the place of "one more than the highest ID".
type runEnds struct {
	stacks []StackID
	next   int
}

func (e *runEnds) reset()         { *e = runEnds{stacks: e.stacks[:0]} }
func (e *runEnds) add(id StackID) { e.stacks = append(e.stacks, id) }

// expected returns the first run end that is higher than every row's stack so far, or else an invalid ID.
func (e *runEnds) expected() uint64 {
	if e.next == len(e.stacks) {
		return math.MaxUint64
	}
	return uint64(e.stacks[e.next])
}

func (e *runEnds) passOver(id uint64) {
	for e.next < len(e.stacks) && uint64(e.stacks[e.next]) <= id {
		e.next++
	}
}
