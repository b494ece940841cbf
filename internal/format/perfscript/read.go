package perfscript

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/profpipe/profpipe/internal/format/ingest"
)

// idleDelay is how long a pipe must be quiet before its last sample is taken to be whole.
const idleDelay = 100 * time.Millisecond

// Read reads one row for each sample.
func Read(j *ingest.Job) error {
	l, err := survey(j.Input)
	if err != nil {
		return err
	}
	p := newParser(j, l)
	defer j.Out.Tables().OnReset(p.forget)()
	s := startScanner(j.Input, p.stack.cache.hasher)
	defer close(s.stop)
	for {
		c, err := nextChunk(s, p)
		if err == nil {
			err = p.chunk(c)
		}
		switch {
		case err != nil:
			return err
		case c.atEnd():
			return p.finish(c.rest())
		case errors.Is(c.err, errLineTooLong):
			return ingest.LineTooLong(p.number + 1)
		case c.err != nil:
			return fmt.Errorf("line %d: %w", p.number+1, c.err)
		}
		s.free <- c
	}
}

// nextChunk waits for more text. Only the next line shows that a sample on one
// line is over, so if none comes, the sample is written in the meantime.
func nextChunk(s *scanner, p *parser) (*chunk, error) {
	if p.job.Waiting == nil || len(s.full) > 0 {
		return <-s.full, nil
	}
	if err := p.job.Out.Drain(); err != nil {
		return nil, err
	}
	if p.seemsWhole() {
		select {
		case c := <-s.full:
			return c, nil
		case <-time.After(idleDelay):
			if err := cmp.Or(p.endSample(), p.job.Out.Drain()); err != nil {
				return nil, err
			}
		}
	}
	return <-s.full, nil
}
