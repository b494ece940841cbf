package perfdata

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/perfdata/perffile"
)

// Dump prints each record of the input on a line, in the order of the file, and then their totals.
func Dump(j *ingest.Job, w io.Writer) error {
	d := dumper{out: bufio.NewWriter(w), names: map[perffile.Type]string{}}
	unwatched := func(r io.Reader) io.Reader { return r }
	err := perffile.Each(j, unwatched, func(r *perffile.Recording) error {
		d.recording = r
		return r.Records(d.print)
	})
	if err == nil {
		fmt.Fprintf(d.out, "\nsample: %d\nmmap: %d\ncomm: %d\nother: %d\nunknown: %d\n", d.samples, d.mmaps, d.comms,
			d.others, d.unknown)
		if j.Strict && (j.Account.CutShort || j.Account.UnparsedLines > 0) {
			err = errors.New("part of the recording could not be read, and --strict makes that a failure")
		}
	}
	if flushErr := d.out.Flush(); err == nil {
		err = flushErr
	}
	return err
}

type dumper struct {
	out       *bufio.Writer
	recording *perffile.Recording
	names     map[perffile.Type]string
	sample    perffile.Sample

	samples, mmaps, comms, others, unknown uint64
}

func (d *dumper) print(rec *perffile.Record) error {
	name := d.names[rec.Type]
	if name == "" {
		name = rec.Type.String()
		if rec.Type.Known() {
			d.names[rec.Type] = name
		}
	}
	fmt.Fprintf(d.out, "%d %s size=%d misc=%#x", rec.Offset, name, rec.Size(), rec.Misc)
	var event *perffile.Event
	if rec.Type.Known() && rec.Type < perffile.TypeAttr {
		event = d.recording.Owner(rec)
		if time := d.recording.Time(rec, event); time != 0 && rec.Type != perffile.TypeSample {
			fmt.Fprintf(d.out, " time=%d", time)
		}
	}
	d.count(rec.Type)
	if !d.printFields(rec, event) {
		d.out.WriteString(" damaged")
		d.recording.Malformed(rec)
	}
	return d.out.WriteByte('\n')
}

func (d *dumper) count(t perffile.Type) {
	switch {
	case t == perffile.TypeSample:
		d.samples++
	case t == perffile.TypeMmap || t == perffile.TypeMmap2:
		d.mmaps++
	case t == perffile.TypeComm:
		d.comms++
	case t.Known():
		d.others++
	default:
		d.unknown++
	}
}

// printFields reports whether the record is whole. Its strings are quoted, so that each stays on its line.
func (d *dumper) printFields(rec *perffile.Record, event *perffile.Event) bool {
	switch r := d.recording; rec.Type {
	case perffile.TypeSample:
		return event != nil && d.printSample(rec, event)
	case perffile.TypeMmap, perffile.TypeMmap2:
		m, whole := r.Mmap(rec)
		fmt.Fprintf(d.out, " pid=%d tid=%d start=%#x length=%#x offset=%#x path=%q", m.PID, m.TID, m.Start, m.Length,
			m.Offset, m.Path)
		if m.BuildID != "" {
			d.out.WriteString(" build-id=" + m.BuildID)
		}
		return whole
	case perffile.TypeComm:
		c, whole := r.Comm(rec)
		fmt.Fprintf(d.out, " pid=%d tid=%d exec=%t name=%q", c.PID, c.TID, c.Exec, c.Name)
		return whole
	case perffile.TypeFork, perffile.TypeExit:
		f, whole := r.Fork(rec)
		fmt.Fprintf(d.out, " pid=%d tid=%d ppid=%d ptid=%d", f.PID, f.TID, f.Parent.PID, f.Parent.TID)
		return whole
	case perffile.TypeLost, perffile.TypeLostSamples:
		count, whole := r.Lost(rec)
		fmt.Fprintf(d.out, " lost=%d", count)
		return whole
	case perffile.TypeKernelSymbol:
		s, whole := r.KernelSymbol(rec)
		fmt.Fprintf(d.out, " start=%#x length=%#x removed=%t name=%q", s.Start, s.Length, s.Removed, s.Name)
		return whole
	case perffile.TypeDeferredChain:
		c, whole := r.DeferredChain(rec, event)
		fmt.Fprintf(d.out, " pid=%d tid=%d cookie=%#x chain=%d", c.Task.Value.PID, c.Task.Value.TID, c.Cookie,
			len(c.Chain)/8)
		return whole
	default:
		return true
	}
}

func (d *dumper) printSample(rec *perffile.Record, event *perffile.Event) bool {
	s := &d.sample
	whole := d.recording.Sample(rec, event, s)
	if s.Time.Known {
		fmt.Fprintf(d.out, " time=%d", s.Time.Value)
	}
	fmt.Fprintf(d.out, " event=%q mode=%v", d.recording.Name(event), s.Mode)
	if s.Task.Known {
		fmt.Fprintf(d.out, " pid=%d tid=%d", s.Task.Value.PID, s.Task.Value.TID)
	}
	if s.CPU.Known {
		fmt.Fprintf(d.out, " cpu=%d", s.CPU.Value)
	}
	if s.IP.Known {
		fmt.Fprintf(d.out, " ip=%#x", s.IP.Value)
	}
	for _, field := range [...]struct {
		name  string
		value uint64
	}{
		{"period", s.Period}, {"counters", uint64(len(s.Counters))}, {"chain", uint64(len(s.Chain) / 8)},
		{"branches", uint64(len(s.Branches) / perffile.BranchSize)}, {"stack", uint64(len(s.Stack))},
	} {
		if field.value > 0 {
			fmt.Fprintf(d.out, " %s=%d", field.name, field.value)
		}
	}
	return whole
}
