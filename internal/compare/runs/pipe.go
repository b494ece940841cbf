package runs

import (
	"errors"
	"io"

	"github.com/profpipe/profpipe/internal/spill/spool"
	"github.com/profpipe/profpipe/wire"
)

var errConsumerEnded = errors.New("the next stage ended")

// Pipe joins two stages within one process: it runs produce beside consume, which reads what
// produce writes. It returns when both have ended, with the error of the one that failed first.
func Pipe(produce func(*wire.Writer) error, consume func(*wire.Reader) error) error {
	in, out := io.Pipe()
	produced := make(chan error)
	go func() {
		err := writeStream(out, produce)
		out.CloseWithError(err)
		produced <- err
	}()
	consumed := consume(wire.NewReader(in))
	in.CloseWithError(errConsumerEnded)
	if err := <-produced; err != nil && !errors.Is(err, errConsumerEnded) {
		return err
	}
	return consumed
}

// Join is a way to run two stages, such as [Pipe].
type Join func(produce func(*wire.Writer) error, consume func(*wire.Reader) error) error

// inTurn is [Pipe] for a small budget. The stream waits in a temporary file,
// so that the two stages do not hold their tables at the same time.
func inTurn(produce func(*wire.Writer) error, consume func(*wire.Reader) error) error {
	stream, err := spoolStream(produce)
	if err != nil {
		return err
	}
	return stream.passTo(consume)
}

// spooledStream is the output of a stage, which waits for the next.
type spooledStream struct{ *spool.Buffer }

func spoolStream(produce func(*wire.Writer) error) (spooledStream, error) {
	stream := spooledStream{spool.New(0)}
	err := writeStream(stream, produce)
	if err != nil {
		stream.Close()
	}
	return stream, err
}

// passTo uses the stream up.
func (s spooledStream) passTo(consume func(*wire.Reader) error) error {
	defer s.Close()
	return consume(wire.NewReader(s.Reader()))
}

func writeStream(out io.Writer, produce func(*wire.Writer) error) error {
	w, err := wire.NewWriterLevel(out, wire.NoCompression)
	if err != nil {
		return err
	}
	if err := produce(w); err != nil {
		return err
	}
	return w.Close()
}
