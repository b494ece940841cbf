package format

import (
	"io"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/wire"
)

// pipe returns an input that gives each piece in a read of its own.
func pipe(pieces ...string) *ingest.Input {
	var readers []io.Reader
	for _, piece := range pieces {
		readers = append(readers, strings.NewReader(piece))
	}
	in := ingest.NewInput("in", io.MultiReader(readers...))
	in.Waiting = func() bool { return true }
	return in
}

const recordingStart = "PERFILE2\x10\x00\x00\x00\x00\x00\x00\x00"

func TestDetectionLooksPastOtherOutput(t *testing.T) {
	for want, pieces := range map[string][]string{
		"perf.data": {"Welcome to this machine\n", recordingStart},
		"dprof":     {strings.Repeat("iteration 12\n", unsureHead/10), "[7] DPROF-BACKTRACE (depth=1): 00001000\n"},
		"folded":    {strings.Repeat("main 12\n", unsureHead/7)},
	} {
		if f, _, err := NewTable().detect(pipe(pieces...), false); err != nil || f == nil || f.Name != want {
			t.Errorf("got %+v and %v, want %s", f, err, want)
		}
	}
}

func TestDetectionDoesNotStartOverAtEveryWriteToAPipe(t *testing.T) {
	const size, writes = unsureHead, 16
	looks := 0
	table := Table{{Detect: func([]byte, bool) ingest.Confidence { looks++; return ingest.No }}}
	var pieces []string
	for range writes {
		pieces = append(pieces, strings.Repeat("x", size))
	}
	if _, head, err := table.detect(pipe(pieces...), false); err != nil || len(head) != size*writes || looks > 4 {
		t.Errorf("%d looks at %d bytes, and %v", looks, len(head), err)
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	for _, c := range []struct{ format, input, want string }{
		{"folded", "\xff\xfe", "the input is empty"},
		{"folded", "hello\n", "read as folded, it has no samples"},
		{"perf-script", recordingStart, "read as perf-script, it has no samples"},
		{"", "\xff\xfe" + strings.Join(strings.Split(recordingStart, ""), "\x00") + "\x00", "converted to text"},
		{"", "\x28\xb5\x2f\xfd\x00\xa8\x09\x00\x00a", "window over the limit of 128 MiB"},
	} {
		w, err := wire.NewWriter(io.Discard)
		if err == nil {
			err = NewTable().Read(&ingest.Job{Input: pipe(c.input), Out: w, Log: diag.Discard()}, NewTable().Named(c.format))
		}
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %s", c.input, err, c.want)
		}
	}
}
