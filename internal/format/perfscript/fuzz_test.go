package perfscript_test

import (
	"bytes"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/profpipe/profpipe/internal/format/perfscript"
	"github.com/profpipe/profpipe/internal/format/texttest"
	"github.com/profpipe/profpipe/internal/spill"
)

// FuzzRead checks that any text gives a valid stream, which is the same however
// the text arrives, and whose samples Write keeps.
func FuzzRead(f *testing.F) {
	for _, path := range texttest.Cases(f) {
		f.Add([]byte(texttest.File(f, path)))
	}
	for _, l := range layouts(f) {
		f.Add([]byte(l.text))
	}
	f.Add([]byte("# profpipe : escapes no-time empty-comm unit=\\x20\na\\x0a     1     0.000000000: 2.5 e: \n\t0 f ([unknown])\n# source : a.c:1\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		perfscript.Detect(text, false)
		perfscript.Detect(text, true)
		p, err := texttest.TryRead(bytes.NewReader(text), "perf-script", spill.MiB)
		if err != nil {
			return
		}
		rows := p.Write(t, "jsonl")
		slow, err := texttest.TryRead(iotest.OneByteReader(bytes.NewReader(text)), "perf-script", 0)
		if err != nil || slow.Write(t, "jsonl") != rows {
			t.Fatalf("a byte at a time, and with no memory, it reads differently (%v)", err)
		}
		back := texttest.Read(t, p.Write(t, "perf-script"))
		if got, want := strings.Count(back.Write(t, "jsonl"), "\n"), strings.Count(rows, "\n"); got != want || back.Messages != "" {
			t.Fatalf("%d samples, written and read again, are %d; %s", want, got, back.Messages)
		}
	})
}
