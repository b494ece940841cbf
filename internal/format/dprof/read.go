package dprof

import (
	"errors"
	"fmt"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/machine/addrmap"
	"github.com/profpipe/profpipe/internal/spill/spool"
	"github.com/profpipe/profpipe/wire"
)

const maxProcesses = 1 << 20

// Read reads a row for each sample, in one pass.
//
// Rows are written as they come, until an address has no map. As that may yet be
// logged, the lines from there on wait for the end of the input.
func (o Options) Read(j *ingest.Job) error {
	r := reader{Job: j, rows: newRowWriter(j, o.Period), profiled: map[wire.PID]bool{}}
	defer j.Out.Tables().OnReset(r.rows.forget)()
	defer func() {
		if r.waiting != nil {
			r.waiting.Close()
		}
	}()
	if err := j.EachLine(r.read); err != nil {
		return err
	}
	if len(r.profiled) == 0 {
		return errors.New("no line of it is one of dprof's")
	}
	if r.waiting == nil {
		return nil
	}
	r.rows.expect(r.lateMaps)
	return ingest.NewInput(j.Name, r.waiting.Reader()).EachLine(func(text ingest.Line) error {
		if seen, err := r.rows.repeat(text.Text); seen {
			return err
		}
		r.line.parse(text.Text)
		return r.rows.write(&r.line, text.Text)
	})
}

type reader struct {
	*ingest.Job
	rows     *rowWriter
	waiting  *spool.Buffer
	lateMaps []lateMap // among the lines that wait
	profiled map[wire.PID]bool
	regions  int
	width    int // of all addresses so far; see commonWidth
	line     line
}

func (r *reader) read(text ingest.Line) error {
	if r.waiting == nil && text.Ended {
		if seen, err := r.rows.repeat(text.Text); seen {
			return err
		}
	}
	l := &r.line
	l.parse(text.Text)
	if usable, err := r.check(text); !usable || err != nil {
		return err
	}
	if l.kind == mapLine {
		r.regions++
	}
	r.profiled[l.pid] = true
	if r.regions > addrmap.MaxRegions || len(r.profiled) > maxProcesses {
		return fmt.Errorf("line %d: over the limit of %d maps or %d processes",
			text.Number, addrmap.MaxRegions, maxProcesses)
	}
	if r.waiting == nil {
		if l.kind == mapLine || r.rows.isMapped(l) {
			return r.rows.write(l, text.Text)
		}
		r.waiting = spool.New(r.Memory / 4)
	}
	if l.kind == mapLine {
		r.lateMaps = append(r.lateMaps, lateMap{l.pid, l.region})
	}
	if _, err := r.waiting.Write(text.Text); err != nil {
		return err
	}
	_, err := r.waiting.Write([]byte{'\n'})
	return err
}

// check reports whether the line in hand is a map or a sample, and accounts for damage.
func (r *reader) check(text ingest.Line) (usable bool, err error) {
	l := &r.line
	width := commonWidth(r.width, l.width)
	switch {
	case l.kind == foreign:
		return false, nil
	case !text.Ended && (l.kind == malformed || len(l.addresses) < l.depth ||
		l.kind != mapLine && l.lastWidth > 0 && l.lastWidth < width):
		r.CutShortf("line %d: the input ends in the middle of this line, which was left out", text.Number)
		return false, nil
	case l.kind == malformed || l.kind == bareNumber && !r.profiled[l.pid]:
		r.Unparsed(text.Number, text.Text)
		return false, nil
	case len(l.addresses) > wire.MaxStackDepth:
		return false, fmt.Errorf("line %d: a stack of %d frames is over the limit of %d",
			text.Number, len(l.addresses), wire.MaxStackDepth)
	case l.kind == backtrace && len(l.addresses) != l.depth:
		if r.Strict {
			return false, fmt.Errorf("line %d: depth=%d, but %d addresses follow, and --strict makes that a failure",
				text.Number, l.depth, len(l.addresses))
		}
		r.Log.Repeatf("%s: line %d: depth=%d, but %d addresses follow; those were used",
			r.Name, text.Number, l.depth, len(l.addresses))
	}
	r.width = commonWidth(width, l.lastWidth)
	return true, nil
}
