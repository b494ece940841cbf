package compare

import (
	"math"

	"github.com/profpipe/profpipe/internal/compare/match"
	"github.com/profpipe/profpipe/internal/compare/stats"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/wire"
)

// UnitPercent is the unit of costs under [Options.Normalize].
const UnitPercent = "percent"

// Result is a comparison. Its costs are those of a side's average run.
type Result struct {
	Options
	By        rowkey.Field
	Event     wire.Event
	Unit      string // of all costs but those of a Summary, which are in the event's
	Base, New Summary

	Noise  stats.Basis
	Common stats.Common
	// Discount is the slowdown that was taken out before testing; 1 if none was.
	Discount float64

	// Rows has every function, the largest increase of self cost first.
	Rows []Row
	// Regressed is set if a function's total cost grew significantly by more than the Threshold.
	Regressed bool
	// Cause is nil if nothing grew significantly.
	Cause *Cause
	// Warnings are reasons to distrust the verdict.
	Warnings []string

	sides     *sides
	functions []match.Function
}

// Summary describes the average run of a side.
type Summary struct {
	Runs       int
	Format     string  // of the first run
	CPUs       float64 // 0 if unknown
	Elapsed    float64 // in nanoseconds; 0 if unknown
	Samples    wire.Opt[float64]
	Idle, Busy float64
	// Cost is Busy in the Result's unit: the sum of the side's self costs.
	Cost float64
}

// Row compares one function.
type Row struct {
	match.Function
	Self, Total Change
	// Moved is the part of a new function's total cost that its callers already had in the base.
	Moved float64
	// Regressed is set if this function alone makes the Result so.
	Regressed bool
}

// Change compares one cost.
type Change struct {
	Base, New float64
	// Margin is half the width of the interval of New - Base.
	Margin float64
	// Test is of the change beyond the Result's Discount.
	Test stats.Result
}

// Difference returns the new cost minus the old.
func (c Change) Difference() float64 {
	if d := c.New - c.Base; math.Abs(d) > 1e-13*c.Base { // else only the order of adding differed
		return d
	}
	return 0
}

// growth returns how much the total cost surely grew, or 0.
func (r *Row) growth() float64 {
	t := r.Total.Test
	if net := t.Change - r.Moved; t.Significant() && net > 0 && (r.Moved == 0 || net > t.Margin) {
		return net
	}
	return 0
}

// Cause is where growth comes from.
type Cause struct {
	// Path runs from a root to the function to blame, by the calls that grew most.
	Path []string
	// SpentIn continues Path to where the time goes, if that is in a callee.
	SpentIn []string
	Growth  float64 // beyond the Discount
	// New is set if the base never ran the function.
	New bool
	// Common is set if the function is only the largest part of a slowdown of all alike.
	Common bool
}

// Function returns the function to blame.
func (c *Cause) Function() string { return c.Path[len(c.Path)-1] }

// Share returns a cost as a fraction of the base's busy total, unless that is 0.
func (r *Result) Share(cost float64) wire.Opt[float64] {
	if r.Base.Cost == 0 {
		return wire.Opt[float64]{}
	}
	return wire.Some(cost / r.Base.Cost)
}

// Shows reports whether a cost reaches the cutoff on either side.
func (r *Result) Shows(c Change) bool {
	return r.Reaches(c.Base, r.Base.Cost) || r.Reaches(c.New, r.New.Cost)
}

// Reaches reports whether a cost is something, and at least the cutoff's share of a total.
func (r *Result) Reaches(cost, total float64) bool {
	return cost > 0 && cost >= r.Cutoff*total*(1-rounding)
}

// rounding is a relative difference that only floating point can have made.
const rounding = 1e-9

// IdlePattern returns the expression that named the idle functions, or "" for the default.
func (r *Result) IdlePattern() string {
	if idle := r.sides[0].Idle; idle != nil {
		return idle.String()
	}
	return ""
}
