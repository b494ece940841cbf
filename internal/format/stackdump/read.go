package stackdump

import (
	"bytes"
	"errors"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/wire"
)

// Read reads a row for each stack that has a value.
func (o *Options) Read(j *ingest.Job) error {
	r := reader{Options: o, job: j, source: j.Begin(wire.Source{})}
	p := &r.parser
	p.emit = r.write
	p.unparsed = func(number int64, text string) { j.Unparsed(number, []byte(text)) }
	err := j.EachLine(func(l ingest.Line) error {
		if !l.Ended && len(bytes.TrimSpace(l.Text)) == 0 {
			return nil // no blank line, but the indentation of one that was cut
		}
		return p.line(l.Number, l.Text)
	})
	if err != nil {
		return err
	}
	if err := p.finish(); err != nil {
		return err
	}
	switch {
	case len(p.pending) > 0:
		j.CutShortf("the stack at line %d has no value, so the input is cut; kept those before it", p.pending[0].number)
	case !r.wrote:
		return errors.New("read as stacks, it has no stack with a value after it")
	}
	if p.otherMaps != nil {
		j.Log.Notef("%s: left out the maps that have no stacks: %s", j.Name, diag.List(p.otherMaps, 10))
	}
	return nil
}

type reader struct {
	*Options
	job    *ingest.Job
	source wire.SourceID
	parser parser
	frames []wire.FrameID
	wrote  bool
}

func (r *reader) write(entry *record) error {
	out := r.job.Out
	var row wire.Sample
	r.frames = r.frames[:0]
	for _, f := range joinStacks(entry.stacks) {
		r.frames = append(r.frames, f.define(out))
		row.Cut = f.missed // only the outermost counts
	}
	entry.thread.Source = r.source
	event := r.measure(&row, entry, r.parser.banner, r.Period)
	row.Event = out.AddEvent(event)
	row.Thread, row.Labels = out.AddThread(entry.thread), out.AddLabels(entry.labels)
	row.Stack = out.AddStack(r.frames[:min(len(r.frames), wire.MaxStackDepth)])
	if row.Cut {
		r.job.Account.CutStacks += max(row.Count.Value, 1)
	}
	r.wrote = true
	return r.job.Write(&row)
}
