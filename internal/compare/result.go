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
	// Discount is the slowdown that was taken out before testing the rows; 1 if none was.
	Discount float64

	// Regressed is set if Total or any of the Rows did.
	Regressed bool
	Total     Total
	// Rows has every function, the largest increase of self cost first.
	Rows []Row
	// Causes lists what grew independently, the largest first. A Result that regressed has at least one.
	Causes []Cause
	// Detectable is about the least growth that would have been significant.
	Detectable float64
	// RunsNeeded is how many runs a side would detect the Threshold, or 0 if these could.
	RunsNeeded int

	sides     *sides
	functions []match.Function
	outlined  float64 // the self cost that went to calls which only the new side has
}

// Summary describes the average run of a side.
type Summary struct {
	Runs       int
	Names      []string    // of the runs
	Traits     wire.Traits // of the first run
	CPUs       float64     // 0 if unknown
	Elapsed    float64     // in nanoseconds; 0 if unknown
	Samples    wire.Opt[float64]
	Idle, Busy float64
	// Cost is Busy in the Result's unit: the sum of the side's self costs.
	Cost float64
}

// Total compares the whole busy cost.
type Total struct {
	stats.Total
	Regressed bool
	// Excused is set if it would have regressed, had a slowdown not been put down to the machine.
	Excused bool
}

// Row compares one function.
type Row struct {
	match.Function
	Self, Total Change
	// Moved is the part of the change of total cost that came from callers or their other callees.
	Moved float64
	// Regressed is set if this function alone makes the Result so.
	Regressed bool

	growth    float64 // how much the total cost surely grew, without what moved; or 0
	movedSelf float64 // the part of the change of self cost that came from other functions
	moveNoise float64 // the standard error of Moved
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

// Cause is where growth comes from.
type Cause struct {
	// Path runs from a root to the function to blame, by the calls that grew most.
	Path []string
	// SpentIn continues Path to where the cost goes, if that is in a callee.
	SpentIn []string
	Growth  float64 // beyond the common slowdown, unless Common is set
	// New is set if the base never ran the function.
	New bool
	// Common is set if the function is only the largest part of a slowdown of all alike.
	Common bool
	// File and Line say where the function begins, or else where it grew most. They are empty if unknown.
	File string
	Line uint32
	// Lines has those of the function's lines that grew most, the largest growth first.
	Lines []Line

	function functionID
	ownCode  bool // the growth is in the function's self cost alone
}

// Function returns the function to blame.
func (c *Cause) Function() string { return c.Path[len(c.Path)-1] }

// Line compares a line of source code, which is numbered as on the new side.
type Line struct {
	File      string
	Line      uint32
	Base, New float64
}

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
