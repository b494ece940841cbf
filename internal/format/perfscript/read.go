package perfscript

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/profpipe/profpipe/internal/ingest"
)

const (
	// bufferSize keeps the text in the processor's cache from read to parse.
	bufferSize = 128 << 10
	// idleDelay is how long a pipe must be quiet before its last sample is taken to be whole.
	idleDelay = 100 * time.Millisecond
)

// Read reads one row for each sample.
func Read(j *ingest.Job) error {
	p := newParser(j)
	buffer := make([]byte, 0, bufferSize)
	for {
		if len(buffer) == cap(buffer) {
			if len(buffer) > ingest.MaxLine {
				return ingest.LineTooLong(p.number + 1)
			}
			buffer = append(make([]byte, 0, min(4*len(buffer), ingest.MaxLine+1)), buffer...)
		}
		had := len(buffer)
		n, readErr := readSome(p, buffer[had:cap(buffer)])
		buffer = buffer[:had+n]
		if end := bytes.LastIndexByte(buffer[had:], '\n'); end >= 0 {
			if err := p.lines(buffer[:had+end+1]); err != nil {
				return err
			}
			buffer = buffer[:copy(buffer, buffer[had+end+1:])]
		}
		if errors.Is(readErr, io.EOF) {
			return p.finish(buffer)
		} else if readErr != nil {
			return fmt.Errorf("line %d: %w", p.number+1, readErr)
		}
	}
}

// readSome reads once. Only the next line shows that a sample on one line is
// over, so if none comes, the sample is written while the read still waits.
func readSome(p *parser, buffer []byte) (int, error) {
	j := p.job
	if j.Waiting == nil || !p.seemsWhole() || !j.Waiting() {
		return j.Reader.Read(buffer)
	}
	written := make(chan error, 1)
	timer := time.AfterFunc(idleDelay, func() { written <- p.endSample() })
	n, err := j.Reader.Read(buffer)
	if !timer.Stop() {
		if err := <-written; err != nil {
			return 0, err
		}
	}
	return n, err
}
