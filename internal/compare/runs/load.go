package runs

import (
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/machine/cache"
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
	lines *symbolize.Symbolizer
	log   *diag.Log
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
}

func (l *Loader) closeReaders() {
	if l.options.Symbols != nil {
		l.options.Symbols.Close()
		l.options.Symbols = nil
	}
}

// Load adds an input, in any format, as one run. The side may not have it until [Side.Finish].
func (l *Loader) Load(in *ingest.Input) error {
	produce := func(w *wire.Writer) error {
		return format.NewTable().Read(&ingest.Job{Options: l.options, Input: in, Out: w, Log: l.log}, nil)
	}
	if l.side.Memory >= leastForPipe {
		return Pipe(produce, l.consumer(in.Name))
	}
	stream, err := spoolStream(produce)
	l.side.waiting = append(l.side.waiting, waitingRun{in.Name, stream})
	return err
}

// Finish adds lines to the runs that have waited for the readers' symbols and tables to be freed.
func (l *Loader) Finish() error {
	l.closeReaders()
	if l.lines == nil {
		return nil
	}
	for i := range l.side.waiting {
		run := &l.side.waiting[i]
		withLines, err := spoolStream(func(w *wire.Writer) error {
			return run.stream.passTo(func(r *wire.Reader) error { return l.lines.Copy(r, w) })
		})
		if err != nil {
			return err
		}
		run.stream = withLines
	}
	return nil
}

// Finish sums the runs that have waited, and takes no more. Call it once the Loaders
// of both sides are closed, so that a side's names never share the memory with symbols.
func (s *Side) Finish(log *diag.Log) error {
	if len(s.waiting) > 0 {
		cache.Empty()
	}
	for _, run := range s.waiting {
		if err := run.stream.passTo(func(r *wire.Reader) error { return s.Read(run.name, r, log) }); err != nil {
			return err
		}
	}
	s.waiting, s.numbering = nil, spill.Numbering[Name, NameID]{}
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

// JoinWithin returns the way to run two stages, where each has so much memory.
func JoinWithin(memory spill.Bytes) Join {
	if memory < leastForPipe {
		return inTurn
	}
	return Pipe
}

// throughSymbols puts the work of prof-sym before a stage.
func (o Options) throughSymbols(s *symbolize.Symbolizer, consume func(*wire.Reader) error) func(*wire.Reader) error {
	return func(r *wire.Reader) error {
		return JoinWithin(o.Memory)(func(w *wire.Writer) error { return s.Copy(r, w) }, consume)
	}
}
