package folded

import (
	"bytes"
	"errors"
	"regexp"
	"sync"
	"unicode"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/wire"
)

// Weigh takes text in which most lines are stacks. Much other text has lines that
// end in a number, so those count only as far as what comes before it is like code.
func Weigh(text []byte) ingest.Evidence {
	if bytes.IndexByte(text, 0) >= 0 {
		return ingest.Evidence{}
	}
	var c census
	paste := findPaste(text)
	for line := range ingest.Lines(text) {
		c.add(paste.Clean(line))
	}
	own := c.stacks + c.symbols
	evidence := ingest.Evidence{Lines: own}
	// A thread whose name has spaces gives one phrase at most, and stacks too.
	mostlyStacks := c.stacks > 0 && 2*own >= 2*c.others+c.phrases && 4*c.stacks >= c.symbols
	switch {
	case mostlyStacks && c.unmistakable && own > c.others+c.phrases:
		evidence.Confidence = ingest.Sure
	case mostlyStacks:
		evidence.Confidence = ingest.Maybe
	case c.isFlatProfile():
		evidence.Confidence = ingest.Faint
	}
	return evidence
}

// census counts the lines of a text by what they look like.
type census struct {
	stacks   int // several frames and a number
	symbols  int // one function's name and a number
	phrases  int // other words and a number
	comments int
	others   int

	unmistakable bool // some stack cannot be a line of perf script, whose comm may hold ";" too

	// Of the symbols:
	zeros, aligned int
	counting       int // those that repeat the name before, with a larger number
	last           line
}

func (c *census) add(text []byte) {
	l, err := parse(text)
	switch {
	case l.ignored && len(bytes.TrimSpace(text)) == 0:
	case l.ignored:
		c.comments++
	case errors.Is(err, errNoWeight), isSetting(l.stack):
		c.others++
	case isStack(l.stack):
		c.stacks++
		c.unmistakable = c.unmistakable || !bytes.Contains(text, []byte(": ")) && text[len(text)-1] != ' '
	case isSymbol(withoutBase(l.stack)):
		c.addSymbol(l, text)
	default:
		c.phrases++
	}
}

func (c *census) addSymbol(l line, text []byte) {
	c.symbols++
	if l.weight == (wire.Weight{}) && len(withoutBase(l.stack)) == len(l.stack) {
		c.zeros++
	}
	if bytes.Contains(bytes.TrimSpace(text), []byte("  ")) {
		c.aligned++
	}
	if bytes.Equal(l.stack, c.last.stack) && l.weight.Compare(c.last.weight) > 0 {
		c.counting++
	}
	c.last = l
}

// isFlatProfile reports whether lines of one frame each are a profile. Tables of counters, such as
// /proc/vmstat, have the same form, but a profiler lists nothing that it never saw, and lines nothing up.
func (c *census) isFlatProfile() bool {
	const fewComments = 5
	lines := c.stacks + c.symbols
	hasStrays := 20*c.others > lines || 2*c.phrases > lines
	isTable := c.zeros >= 2 && 10*c.zeros > lines || 2*c.aligned > lines
	isSettings := c.comments > lines+fewComments
	isProgress := c.counting >= 3 && 10*(c.counting+1) >= 9*lines // "step 1", "step 2"
	return lines > 0 && !hasStrays && !isTable && !isSettings && !isProgress
}

func isStack(text []byte) bool {
	root, _, _ := bytes.Cut(text, []byte(";"))
	isLog := bytes.ContainsAny(root, ":-") && timestamp().Match(root)
	isColoured := bytes.Contains(root, []byte("\x1b[")) && !hasFrames(ingest.Plain(text))
	return hasFrames(text) && !isLog && !isColoured && !bytes.HasSuffix(text, []byte(" ="))
}

var timestamp = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\d\d:\d\d:\d\d|^\W?\d{4}-\d\d-\d\d`)
})

// isSymbol reports whether text could be the name of a function or thread, with no word of a sentence in it.
func isSymbol(text []byte) bool {
	if len(text) == 0 {
		return true // the weight of the samples with no stack
	}
	isCode := bytes.Contains(text, []byte("::")) || text[len(text)-1] == ')'
	return (isCode || !bytes.ContainsAny(text, " \t")) && bytes.ContainsFunc(text, unicode.IsLetter)
}

// findPaste finds the margin that all stacks share. One space is not taken for that, as a thread's name may have it.
func findPaste(text []byte) ingest.Paste {
	var margin []byte
	stacks := 0
	decorated := bytes.HasPrefix(bytes.TrimLeft(text, " "), []byte("\u00a0"))
	for line := range ingest.Lines(text) {
		if !bytes.Contains(line, []byte(";")) {
			continue
		}
		indentation := ingest.Indentation(ingest.Paste{Decorated: decorated}.Clean(line))
		if stacks == 0 || stacks == 1 && len(margin) == 0 { // a selection may begin after the first line's margin
			margin = indentation
		}
		for !bytes.HasPrefix(indentation, margin) {
			margin = margin[:len(margin)-1]
		}
		stacks++
		if stacks > 1 && len(margin) == 0 {
			break
		}
	}
	if string(margin) == " " {
		margin = nil
	}
	return ingest.Paste{Margin: string(margin), Decorated: decorated}
}
