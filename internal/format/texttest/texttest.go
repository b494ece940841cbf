// Package texttest holds what the tests of the text formats share: reading and
// writing in process, and the answers of the sample files.
package texttest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"strings"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format"
	"github.com/profpipe/profpipe/internal/ingest"
	"github.com/profpipe/profpipe/internal/render"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/testenv"
	"github.com/profpipe/profpipe/wire"
)

// T is the part of testing.TB that property tests have too.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Profile is what reading an input gave.
type Profile struct {
	Stream   []byte
	Messages string
}

// TryRead reads an input as the named format, or as that which is detected if the name is "".
func TryRead(in io.Reader, formatName string, memory spill.Bytes) (Profile, error) {
	var stream, messages bytes.Buffer
	w, err := wire.NewWriterLevel(&stream, wire.NoCompression)
	if err != nil {
		return Profile{}, err
	}
	j := &ingest.Job{Input: ingest.NewInput("in", in), Out: w, Log: diag.New(&messages, "read", false)}
	j.Memory = memory
	if err := format.Read(j, format.Named(formatName)); err != nil {
		return Profile{}, err
	}
	j.Log.Flush()
	if err := w.Close(); err != nil {
		return Profile{}, err
	}
	return Profile{stream.Bytes(), messages.String()}, nil
}

// Read reads text whose format must be detected.
func Read(t T, text string) Profile {
	t.Helper()
	p, err := TryRead(strings.NewReader(text), "", 16*spill.MiB)
	if err != nil {
		t.Fatalf("%v, reading:\n%.2000s", err, text)
	}
	return p
}

// Write returns the profile in the named format.
func (p Profile) Write(t T, formatName string) string {
	t.Helper()
	var text strings.Builder
	j := &render.Job{In: wire.NewReader(bytes.NewReader(p.Stream)), Out: bufio.NewWriter(&text), Log: diag.Discard()}
	j.Memory = 16 * spill.MiB
	if err := format.Named(formatName).Write(j); err != nil {
		t.Fatalf("writing %s: %v", formatName, err)
	}
	_ = j.Out.Flush() // a Builder cannot fail
	return text.String()
}

// Rows returns the profile's samples, as jsonl gives them.
func (p Profile) Rows(t T) (rows []testenv.Row) {
	t.Helper()
	for line := range strings.Lines(p.Write(t, "jsonl")) {
		var row testenv.Row
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		rows = append(rows, row)
	}
	return rows
}

// Tables returns the stream's sources and accounts.
func (p Profile) Tables(t T) *wire.Tables {
	t.Helper()
	r := wire.NewReader(bytes.NewReader(p.Stream))
	if err := r.Each(func(*wire.Sample) error { return nil }); err != nil {
		t.Fatalf("%v", err)
	}
	return r.Tables()
}
