package callpath

import (
	"strconv"

	"github.com/profpipe/profpipe/wire"
)

// Root chooses the frame that goes below the root of every stack.
type Root uint8

// The roots.
const (
	RootComm Root = iota
	RootNone
	RootPID
	RootTID
)

// Name returns the root frame for a thread: "comm", "comm-PID" or
// "comm-PID/TID" as in FlameGraph, with "?" for an unknown ID. It returns "" if
// there is none.
func (r Root) Name(t wire.Thread) string {
	id := func(id wire.Opt[wire.PID]) string {
		if !id.Known {
			return "?"
		}
		return strconv.Itoa(int(id.Value))
	}
	prefix := t.Comm.Value
	if prefix != "" {
		prefix += "-"
	}
	switch {
	case r == RootNone:
		return ""
	case r == RootComm || !t.PID.Known && !t.TID.Known:
		return t.Comm.Value
	case r == RootPID:
		return prefix + id(t.PID)
	}
	return prefix + id(t.PID) + "/" + id(t.TID)
}
