// Package subsample keeps a bounded number of a stream's rows, each with its time,
// thread and stack, so that a page can add up any part of a recording by itself.
//
// A [Sampler] keeps every row for as long as they fit. After that it merges
// neighbouring rows: one of them, drawn with a chance in proportion to its cost,
// takes the cost of them all. Any sum of the rows that are left is therefore an
// unbiased estimate, and the total stays exact. Only the rows that last until
// the end of a generation have their stacks looked at, so most cost a random number.
package subsample

import (
	"github.com/profpipe/profpipe/internal/profile/calltree"
	"github.com/profpipe/profpipe/wire"
)

// Set holds the rows that were kept, and what they refer to.
type Set struct {
	Series map[string]*Series // by the Key of a group of events; one that found no room is left out
	// Nodes is a tree of stacks. The first is the root, and each other comes after its parent.
	Nodes   []Node
	Frames  []calltree.Frame
	Threads []Thread
}

// The indexes of a [Set].
type (
	// NodeID is an index in Nodes.
	NodeID uint32
	// FrameID is an index in Frames.
	FrameID uint32
	// ThreadID is an index in Threads.
	ThreadID uint32
)

// Node is a frame under one path of callers.
type Node struct {
	Parent NodeID
	Frame  FrameID
}

// Thread is a task under one name.
type Thread struct {
	Source   wire.SourceID
	PID, TID wire.Opt[wire.PID]
	Name     string
}

// Row is a sample, or one that stands for several.
type Row struct {
	Time   wire.Nanos // since the first sample of its recording
	Length wire.Nanos // of a wait or a window; 0 for an instant
	Cost   float64
	Stack  NodeID
	Thread ThreadID

	Timed, Waiting bool
	Merged         bool // its Cost includes that of other rows
	// inStream is set while Stack and Thread still hold the IDs of the stream.
	inStream bool
}
