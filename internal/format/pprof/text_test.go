package pprof

import (
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

func TestGoTextProfilesHavePprofsValues(t *testing.T) {
	sh := testenv.NewShell(t)
	sh.OK(`go run "$TESTDATA/debug1/main.go"`)
	for file, function := range map[string]string{
		"goroutine.txt": "main.wait", "heap.txt": "main.cache", "mutex.txt": "main.contend", "block.txt": "main.contend",
	} {
		sh.Prints("prof-read --strict "+file+" >/dev/null", "")
		got, unit := ourTop(t, sh, file)
		want := pprofTop(sh, unit, file)
		if got.Event != want.Event || got.Total != want.Total || !strings.Contains(strings.Join(got.Rows, "\n"), function) {
			t.Errorf("%s gives %+v; pprof has %s of %s", file, got, want.Total, want.Event)
		}
	}
	sh.Prints(`prof-read goroutine.txt | prof-filter --label 'role=a "server"' | prof-write -f folded |
		awk '{sum += $NF} END {print sum}'`, "7\n")
}

const goroutines = "goroutine profile: total 9\n" +
	"7 @ 0x47dbce 0x4d9695 0x4d96d3\n#\t0x4d9694\tmain.wait+0x14\t/my src/main.go:6\n#\t0x4d96d2\tmain.serve+0x12\t/my src/main.go:8\n\n" +
	"2 @ 0x47dbce 0x4d9713\n#\t0x4d9712\tmain.watch+0x12\t\t/my src/main.go:10\n\n"

func readText(t *testing.T, text string) streamtest.Reading {
	t.Helper()
	got, err := streamtest.ReadAs("pprof-text", ReadText, streamtest.Pipe([]byte(text)), ingest.Options{})
	streamtest.Must(t, err)
	return got
}

func TestPastedGoTextReadsTheSame(t *testing.T) {
	clean := readText(t, goroutines)
	if line := clean.Rows[0].Stack[1].Lines[0]; line.Function.Name != "main.serve" || line.Function.File != "/my src/main.go" || line.Line != 8 {
		t.Errorf("the first sample's caller is %+v", line)
	}
	pasted := "\n    " + strings.NewReplacer("\t", "   ", "\n", " \n    ").Replace(goroutines)
	if DetectText([]byte(pasted), true) != ingest.Sure {
		t.Error("pasted text is not detected")
	}
	for _, text := range []string{pasted, strings.TrimSpace(goroutines)} {
		got := readText(t, text)
		streamtest.Equal(t, got.Rows, clean.Rows)
		streamtest.Equal(t, got.Messages, "")
	}
}

func TestCutGoTextSaysSo(t *testing.T) {
	for _, end := range []string{"2 @", "0x4d9713", "+0x12\t\t"} {
		got := readText(t, goroutines[:strings.Index(goroutines, end)])
		if len(got.Rows) != 1 || !got.Account.CutShort {
			t.Errorf("cut before %q, it has %d rows and the account %+v", end, len(got.Rows), got.Account)
		}
	}
}

func FuzzReadText(f *testing.F) {
	f.Add(goroutines + "heap profile: 1: 8 [2: 16] @ heap/64\n1: 8 [2: 16] @ 0x1\n--- mutex:\ncycles/second=9\n5 1 @ 0x2\n")
	f.Fuzz(func(t *testing.T, text string) {
		_, err := streamtest.ReadAs("pprof-text", ReadText, streamtest.Pipe([]byte(text)), ingest.Options{})
		if err != nil && strings.Contains(err.Error(), "no line begins") && DetectText([]byte(text), true) != ingest.No {
			t.Fatalf("detected, but %v", err)
		}
	})
}
