package runs

import (
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/machine/symbolize"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// Loader does for the runs of a side what prof-read, and prof-sym, do in a pipeline.
type Loader struct {
	side    *Side
	options ingest.Options
	// lines, if set, adds source lines. It runs beside options.Symbols, so it is another.
	lines   *symbolize.Symbolizer
	log     *diag.Log
	waiting []waitingRun
}

// waitingRun is a stream in a temporary file, as a small budget has no room to read and sum at once.
type waitingRun struct {
	name   string
	stream spooledStream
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

// Close releases the binaries and files, and warns of the frames that stayed nameless.
func (l *Loader) Close() {
	l.closeReaders()
	if l.lines != nil {
		l.lines.Close()
	}
	for _, w := range l.waiting {
		w.stream.Close()
	}
}

func (l *Loader) closeReaders() {
	if l.options.Symbols != nil {
		l.options.Symbols.Close()
		l.options.Symbols = nil
	}
}

// Load adds an input, in any format, as one run. The side may not have it until [Loader.Finish].
func (l *Loader) Load(in *ingest.Input) error {
	produce := func(w *wire.Writer) error {
		return format.NewTable().Read(&ingest.Job{Options: l.options, Input: in, Out: w, Log: l.log}, nil)
	}
	if l.side.Memory >= leastForPipe {
		return Pipe(produce, l.consumer(in.Name))
	}
	stream, err := spoolStream(produce)
	l.waiting = append(l.waiting, waitingRun{in.Name, stream})
	return err
}

// Finish sums the runs that have waited for the readers' symbols and tables to be freed.
func (l *Loader) Finish() error {
	l.closeReaders()
	for _, w := range l.waiting {
		if err := w.stream.passTo(l.consumer(w.name)); err != nil {
			return err
		}
	}
	return nil
}

func (l *Loader) consumer(name string) func(*wire.Reader) error {
	consume := func(r *wire.Reader) error { return l.side.Read(name, r, l.log) }
	if l.lines != nil {
		return l.side.throughSymbols(l.lines, consume)
	}
	return consume
}

// leastForPipe is the Memory from which there is also room for two stages at once.
const leastForPipe = 16 * spill.MiB

func (o Options) join() join {
	if o.Memory < leastForPipe {
		return inTurn
	}
	return Pipe
}

// throughSymbols puts the work of prof-sym before a stage.
func (o Options) throughSymbols(s *symbolize.Symbolizer, consume func(*wire.Reader) error) func(*wire.Reader) error {
	return func(r *wire.Reader) error {
		return o.join()(func(w *wire.Writer) error { return s.Copy(r, w) }, consume)
	}
}
