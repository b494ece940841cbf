package ingest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sync"
)

// MaxLine is the longest line of text that any reader takes, in bytes.
const MaxLine = 8 << 20

// LineTooLong returns the error for a line over [MaxLine].
func LineTooLong(number int64) error {
	return fmt.Errorf("line %d: longer than the limit of %d MiB", number, MaxLine>>20)
}

// Line is a line of text, good until the next one is read.
type Line struct {
	Text   []byte // without its LF or CRLF
	Number int64  // from 1
	Ended  bool   // false for a last line with no newline, which may have been cut
}

// EachLine calls visit with every line of the input.
func (in *Input) EachLine(visit func(Line) error) error {
	var long []byte
	for number := int64(1); ; number++ {
		text, err := in.Reader.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			for long = append(long[:0], text...); errors.Is(err, bufio.ErrBufferFull) && len(long) <= MaxLine; {
				text, err = in.Reader.ReadSlice('\n')
				long = append(long, text...)
			}
			text = long
		}
		switch {
		case len(text) > MaxLine:
			return LineTooLong(number)
		case err != nil && !errors.Is(err, io.EOF):
			return fmt.Errorf("line %d: %w", number, err)
		case len(text) == 0:
			return nil
		}
		if err := visit(Line{bytes.TrimRight(text, "\r\n"), number, err == nil}); err != nil {
			return err
		}
	}
}

// Plain returns a line without what terminals, web pages and editors add to it: colour
// codes, no-break spaces, and the byte order mark of a file that was joined to another.
func Plain(line []byte) []byte {
	if bytes.IndexByte(line, '\x1b') >= 0 {
		line = colour().ReplaceAll(line, nil)
	}
	if noBreakSpace := []byte("\u00a0"); bytes.Contains(line, noBreakSpace) {
		line = bytes.ReplaceAll(line, noBreakSpace, []byte(" "))
	}
	return bytes.TrimPrefix(line, []byte("\ufeff"))
}

var colour = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\x1b(\\[[0-9;]*[mK]|\\(B)") })
