package stackdump

import (
	"slices"
	"strings"

	"github.com/profpipe/profpipe/wire"
)

// BCC and DTrace print a block of indented frames, and then the value on a line of its own.
// BCC puts the thread after the frames. DTrace puts a blank line before each stack of a key,
// and the key's other parts at a lesser indentation, with the value after them if they come last.

// dtraceIndent is that of DTrace's frames, unless a script sets another.
const dtraceIndent = 14

func (p *parser) blockLine(l line) error {
	// A number alone is the value of an empty stack, unless frames follow it at once: then it is a key.
	if l.text == "" && p.endsInBareNumber() {
		return p.endBlock(p.takePending())
	}
	margin, isDTrace := p.dtraceMargin, p.dtraceMargin > 0
	switch {
	case l.text == "" && !isDTrace && !p.mayBeDTraceKey():
		p.dropPending()
		return nil
	case l.text == "":
		return p.hold(l)
	case l.indent == 0 && len(p.pending) == 0:
		return nil // a script's own heading, or a program's output
	case l.indent == 0 && !isDTrace:
		p.unparsed(l.number, l.text)
		return nil
	case strings.HasPrefix(l.text, "value ") && strings.Contains(l.text, "- Distribution -"):
		p.histogram = p.blockRecord(p.takePending())
		return nil
	}
	hasFrames := len(p.pending) > 0
	if err := p.hold(l); err != nil {
		return err
	}
	switch {
	case !isDTrace && isDTraceFrame(l):
		p.dtraceMargin = l.indent
	case isNumber(l.text) && hasFrames, isDTrace && l.indent < margin && isNumber(lastWord(l.text)):
		return p.endBlock(p.takePending())
	}
	return nil
}

func isDTraceFrame(l line) bool {
	return strings.Contains(l.text, "`") || l.indent == dtraceIndent && strings.HasPrefix(l.text, "0x")
}

// mayBeDTraceKey reports whether what is pending could be the start of a key whose first stack is empty.
func (p *parser) mayBeDTraceKey() bool {
	return len(p.pending) > 0 && len(p.pending) < 3 && p.pending[0].indent == 2 && p.sawDTrace
}

// endsInBareNumber reports whether the only pending line is a value, with perhaps DTrace's keys before it.
func (p *parser) endsInBareNumber() bool {
	if len(p.pending) != 1 || p.inMap {
		return false
	}
	text := p.pending[0].text
	return isNumber(text) || p.sawDTrace && strings.Contains(text, "  ") && isNumber(lastWord(text))
}

// endBlock takes lines of which the last ends in the value.
func (p *parser) endBlock(lines []line) error {
	last := &lines[len(lines)-1]
	digits := lastWord(last.text)
	value, err := wire.ParseWeight(digits)
	if err != nil {
		p.unparsed(last.number, last.text)
		return nil
	}
	last.text = strings.TrimSpace(strings.TrimSuffix(last.text, digits))
	r := p.blockRecord(lines)
	r.value = value
	return p.emit(r)
}

func (p *parser) blockRecord(lines []line) *record {
	first := slices.IndexFunc(lines, isDTraceFrame)
	switch {
	case first >= 0:
		p.sawDTrace = true
		return dtraceRecord(lines, lines[first].indent)
	case p.sawDTrace:
		return dtraceRecord(lines, dtraceIndent)
	}
	return bccRecord(slices.DeleteFunc(lines, func(l line) bool { return l.text == "" }), p.banner.namesThreads)
}

func dtraceRecord(lines []line, margin int) *record {
	r := &record{}
	var stack []string
	for _, l := range append(lines, line{}) {
		if l.text != "" && l.indent >= margin && !isNumber(l.text) {
			stack = append(stack, l.text)
			r.unmistakable = r.unmistakable || strings.Contains(l.text, "`") && strings.Contains(l.text, "0x")
			continue
		}
		if stack != nil {
			r.stacks = append(r.stacks, stack)
		}
		stack = nil
		for key := range strings.SplitSeq(l.text, "  ") {
			r.addKey(key)
		}
	}
	return r
}

// wakeDelimiter stands between a thread that slept and the one that woke it, as in offwaketime's folded output.
const wakeDelimiter = "--"

func bccRecord(lines []line, namesThreads bool) *record {
	r := &record{}
	if last := len(lines) - 1; last >= 0 && r.takeThread(lines[last], lines[0].indent, namesThreads) {
		lines = lines[:last]
	}
	var stack []string
	for _, l := range append(lines, line{text: "-"}) {
		first, rest, _ := strings.Cut(l.text, " ")
		isDash := first == "-" || first == "--"
		switch {
		case first == "waker:" || first == "target:":
			comm, _ := cutPID(strings.TrimSpace(rest))
			r.labels = append(r.labels, wire.Label{Key: strings.TrimSuffix(first, ":"), Text: comm})
		case !isDash:
			stack = append(stack, l.text)
		case rest != "":
			r.stacks, stack = append(r.stacks, stack, []string{wakeDelimiter}), nil
		case stack != nil: // between the kernel's frames and the user's
			r.stacks, stack = append(r.stacks, stack), nil
		}
	}
	return r
}

// takeThread reports whether the last line of a stack names its thread, and if so takes that.
func (r *record) takeThread(l line, frameIndent int, namesThreads bool) bool {
	first, rest, _ := strings.Cut(l.text, " ")
	name := l.text
	switch {
	case rest != "" && (first == "-" || first == "target:" || first == "waker:"):
		name, r.unmistakable = strings.TrimSpace(rest), strings.HasPrefix(rest, " ")
	case l.indent > frameIndent: // stackcount
	case strings.HasSuffix(name, "]") && isNumber(strings.Trim(lastWord(name), "[]")):
	case !namesThreads: // the first versions printed a bare name
		return false
	}
	comm, pid := cutPID(name)
	// Some versions let Python print the bytes' quotes.
	if inner, ok := strings.CutPrefix(comm, "b'"); ok && strings.HasSuffix(inner, "'") {
		comm = strings.TrimSuffix(inner, "'")
	}
	r.thread.Comm, r.thread.PID = wire.Some(comm), pid
	return true
}

// cutPID splits "comm (12)", "comm [12]" and "comm 12".
func cutPID(text string) (comm string, pid wire.Opt[wire.PID]) {
	word := lastWord(text)
	pid = parsePID(strings.Trim(word, "()[]"))
	if !pid.Known {
		return text, pid
	}
	return strings.TrimSpace(strings.TrimSuffix(text, word)), pid
}
