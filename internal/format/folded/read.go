// Package folded reads and writes folded stacks, as FlameGraph takes them:
// frames from the root, with ";" between, then a space and a weight.
package folded

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/profpipe/profpipe/internal/ingest"
	"github.com/profpipe/profpipe/wire"
)

// Detect takes text in which most lines end in a number.
func Detect(head []byte, whole bool) ingest.Confidence {
	if !whole {
		head = head[:bytes.LastIndexByte(head, '\n')+1]
	}
	var good, bad int
	for line := range bytes.Lines(head) {
		if isIgnored(line) {
			continue
		}
		if _, _, err := parse(line); err == nil || errors.Is(err, wire.ErrOverflow) {
			good++
		} else {
			bad++
		}
	}
	if good == 0 || bad > good || bytes.IndexByte(head, 0) >= 0 {
		return ingest.No
	}
	return ingest.Maybe
}

// isIgnored reports whether a line is blank or a comment.
func isIgnored(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) == 0 || line[0] == '#'
}

func parse(line []byte) (stack []byte, weight wire.Weight, err error) {
	line = bytes.TrimRight(line, " \t\r\n")
	space := bytes.LastIndexAny(line, " \t")
	if space < 0 {
		return nil, weight, errors.New("no weight")
	}
	weight, err = wire.ParseWeight(string(line[space+1:]))
	return bytes.TrimRight(line[:space], " \t"), weight, err
}

// Read reads one row for each line.
func Read(j *ingest.Job) error {
	source := j.Begin(wire.Source{})
	var (
		row        wire.Sample
		generation uint64
		known      = map[string]wire.FrameID{}
		frames     []wire.FrameID
	)
	return j.EachLine(func(line ingest.Line) error {
		if isIgnored(line.Text) {
			return nil
		}
		stack, weight, err := parse(line.Text)
		if errors.Is(err, wire.ErrOverflow) {
			return fmt.Errorf("line %d: %w", line.Number, err)
		} else if err != nil {
			j.Unparsed(line.Number, line.Text)
			return nil
		}
		if g := j.Out.Tables().Generation(); g != generation {
			generation = g
			clear(known)
			row.Event = j.Out.AddEvent(wire.Event{Name: "samples", Unit: wire.UnitSamples})
			row.Thread = j.Out.AddThread(wire.Thread{Source: source})
		}
		frames = frames[:0]
		if len(stack) > 0 {
			for name := range bytes.SplitSeq(stack, []byte(";")) {
				id, ok := known[string(name)]
				if !ok {
					id = j.Out.AddFrame(wire.Frame{Lines: []wire.Line{{Function: j.Out.AddFunction(wire.Function{Name: string(name)})}}})
					known[string(name)] = id
				}
				frames = append(frames, id)
			}
		}
		slices.Reverse(frames)
		row.Stack, row.Weight = j.Out.AddStack(frames), weight
		return j.Write(&row)
	})
}
