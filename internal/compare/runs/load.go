package runs

import (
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

// NewLoader returns a Loader for a side. Close it.
func NewLoader(side *Side, o ingest.Options, log *diag.Log) (*Loader, error) {
	l := &Loader{side: side, options: o, log: log}
	var err error
	l.options.Symbols, err = symbolize.New(side.Symbols, log)
	if err != nil {
		return nil, err
	}
	if side.By == rowkey.Line {
		l.lines, err = symbolize.New(side.Symbols, log)
		if err != nil {
			l.options.Symbols.Close()
			return nil, err
		}
	}
	return l, nil
}

// Close releases the binaries, and warns of the frames that stayed nameless.
func (l *Loader) Close() {
	l.options.Symbols.Close()
	if l.lines != nil {
		l.lines.Close()
	}
}

// Load adds an input, in any format, as one run.
func (l *Loader) Load(in *ingest.Input) error {
	consume := func(r *wire.Reader) error { return l.side.Read(in.Name, r, l.log) }
	if l.lines != nil {
		consume = throughSymbols(l.lines, consume)
	}
	return Pipe(func(w *wire.Writer) error {
		return format.NewTable().Read(&ingest.Job{Options: l.options, Input: in, Out: w, Log: l.log}, nil)
	}, consume)
}

// throughSymbols puts the work of prof-sym before a stage.
func throughSymbols(symbols *symbolize.Symbolizer, consume func(*wire.Reader) error) func(*wire.Reader) error {
	return func(r *wire.Reader) error {
		return Pipe(func(w *wire.Writer) error { return symbols.Copy(r, w) }, consume)
	}
}
