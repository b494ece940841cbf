package wire

import (
	"errors"
	"slices"
)

// AddCall returns the ID of the stack that has frame on top of callers, defining it if it is new.
func (w *Writer) AddCall(callers StackID, frame FrameID) StackID {
	if w.queue.inFlight {
		w.waitForQueue()
	}
	return w.tree.addCall(callers, frame)
}

// AddStack returns the ID of a list of frames, leaf first, defining it if it is
// new. Frame 0 stands for a frame of which nothing is known.
func (w *Writer) AddStack(frames []FrameID) StackID {
	if !w.fits(len(frames), "frames in a stack") {
		return 0
	}
	w.waitForQueue()
	return w.tree.addStack(frames, 0)
}

// callTree finds and defines the stacks of a Writer.
type callTree struct {
	writer *Writer
	tables *Tables
	seed   uint64
	// A new stack mostly brings several calls, each on top of the one before. Such a call is found
	// beside its caller, so the index holds only those at which a stack parts from the known ones.
	index hashIndex
	// recent holds the last stack of some threads, from its root. The next one mostly begins alike.
	recent [64][]recentCall
}

type recentCall struct {
	frame FrameID
	stack StackID
}

func (c *callTree) reset() {
	c.index.reset()
	for i := range c.recent {
		c.recent[i] = c.recent[i][:0]
	}
}

func (c *callTree) addCall(callers StackID, frame FrameID) StackID {
	t, wanted := c.tables, call{callers, frame}
	next, follower := len(t.calls), int(callers)+1
	switch {
	case follower > next:
		c.writer.fail(errors.New("invalid stack, such as one with an ID of an earlier generation"))
		return 0
	case follower == next:
	case t.calls[follower] == wanted:
		return StackID(follower)
	default:
		hash := mix(c.seed, uint64(callers)<<32|uint64(frame))
		id := c.index.intern(hash, next, func(id uint32) bool { return int(id) < next && t.calls[id] == wanted })
		if int(id) != next {
			return StackID(id)
		}
	}
	if !c.writer.fits(t.Depth(callers)+1, "frames in a stack") {
		return 0
	}
	return t.appendCall(wanted)
}

func (c *callTree) addStack(frames []FrameID, thread ThreadID) StackID {
	slot := &c.recent[int(thread)%len(c.recent)]
	recent := *slot
	var stack StackID
	shared, last := 0, len(frames)-1
	for shared <= last && shared < len(recent) && recent[shared].frame == frames[last-shared] {
		stack = recent[shared].stack
		shared++
	}
	recent = recent[:shared]
	for _, frame := range slices.Backward(frames[:len(frames)-shared]) {
		stack = c.addCall(stack, frame)
		recent = append(recent, recentCall{frame, stack})
	}
	*slot = recent
	return stack
}
