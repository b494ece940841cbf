package perfscript

import (
	"bytes"
	"errors"
	"io"

	"github.com/profpipe/profpipe/internal/format/ingest"
)

const (
	chunkSize = 256 << 10
	// chunksInFlight lets the scanner run a little ahead of the parser, on any number of cores.
	chunksInFlight = 8
	// maxChunkLines bounds the index of a chunk whose lines are very short.
	maxChunkLines = chunkSize / 16
)

// chunk is a run of whole lines. At the end of the input, and only there, text goes on past them.
type chunk struct {
	text  []byte
	lines []scannedLine
	err   error // what ended the input
}

// scannedLine is a line with its newline, and its fingerprint if it begins with a tab.
// If it has a repeat, it is all the lines of that.
type scannedLine struct {
	fingerprint
	repeat repeat
	end    uint32
}

var errLineTooLong = errors.New("line too long")

// scanner does, on a goroutine of its own, all that needs no context: it reads
// and decompresses, finds the lines, and takes their fingerprints.
type scanner struct {
	in     *ingest.Input
	hasher hasher
	full   chan *chunk
	free   chan *chunk
	stop   chan struct{}
	finder *repeatFinder
	carry  []byte // read, but in no chunk yet
	err    error
}

// startScanner reads in until its end, or until stop is closed. Each chunk from full must go back to free.
func startScanner(in *ingest.Input, h hasher) *scanner {
	s := &scanner{
		in: in, hasher: h, finder: &repeatFinder{}, stop: make(chan struct{}),
		full: make(chan *chunk, chunksInFlight), free: make(chan *chunk, chunksInFlight),
	}
	go s.run()
	return s
}

func (s *scanner) run() {
	var idle []*chunk
	lent := 0
	for {
		c := &chunk{}
		if n := len(idle); n > 0 {
			c, idle = idle[n-1], idle[:n-1]
		}
		s.fill(c)
		alone := s.index(c)
		last := c.err != nil // the chunk is the parser's once it is sent
		s.full <- c
		if last {
			return
		}
		for lent++; lent == chunksInFlight || lent > 0 && (alone || len(s.free) > 0); lent-- {
			select {
			case back := <-s.free:
				if cap(back.text) <= chunkSize {
					idle = append(idle, back)
				}
			case <-s.stop:
				return
			}
		}
	}
}

// fill reads until the chunk has a whole line, and is full or more would have to be waited for.
func (s *scanner) fill(c *chunk) {
	text := append(withRoom(c.text[:0], len(s.carry)), s.carry...)
	hasLine := bytes.IndexByte(text, '\n') >= 0
	for s.err == nil && (!hasLine || len(text) < chunkSize && (s.in.Waiting == nil || !s.in.Waiting())) {
		if len(text) > ingest.MaxLine {
			s.err = errLineTooLong
			break
		}
		text = withRoom(text, 1)
		var n int
		n, s.err = s.in.Reader.Read(text[len(text):min(cap(text), len(text)+chunkSize)])
		hasLine = hasLine || bytes.IndexByte(text[len(text):len(text)+n], '\n') >= 0
		text = text[:len(text)+n]
	}
	c.text = text
}

// withRoom grows text in steps that pass through chunkSize, so that a small input costs little.
func withRoom(text []byte, more int) []byte {
	size := chunkSize / 64
	if len(text)+more <= cap(text) {
		return text
	}
	for size < len(text)+more {
		size *= 4
	}
	return append(make([]byte, 0, min(size, ingest.MaxLine+1)), text...)
}

// index finds a chunk's lines, and reports whether the parser must be done with it before more is read.
// That holds for a large one, and where a recording may end: a decompressor writes to its account.
func (s *scanner) index(c *chunk) (alone bool) {
	text, lines := c.text, c.lines[:0]
	s.finder.reset()
	var at position
	for len(lines) < maxChunkLines {
		length := bytes.IndexByte(text[at.offset:], '\n') + 1
		if length == 0 {
			break
		}
		next := position{at.offset + uint32(length), at.line + 1}
		line := text[at.offset:next.offset]
		if line[0] != '\t' {
			s.finder.endChain(at, length == 1)
			alone = alone || line[0] == '#' && index(line, firstPreambleKey) >= 0
			lines = append(lines, scannedLine{end: next.offset})
			at = next
			continue
		}
		key := s.hasher.of(line, inChain)
		lines = append(lines, scannedLine{fingerprint: key, end: next.offset})
		r, repeated := s.finder.find(text, key, at.offset, next)
		at = position{next.offset + repeated, next.line + r.lines}
		if r.lines > 0 {
			lines = append(lines, scannedLine{repeat: r, end: at.offset})
		}
	}
	c.lines = lines
	if s.err != nil && len(lines) < maxChunkLines {
		c.err = s.err
	} else {
		s.carry = append(s.carry[:0], text[at.offset:]...)
		c.text = text[:at.offset]
	}
	return alone || cap(text) > chunkSize
}

// line returns the text of one of the chunk's lines.
func (c *chunk) line(i int) []byte {
	if i == 0 {
		return c.text[:c.lines[0].end]
	}
	return c.text[c.lines[i-1].end:c.lines[i].end]
}

// rest returns what follows the last line.
func (c *chunk) rest() []byte {
	if len(c.lines) == 0 {
		return c.text
	}
	return c.text[c.lines[len(c.lines)-1].end:]
}

func (c *chunk) atEnd() bool { return errors.Is(c.err, io.EOF) }
