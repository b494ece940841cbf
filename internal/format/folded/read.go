// Package folded reads and writes folded stacks, as FlameGraph takes them:
// frames from the root, with ";" between, then a space and a weight.
package folded

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/wire"
)

// Detect takes text in which at least half the lines end in a number. It is sure,
// so that a live pipe can start, if the first is a stack that no other format has.
func Detect(head []byte, whole bool) ingest.Confidence {
	if !whole {
		head = head[:bytes.LastIndexAny(head, "\r\n")+1]
	}
	var good, bad int
	for text := range bytes.FieldsFuncSeq(head, func(r rune) bool { return r == '\n' || r == '\r' }) {
		l, err := parse(text)
		switch {
		case bytes.IndexByte(text, 0) >= 0:
			return ingest.No
		case l.ignored:
		case errors.Is(err, errNoWeight):
			bad++
		case good+bad == 0 && isUnmistakable(text):
			return ingest.Sure
		default:
			good++
		}
	}
	switch {
	case good == 0 || bad > good:
		return ingest.No
	case !bytes.Contains(head, []byte(";")):
		return ingest.Faint // as is "iteration 12", from a program whose profile follows
	}
	return ingest.Maybe
}

// isUnmistakable rules out perf script's lines, in which a comm may hold ";" too.
func isUnmistakable(text []byte) bool {
	return bytes.Contains(text, []byte(";")) && !bytes.Contains(text, []byte(": ")) && len(bytes.TrimSpace(text)) == len(text)
}

type line struct {
	stack   []byte
	weight  wire.Weight
	ignored bool // it is blank, or a comment
}

// byteOrderMark begins a line where files that have one were joined.
const byteOrderMark = "\ufeff"

var errNoWeight = errors.New("no weight")

func parse(text []byte) (line, error) {
	text = bytes.TrimPrefix(bytes.TrimRight(text, " \t"), []byte(byteOrderMark))
	// A root frame may begin with "#", as a thread's name may, so a comment needs more than that.
	comment, marked := bytes.CutPrefix(bytes.TrimLeft(text, " \t"), []byte("#"))
	if len(text) == 0 || marked && (len(comment) == 0 || bytes.IndexByte([]byte(" \t#"), comment[0]) >= 0) {
		return line{ignored: true}, nil
	}
	space := bytes.LastIndexAny(text, " \t")
	stack := bytes.TrimRight(text[:max(space, 0)], " \t")
	if bytes.HasSuffix(stack, []byte(";")) {
		stack = text[:space] // the spaces are no padding, but all that the last frame has for a name
	}
	weight, err := wire.ParseWeight(string(text[space+1:]))
	isSetting := !bytes.Contains(stack, []byte(";")) && (bytes.HasSuffix(stack, []byte(":")) || bytes.HasSuffix(stack, []byte("=")))
	switch noWeight := space < 0 || err != nil && !errors.Is(err, wire.ErrOverflow); {
	case marked && (noWeight || isSetting):
		return line{ignored: true}, nil
	case noWeight:
		return line{}, errNoWeight
	}
	return line{stack: stack, weight: weight}, err
}

// Read reads one row for each line.
func Read(j *ingest.Job) error {
	r := reader{job: j, source: j.Begin(wire.Source{}), stacks: newStackReader(j.Out)}
	return j.EachLine(func(l ingest.Line) error {
		if !isSeveral(l) {
			return r.line(l.Text, l.Number)
		}
		for text := range bytes.SplitSeq(l.Text, []byte("\r")) {
			if err := r.line(text, l.Number); err != nil {
				return err
			}
			l.Number++
		}
		return nil
	})
}

// isSeveral reports whether a line is really several that end in CR, as on an old Mac.
// Where there are LFs too, a CR that does not follow a weight is part of a name.
func isSeveral(l ingest.Line) bool {
	first, _, found := bytes.Cut(l.Text, []byte("\r"))
	if !found || l.Number == 1 && !l.Ended {
		return found
	}
	_, err := parse(first)
	return err == nil
}

type reader struct {
	job        *ingest.Job
	source     wire.SourceID
	row        wire.Sample
	generation uint64
	stacks     stackReader
}

func (r *reader) line(text []byte, number int64) error {
	l, err := parse(text)
	switch {
	case errors.Is(err, errNoWeight):
		r.job.Unparsed(number, text)
		return nil
	case err != nil:
		return fmt.Errorf("line %d: %w", number, err)
	case l.ignored:
		return nil
	case bytes.Count(l.stack, []byte(";")) >= wire.MaxStackDepth:
		return fmt.Errorf("line %d: the stack is deeper than the limit of %d frames", number, wire.MaxStackDepth)
	}
	out := r.job.Out
	if g := out.Tables().Generation(); g != r.generation {
		r.generation = g
		r.stacks.forget()
		r.row.Event = out.AddEvent(wire.Event{Name: "samples", Unit: wire.UnitSamples})
		r.row.Thread = out.AddThread(wire.Thread{Source: r.source})
	}
	r.row.Stack, r.row.Weight = r.stacks.read(l.stack), l.weight
	return r.job.Write(&r.row)
}
