// Package diag writes a command's messages, and marks the errors that choose
// its exit status.
package diag

import (
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/profpipe/profpipe/internal/diag/safetext"
)

// Log writes messages, each line prefixed with the command's name and with
// control characters escaped. It is safe for concurrent use.
type Log struct {
	out   io.Writer
	name  string
	quiet bool
	holds bool // see NewHeld

	mu       sync.Mutex
	repeats  map[string]*repeat
	order    []*repeat
	held     []message
	warnings []string
	progress bool // a progress line is on the screen
}

type repeat struct {
	first string
	more  uint64
}

// New returns a Log. A quiet one prints only errors.
func New(out io.Writer, name string, quiet bool) *Log {
	return &Log{out: out, name: name, quiet: quiet, repeats: map[string]*repeat{}}
}

// Discard returns a Log that prints nothing.
func Discard() *Log { return New(io.Discard, "", true) }

// IsQuiet reports whether the Log prints only errors.
func (l *Log) IsQuiet() bool { return l.quiet }

// Notef says something that the user asked for or should know, and that is no fault.
func (l *Log) Notef(format string, args ...any) {
	l.say(message{text: fmt.Sprintf(format, args...)})
}

// Warnf warns at once.
func (l *Log) Warnf(format string, args ...any) {
	l.say(message{text: fmt.Sprintf(format, args...), isWarning: true})
}

// Repeatf is Warnf for what may happen many times. Of the warnings that share a
// format, Flush prints the first, and how many more there were.
func (l *Log) Repeatf(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if r := l.repeats[format]; r != nil {
		r.more++
		return
	}
	l.repeats[format] = &repeat{first: fmt.Sprintf(format, args...)}
	l.order = append(l.order, l.repeats[format])
}

// Flush prints the warnings that Repeatf has gathered.
func (l *Log) Flush() {
	l.mu.Lock()
	order := l.order
	l.order, l.repeats = nil, map[string]*repeat{}
	l.mu.Unlock()
	for _, r := range order {
		if r.more == 0 {
			l.Warnf("%s", r.first)
		} else {
			l.Warnf("%s (and %d more like it)", r.first, r.more)
		}
	}
}

// Error prints the reason for a failure, even on a quiet Log.
func (l *Log) Error(err error) { l.print(err.Error()) }

// Progress replaces the status line, which only a terminal should get. "" removes it.
func (l *Log) Progress(status string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	line := l.eraseProgress()
	if status != "" && !l.quiet {
		line += l.name + ": " + safetext.Line(status)
		l.progress = true
	}
	l.write(line)
}

func (l *Log) eraseProgress() string {
	if !l.progress {
		return ""
	}
	l.progress = false
	return "\r\x1b[K"
}

func (l *Log) print(text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.write(l.eraseProgress() + l.name + ": " + safetext.Line(text) + "\n")
}

// write makes one call, so that the lines of several stages do not mix.
func (l *Log) write(text string) {
	if text != "" {
		_, _ = io.WriteString(l.out, text) // there is nowhere left to report a failure
	}
}

// List joins items for a message, naming at most limit of them.
func List(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
}

// Count returns a number and its noun, as in "1 sample" and "2 samples".
func Count[N ~int | ~int64 | ~uint64](n N, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "s") || strings.HasSuffix(noun, "ch"):
		noun += "es"
	default:
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
