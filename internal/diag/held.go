package diag

import (
	"slices"
	"strings"
)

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

// mostRemembered bounds [Log.Warnings].
const mostRemembered = 32

// Warnings flushes the Log, and returns the first warnings that it has had, even if it is quiet.
func (l *Log) Warnings() []string {
	l.Flush()
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.warnings)
}

func (l *Log) remember(m message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch last := len(l.warnings) - 1; {
	case len(l.warnings) == mostRemembered:
	case m.isWarning:
		l.warnings = append(l.warnings, m.text)
	case last >= 0 && strings.HasPrefix(m.text, " "): // an item of the warning's list
		l.warnings[last] += " " + strings.TrimSpace(m.text) + "."
	}
}

func (l *Log) say(m message) {
	l.remember(m)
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
