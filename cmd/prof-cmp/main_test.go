package main

import (
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/testenv"
	"github.com/profpipe/profpipe/wire"
)

func contains(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is missing from:\n%.3000s", phrase, text)
		}
	}
}

func TestInputs(t *testing.T) {
	sh := sides(t, "main;f 1000"+rest, "main;f 2000"+rest)
	want := sh.OK("prof-cmp a b")
	contains(t, want, "f grew by 1000", "main > f", "sampling noise alone")
	sh.Prints("prof-cmp - <(prof-read b) < a", want)
	sh.Prints("gzip -k b; prof-cmp a --vs b.gz", want)
	sh.Prints("prof-cmp <(prof-read a | prof-agg) b", want)
}

func TestRefusals(t *testing.T) {
	sh := sides(t, "main;f 1000", "main;f -5")
	var stream strings.Builder
	w, err := wire.NewWriter(&stream)
	if err != nil {
		t.Fatal(err)
	}
	w.AddAccount(0, wire.Account{Interrupted: true})
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	sh.Write("stopped.prof", stream.String())
	for script, phrase := range map[string]string{
		"prof-cmp a $TESTDATA/prfpr/smp/run1.prfpr":               "a has samples (in samples) and ",
		"prof-cmp a <(prof-read a; cat stopped.prof)":             "was interrupted",
		"prof-cmp a <(prof-read a | prof-filter --pid 1 || true)": "has no samples",
		"prof-cmp a <(prof-read a | head -c 60)":                  "byte",
		"prof-cmp a <(false)":                                     "the input is empty",
		"prof-cmp a missing -o out || test -e out":                "missing: no such file",
		"prof-cmp a b":                "negative",
		"prof-cmp a a --event cycles": "a: no event matches",
	} {
		sh.Expect(script, 1, phrase)
	}
	for _, arguments := range []string{"", "a", "a a a", "--vs a a", "a --vs a --vs a", "a a --per 1", "a a --per 0,1", "a a --per 1,2 --normalize",
		"a a --alias f", "a a --idle '('", "a a --by pid", "a a --fail-above x", "- - < a"} {
		sh.Expect("prof-cmp "+arguments, 2)
	}
}

func TestCutoff(t *testing.T) {
	sh := sides(t, "big 9901, low 49, falls 50", "big 9951, low 49")
	sh.Prints("prof-cmp a b -f csv | cut -d, -f1-4", "function,base,new,change\nbig,9901,9951,50\nfalls,50,0,-50\n")
	contains(t, sh.OK("prof-cmp a b --cutoff 0"), "low")
}

func TestStackFormats(t *testing.T) {
	sh := sides(t, "main;f.isra.0 10, main;f 5, main;gone 20", "main;f 30, main;added 20")
	sh.Prints("prof-cmp a b -f folded", "main;added 0 20\nmain;f 15 30\nmain;gone 20 0\n")
	sh.Prints("prof-cmp a b --vs b -f folded --per 1,2", "main;added 10 10\nmain;f 22.5 15\nmain;gone 10 0\n")
	contains(t, sh.OK("prof-cmp a b -o diff.html; cat diff.html"), "<html", "gone", "added")

	sh.OK("prof-cmp a b -o diff.pb.gz")
	sh.Prints("prof-read diff.pb.gz | prof-write -f folded", "main;added 20\nmain;f 15\nmain;gone -20\n")
	// pprof takes its total from the labelled samples alone.
	contains(t, sh.OK("go tool pprof -top -symbolize none diff.pb.gz"), " of 35 total")
}

func TestNamesStayText(t *testing.T) {
	const name = "=a|b`<script>\x1b[2J"
	sh := sides(t, name+" 1000"+rest, name+" 2000"+rest)
	for format, want := range map[string]string{
		"text":     "=a|b`<script>\\x1b[2J",
		"markdown": "| `` =a\\|b`<script>\\x1b[2J `` |",
		"csv":      "\n'=a|b`<script>\\x1b[2J,",
		"prfcmp":   "\n=a|b`<script>\\x1b[2J ",
	} {
		contains(t, sh.OK("prof-cmp a b -f "+format), want)
	}
	if page := sh.OK("prof-cmp a b -f flamegraph"); strings.Contains(page, "`<script>") {
		t.Error("a name is markup in the page")
	}
}

func TestMarkdownFitsAComment(t *testing.T) {
	sh := testenv.NewShell(t)
	text := sh.OK(`seq 3000 | sed 's/.*/main;function& 100/' > a; sed '/function1500 /s/100$/9000/' a > b; prof-cmp a b --cutoff 0 -f markdown`)
	contains(t, text, "| `function1500` |", "Rows left out: 2960")
	if len(text) > 65536 {
		t.Errorf("%d bytes", len(text))
	}
}

func TestEventAndWeightMeanWhatTheyDoInProfWrite(t *testing.T) {
	sh := testenv.NewShell(t)
	sh.Write("a", "app 7 1.000000: 1000 cycles:u: 401000 f (/opt/app)\napp 7 2.000000: 3000 cycles:k: 401000 f (/opt/app)\n")
	contains(t, sh.Expect("prof-cmp a a -e cycles -f folded", 0, "adding up the events cycles:k, cycles:u").Stdout, "f 4000 4000")
	sh.Prints("prof-cmp a a -q -e cycles -f folded --weight count", "f 2 2\n")
	sh.Expect("prof-cmp a a -e cycles:u -o diff.svg", 2, ".svg stands for no format")
	sh.Expect("prof-read a | prof-write -o a.json", 2, ".json stands for no format")
}
