// Package runs reads the runs of one side of a comparison, and sums each by call path.
package runs

import (
	"cmp"
	"regexp"

	"github.com/profpipe/profpipe/internal/profile/calltree"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/wire"
)

// Options says what is gathered.
type Options struct {
	By      rowkey.Field   // function, which is the default, line, dso or comm
	Idle    *regexp.Regexp // the idle functions, or nil for the kernels' own
	Events  []string       // as in [render.Options]
	Measure cost.Measure
}

// Side is the runs of one version of a program.
type Side struct {
	Options
	Runs  []*Run
	Names []Name
	Paths Paths
	// Kinds tells, beside Names, what sort of code each was first seen as.
	Kinds []calltree.Kind

	nameIDs map[Name]NameID
}

// Name is an element of a path: a function, an object or a thread's name.
type Name struct {
	Text  string
	Place string // file and line, under --by line
}

// Run is one input.
type Run struct {
	Name    string
	Format  string // of its first recording
	CPUs    int    // 0 if unknown
	Account wire.Account
	Events  []*Event
}

// Event is what a run holds of one event.
type Event struct {
	*cost.Group
	Idle, Busy float64
	Cells      []Cell // the busy paths
	// Counted is set if the number of samples behind every weight is known.
	Counted bool
	// Quantum is the least that a sample can weigh, if not Counted.
	Quantum float64

	cellOf  map[PathID]uint32 // for all but the first event of a run, whose index is a slice
	divisor uint64            // of all uncounted weights, in millionths
}

// Cell is the cost of one path in one run.
type Cell struct {
	Path PathID
	// Sampling is the variance of Cost as a sum of independent samples.
	Sampling float64
	Cost     float64
}

func (s *Side) nameID(n Name, kind calltree.Kind) NameID {
	id, ok := s.nameIDs[n]
	if !ok {
		if s.nameIDs == nil {
			s.nameIDs = map[Name]NameID{}
		}
		id = NameID(len(s.Names))
		s.nameIDs[n], s.Names, s.Kinds = id, append(s.Names, n), append(s.Kinds, kind)
	}
	return id
}

// Level returns what the names of the side stand for.
func (o Options) Level() rowkey.Field { return cmp.Or(o.By, rowkey.Function) }
