// Package ingest holds what every reader of a profile format is given: its
// input, the stream to write, and the bookkeeping of recordings.
package ingest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/machine/symbolize"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// Options holds the choices of the command line. The zero value reads without
// naming frames, and spills early.
type Options struct {
	Labels   []wire.Label // for every sample
	Strict   bool         // damage is an error, not a warning
	LeafOnly bool         // keep only the innermost frame; Job.Write sees to it, but a reader can save the work
	Memory   spill.Bytes  // for the reader's own buffers and caches
	// Symbols, if set, finds and reads the objects of a recording. One serves all inputs.
	Symbols *symbolize.Symbolizer
	// NoSymbols leaves naming to a later stage, but for JIT code; build IDs and unwinding still use Symbols.
	NoSymbols bool
	// Salvage is [wire.Reader.Salvage], for input that is already a stream.
	Salvage func(*wire.DamageError) bool
	// PassUnknown is [wire.Reader.PassUnknown], likewise.
	PassUnknown bool
}

// Job is the reading of one input. A reader calls Begin for each recording in
// it, defines what it needs in Out, and passes each sample to Write.
type Job struct {
	Options
	*Input
	Out *wire.Writer
	Log *diag.Log
	// Account belongs to the current recording. End warns of its lost samples,
	// and takes its elapsed time from the samples unless that is set.
	Account wire.Account

	// Traits is given to each recording, beside those that its reader gives.
	Traits wire.Traits

	formatName  string
	source      wire.SourceID
	begun       bool // some recording was
	wrote       bool // some sample
	unparsed    bool // some line
	first, last wire.Opt[wire.Nanos]
	labels      *wire.Cache[wire.LabelsID, wire.LabelsID]
	row         wire.Sample
}

// Format returns the name of the format that the input was read as, or "" if it was a stream.
func (j *Job) Format() string { return j.formatName }

// Run has read, the reader of the named format, work through the input.
func (j *Job) Run(formatName string, read func(*Job) error) error {
	j.formatName = formatName
	if err := read(j); err != nil {
		return err
	}
	if err := j.Symbols.Err(); err != nil {
		return err
	}
	if j.unparsed && !j.wrote && !j.stopped() {
		return fmt.Errorf("read as %s, it has no samples, and lines that are not understood", formatName)
	}
	if !j.begun {
		j.Begin(wire.Source{})
	}
	return j.End()
}

// Begin starts a recording and returns its ID, for its threads. Call it just
// before the first sample, whose time s should give, and after End if it is not
// the input's first. An input with no samples needs no call.
func (j *Job) Begin(s wire.Source) wire.SourceID {
	s.Format = j.formatName
	s.Traits |= j.Traits
	j.source, j.begun = j.Out.AddSource(s), true
	return j.source
}

// Write writes a sample, with the labels of the command line. Like
// [wire.Writer.Write], it may start a new generation.
func (j *Job) Write(s *wire.Sample) error { return j.Out.Write(j.complete(s)) }

// Queue is Write by way of [wire.Writer.Queue].
func (j *Job) Queue(s *wire.Sample, frames []wire.FrameID) error {
	if j.LeafOnly {
		frames = frames[:min(len(frames), 1)]
	}
	return j.Out.Queue(j.complete(s), frames)
}

// WriteDerived is Write for a row that follows from other records. It has no part in the elapsed time.
func (j *Job) WriteDerived(s *wire.Sample) error { return j.Out.Write(j.asAsked(s)) }

// complete notes a sample's time, and returns it as the command line asks.
func (j *Job) complete(s *wire.Sample) *wire.Sample {
	if t := s.Time; t.Known {
		if !j.first.Known {
			j.first, j.last = t, t
		}
		j.first.Value, j.last.Value = min(j.first.Value, t.Value), max(j.last.Value, t.Value)
	}
	return j.asAsked(s)
}

func (j *Job) asAsked(s *wire.Sample) *wire.Sample {
	j.wrote = true
	if len(j.Labels) == 0 && !j.LeafOnly {
		return s
	}
	if j.labels == nil {
		j.labels = wire.NewCache(j.Out.Tables(), func(id wire.LabelsID) wire.LabelsID {
			return j.Out.AddLabels(slices.Concat(j.Out.Tables().Labels(id), j.Labels))
		})
	}
	j.row = *s
	j.row.Labels = j.labels.Get(s.Labels)
	if tables := j.Out.Tables(); j.LeafOnly && tables.Depth(s.Stack) > 1 {
		j.row.Stack = j.Out.AddCall(0, tables.Leaf(s.Stack))
	}
	return &j.row
}

// End finishes the current recording. Run calls it for the last one.
func (j *Job) End() error {
	if err := j.Out.Drain(); err != nil {
		return err
	}
	a := j.Account
	if a.Elapsed == 0 {
		a.Elapsed = j.last.Value - j.first.Value
	}
	j.Out.AddAccount(j.source, a)
	j.source, j.Account, j.first, j.last = 0, wire.Account{}, wire.Opt[wire.Nanos]{}, wire.Opt[wire.Nanos]{}
	if a.Lost > 0 {
		j.Log.Repeatf("%s: the kernel lost %s, so totals are low and some names may be missing; "+
			"record with a larger -m or a lower -F",
			j.Name, diag.Count(a.Lost, "sample"))
	}
	if j.Strict && !j.stopped() && (a.CutShort || a.UnparsedLines > 0 || a.Skipped > 0) {
		return errStrict
	}
	return nil
}

var errStrict = errors.New("part of the recording could not be read, and --strict makes that a failure")

func (j *Job) stopped() bool { return j.Interrupted != nil && j.Interrupted() }

// CutShortf records and warns that the recording ends early or is damaged from
// some point on. The message says where, and what was kept.
func (j *Job) CutShortf(format string, args ...any) {
	j.Account.CutShort = true
	if !j.stopped() {
		j.Log.Repeatf("%s: "+format, append([]any{j.Name}, args...)...)
	}
}

// Unparsed records and warns that a line was not understood.
func (j *Job) Unparsed(number int64, line []byte) {
	j.unparsed = true
	j.Account.UnparsedLines++
	j.Log.Repeatf("%s: line %d: not understood, and skipped: %.80q", j.Name, number, line)
}
