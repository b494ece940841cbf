package folded

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/profpipe/profpipe/internal/format/ingest"
)

// Differential text, as difffolded.pl and prof-cmp write it, has two weights on each line.
// A name may end in a number too, so no line can tell that by itself.

// cutBase splits the first of two weights off what [parse] took for a stack.
func cutBase(stack []byte) (line, bool) {
	l, err := cutWeight(stack)
	return l, err == nil
}

// withoutBase returns a stack without a number at its end.
func withoutBase(stack []byte) []byte {
	if l, ok := cutBase(stack); ok {
		return l.stack
	}
	return stack
}

// columnSurvey is what the first lines of a text say of how many weights each has.
type columnSurvey struct {
	double   int    // lines that end in two numbers
	single   int    // stacks that end in one
	repeated []byte // a stack that comes twice, if the lines have two weights
	spaced   bool   // some name has a space, even so
}

func surveyColumns(text []byte) columnSurvey {
	var s columnSurvey
	var lone [][]byte // lines of one frame and one number
	seen, roots := map[string]bool{}, map[string]bool{}
	for raw := range bytes.Lines(text) {
		raw, ended := bytes.CutSuffix(raw, []byte("\n"))
		l, err := parse(raw)
		if l.ignored || err != nil {
			continue
		}
		base, isDouble := cutBase(l.stack)
		switch {
		case isDouble:
			if seen[string(base.stack)] {
				s.repeated = base.stack
			}
			root, _, _ := bytes.Cut(base.stack, []byte(";"))
			seen[string(base.stack)], roots[string(root)] = true, true
			s.spaced = s.spaced || bytes.ContainsAny(base.stack, " \t")
			s.double++
		case !ended && s.double > 2 && s.single == 0:
			// The text was cut after the first weight.
		case isStack(l.stack):
			s.single++
			return s
		default:
			lone = append(lone, l.stack)
		}
	}
	for _, name := range lone {
		// The others may have strayed in from a log.
		if roots[string(name)] || isSymbol(name) || len(lone) >= s.double {
			s.single++
		}
	}
	return s
}

var errColumns = errors.New(
	"read it with prof-read --columns 1 if names end in numbers, or --columns 2 for differential text")

// countColumns returns how many weights the lines of an input have.
func countColumns(in *ingest.Input) (int, error) {
	text, err := in.PeekLines(func(text []byte) bool { return surveyColumns(text).single > 0 })
	if err != nil {
		return 0, err
	}
	switch s := surveyColumns(text); {
	case s.single > 0, s.double == 0, s.double == 1 && s.spaced:
		return 1, nil
	case s.repeated != nil:
		return 0, fmt.Errorf("every line ends in two numbers, as in two-column text, but that lists no stack twice, "+
			"and this has %.80q again; %w", s.repeated, errColumns)
	}
	return 2, nil
}
