// Package formattest reads and writes by the table of formats, as the commands
// do, and checks the sample files against their answers.
package formattest

import (
	"encoding/json"
	"io"
	"os"
	"strings"

	"github.com/profpipe/profpipe/internal/format"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
	"github.com/profpipe/profpipe/wire"
)

// Profile is what reading an input gave.
type Profile struct {
	Stream   []byte
	Messages string
}

// ReadInput reads an input as the named format, or as that which is detected if the name is "".
func ReadInput(in *ingest.Input, formatName string, o ingest.Options) (p Profile, err error) {
	p.Stream, p.Messages, err = streamtest.RunReader(func(j *ingest.Job) error {
		return format.NewTable().Read(j, format.NewTable().Named(formatName))
	}, in, o)
	return p, err
}

// TryRead is [ReadInput] for a pipe.
func TryRead(in io.Reader, formatName string, memory spill.Bytes) (Profile, error) {
	return ReadInput(ingest.NewInput("in", in), formatName, ingest.Options{Memory: memory})
}

// Read reads text whose format must be detected.
func Read(t streamtest.T, text string) Profile {
	t.Helper()
	p, err := TryRead(strings.NewReader(text), "", 16*spill.MiB)
	if err != nil {
		t.Fatalf("%v, reading:\n%.2000s", err, text)
	}
	return p
}

// Write returns the profile in the named format.
func (p Profile) Write(t streamtest.T, formatName string) string {
	t.Helper()
	output, _, err := streamtest.RunWriter(format.NewTable().Named(formatName).Write,
		render.Options{Memory: 16 * spill.MiB}, p.Stream)
	if err != nil {
		t.Fatalf("writing %s: %v", formatName, err)
	}
	return string(output)
}

// Parse returns the profile by value.
func (p Profile) Parse(t streamtest.T) streamtest.Reading {
	t.Helper()
	got, err := streamtest.NewReading(p.Stream, p.Messages)
	streamtest.Must(t, err)
	return got
}

// Rows returns the profile's samples, as jsonl gives them.
func (p Profile) Rows(t streamtest.T) (rows []testenv.Row) {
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

// Tables returns the stream's tables as they are at its end.
func (p Profile) Tables(t streamtest.T) *wire.Tables {
	t.Helper()
	r := streamtest.NewReader(p.Stream)
	streamtest.Must(t, r.Each(func(*wire.Sample) error { return nil }))
	return r.Tables()
}

// File returns the content of a file.
func File(t streamtest.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	streamtest.Must(t, err)
	return string(text)
}
