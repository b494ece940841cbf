package perfscript

import "bytes"

// With 2>&1, what perf writes to stderr lands wherever its stdout was last
// flushed: inside a call chain, or in the middle of a line.

// messages takes perf's own messages out of the text, and mends the line that they broke.
type messages struct {
	active      bool // the line before was part of a message
	blankIsOurs bool
	headingOnly bool   // "Warning:" still awaits its text
	broken      []byte // the start of a line
}

const warningHeading = "Warning:"

// warningLine is a line of one of the warnings in perf's util/session.c.
type warningLine struct {
	start      string // after any number
	blankAfter bool
	matters    bool // it says that samples are missing or out of place
}

var warningLines = [...]warningLine{
	{"Processed ", true, true},
	{"Check IO/CPU overload!", true, false},
	{"AUX data ", true, true},
	{"Are you running a KVM guest", true, false},
	{"Reloading kvm_intel module", false, false},
	{"will reduce the gaps", true, false},
	{"Found ", true, true},
	{"Is this an older tool", true, false},
	{"If that is not the case", true, false},
	{"Consider reporting to", true, false},
	{" samples with id not present", false, true},
	{" out of order events", false, true},
	{" out of ", true, true},
	{" unprocessable samples", false, true},
	{"Do you have a KVM guest", false, false},
	{" instruction trace errors", false, true},
	{" map information files", false, false},
	{"not processed, if there", false, false},
	{"will not be resolved", false, false},
	{"threads by running with", false, false},
	{"to a file.", false, false},
	{"The time limit to process", false, false},
	{"Increase it by", false, false},
}

// notices are messages of one line, by their start and end.
var notices = [...]struct{ start, end string }{
	{"Failed to open ", ", continuing without symbols"},
	{"no symbols found in ", ", maybe install a debug package?"},
	{"No kallsyms or vmlinux with build-id ", " was found"},
	{"[ perf record: ", " ]"},
	{"'trace' not valid for ", ". Ignoring."},
}

// findMessage returns where in a line a message begins, or -1.
func findMessage(line []byte) int {
	if len(line) == 0 || line[len(line)-1] == ' ' || line[len(line)-1] == ')' {
		return -1 // as nearly all lines end
	}
	if hasSuffix(line, warningHeading) {
		return len(line) - len(warningHeading)
	}
	for _, n := range notices {
		if hasSuffix(line, n.end) {
			if i := bytes.LastIndex(line, []byte(n.start)); i >= 0 {
				return i
			}
			if (line[0] == '/' || line[0] == '[') && index(line, " with build id ") > 0 {
				return 0
			}
		}
	}
	return -1
}

type verdict uint8

const (
	notMessage verdict = iota
	plainMessage
	graveMessage // to be passed on
)

// take reports whether a line, or the end of it, is part of a message.
func (m *messages) take(line []byte) verdict {
	if i := findMessage(line); i >= 0 {
		m.broken = append(m.broken, line[:i]...)
		m.active, m.blankIsOurs, m.headingOnly = true, false, hasSuffix(line, warningHeading)
		return plainMessage
	}
	if !m.active {
		return notMessage
	}
	if len(line) == 0 && m.blankIsOurs {
		m.blankIsOurs = false
		return plainMessage
	}
	text := bytes.TrimLeft(line, "0123456789")
	for _, w := range warningLines {
		if hasPrefix(text, w.start) {
			m.blankIsOurs, m.headingOnly = w.blankAfter, false
			if w.matters {
				return graveMessage
			}
			return plainMessage
		}
	}
	if m.headingOnly && len(line) > 0 && line[0] != '\t' && parseHeader(line, 0).trust < likely {
		m.blankIsOurs, m.headingOnly = true, false
		return graveMessage
	}
	m.active = false
	return notMessage
}

// mend returns line with the start that a message cut off it. It is good until the next call of take.
func (m *messages) mend(line []byte) []byte {
	line = append(m.broken, line...)
	m.broken = line[:0]
	return line
}
