package runs

import (
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format"
	"github.com/profpipe/profpipe/internal/ingest"
	"github.com/profpipe/profpipe/internal/streampipe"
	"github.com/profpipe/profpipe/internal/symbolize"
	"github.com/profpipe/profpipe/wire"
)

// Loader does for a run what prof-read, and prof-sym, do in a pipeline.
type Loader struct {
	Options ingest.Options
	// Lines, if set, adds source lines. It runs beside Options.Symbols, so it must be another.
	Lines *symbolize.Symbolizer
	Log   *diag.Log
}

// Load adds an input, in any format, to a side.
func (l *Loader) Load(s *Side, in *ingest.Input) error {
	consume := func(r *wire.Reader) error { return s.Read(in.Name, r, l.Log) }
	if sum := consume; l.Lines != nil {
		consume = func(r *wire.Reader) error {
			return streampipe.Run(func(w *wire.Writer) error { return l.Lines.Copy(r, w) }, sum)
		}
	}
	return streampipe.Run(func(w *wire.Writer) error {
		return format.Read(&ingest.Job{Options: l.Options, Input: in, Out: w, Log: l.Log}, nil)
	}, consume)
}
