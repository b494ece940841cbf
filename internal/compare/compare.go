// Package compare says what got slower between two sets of runs, whether that
// is real, and why. docs/comparing.md describes the method.
package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/compare/match"
	"github.com/profpipe/profpipe/internal/compare/runs"
	"github.com/profpipe/profpipe/internal/compare/stats"
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/wire"
)

// Options holds the choices of the command line. Shares are fractions.
type Options struct {
	Aliases   []string // "old=new"
	Cutoff    float64
	FailAbove wire.Opt[float64]
	Absolute  bool           // the common slowdown counts as growth
	Normalize bool           // costs are percentages of their run's busy total
	Per       wire.Opt[Work] // costs are divided by this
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

// Compare compares two sides, each of at least one run. It takes them over.
func Compare(base, next *runs.Side, o Options, log *diag.Log) (*Result, error) {
	all := slices.Concat(base.Runs, next.Runs)
	if err := runs.KeepOneEvent(all, base.Measure, log); err != nil {
		return nil, err
	}
	r := &Result{Options: o, By: base.Level(), Event: all[0].Event().Event, functions: match.Unify(base, next, o.Aliases, log)}
	if base.Measure == cost.ByCount {
		r.Event = wire.Event{Name: r.Event.Name, Unit: wire.UnitSamples, Period: 1}
	}
	if r.Unit = r.Event.Unit; o.Normalize {
		r.Unit = UnitPercent
	}
	r.sides = &sides{newSide(base, o.Normalize, o.Per.Value.Base), newSide(next, o.Normalize, o.Per.Value.New)}
	r.Base, r.New = r.sides[0].summary(), r.sides[1].summary()

	self, total := r.sides.functionCosts(len(r.functions))
	sampling := samplingOf(all)
	model := stats.Fit(self, sampling)
	if guessRenames(r, self, total, model) {
		model = stats.Fit(self, sampling)
	}
	r.Noise, r.Common = model.Basis(), model.Common
	r.warn(all, model)

	if o.Absolute {
		// What grew beyond the rest is the better explanation, if anything did.
		r.judge(model, self, total, true)
	}
	explained := r.Cause != nil
	if r.judge(model, self, total, !o.Absolute); o.Absolute && !explained && r.Cause != nil {
		r.Cause.Common = r.Common.Ratio > 1
	}

	r.Rows = slices.DeleteFunc(r.Rows, func(row Row) bool { return row.Total.Base+row.Total.New == 0 })
	r.SortByIncrease(r.Rows, func(row Row) Change { return row.Total })
	r.SortByIncrease(r.Rows, func(row Row) Change { return row.Self })
	return r, nil
}

// SortByIncrease puts the largest increase of a cost first, and keeps the order of ties.
func (r *Result) SortByIncrease(rows []Row, cost func(Row) Change) {
	step := max(r.Base.Cost, r.New.Cost) * rounding
	type entry struct {
		increase float64
		index    int
	}
	order, sorted := make([]entry, len(rows)), make([]Row, len(rows))
	for i, row := range rows {
		order[i] = entry{math.Round(cost(row).Difference() / step), i}
	}
	slices.SortFunc(order, func(a, b entry) int { return cmp.Or(cmp.Compare(b.increase, a.increase), a.index-b.index) })
	for i, e := range order {
		sorted[i] = rows[e.index]
	}
	copy(rows, sorted)
}

func samplingOf(all []*runs.Run) stats.Sampling {
	s := stats.Sampling{Counted: true, Quantum: math.Inf(1)}
	for _, r := range all {
		s.Counted, s.Quantum = s.Counted && r.Event().Counted, min(s.Quantum, r.Event().Quantum)
	}
	return s
}

// judge tests every function, and leaves the rows in the order of their IDs. It keeps an earlier cause.
func (r *Result) judge(model *stats.Model, self, total []stats.Pair, beyondCommon bool) {
	changes := func(costs []stats.Pair, set func(*Row, Change)) *stats.Tester {
		raw, tester := model.Tester(costs, false), model.Tester(costs, beyondCommon)
		for id, p := range costs {
			set(&r.Rows[id], Change{Base: p.Base.Mean(), New: p.New.Mean(), Margin: raw.Margin(p), Test: tester.Test(p)})
		}
		return tester
	}
	r.Rows = make([]Row, len(r.functions))
	changes(self, func(row *Row, c Change) { row.Self = c })
	tester := changes(total, func(row *Row, c Change) { row.Total = c })
	r.Discount = tester.Ratio()
	findMoved(r)

	r.Regressed = false
	for id := range r.Rows {
		row := &r.Rows[id]
		row.Function = r.functions[id]
		row.Regressed = row.growth() > r.Threshold()*r.Base.Cost*(1+rounding)
		r.Regressed = r.Regressed || row.Regressed
	}
	if r.Cause == nil {
		r.Cause = findCause(r, tester)
	}
}

// largeSlowdown is the common change that deserves a warning.
const largeSlowdown = 0.1

func (r *Result) warn(all []*runs.Run, model *stats.Model) {
	warnf := func(format string, args ...any) { r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...)) }
	var incomplete []string
	for _, run := range all {
		a := run.Account
		a.CutStacks = 0 // their cost is all there
		if gaps := cost.Gaps(a); len(gaps) > 0 {
			incomplete = append(incomplete, fmt.Sprintf("%s (%s)", run.Name, strings.Join(gaps, ", ")))
		}
	}
	if len(incomplete) > 0 {
		warnf("the costs of incomplete runs are too low: %s", diag.List(incomplete, 3))
	}
	if hasPlace := func(n runs.Name) bool { return n.Place != "" }; r.By == rowkey.Line &&
		(!slices.ContainsFunc(r.sides[0].Names, hasPlace) || !slices.ContainsFunc(r.sides[1].Names, hasPlace)) {
		warnf("a side has no source lines, so its rows are functions; build with -g, and keep both binaries")
	}
	isKnown := func(n runs.Name) bool { return n.Text != callpath.Unknown }
	if r.Base.Busy == 0 || r.New.Busy == 0 {
		warnf("a side was idle throughout, so there is nothing to compare; --idle says which functions are idle")
	} else if !slices.ContainsFunc(r.sides[0].Names, isKnown) || !slices.ContainsFunc(r.sides[1].Names, isKnown) {
		warnf("a side has no %s names, so all its cost is in the row %s", r.By, callpath.Unknown)
	}
	if model.Blind() {
		warnf("the input has no sample counts, and too few functions to tell noise from change; compare several runs a side")
	}
	change := r.Common.Ratio - 1
	switch {
	case r.Normalize || math.Abs(change) < largeSlowdown-rounding || r.Common.Low < 1 && r.Common.High > 1:
	case !r.Per.Known && math.Abs(r.New.Busy-r.Base.Busy) < 0.02*r.Base.Busy:
		warnf("most functions changed by %+.0f%% while the total stayed the same, as in recordings of fixed duration; give the work that each side did with --per", 100*change)
	case change > 0 && r.Absolute:
		warnf("all functions alike are %.0f%% slower: a busy machine or a slower CPU, but a lost -O2 looks the same", 100*change)
	case change > 0:
		warnf("all functions alike are %.0f%% slower: a busy machine or a slower CPU, but a lost -O2 looks the same; only --absolute counts it as a regression", 100*change)
	default:
		warnf("all functions alike are %.0f%% faster: a quieter machine or a faster CPU, but a run that did less work looks the same", -100*change)
	}
}
