package streamtest

import (
	"bytes"
	"strings"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/wire"
)

// Pipe returns an input that can only be read in order.
func Pipe[Bytes string | []byte](data Bytes) *ingest.Input {
	return ingest.NewInput("in", bytes.NewReader([]byte(data)))
}

// File returns an input that can also be read at random.
func File(data []byte) *ingest.Input {
	in := Pipe(data)
	in.At, in.Size = bytes.NewReader(data), int64(len(data))
	return in
}

// RunReader returns the stream that a job makes of an input, and its messages.
// If it fails, the stream holds what was written until then.
func RunReader(
	run func(*ingest.Job) error, in *ingest.Input, o ingest.Options,
) (stream []byte, messages string, err error) {
	var said strings.Builder
	log := diag.New(&said, "read", false)
	stream, err = Build(func(w *wire.Writer) error { return run(&ingest.Job{Options: o, Input: in, Out: w, Log: log}) })
	log.Flush()
	return stream, said.String(), err
}

// Reading is what a reader made of an input.
type Reading struct {
	Stream
	Account     wire.Account // of all sources
	Generations uint64
	Messages    string
}

// NewReading returns the content of a stream, with the messages that came with it.
func NewReading(stream []byte, messages string) (Reading, error) {
	r := NewReader(stream)
	before := r.Tables().Generation()
	s, err := Read(r)
	return Reading{s, r.Tables().TotalAccount(), r.Tables().Generation() - before, messages}, err
}

// ReadAs runs the reader of the named format.
func ReadAs(format string, read func(*ingest.Job) error, in *ingest.Input, o ingest.Options) (Reading, error) {
	stream, messages, readErr := RunReader(func(j *ingest.Job) error { return j.Run(format, read) }, in, o)
	got, err := NewReading(stream, messages)
	if err != nil {
		panic(err) // a test that expects the reader to fail must not pass over a damaged stream
	}
	return got, readErr
}
