package diag

import "slices"

// message is a note or a warning that has not been printed yet.
type message struct {
	text      string
	isWarning bool
}

// NewHeld returns a Log that keeps its notes and warnings until [Log.PassTo].
// It is for a command that puts its warnings in its output too.
func NewHeld() *Log {
	l := Discard()
	l.holds = true
	return l
}

// mostHeld is far more than anyone reads.
const mostHeld = 1000

func (l *Log) say(m message) {
	switch {
	case l.holds:
		l.mu.Lock()
		defer l.mu.Unlock()
		if len(l.held) < mostHeld && !slices.Contains(l.held, m) {
			l.held = append(l.held, m)
		}
	case l.quiet:
	case m.isWarning:
		l.print("warning: " + m.text)
	default:
		l.print(m.text)
	}
}

// PassTo gives the distinct messages that l has kept to another Log, and returns the warnings among them.
func (l *Log) PassTo(to *Log) (warnings []string) {
	l.Flush()
	l.mu.Lock()
	held := l.held
	l.held = nil
	l.mu.Unlock()
	for _, m := range held {
		to.say(m)
		if m.isWarning {
			warnings = append(warnings, m.text)
		}
	}
	return warnings
}
