// Package compare says what got slower between two sets of runs, whether that
// is real, and why. docs/comparing.md describes the method.
//
// Package runs reads each side, match gives both one set of names, stats tells change from
// noise, and output writes the [Result]. [Compare] takes these steps in between:
//
//   - evidence.go refuses sides that cannot be matched;
//   - rename.go pairs functions that vanished with ones that appeared;
//   - moved.go finds cost that only went from one function to another;
//   - verdict.go decides whether the total, or any function, regressed;
//   - cause.go and blame.go find the functions to blame, and lines.go their source lines.
//
// Only the functions are held in memory. Whatever needs call paths makes a pass over them.
package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/profpipe/profpipe/internal/compare/match"
	"github.com/profpipe/profpipe/internal/compare/runs"
	"github.com/profpipe/profpipe/internal/compare/stats"
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// Options holds the choices of the command line. Shares are fractions.
type Options struct {
	Aliases   []string // "old=new"
	Cutoff    float64
	FailAbove wire.Opt[float64]
	Absolute  bool           // no slowdown is put down to the machine
	Normalize bool           // costs are percentages of their run's busy total
	Per       wire.Opt[Work] // costs are divided by this
	// NoVerdict is set if only differences are wanted, so that any two sides will do.
	NoVerdict bool
	// Memory is what the functions may take, or 0 for any amount.
	Memory spill.Bytes
}

// Work is how much one run of each side did.
type Work struct{ Base, New float64 }

// DefaultCutoff is the usual [Options.Cutoff].
const DefaultCutoff = 0.005

// defaultThreshold is the least growth that counts, unless FailAbove gives another.
const defaultThreshold = 0.01

// Threshold returns the share of the base's total that growth must pass to be a regression.
func (o *Options) Threshold() float64 {
	if o.FailAbove.Known {
		return o.FailAbove.Value
	}
	return defaultThreshold
}

// Compare compares two sides, each of at least one run. It takes their names, and they must stay open
// while the Result is used. Reasons to doubt the Result go to log, as warnings.
func Compare(base, next *runs.Side, o Options, log *diag.Log) (*Result, error) {
	if err := runs.KeepOneEvent(base, next, log); err != nil {
		return nil, err
	}
	r := newResult(base, next, o, log)
	if err := r.checkRoom(); err != nil {
		return nil, err
	}
	costs := r.sides.functionCosts(len(r.functions))
	if err := r.sides.err(); err != nil {
		return nil, err
	}
	r.warnOfGaps(log)
	if !o.NoVerdict {
		if err := r.checkEvidence(costs, log); err != nil {
			return nil, err
		}
	}
	base.Names, next.Names = nil, nil // the Result has them now
	model := stats.Fit(costs.self, r.sides.sampling())
	if guessRenames(r, costs, model) {
		model = stats.Fit(costs.self, r.sides.sampling())
	}
	r.Noise, r.Common = model.Basis(), model.Common
	if err := r.judge(model, costs); err != nil {
		return nil, err
	}
	if !o.NoVerdict {
		r.warnOfVerdict(model, log)
	}

	r.Rows = slices.DeleteFunc(r.Rows, func(row Row) bool { return row.Total.Base+row.Total.New == 0 })
	r.SortByIncrease(r.Rows, func(row Row) Change { return row.Total })
	r.SortByIncrease(r.Rows, func(row Row) Change { return row.Self })
	return r, r.sides.err()
}

func newResult(base, next *runs.Side, o Options, log *diag.Log) *Result {
	r := &Result{Options: o, By: base.Level(), Event: base.Runs[0].Event().Event}
	if base.Measure == cost.ByCount {
		r.Event = wire.Event{Name: r.Event.Name, Unit: wire.UnitSamples, Period: 1}
	}
	r.Unit = r.Event.Unit
	if o.Normalize {
		r.Unit = UnitPercent
	}
	functions, to := match.Unify(base, next, o.Aliases, log)
	r.functions = functions
	r.sides = &sides{
		newSide(base, to[0], o.Normalize, o.Per.Value.Base),
		newSide(next, to[1], o.Normalize, o.Per.Value.New),
	}
	r.Base, r.New = r.sides[0].summary(), r.sides[1].summary()
	return r
}

// checkRoom refuses more functions than fit. Their tables are made all at once, too quickly for a stage to notice.
func (r *Result) checkRoom() error {
	const perFunction, perRun = 640, 16
	var needed spill.Bytes
	for _, f := range r.functions {
		needed += spill.Bytes(perFunction + 2*len(f.Name) + perRun*(r.Base.Runs+r.New.Runs))
	}
	if r.Memory == 0 || needed <= r.Memory {
		return nil
	}
	return fmt.Errorf("the sides have %d distinct names, which do not fit in memory; give a larger --memory",
		len(r.functions))
}

// SortByIncrease puts the largest increase of a cost first, and keeps the order of ties.
func (r *Result) SortByIncrease(rows []Row, cost func(Row) Change) {
	step := max(r.Base.Cost, r.New.Cost) * rounding
	// Rows are large, so their indexes are sorted in their place.
	type entry struct {
		increase float64
		index    int
	}
	order := make([]entry, len(rows))
	for i, row := range rows {
		order[i] = entry{math.Round(cost(row).Difference() / step), i}
	}
	slices.SortFunc(order, func(a, b entry) int { return cmp.Or(cmp.Compare(b.increase, a.increase), a.index-b.index) })
	// Each cycle of the order is followed once, which needs no second list of rows.
	for start := range order {
		at := start
		for order[at].index != start {
			from := order[at].index
			rows[at], rows[from] = rows[from], rows[at]
			order[at].index = at
			at = from
		}
		order[at].index = at
	}
}
