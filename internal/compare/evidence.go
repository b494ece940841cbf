package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/compare/runs"
	"github.com/profpipe/profpipe/internal/compare/stats"
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/wire"
)

// The shares of a run that, nameless where the other side has names, bring a refusal and a warning.
const (
	largelyNameless = 0.25
	partlyNameless  = 0.05
)

var sideNames = [2]string{"the base", "the new side"}

// checkEvidence returns an error if the sides cannot be matched, and warns if they say little.
// Each run is checked by itself, as one bad run among five would pass for noise.
func (r *Result) checkEvidence(c functionCosts, log *diag.Log) error {
	if r.Base.Busy == 0 && r.Base.Idle > 0 || r.New.Busy == 0 && r.New.Idle > 0 {
		log.Warnf("a side was idle throughout, so there is nothing to compare; --idle says which functions are idle")
	}
	if r.Base.Busy == 0 || r.New.Busy == 0 {
		return nil
	}
	for side, s := range r.sides {
		warned := false
		for i, run := range s.Runs {
			refuse := func(format string, args ...any) error {
				return fmt.Errorf("no verdict: %s (%s) %s", sideNames[side], run.Name, fmt.Sprintf(format, args...))
			}
			share, where := r.namelessShare(c, side, i)
			lack := fmt.Sprintf("has no names for %.0f%% of its cost, in %s, where %s has them",
				100*share, where, sideNames[1-side])
			switch {
			case share >= largelyNameless:
				return refuse("%s; keep its binary with its symbols until the comparison, name that with --binary, "+
					"or save each run with prof-read while the binary exists", lack)
			case r.lacksStacks(c, side, i):
				return refuse("has no call stacks, where %s has them; record both sides with the same options, "+
					"such as perf record -g", sideNames[1-side])
			case share >= partlyNameless && !warned:
				log.Warnf("%s (%s) %s", sideNames[side], run.Name, lack)
				warned = true
			}
		}
	}
	return r.checkLevel(log)
}

// checkLevel checks that both sides have what --by asks for.
func (r *Result) checkLevel(log *diag.Log) error {
	has := func(test func(runs.Name) bool) (base, next bool) {
		return slices.ContainsFunc(r.sides[0].Names, test), slices.ContainsFunc(r.sides[1].Names, test)
	}
	if base, next := has(func(n runs.Name) bool { return !isNameless(n.Text) }); !base && !next {
		log.Warnf("the sides have no %s names, so little but their totals can be compared", r.By)
		return nil
	}
	if r.By != rowkey.Line {
		return nil
	}
	const cure = "build with -g, and keep both binaries"
	switch base, next := has(func(n runs.Name) bool { return n.Place != "" }); {
	case !base && !next:
		log.Warnf("the sides have no source lines, so the rows are functions; %s", cure)
	case !base:
		return fmt.Errorf("no verdict: the base has no source lines, where the new side has them; %s", cure)
	case !next:
		return fmt.Errorf("no verdict: the new side has no source lines, where the base has them; %s", cure)
	}
	return nil
}

// isNameless reports whether a name only stands in for one, as "[unknown]" and "[libc.so.6]" do.
func isNameless(name string) bool {
	return strings.HasPrefix(name, "[") && strings.HasSuffix(name, "]")
}

// shares returns a cost as a fraction of one run, and of the other side's average run.
func shares(p, whole stats.Pair, side, run int) (here, there float64) {
	if side == 1 {
		p, whole = stats.Pair{Base: p.New, New: p.Base}, stats.Pair{Base: whole.New, New: whole.Base}
	}
	if p.Base.Runs[run] > 0 {
		here = p.Base.Runs[run] / whole.Base.Runs[run]
	}
	return here, p.New.Mean() / whole.New.Mean()
}

// namelessShare returns how much of a run is nameless where the other side is named, and where most of that is.
// Nameless cost counts only as far as named cost is missing: else it is growth in code that never had names.
func (r *Result) namelessShare(c functionCosts, side, run int) (share float64, where string) {
	var surplusSelf, missingSelf, surplusTotal, missingTotal, largest float64
	for id, f := range r.functions {
		selfHere, selfThere := shares(c.self[id], c.whole, side, run)
		totalHere, totalThere := shares(c.total[id], c.whole, side, run)
		switch {
		case f.Name == callpath.Unknown || r.sides[0].NamesFunctions() && isNameless(f.Name):
			surplusSelf += selfHere - selfThere
			// Callers in no known object are the mark of a broken stack, not of missing symbols.
			surplus := totalHere - totalThere
			if f.Name == callpath.Unknown {
				surplus = selfHere - selfThere
			}
			surplusTotal = max(surplusTotal, surplus)
			if surplus > largest {
				largest, where = surplus, f.Name
			}
		case totalHere == 0:
			missingSelf += selfThere
			missingTotal = max(missingTotal, totalThere)
		}
	}
	share = min(surplusSelf, missingSelf)
	// A program may spend all its time in a library that has names, and lack only those of the callers.
	if callers := min(surplusTotal, missingTotal); callers >= 2*largelyNameless {
		share = max(share, callers)
	}
	return share, where
}

// lacksStacks reports whether a run has only leaves, where the other side has their callers too.
func (r *Result) lacksStacks(c functionCosts, side, index int) bool {
	run := r.sides[side].Runs[index]
	e := run.Event()
	if r.By == rowkey.Comm || r.By == rowkey.DSO || e.Busy == 0 {
		return false
	}
	// Where the other side's work goes on below this run's leaves, they are callers with everything inlined.
	var alsoLeaves float64
	for id := range r.functions {
		selfHere, selfThere := shares(c.self[id], c.whole, side, index)
		_, totalThere := shares(c.total[id], c.whole, side, index)
		if selfHere > 0 && totalThere < 0.95 || selfThere > totalThere/2 {
			alsoLeaves += selfHere
		}
	}
	var busy, stacked, frames float64
	for _, other := range r.sides[1-side].Runs {
		busy += other.Event().Busy
		stacked += other.Event().Stacked
		frames += other.Event().Frames
	}
	flat := e.Stacked < e.Busy/10 && stacked > busy/2
	// Folded text puts the thread's name before a lone leaf.
	flatUnderThread := run.Traits&wire.RootMayBeThread != 0 && e.Frames <= 2*e.Busy && frames >= 3.5*busy
	return (flat || flatUnderThread) && alsoLeaves > 0.5
}

// isFlat reports whether neither side has call stacks.
func (s *sides) isFlat() bool {
	return !slices.ContainsFunc(s.runs(), func(r *runs.Run) bool { return r.Event().Stacked > 0 })
}
