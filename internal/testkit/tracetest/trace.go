// Package tracetest makes branch stacks for tests without the hardware that
// records them: it single-steps a program, and writes what it saw as a perf.data.
package tracetest

import "embed"

// Programs holds, under programs/, sources that are short enough to trace.
//
//go:embed programs
var Programs embed.FS

// Branch is a taken branch, by its addresses in the process.
type Branch struct {
	From, To uint64
	// Mispredicted is made up: it is set if the branch last led somewhere else.
	Mispredicted bool
}

// Mapping is an executable part of a file.
type Mapping struct {
	Start, Limit, Offset uint64
	Path                 string
}

// Trace is what one process did from the start of main until its return.
type Trace struct {
	Mappings []Mapping
	Branches []Branch // oldest first
	Output   string
}
