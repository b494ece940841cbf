package perfscript_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/profpipe/profpipe/internal/format/perfscript"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/testkit/formattest"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"pgregory.net/rapid"
)

func seeds(t testing.TB) []string {
	texts := []string{"# profpipe : escapes no-time empty-comm unit=\\x20\na\\x0a     1     0.000000000: 2.5 e: \n\t0 f ([unknown])\n# source : a.c:1\n"}
	for _, path := range formattest.Cases(t) {
		texts = append(texts, formattest.File(t, path))
	}
	for _, l := range layouts(t) {
		texts = append(texts, l.text)
	}
	return texts
}

// checkAnyText checks that text gives a valid stream, which is the same however
// the text arrives, and whose samples Write keeps.
func checkAnyText(t streamtest.T, text string) {
	perfscript.Weigh([]byte(text))
	p, err := formattest.TryRead(strings.NewReader(text), "perf-script", spill.MiB)
	if err != nil {
		return
	}
	rows := p.Write(t, "jsonl")
	slow, err := formattest.TryRead(iotest.OneByteReader(strings.NewReader(text)), "perf-script", 0)
	if err != nil || slow.Write(t, "jsonl") != rows {
		t.Fatalf("%q reads differently a byte at a time, and with no cache (%v)", text, err)
	}
	back := formattest.Read(t, p.Write(t, "perf-script"))
	got, want := len(formattest.Recorded(back.Parse(t).Rows)), len(formattest.Recorded(p.Parse(t).Rows))
	if got != want || back.Messages != "" {
		t.Fatalf("the %d samples of %q, written and read again, are %d; %s", want, text, got, back.Messages)
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range seeds(f) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) { checkAnyText(t, text) })
}

func TestSplicedText(t *testing.T) {
	texts := seeds(t)
	rapid.Check(t, func(t *rapid.T) {
		// Rapid favours small numbers, and every offset is to be as likely.
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		var text strings.Builder
		for range 150 {
			source := texts[random.IntN(len(texts))]
			piece := source[random.IntN(len(source)):]
			if random.IntN(2) == 0 {
				piece = piece[strings.IndexByte(piece, '\n')+1:]
			}
			text.WriteString(piece[:min(len(piece), random.IntN(1<<random.IntN(9)))])
			if random.IntN(3) == 0 {
				text.WriteByte('\n')
			}
		}
		checkAnyText(t, text.String())
		for line := range strings.Lines(text.String()) {
			perfscript.Weigh([]byte(line))
		}
	})
}
