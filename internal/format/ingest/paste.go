package ingest

import (
	"bufio"
	"bytes"
	"errors"
	"regexp"
	"sync"
)

// Paste is what a ticket, a mail or a terminal added to text on its way. A
// reader finds it in the head of its input, and has it taken off every line.
type Paste struct {
	Margin    string // the indentation or quoting before each line
	Decorated bool   // it has what [Plain] removes
}

// Clean returns a line, given without its newline, as it was before it was pasted.
func (p Paste) Clean(line []byte) []byte {
	if p.Decorated {
		line = Plain(line)
	}
	if len(line) < len(p.Margin) && string(line) == p.Margin[:len(line)] {
		return nil // a blank line, whose margin lost its last spaces
	}
	return bytes.TrimPrefix(line, []byte(p.Margin))
}

// Indentation returns the start of a line that could be a margin.
func Indentation(line []byte) []byte {
	return line[:len(line)-len(bytes.TrimLeft(line, " \t>"))]
}

// Plain returns a line without the colour codes and no-break spaces that terminals and web pages add to it.
func Plain(line []byte) []byte {
	if bytes.IndexByte(line, '\x1b') >= 0 {
		line = colour().ReplaceAll(line, nil)
	}
	if noBreakSpace := []byte("\u00a0"); bytes.Contains(line, noBreakSpace) {
		line = bytes.ReplaceAll(line, noBreakSpace, []byte(" "))
	}
	return line
}

var colour = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\x1b(\\[[0-9;]*[mK]|\\(B)") })

// Unpaste makes the input give its lines clean.
func (in *Input) Unpaste(p Paste) {
	if p != (Paste{}) {
		in.Through(&cleaner{paste: p, source: in.Reader})
	}
}

// cleaner is the reader behind [Input.Unpaste].
type cleaner struct {
	paste   Paste
	source  *bufio.Reader
	clean   bytes.Buffer
	midLine bool // the last piece was the start of a line too long for the source's buffer
	err     error
}

func (c *cleaner) Read(buffer []byte) (int, error) {
	for c.err == nil && (c.clean.Len() == 0 || c.clean.Len() < len(buffer) && c.hasLine()) {
		c.cleanLine()
	}
	if c.clean.Len() == 0 {
		return 0, c.err
	}
	return c.clean.Read(buffer)
}

// hasLine reports whether another line can be had without waiting for it.
func (c *cleaner) hasLine() bool {
	buffered, _ := c.source.Peek(c.source.Buffered())
	return bytes.IndexByte(buffered, '\n') >= 0
}

func (c *cleaner) cleanLine() {
	piece, err := c.source.ReadSlice('\n')
	line, ended := bytes.CutSuffix(piece, []byte("\n"))
	if !c.midLine {
		line = c.paste.Clean(line)
	}
	c.clean.Write(line)
	if ended {
		c.clean.WriteByte('\n')
	}
	c.midLine = errors.Is(err, bufio.ErrBufferFull)
	if !c.midLine {
		c.err = err
	}
}
