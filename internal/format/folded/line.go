package folded

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/wire"
)

// line is a line of folded text, taken apart at its last word.
type line struct {
	stack   []byte
	weight  wire.Weight
	ignored bool // it is blank, or a comment
}

var errNoWeight = errors.New("no weight")

func parse(text []byte) (line, error) {
	text = bytes.TrimRight(text, " \t")
	// A root frame may begin with "#", as a thread's name may, so a comment needs more than that.
	comment, marked := bytes.CutPrefix(bytes.TrimLeft(text, " \t"), []byte("#"))
	if len(text) == 0 || marked && (len(comment) == 0 || bytes.IndexByte([]byte(" \t#"), comment[0]) >= 0) {
		return line{ignored: true}, nil
	}
	l, err := cutWeight(text)
	if marked && (errors.Is(err, errNoWeight) || isSetting(l.stack)) {
		return line{ignored: true}, nil
	}
	return l, err
}

// cutWeight splits off the number with which text ends, even if a colour code or a no-break space hides it.
func cutWeight(text []byte) (line, error) {
	l, err := cutLastWord(text)
	if errors.Is(err, errNoWeight) {
		if plain := ingest.Plain(text); len(plain) < len(text) {
			return cutLastWord(bytes.TrimRight(plain, " "))
		}
	}
	return l, err
}

func cutLastWord(text []byte) (line, error) {
	space := bytes.LastIndexAny(text, " \t")
	if space < 0 || space == len(text)-1 {
		return line{}, errNoWeight
	}
	stack, number := bytes.TrimRight(text[:space], " \t"), text[space+1:]
	if bytes.HasSuffix(stack, []byte(";")) {
		stack = text[:space] // the spaces are no padding, but all that the last frame has for a name
	}
	if len(bytes.Trim(number, "0123456789+-.,eE")) > 0 {
		return line{}, errNoWeight
	}
	weight, err := wire.ParseWeight(string(number))
	switch {
	case err == nil || errors.Is(err, wire.ErrOverflow):
		return line{stack: stack, weight: weight}, err
	case hasFrames(stack) && isNumberWithCommas(number):
		return line{stack: stack}, fmt.Errorf("the comma in the weight %s may mark decimals or thousands; "+
			"write weights with a point, and without grouping", number)
	}
	return line{}, errNoWeight
}

func isNumberWithCommas(text []byte) bool {
	digits := bytes.Trim(text, ",.")
	return len(digits) == len(text) && bytes.Contains(text, []byte(",")) && len(bytes.Trim(text, "0123456789,.")) == 0
}

// isSetting reports whether what comes before a number is like "interval:" or "rate =".
func isSetting(stack []byte) bool {
	return !bytes.Contains(stack, []byte(";")) &&
		(bytes.HasSuffix(stack, []byte(":")) || bytes.HasSuffix(stack, []byte("=")))
}

// hasFrames reports whether text has a semicolon as a stack does. In prose and code, a space follows it.
func hasFrames(text []byte) bool {
	semicolons := bytes.Count(text, []byte(";"))
	return semicolons > bytes.Count(text, []byte("; ")) || semicolons == 1 && bytes.HasSuffix(text, []byte("; "))
}
