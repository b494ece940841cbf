// Package runs reads the runs of one side of a comparison.
//
// A [Loader] turns an input of any format into a stream, and [Side.Read] sums the stream by
// call path. The sums go to [Paths], which may be on disk, so only the names stay in memory.
// [KeepOneEvent] then chooses the event to compare. What each frame cost is set aside too,
// from which [Side.Lines] finds the source lines of the few functions that turn out to matter.
package runs

import (
	"cmp"
	"regexp"

	"github.com/profpipe/profpipe/internal/machine/symbolize"
	"github.com/profpipe/profpipe/internal/profile/calltree"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// Options says what is gathered.
type Options struct {
	By      rowkey.Field   // function, which is the default, line, dso or comm
	Idle    *regexp.Regexp // the idle functions, or nil for those of kernels and runtimes
	Events  []string       // as in [cost.Query]
	Measure cost.Measure
	// WeightField is as in [cost.Query].
	WeightField string
	Symbols     symbolize.Options
	// Memory is for summing one run. An eighth as much again holds what is kept of all runs.
	Memory spill.Bytes
}

// Level returns what the names of the side stand for.
func (o Options) Level() rowkey.Field { return cmp.Or(o.By, rowkey.Function) }

// NamesFunctions reports whether the names are those of functions, with or without their lines.
func (o Options) NamesFunctions() bool { return o.Level() == rowkey.Function || o.By == rowkey.Line }

// Side is the runs of one version of a program.
type Side struct {
	Options
	Runs   []*Run
	Names  []Name
	Traits []Traits // beside Names
	// Store holds the paths and frames of all runs.
	Store *Store

	numbering spill.Numbering[Name, NameID]
	origins   originTable
	waiting   []waitingRun
}

// NewSide returns a Side with no runs. Close it.
func NewSide(o Options) *Side {
	return &Side{Options: o, Store: NewStore(o.Memory / 8)}
}

// Close frees the Side's files.
func (s *Side) Close() {
	s.Store.Close()
	for _, run := range s.waiting {
		run.stream.Close()
	}
}

// NameID is an index into a side's names.
type NameID uint32

// Name is an element of a path: a function, an object or a thread's name.
type Name struct {
	Text  string
	Place string // file and line, under --by line
}

// Traits is what else is known of a Name.
type Traits struct {
	Kind calltree.Kind // what sort of code it was first seen as
	// HidesCaller is set if some stacks may lack the function's direct caller.
	HidesCaller bool
}

func (s *Side) nameID(n Name, kind calltree.Kind) NameID {
	id, isNew := s.numbering.Of(n)
	if isNew {
		s.Names = s.numbering.Values
		s.Traits = append(s.Traits, Traits{Kind: kind})
	}
	return id
}

// Run is one input.
type Run struct {
	Name     string
	Traits   wire.Traits // of its first recording
	CPUs     int         // 0 if unknown
	Account  wire.Account
	Warnings []string // that earlier stages left in the stream
	Events   []*Event

	declared []wire.DeclaredEvent
}

// Event is what a run holds of one event. Costs are in the event's own unit.
type Event struct {
	*cost.Group
	Idle, Busy float64
	// Stacked is the part of Busy whose stacks have a caller, and Frames is its sum weighted by depth.
	Stacked, Frames float64
	// Counted is set if the number of samples behind every weight is known.
	Counted bool
	// Quantum is the least that a sample can weigh, if not Counted.
	Quantum float64
	// Factor converts costs to the unit in which the runs are compared.
	Factor float64

	paths  Paths // the busy ones
	frames records
	// unevenness corrects the sampling variance of the paths, which takes their samples for equal in weight.
	unevenness float64
}

// EachPath visits the busy paths, with each name replaced by its entry in to.
func (e *Event) EachPath(to []NameID, visit Visit) {
	e.paths.each(to, func(path []NameID, shared int, c Cost) {
		visit(path, shared, Cost{c.Amount, c.Sampling * e.unevenness})
	})
}
