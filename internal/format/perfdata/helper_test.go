package perfdata_test

import (
	"bytes"
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/perfdata"
	"github.com/profpipe/profpipe/internal/ingest"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// row is a sample with its definitions looked up.
type row struct {
	wire.Sample
	event    wire.Event
	thread   wire.Thread
	frames   []frame
	branches []string
}

type frame struct {
	wire.Frame
	object   wire.Object
	function string
}

// String gives "object+offset" or the address, then ":function" if it is named, then "<" for a return address.
func (f frame) String() string {
	text := fmt.Sprintf("%#x", f.Address.Value)
	if f.Offset.Known {
		text = fmt.Sprintf("%s+%#x", path.Base(f.object.Path), f.Offset.Value)
	}
	if f.function != "" {
		text += ":" + f.function
	}
	if f.Return {
		text += "<"
	}
	return text
}

// String gives "event weight comm/tid frame frame...".
func (r row) String() string {
	words := []string{r.event.Name, r.Weight.String(), fmt.Sprintf("%s/%d", r.thread.Comm.Value, r.thread.TID.Value)}
	for _, f := range r.frames {
		words = append(words, f.String())
	}
	return strings.Join(append(words, r.branches...), " ")
}

// result is all that came of reading an input.
type result struct {
	rows     []row
	sources  []wire.Source
	account  wire.Account
	warnings string
	err      error
}

func (r result) lines() []string {
	var lines []string
	for _, row := range r.rows {
		lines = append(lines, row.String())
	}
	return lines
}

func fileInput(data []byte) *ingest.Input {
	in := pipeInput(data)
	in.At, in.Size = bytes.NewReader(data), int64(len(data))
	return in
}

func pipeInput(data []byte) *ingest.Input { return ingest.NewInput("input", bytes.NewReader(data)) }

func read(t testing.TB, data []byte) result {
	t.Helper()
	return readInput(t, fileInput(data), ingest.Options{Memory: 64 * spill.MiB})
}

func readInput(t testing.TB, in *ingest.Input, options ingest.Options) (r result) {
	t.Helper()
	var stream, messages bytes.Buffer
	w, err := wire.NewWriterLevel(&stream, wire.NoCompression)
	must(t, err)
	j := &ingest.Job{Options: options, Input: in, Out: w, Log: diag.New(&messages, "test", false)}
	r.err = j.Run("perf.data", perfdata.Read)
	must(t, w.Close())
	j.Log.Flush()
	r.warnings = messages.String()

	reader := wire.NewReader(&stream)
	tables := reader.Tables()
	must(t, reader.Each(func(s *wire.Sample) error {
		r.rows = append(r.rows, lookUp(tables, s))
		return nil
	}))
	for id := range tables.Sources() {
		r.sources = append(r.sources, tables.Source(wire.SourceID(id+1)))
	}
	r.account = tables.TotalAccount()
	return r
}

func lookUp(tables *wire.Tables, s *wire.Sample) row {
	frameOf := func(id wire.FrameID) frame {
		f := frame{Frame: tables.Frame(id)}
		if f.object = tables.MappedObject(f.Mapping); len(f.Lines) > 0 {
			f.function = tables.Function(f.Lines[0].Function).Name
		}
		return f
	}
	r := row{Sample: *s, event: tables.Event(s.Event), thread: tables.Thread(s.Thread)}
	for _, id := range tables.Stack(s.Stack) {
		r.frames = append(r.frames, frameOf(id))
	}
	for _, b := range s.Branches {
		r.branches = append(r.branches, fmt.Sprintf("%v>%v/%d/%d", frameOf(b.From), frameOf(b.To), b.Flags, b.Cycles))
	}
	return r
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// long skips a test under -short: the race detector makes it slow, and has other tests to learn from.
func long(t *testing.T) {
	if testing.Short() {
		t.Skip("takes long")
	}
}
