package annotate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/spill"
)

const (
	// mostNamed is the most functions that a message names.
	mostNamed = 3
	// The memory that a chosen function takes, and each of its places.
	functionMemory, placeMemory = 600, 100
)

// Choice is the functions to show of one group of events.
type Choice struct {
	Functions []*Function // the hottest first
	// Unplaced has the hottest of the functions that cannot be shown, for want of lines or offsets.
	Unplaced []*Function
	// Overflowed is set if some that were asked for did not fit in memory.
	Overflowed bool
}

// ranking keeps the hottest of the functions that it is offered.
type ranking struct {
	limit      int
	memory     spill.Bytes
	used       spill.Bytes
	functions  []*Function
	overflowed bool
}

func (f *Function) memory() spill.Bytes {
	return functionMemory + spill.Bytes(len(f.Name)+len(f.File)+placeMemory*len(f.Places))
}

func hottestFirst(a, b *Function) int {
	return cmp.Or(cmp.Compare(math.Abs(b.Self), math.Abs(a.Self)), cmp.Compare(math.Abs(b.Total), math.Abs(a.Total)))
}

func (r *ranking) offer(f *Function) {
	r.functions = append(r.functions, f)
	r.used += f.memory()
	if len(r.functions)/2 > r.limit || r.used > 2*r.memory {
		r.trim()
	}
}

func (r *ranking) trim() []*Function {
	slices.SortStableFunc(r.functions, hottestFirst)
	for kept := len(r.functions); kept > r.limit || kept > 1 && r.used > r.memory; kept-- {
		r.overflowed = r.overflowed || kept <= r.limit
		r.used -= r.functions[kept-1].memory()
		r.functions = slices.Delete(r.functions, kept-1, kept)
	}
	return r.functions
}

// Choose returns at most so many functions of a group, by their self cost. The input must have been read to its end.
func (c *Collector) Choose(group *cost.Group, limit int) (Choice, error) {
	placed := ranking{limit: limit, memory: c.query.Memory / 4}
	unplaced := ranking{limit: mostNamed, memory: spill.MiB}
	var f *Function
	finish := func() {
		switch {
		case f == nil, f.Total == 0 && f.Self == 0:
		case f.hasPlaces:
			placed.offer(f)
		default:
			unplaced.offer(f)
		}
	}
	err := c.tally.Each(func(path []string, shared int, totals spill.Totals) error {
		if path[0] != group.Key {
			return nil
		}
		if shared < functionPath {
			finish()
			f = c.functionAt(path)
		}
		f.take(path[functionPath], c.query.Measure.Of(totals).Float64())
		return nil
	})
	finish()
	choice := Choice{Functions: placed.trim(), Unplaced: unplaced.trim()}
	choice.Overflowed = placed.overflowed
	return choice, err
}

// Explain says what a choice leaves out. If that is everything, it returns the reason as an error.
func (c *Collector) Explain(choice Choice) error {
	var names []string
	for _, f := range choice.Unplaced {
		// Where none was asked for, a colder function would not have been shown anyway.
		if len(c.patterns) > 0 || len(choice.Functions) == 0 ||
			hottestFirst(f, choice.Functions[len(choice.Functions)-1]) < 0 {
			names = append(names, f.Name)
		}
	}
	if choice.Overflowed {
		c.query.Log.Warnf("only the hottest %d of the matching functions fit in --memory", len(choice.Functions))
	}
	lack := "no source lines for %s; put prof-sym before prof-write, and build with -g or install the debug package"
	if c.grain == ByInstruction {
		lack = "no addresses for %s; the input's format has none, or an earlier stage dropped them"
	}
	switch {
	case len(choice.Functions) > 0 && names != nil:
		c.query.Log.Notef(lack, diag.List(names, mostNamed))
	case len(choice.Functions) > 0:
	case names != nil:
		return fmt.Errorf(lack, diag.List(names, mostNamed))
	case len(c.inlinedIn) > 0:
		name := slices.Min(slices.Collect(maps.Keys(c.inlinedIn)))
		return fmt.Errorf("%s was inlined, so its instructions are among those of %s; give that to --function",
			name, c.inlinedIn[name])
	case len(c.patterns) > 0:
		return errors.New("no sampled function matches --function; prof-write with no flags lists those there are")
	default:
		return errors.New("no sampled function has a name")
	}
	return nil
}
