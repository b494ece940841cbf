package pprof

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/wire"
)

// DetectText takes text that begins as one of Go's ?debug=1 profiles does.
func DetectText(head []byte, _ bool) ingest.Confidence {
	for raw := range bytes.Lines(head) {
		line := trimmed(raw)
		if kindStartedBy(line) != nil {
			return ingest.Sure
		}
		if line != "" && line[0] != '#' {
			break
		}
	}
	return ingest.No
}

func trimmed(line []byte) string { return string(bytes.TrimSpace(ingest.Plain(line))) }

// ReadText reads Go's goroutine, threadcreate, heap, mutex and block profiles in their text form.
// A sample is a line "VALUES @ ADDRESSES", and the comments after it name its frames.
// Profiles that were concatenated are a recording each.
func ReadText(j *ingest.Job) error {
	r := &textReader{job: j}
	if err := j.EachLine(r.addLine); err != nil {
		return err
	}
	if r.kind == nil {
		return errors.New(`no line begins one of Go's text profiles, as "goroutine profile: total 9" does`)
	}
	return r.endProfile()
}

type textReader struct {
	job  *ingest.Job
	kind textKind
	rows *rowWriter // nil until the first sample, before which the kind may take settings

	// The sample in hand, if values is not nil, or else the last one.
	values    []int64
	labels    []wire.Label
	addresses []uint64
	named     []namedFrame

	frames []wire.FrameID
}

// namedFrame is a comment such as "# 0x4d9694 main.wait+0x14 /src/app/main.go:6".
type namedFrame struct {
	address  uint64 // within the call
	function wire.Function
	line     uint32
}

var framePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^#\s+0x([0-9a-f]{1,16})(?:\s+(.+?)\+0x[0-9a-f]+\s+(.*):(\d+))?$`)
})

func (r *textReader) addLine(l ingest.Line) error {
	line := trimmed(l.Text)
	if kind := kindStartedBy(line); kind != nil {
		return r.beginProfile(kind)
	}
	understood := false
	switch {
	case line == "":
		understood = true
	case line[0] == '#':
		understood = r.addComment(line)
	case r.kind == nil:
	case strings.Contains(line, "@"):
		if err := r.flush(); err != nil {
			return err
		}
		// Names follow a sample, so one that ends the input unfinished was cut.
		understood = l.Ended && r.addSample(line)
	default:
		key, text, _ := strings.Cut(line, "=")
		value, err := strconv.ParseInt(text, 10, 64)
		understood = err == nil && r.rows == nil && r.kind.set(key, value)
	}
	switch {
	case max(len(r.addresses), len(r.named), len(r.labels)) > wire.MaxStackDepth:
		return fmt.Errorf("line %d: the stack is over the limit of %d frames", l.Number, wire.MaxStackDepth)
	case understood:
	case !l.Ended:
		r.values = nil // it lacks its outer frames
		r.job.CutShortf("line %d: the profile is cut; the samples before it were read", l.Number)
	default:
		r.job.Unparsed(l.Number, l.Text)
	}
	return nil
}

func (r *textReader) beginProfile(kind textKind) error {
	if r.kind != nil {
		if err := r.endProfile(); err != nil {
			return err
		}
		if err := r.job.End(); err != nil {
			return err
		}
	}
	r.kind, r.rows = kind, nil
	return nil
}

func (r *textReader) endProfile() error {
	if err := r.flush(); err != nil {
		return err
	}
	if r.kind.unaccounted() > 0 && !r.job.Account.CutShort {
		r.job.CutShortf("the profile is cut: its samples add up to %d less than its first line says",
			r.kind.unaccounted())
	}
	return r.rowWriter().writeSilentEvents(r.define)
}

func (r *textReader) rowWriter() *rowWriter {
	if r.rows == nil {
		h := r.kind.header()
		r.rows = newRowWriter(r.job, &h)
	}
	return r.rows
}

func (r *textReader) addSample(line string) bool {
	before, after, _ := strings.Cut(line, "@")
	var printed []int64
	for text := range strings.FieldsFuncSeq(before, func(c rune) bool { return strings.ContainsRune(" \t:[]", c) }) {
		value, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return false
		}
		printed = append(printed, value)
	}
	r.addresses, r.named = r.addresses[:0], r.named[:0]
	for text := range strings.FieldsSeq(after) {
		address, err := strconv.ParseUint(text, 0, 64)
		if err != nil {
			return false
		}
		r.addresses = append(r.addresses, address)
	}
	r.values, r.labels = r.kind.values(printed)
	return r.values != nil
}

// addComment takes the labels or a frame of the sample in hand. Other comments, such as
// the memory statistics that end a heap profile, are passed over.
func (r *textReader) addComment(line string) bool {
	content := strings.TrimSpace(line[1:])
	if labels, ok := strings.CutPrefix(content, "labels:"); ok && r.values != nil {
		return r.addLabels(labels)
	}
	if !strings.HasPrefix(content, "0x") || r.values == nil {
		return true
	}
	match := framePattern().FindStringSubmatch(line)
	if match == nil {
		return false
	}
	address, _ := strconv.ParseUint(match[1], 16, 64) // the pattern has checked it
	number, _ := strconv.ParseUint(match[4], 10, 32)  // 0 if there is none
	r.named = append(r.named, namedFrame{address, wire.Function{Name: match[2], File: match[3]}, uint32(number)})
	return true
}

// addLabels takes text such as {"role":"server", "id":"7"}, whose strings are quoted as in Go.
func (r *textReader) addLabels(text string) bool {
	var keyAndValue []string
	for {
		text = strings.TrimLeft(text, " {}:,")
		quoted, err := strconv.QuotedPrefix(text)
		if err != nil {
			return text == "" && len(keyAndValue) == 0
		}
		text = text[len(quoted):]
		unquoted, _ := strconv.Unquote(quoted) // QuotedPrefix has checked it
		keyAndValue = append(keyAndValue, unquoted)
		if len(keyAndValue) == 2 {
			r.labels = append(r.labels, wire.Label{Key: keyAndValue[0], Text: keyAndValue[1]})
			keyAndValue = keyAndValue[:0]
		}
	}
}

func (r *textReader) flush() error {
	values := r.values
	if values == nil {
		return nil
	}
	r.values = nil
	return r.rowWriter().write(values, r.define)
}

// define takes the stack from the comments, which have inlined calls and leave out
// the runtime's innermost frames. Where there are none, it takes the addresses.
func (r *textReader) define() (wire.Sample, error) {
	out := r.job.Out
	r.frames = r.frames[:0]
	for _, named := range r.named {
		frame := wire.Frame{Address: wire.Some(named.address)}
		if named.function.Name != "" {
			frame.Lines = []wire.Line{{Function: out.AddFunction(named.function), Line: named.line}}
		}
		r.frames = append(r.frames, out.AddFrame(frame))
	}
	if len(r.named) == 0 {
		for _, address := range r.addresses {
			r.frames = append(r.frames, out.AddFrame(wire.Frame{Address: wire.Some(address), Return: true}))
		}
	}
	thread := out.AddThread(wire.Thread{Source: r.rows.source})
	return wire.Sample{Stack: out.AddStack(r.frames), Thread: thread, Labels: out.AddLabels(r.labels)}, nil
}
