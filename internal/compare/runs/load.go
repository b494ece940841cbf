package runs

import (
	"github.com/profpipe/profpipe/internal/compare/streampipe"
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/machine/symbolize"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/wire"
)

// Loader does for the runs of a side what prof-read, and prof-sym, do in a pipeline.
type Loader struct {
	side    *Side
	options ingest.Options
	// lines, if set, adds source lines. It runs beside options.Symbols, so it is another.
	lines *symbolize.Symbolizer
	log   *diag.Log
}

// NewLoader returns a Loader for a side whose Options are set. Close it.
func NewLoader(side *Side, o ingest.Options, symbols symbolize.Options, log *diag.Log) (l *Loader, err error) {
	l = &Loader{side: side, options: o, log: log}
	if l.options.Symbols, err = symbolize.New(symbols, log); err != nil {
		return nil, err
	}
	if side.By == rowkey.Line {
		if l.lines, err = symbolize.New(symbols, log); err != nil {
			l.options.Symbols.Close()
			return nil, err
		}
	}
	return l, nil
}

// Close releases the binaries, and warns of the frames that stayed nameless.
func (l *Loader) Close() {
	if l.options.Symbols.Close(); l.lines != nil {
		l.lines.Close()
	}
}

// Load adds an input, in any format, as one run.
func (l *Loader) Load(in *ingest.Input) error {
	consume := func(r *wire.Reader) error { return l.side.Read(in.Name, r, l.log) }
	if sum := consume; l.lines != nil {
		consume = func(r *wire.Reader) error {
			return streampipe.Run(func(w *wire.Writer) error { return l.lines.Copy(r, w) }, sum)
		}
	}
	return streampipe.Run(func(w *wire.Writer) error {
		return format.NewTable().Read(&ingest.Job{Options: l.options, Input: in, Out: w, Log: l.log}, nil)
	}, consume)
}
