// Package render holds what every writer of an output format is given.
package render

import (
	"bufio"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// Job is the writing of one output. Errors of Out stick, and whoever made the
// Job flushes it, so a writer need only check them now and then to stop early.
type Job struct {
	Options
	In  *wire.Reader
	Out *bufio.Writer
	Log *diag.Log
	// Terminal is set if Out is one.
	Terminal *Terminal
}

// Terminal describes the screen that output goes to.
type Terminal struct {
	Width int
	Color bool // false under NO_COLOR
}

// Options holds the choices of the command line. Zero values are the defaults.
type Options struct {
	Memory spill.Bytes // for all that the writer gathers

	Events  []string // patterns; see [Events]
	Measure Measure

	Top       int            // rows to show; 0 for the format's default, negative for all
	By        []rowkey.Field // what a report's rows are
	SortTotal bool           // order a report by total, not self

	Root     Root
	Annotate bool              // add _[k], _[j] and _[i] to folded names
	MinShare wire.Opt[float64] // as a fraction of the total
	Callers  bool              // invert the tree

	WordSize int // in bits, or 0 to choose

	Binary        string // the program that a compiler profile is for
	IgnoreBuildID bool
}

// Measure is the quantity that a one-number format shows.
type Measure uint8

// The measures.
const (
	ByPeriod Measure = iota
	ByCount
)

// Of returns the measured quantity of t.
func (m Measure) Of(t spill.Totals) wire.Weight {
	if m == ByCount {
		return t.Samples()
	}
	return t.Weight
}

// Unit returns the unit of the measured quantity.
func (m Measure) Unit(g *Group) string {
	if m == ByCount && !g.LacksCounts() {
		return wire.UnitSamples
	}
	return g.Event.Unit
}
