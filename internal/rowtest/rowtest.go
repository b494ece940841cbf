// Package rowtest lets tests state rows by value, with no IDs, and run a
// format's reader or writer on them within the test's process.
package rowtest

import (
	"bufio"
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/addrmap"
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/ingest"
	"github.com/profpipe/profpipe/internal/render"
	"github.com/profpipe/profpipe/wire"
)

// Row is a sample with its definitions.
type Row struct {
	Event  wire.Event
	Thread wire.Thread
	Labels []wire.Label
	Stack  []Frame
	Count  wire.Opt[uint64]
	Weight wire.Weight
}

// Frame is a frame with its definitions.
type Frame struct {
	addrmap.Region
	Address, Offset wire.Opt[uint64]
	Return          bool
	Lines           []Line
}

// Line is a line with its function.
type Line struct {
	wire.Function
	Line, Column uint32
}

// Add writes the row.
func (r *Row) Add(w *wire.Writer) error {
	var frames []wire.FrameID
	for _, f := range r.Stack {
		frame := wire.Frame{
			Mapping: w.AddMapping(wire.Mapping{Object: w.AddObject(f.Object), Start: f.Start, Limit: f.Limit, Offset: f.Region.Offset}),
			Address: f.Address, Offset: f.Offset, Return: f.Return,
		}
		for _, l := range f.Lines {
			frame.Lines = append(frame.Lines, wire.Line{Function: w.AddFunction(l.Function), Line: l.Line, Column: l.Column})
		}
		frames = append(frames, w.AddFrame(frame))
	}
	return w.Write(&wire.Sample{
		Event: w.AddEvent(r.Event), Thread: w.AddThread(r.Thread), Labels: w.AddLabels(r.Labels), Stack: w.AddStack(frames),
		Count: r.Count, Weight: r.Weight,
	})
}

// Must fails the test on an error.
func Must(t interface{ Fatal(...any) }, err error) {
	if h, ok := t.(testing.TB); ok {
		h.Helper()
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Build returns the stream that fill writes.
func Build(fill func(*wire.Writer) error) ([]byte, error) {
	var stream bytes.Buffer
	w, err := wire.NewWriterLevel(&stream, wire.NoCompression)
	if err != nil {
		return nil, err
	}
	if err := fill(w); err != nil {
		_ = w.Flush() // stops its timer
		return nil, err
	}
	err = w.Close()
	return stream.Bytes(), err
}

// Rows returns the rows of a stream, without their sources.
func Rows(r *wire.Reader) (rows []Row, err error) {
	t := r.Tables()
	err = r.Each(func(s *wire.Sample) error {
		row := Row{Event: t.Event(s.Event), Thread: t.Thread(s.Thread), Labels: slices.Clone(t.Labels(s.Labels)), Count: s.Count, Weight: s.Weight}
		row.Thread.Source = 0
		for _, id := range t.Stack(s.Stack) {
			f := t.Frame(id)
			m := t.Mapping(f.Mapping)
			frame := Frame{
				Region:  addrmap.Region{Object: t.Object(m.Object), Start: m.Start, Limit: m.Limit, Offset: m.Offset},
				Address: f.Address, Offset: f.Offset, Return: f.Return,
			}
			for _, l := range f.Lines {
				frame.Lines = append(frame.Lines, Line{t.Function(l.Function), l.Line, l.Column})
			}
			row.Stack = append(row.Stack, frame)
		}
		rows = append(rows, row)
		return nil
	})
	return rows, err
}

// Reading is what a reader made of an input.
type Reading struct {
	Rows    []Row
	Account wire.Account
	Said    string
}

// Read runs a format's reader.
func Read(read func(*ingest.Job) error, in io.Reader, options ingest.Options) (got Reading, err error) {
	var said strings.Builder
	log := diag.New(&said, "test", false)
	stream, err := Build(func(w *wire.Writer) error {
		return (&ingest.Job{Options: options, Input: ingest.NewInput("input", in), Out: w, Log: log}).Run("test", read)
	})
	if err != nil {
		return got, err
	}
	log.Flush()
	r := wire.NewReader(bytes.NewReader(stream))
	got.Rows, err = Rows(r)
	got.Account, got.Said = r.Tables().TotalAccount(), said.String()
	return got, err
}

// Write runs a format's writer, and returns its output and messages.
func Write(write func(*render.Job) error, rows []Row, options render.Options) (output []byte, messages string, err error) {
	stream, err := Build(func(w *wire.Writer) error {
		for i := range rows {
			if err := rows[i].Add(w); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, "", err
	}
	var out, said bytes.Buffer
	j := render.Job{Options: options, In: wire.NewReader(bytes.NewReader(stream)), Out: bufio.NewWriter(&out), Log: diag.New(&said, "test", false)}
	if err = write(&j); err == nil {
		err = j.Out.Flush()
	}
	j.Log.Flush()
	return out.Bytes(), said.String(), err
}
