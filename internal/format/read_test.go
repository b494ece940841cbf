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
		if f, err := NewTable().detect(pipe(pieces...)); err != nil || f == nil || f.Name != want {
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
	if _, err := table.detect(pipe(pieces...)); err == nil || looks > 4 {
		t.Errorf("%d looks, and %v", looks, err)
	}
}

func TestOneOddLineDecidesNothing(t *testing.T) {
	lines := map[string]string{
		"folded":      "main;load 12\n",
		"perf-script": "             app  4102  7301.205119: cycles:            401136 main (/opt/app)\n",
		"dprof":       "[7] DPROF-BACKTRACE (depth=1): 00001000\n",
		"prfpr":       "CPU 0 - 100 total samples; cutoff 1.000000\n",
	}
	for want, line := range lines {
		for _, stray := range lines {
			for _, text := range []string{stray + strings.Repeat(line, 5), strings.Repeat(line, 5) + stray} {
				if f, err := NewTable().detect(pipe(text)); err != nil || f.Name != want {
					t.Errorf("got %+v and %v for:\n%s", f, err, text)
				}
			}
		}
		if want != "dprof" { // whose lines name it, and are meant to lie among others
			if f, err := NewTable().detect(pipe(line + strings.Repeat("the job is running\n", 20))); err == nil {
				t.Errorf("a log that quotes one line is taken for %s", f.Name)
			}
		}
	}
}

func TestWhatIsNoProfileIsRefused(t *testing.T) {
	const unknown = "none of the formats that can be read (perf.data"
	for text, want := range map[string]string{
		"MemTotal:  16000 kB\nHugePages_Total:   0\nHugePages_Free:   0\n":     unknown,
		"free_pages 2291\nzone_writes 0\nbounces 0\nfaults 77\n":               unknown,
		"step 1\nstep 2\nstep 3\nstep 4\n":                                     unknown,
		"name count\napples 3\npears 4\n":                                      unknown,
		" r  b   free\n 2  0 912040\n 3  0 911872\n":                           unknown,
		"close(3) = 0\nread(3, \"a;b\", 9) = 3\n":                              unknown,
		"192.0.2.1 [29/Dec/2026:10:00:01] \"GET /a;b\" 200 5120\n":             unknown,
		"x = 1; y = 2\nx = 3; y = 4\n":                                         unknown,
		strings.Repeat("y\n", 2*maxHeadLines):                                  unknown,
		"# callgrind format\nevents: Ir\nfn=main\n16 20\n":                     "a callgrind profile",
		"Analysis of sampling app (pid 7) every 1 millisecond\n":               "macOS sample",
		`{"meta":{"interval":1,"preprocessedProfileVersion":48},"threads":[]}`: "a Firefox Profiler profile",
		"<?xml version=\"1.0\"?>\n<trace-query-result>\n":                      "xctrace",
		"\x0a\x08\x32\x02\x10\x06\x18\x00\x50\x01\x0a\x04\x40\x05\x50\x01":     "a Perfetto trace",
		recordingStart + strings.Repeat("\r\n\x00\x00\x00", 3):                 "line ends were converted",
	} {
		w, err := wire.NewWriter(io.Discard)
		if err == nil {
			err = NewTable().Read(&ingest.Job{Input: pipe(text), Out: w, Log: diag.Discard()}, nil)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %s", text, err, want)
		}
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
