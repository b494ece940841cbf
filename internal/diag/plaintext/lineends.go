package plaintext

import (
	"bytes"

	"golang.org/x/text/transform"
)

// lineEnds turns CRLF and a lone CR into LF, and drops byte order marks.
// A CR becomes an LF at once, so that a line of a live pipe does not wait for the next.
type lineEnds struct {
	afterCR bool // the LF of a CRLF has been written already
}

func (l *lineEnds) Reset() { l.afterCR = false }

func (l *lineEnds) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	for read < len(src) {
		if written == len(dst) {
			return written, read, transform.ErrShortDst
		}
		rest := src[read:]
		afterCR := l.afterCR
		switch {
		case afterCR && rest[0] == '\n':
			l.afterCR = false
			read++
		case afterCR && bytes.HasPrefix(rest, []byte("\r\n")): // the file was converted to CRLF twice
			read++
		case !atEOF && (afterCR && string(rest) == "\r" || isPartOfMark(rest)):
			return written, read, transform.ErrShortSrc
		case bytes.HasPrefix(rest, []byte(mark)):
			read += len(mark)
		case rest[0] == '\r':
			dst[written] = '\n'
			l.afterCR = true
			written++
			read++
		default:
			n := copy(dst[written:], rest[:1+plainLength(rest[1:])])
			l.afterCR = false
			written += n
			read += n
		}
	}
	return written, read, nil
}

func isPartOfMark(text []byte) bool {
	return len(text) < len(mark) && string(text) == mark[:len(text)]
}

// plainLength returns how many bytes at the start of text need no change.
func plainLength(text []byte) int {
	for _, special := range [...]byte{'\r', mark[0]} {
		if i := bytes.IndexByte(text, special); i >= 0 {
			text = text[:i]
		}
	}
	return len(text)
}
