// Package streamtest gives tests the rows of a stream by value, with no IDs to keep track of,
// and runs a stage, a reader or a writer within the test's process.
package streamtest

import (
	"bytes"
	"cmp"
	"slices"
	"testing"

	"github.com/profpipe/profpipe/wire"
)

// Stream is all that a stream holds.
type Stream struct {
	Sources  []wire.Source  // SourceID 1 is the first
	Accounts []wire.Account // of source 0, then of each of Sources
	Rows     []Row
}

// Row is a [wire.Sample] with its definitions in place.
type Row struct {
	Kind           wire.RowKind
	Event          wire.Event
	Thread         wire.Thread
	Stack          []Frame
	Labels         []wire.Label
	CPU            wire.Opt[uint32]
	Time, Duration wire.Opt[wire.Nanos]
	Count          wire.Opt[uint64]
	Weight         wire.Weight
	Branches       []Branch
	Cut            bool
	Fields         []wire.Field
}

// Frame is a [wire.Frame] with its definitions in place.
type Frame struct {
	Object                  wire.Object
	Start, Limit, MapOffset uint64
	Address, Offset         wire.Opt[uint64]
	Mode                    wire.Mode
	Return                  bool
	Lines                   []Line
	Kind                    wire.FrameKind
	CallerInDoubt           bool
}

// Line is a [wire.Line] with its function in place.
type Line struct {
	Function                    wire.Function
	Line, Column, Discriminator uint32
}

// Branch is a [wire.Branch] with its ends in place.
type Branch struct {
	From, To Frame
	Flags    wire.BranchFlags
	Cycles   uint16
}

// Named returns a frame that has only names, innermost first.
func Named(names ...string) Frame {
	var f Frame
	for _, name := range names {
		f.Lines = append(f.Lines, Line{Function: wire.Function{Name: name}})
	}
	return f
}

// Bytes returns s as a stream.
func (s Stream) Bytes(t testing.TB) []byte {
	t.Helper()
	var b bytes.Buffer
	w, err := wire.NewWriter(&b)
	if err == nil {
		err = s.Fill(w)
	}
	if err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

// Build returns the stream that fill writes, which is whole even if that fails. It is not compressed, which is quicker.
func Build(fill func(*wire.Writer) error) ([]byte, error) {
	var b bytes.Buffer
	w, err := wire.NewWriterLevel(&b, wire.NoCompression)
	if err != nil {
		return nil, err
	}
	fillErr, closeErr := fill(w), w.Close()
	return b.Bytes(), cmp.Or(fillErr, closeErr)
}

// Fill writes s to a new Writer, and closes that.
func (s Stream) Fill(w *wire.Writer) error {
	for _, source := range s.Sources {
		w.AddSource(source)
	}
	for _, r := range s.Rows {
		if err := r.Write(w); err != nil {
			return err
		}
	}
	for id, a := range s.Accounts {
		w.AddAccount(wire.SourceID(id), a)
	}
	return w.Close()
}

// Write writes a row, whose source w must have.
func (r Row) Write(w *wire.Writer) error {
	s := wire.Sample{
		Kind: r.Kind, Event: w.AddEvent(r.Event), Thread: w.AddThread(r.Thread), Labels: w.AddLabels(r.Labels),
		CPU: r.CPU, Time: r.Time, Duration: r.Duration, Count: r.Count, Weight: r.Weight, Cut: r.Cut, Fields: r.Fields,
	}
	var frames []wire.FrameID
	for _, f := range r.Stack {
		frames = append(frames, f.add(w))
	}
	s.Stack = w.AddStack(frames)
	for _, b := range r.Branches {
		s.Branches = append(s.Branches, wire.Branch{
			From: b.From.add(w), To: b.To.add(w), Flags: b.Flags, Cycles: b.Cycles,
		})
	}
	return w.Write(&s)
}

func (f Frame) add(w *wire.Writer) wire.FrameID {
	frame := wire.Frame{
		Mapping: w.AddMapping(wire.Mapping{
			Object: w.AddObject(f.Object), Start: f.Start, Limit: f.Limit, Offset: f.MapOffset,
		}),
		Address: f.Address, Offset: f.Offset, Mode: f.Mode, Return: f.Return, Kind: f.Kind,
		CallerInDoubt: f.CallerInDoubt,
	}
	for _, l := range f.Lines {
		frame.Lines = append(frame.Lines, wire.Line{
			Function: w.AddFunction(l.Function), Line: l.Line, Column: l.Column, Discriminator: l.Discriminator,
		})
	}
	return w.AddFrame(frame)
}

// Parse reads streams that must be whole.
func Parse[Bytes string | []byte](t testing.TB, streams Bytes) Stream {
	t.Helper()
	s, err := Read(wire.NewReader(bytes.NewReader([]byte(streams))))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// Read returns all that r gives, up to its end or its error.
func Read(r *wire.Reader) (Stream, error) {
	var s Stream
	t := r.Tables()
	err := r.Each(func(row *wire.Sample) error {
		s.Rows = append(s.Rows, RowOf(t, row))
		return nil
	})
	s.Accounts = []wire.Account{t.Account(0)}
	for id := range wire.SourceID(t.Sources()) {
		s.Sources, s.Accounts = append(s.Sources, t.Source(id+1)), append(s.Accounts, t.Account(id+1))
	}
	return s, err
}

// RowOf looks up all that a sample refers to.
func RowOf(t *wire.Tables, s *wire.Sample) Row {
	r := Row{
		Kind: s.Kind, Event: t.Event(s.Event), Thread: t.Thread(s.Thread), Labels: slices.Clone(t.Labels(s.Labels)),
		CPU: s.CPU, Time: s.Time, Duration: s.Duration, Count: s.Count, Weight: s.Weight, Cut: s.Cut,
	}
	for _, field := range s.Fields {
		field.Text = slices.Clone(field.Text)
		r.Fields = append(r.Fields, field)
	}
	r.Thread.Ancestors = append([]wire.PID(nil), r.Thread.Ancestors...)
	for id := range t.Frames(s.Stack) {
		r.Stack = append(r.Stack, frameOf(t, id))
	}
	for _, b := range s.Branches {
		r.Branches = append(r.Branches, Branch{frameOf(t, b.From), frameOf(t, b.To), b.Flags, b.Cycles})
	}
	return r
}

func frameOf(t *wire.Tables, id wire.FrameID) Frame {
	f := t.Frame(id)
	m := t.Mapping(f.Mapping)
	frame := Frame{
		Object: t.Object(m.Object), Start: m.Start, Limit: m.Limit, MapOffset: m.Offset,
		Address: f.Address, Offset: f.Offset, Mode: f.Mode, Return: f.Return, Kind: f.Kind,
		CallerInDoubt: f.CallerInDoubt,
	}
	for _, l := range f.Lines {
		frame.Lines = append(frame.Lines, Line{t.Function(l.Function), l.Line, l.Column, l.Discriminator})
	}
	return frame
}

// Through returns the stream that a stage makes of the given ones.
func Through(t testing.TB, stage func(*wire.Reader, *wire.Writer) error, streams ...[]byte) []byte {
	t.Helper()
	var b bytes.Buffer
	w, err := wire.NewWriter(&b)
	if err == nil {
		err = stage(NewReader(streams...), w)
	}
	if err == nil {
		err = w.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

// NewReader returns a Reader of streams, concatenated.
func NewReader(streams ...[]byte) *wire.Reader {
	return wire.NewReader(bytes.NewReader(slices.Concat(streams...)))
}
