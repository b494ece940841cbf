// Package folded reads and writes folded stacks, as FlameGraph takes them:
// frames from the root, with ";" between, then a space and a weight.
//
// The format has no header, so [Weigh] and the reader go by the first lines taken
// together: whether they are stacks at all, have a margin, and have one weight or two.
package folded

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/wire"
)

// The events of plain text, and of the two columns of differential text.
const (
	plainEvent = "samples"
	baseEvent  = "base"
	newEvent   = "new"
)

// Read reads one row for each weight.
func (o Options) Read(j *ingest.Job) error {
	head, err := j.PeekLines(func(text []byte) bool { return len(text) > 0 })
	if err != nil {
		return err
	}
	j.Unpaste(findPaste(head))
	r := reader{job: j, columns: o.Columns, stacks: newStackReader(j.Out)}
	if r.columns == 0 {
		r.columns, err = countColumns(j.Input)
		if err != nil {
			return err
		}
	}
	var source wire.Source
	if r.columns == 2 {
		source.Events = wire.NewEventList(
			wire.DeclaredEvent{Name: baseEvent, Unit: wire.UnitSamples},
			wire.DeclaredEvent{Name: newEvent, Unit: wire.UnitSamples, Default: true})
	}
	r.source = j.Begin(source)
	defer j.Out.Tables().OnReset(r.forget)()
	return j.EachLine(func(text ingest.Line) error {
		if err := r.line(text); err != nil {
			return fmt.Errorf("line %d: %w", text.Number, err)
		}
		return nil
	})
}

type reader struct {
	job     *ingest.Job
	columns int
	source  wire.SourceID
	stacks  stackReader
	row     wire.Sample
	event   string // of row, or empty if row has no IDs
}

// forget drops all that holds IDs.
func (r *reader) forget() {
	r.event = ""
	r.stacks.forget()
}

func (r *reader) line(text ingest.Line) error {
	l, err := parse(text.Text)
	switch {
	case errors.Is(err, errNoWeight):
		r.job.Unparsed(text.Number, text.Text)
		return nil
	case err != nil || l.ignored:
		return err
	case bytes.Count(l.stack, []byte(";")) >= wire.MaxStackDepth:
		return fmt.Errorf("the stack is deeper than the limit of %d frames", wire.MaxStackDepth)
	case r.columns == 2:
		return r.twoColumns(l, text)
	case isStray(l):
		r.job.Unparsed(text.Number, text.Text)
		return nil
	}
	return r.write(plainEvent, l.stack, l.weight)
}

// isStray reports whether a line that ends in a number is from a log, and not a stack.
func isStray(l line) bool {
	return bytes.IndexByte(l.stack, ';') < 0 && bytes.Count(l.stack, []byte(":")) >= 2 && timestamp().Match(l.stack)
}

func (r *reader) twoColumns(l line, text ingest.Line) error {
	base, ok := cutBase(l.stack)
	switch {
	case !ok && !text.Ended:
		r.job.CutShortf("line %d: the text ends in the middle of this line, which was left out", text.Number)
		return nil
	case !ok && isStack(l.stack):
		return fmt.Errorf("this stack has one column of weights, and those before it had two; %w", errColumns)
	case !ok:
		r.job.Unparsed(text.Number, text.Text)
		return nil
	}
	// A zero stands for a stack that only the other side has.
	var zero wire.Weight
	if base.weight != zero {
		if err := r.write(baseEvent, base.stack, base.weight); err != nil {
			return err
		}
	}
	if l.weight == zero && base.weight != zero {
		return nil
	}
	return r.write(newEvent, base.stack, l.weight)
}

func (r *reader) write(event string, stack []byte, weight wire.Weight) error {
	if err := r.job.CheckSampleSize(len(stack)); err != nil {
		return err
	}
	if event != r.event {
		r.event = event
		r.row.Event = r.job.Out.AddEvent(wire.Event{Name: event, Unit: wire.UnitSamples})
		r.row.Thread = r.job.Out.AddThread(wire.Thread{Source: r.source})
	}
	r.row.Stack, r.row.Weight = r.stacks.read(stack), weight
	return r.job.Write(&r.row)
}
