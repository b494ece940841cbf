// Package annotate finds the cost of each line or instruction of the hottest functions.
//
// A [Collector] sums a stream's samples by place, which is a line or an offset,
// and then chooses the functions to show. A [Lister] finds their source files
// and binaries, and makes the listings that formats print.
package annotate

import (
	"regexp"

	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/internal/machine/sourcefile"
	"github.com/profpipe/profpipe/internal/machine/symbolize"
	"github.com/profpipe/profpipe/wire"
)

// Options holds the choices of the command line.
type Options struct {
	// Functions choose by name. With none, the hottest are taken.
	Functions []*regexp.Regexp
	Objects   object.Options
	Sources   sourcefile.Search
}

// Grain is what a place in a function is.
type Grain uint8

// The grains.
const (
	// ByLine makes an inlined function one of its own, whose cost is in the total of the line that calls it.
	ByLine Grain = iota
	// ByInstruction makes inlined code a part of the function that it was compiled into.
	ByInstruction
)

// Cost is that of the samples taken at a place, and of all whose stacks pass through it. Recursion counts once.
type Cost struct{ Self, Total float64 }

// Function is a function with the cost of its places.
type Function struct {
	Name   string
	File   string // empty for instructions, and for a function that has no lines
	Object Object
	Cost
	// Places is by line, where 0 is an unknown one, or by offset in the object.
	Places map[uint64]*Place

	startLine uint32           // of its declaration, or 0
	offset    wire.Opt[uint64] // of some of its code
	// hasPlaces is unset if none of its frames had a line, or an offset, to go by.
	hasPlaces bool
}

// Object is the file of code that holds a function.
type Object struct {
	wire.Object
	code *symbolize.Object // nil for JIT code
}

// Place is a line or an instruction.
type Place struct {
	Cost
	// These count the entries of branch stacks: the branches from here, and the straight runs of code that
	// start here and that end here.
	Taken, Mispredicted, RunsStarted, RunsEnded float64
}

func (c *Cost) add(other Cost) {
	c.Self += other.Self
	c.Total += other.Total
}
