package perfscript_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/perfscript"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/testkit/formattest"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
	"github.com/profpipe/profpipe/wire"
	"pgregory.net/rapid"
)

// Long names fill a generation of the stream quickly. The samples alternate in
// form, so that a generation ends both at a blank line and at the next header.
func TestNamesSurviveGenerationsAndFullCaches(t *testing.T) {
	const samples = 3600
	padding := strings.Repeat("x", 10_000)
	name := func(i int) string { return fmt.Sprint("f", i, padding) }
	for _, blank := range []string{"\n", ""} {
		var text bytes.Buffer
		for i := range samples {
			fmt.Fprintf(&text, "worker %d %5d  7301.%06d: event%d: \n", i%3, 100+i%3, i, i%2)
			fmt.Fprintf(&text, "\t%16x %s (/opt/app)\n\t%16x caller%d (/opt/lib.so)\n%s", i+1, name(i), i%500+1, i%500, blank)
		}
		p, err := formattest.TryRead(&text, "", 8*1024)
		if err != nil {
			t.Fatal(err)
		}
		for i, s := range samplesOf(t, p) {
			if s.Comm.Value != fmt.Sprint("worker ", i%3) || s.Event != fmt.Sprint("event", i%2) || len(s.Stack) != 2 ||
				s.Stack[0].Lines[0].Name != name(i) || s.Stack[1].Lines[0].Name != fmt.Sprint("caller", i%500) || s.Stack[0].Path != "/opt/app" {
				t.Fatalf("sample %d is %.300s", i, fmt.Sprint(s))
			}
		}
		if tables := p.Tables(t); tables.Generation() < 4 || tables.TotalAccount().Elapsed != (samples-1)*1000 {
			t.Errorf("generation %d, %+v", tables.Generation(), tables.TotalAccount())
		}
	}
}

// The ends of these call chains repeat, among lines whose frames depend on their neighbours.
func TestRepeatedChainsReadAsEachDoesAlone(t *testing.T) {
	line := rapid.SampledFrom([]string{
		"\tffffffff81000010 fault ([kernel.kallsyms])\n", "\t            1010 a+0x10 (/opt/app)\n",
		"\t            1010 b+0x10 (inlined)\n", "\t            2020 c+0x20 (/opt/app)\n", "\t            3030 d (/opt/app)\n",
	})
	rapid.Check(t, func(t *rapid.T) {
		var all, want string
		callers := strings.Join(rapid.SliceOfN(line, 1, 4).Draw(t, "callers"), "")
		for range 4 {
			sample := "app  4102  7301.205119: cycles: \n" + strings.Join(rapid.SliceOfN(line, 0, 3).Draw(t, "top"), "") + callers + "\n"
			all += sample
			want += formattest.Read(t, sample).Write(t, "jsonl")
		}
		if got := formattest.Read(t, all).Write(t, "jsonl"); got != want {
			t.Fatalf("got:\n%swant:\n%s", got, want)
		}
	})
}

func TestBranchesAfterAPayloadAreNoSample(t *testing.T) {
	rows := formattest.Read(t, "app  4102 [000]  7301.205120: sched:sched_wakeup: comm=slab pid=4103\n"+
		" add+0x0(/opt/app)/main+0x0(/opt/app)/P/-/-/0 \n\n").Parse(t).Rows
	if len(rows) != 1 || len(rows[0].Branches) != 1 {
		t.Errorf("got %+v", rows)
	}
}

func TestChainThatLeadsToNoCodeIsCut(t *testing.T) {
	const leaf = "app  4102  7301.205119: cycles: \n\t            1248 work (/opt/app)\n"
	broken := leaf + "\t      2a00000001 [unknown] ([unknown])\n\n"
	whole := leaf + "\t            1100 main (/opt/app)\n\t      2a00000001 [unknown] ([unknown])\n\n"
	p := formattest.Read(t, strings.Repeat(broken, 30)+whole)
	if got := p.Tables(t).TotalAccount().CutStacks; got != 30 || !strings.Contains(p.Messages, "30 of 31 stacks lack callers") {
		t.Errorf("%d are cut; %s", got, p.Messages)
	}
}

func TestChainAtTheKernelsLimitIsCut(t *testing.T) {
	chain := "app  4102  7301.205119: cycles: \n" + strings.Repeat("\t            1248 descend (/opt/app)\n", 126)
	p := formattest.Read(t, chain+"\t            1248 descend (/opt/app)\n\n"+chain+"\t            1010 _start (/opt/app)\n\n")
	if got := p.Tables(t).TotalAccount().CutStacks; got != 1 || !strings.Contains(p.Messages, "1 of 2 stacks cut short") {
		t.Errorf("%d are cut; %s", got, p.Messages)
	}
	if text := p.Write(t, "perf-script"); !strings.Contains(text, "# incomplete : 1 stack") {
		t.Errorf("the text ends %q", text[len(text)-100:])
	}
}

func TestManyShortLines(t *testing.T) {
	const samples = 50_000
	p := formattest.Read(t, strings.Repeat(" 4102 \n", samples))
	if got := p.Write(t, "folded"); got != fmt.Sprintln("", samples) {
		t.Errorf("got %q", got)
	}
}

func TestLimits(t *testing.T) {
	const header = "app  4102  7301.205119: cycles: \n"
	frame := func(name string) string { return "\t            1248 " + name + " (/opt/app)\n" }
	long := strings.Repeat("n", ingest.MaxLine-100)
	p, err := formattest.TryRead(strings.NewReader(header+frame(long)+frame("main")), "", 0)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := formattest.TryRead(strings.NewReader(header+frame(long)), "", 16*spill.MiB); !strings.Contains(fmt.Sprint(err), "--memory") {
		t.Errorf("under a small budget: %v", err)
	}
	if rows := p.Rows(t); len(rows[0].Stack) != 2 || rows[0].Stack[0].Function != long {
		t.Error("a name just within the limit was not kept")
	}
	if got := len(samplesOf(t, formattest.Read(t, header+strings.Repeat(frame("f"), wire.MaxStackDepth)))[0].Stack); got != wire.MaxStackDepth {
		t.Errorf("the deepest stack has %d frames", got)
	}
	manyLong := ""
	for i := range 5 {
		manyLong += frame(long[i:])
	}
	for text, want := range map[string]string{
		header + manyLong:         "line 1: the sample's names are over the limit of 32 MiB",
		header + frame(long+long): "line 2: longer than the limit of 8 MiB",
		header + strings.Repeat(long[:1<<20]+"Warning:\n", 9):                    "longer than the limit of 8 MiB",
		header + strings.Repeat(frame("f"), wire.MaxStackDepth+1):                "line 1: the stack is deeper than the limit of 65535 frames",
		header + strings.Repeat("\t1 f (inlined)\n", wire.MaxStackDepth+1):       "line 1: the stack is deeper than the limit of 65535 frames",
		header + strings.Repeat(" 0x1/0x2/P/-/-/0", wire.MaxStackDepth+1) + "\n": "line 1: the sample has more than the limit of 65535 branches",
	} {
		if _, err := formattest.TryRead(strings.NewReader(text), "", 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestNoAllocationPerSample(t *testing.T) {
	var text string
	for _, name := range []string{"comm-punctuation", "inlined", "single-line", "tracepoint-payload", "pid-tid-cpu-ns"} {
		text += formattest.File(t, "testdata/cases/"+name+".txt")
	}
	text += "app  4102 cycles: \n\t1248 f (/opt/app)\n  f.c:12\n 0x1(/opt/app)/0x2(/opt/app)/P/-/-/0\n"
	allocations := func(repeats int) float64 {
		in := strings.Repeat(text, repeats)
		return testing.AllocsPerRun(1, func() {
			w, _ := wire.NewWriterLevel(io.Discard, wire.NoCompression)
			j := &ingest.Job{Input: ingest.NewInput("in", strings.NewReader(in)), Out: w, Log: diag.Discard()}
			j.Memory = spill.MiB
			if err := j.Run("perf-script", perfscript.Read); err != nil || w.Close() != nil {
				t.Fatal(err)
			}
		})
	}
	if few, many := allocations(200), allocations(1200); many-few > 500 {
		t.Errorf("%.0f allocations for 200 copies of the text, and %.0f for 1200", few, many)
	}
}

func TestLivePipeHoldsNothingBack(t *testing.T) {
	for name, samples := range map[string][]string{
		"call chains": {"app  4102  7301.205119: cycles: \n\t            1248 weigh (/opt/app)\n\n", "app  4103  7301.205120: cycles: \n\n"},
		"one line":    {"#\n#\n             app  4102  7301.205119: cycles:            401136 main (/opt/app)\n", "             app  4103 [000]  7301.205120: sched:sched_wakeup: pid=1\n"},
		"no header":   {"\n\t            1248 weigh\n\n", "\n\t            2248 main\n\n"},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := testenv.NewShell(t).Command("prof-read | prof-write --format jsonl")
			in, _ := cmd.StdinPipe()
			out, _ := cmd.StdoutPipe()
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			// A sample that is held back shows only once this ends the input.
			giveUp := time.AfterFunc(time.Minute, func() { _ = in.Close() })
			rows := bufio.NewScanner(out)
			for _, sample := range samples {
				if _, err := io.WriteString(in, sample); err != nil || !rows.Scan() {
					t.Fatalf("no row for %q: %v", sample, err)
				}
			}
			if !giveUp.Stop() {
				t.Error("a sample was held back")
			}
			_ = in.Close()
			if rows.Scan() || cmd.Wait() != nil {
				t.Errorf("the pipeline failed, or gave another row: %s", rows.Text())
			}
		})
	}
}

func TestStrictRefusesWhatIsWarnedOf(t *testing.T) {
	sh := testenv.NewShell(t)
	sh.Expect(`prof-read --strict $TESTDATA/cases/truncated-last.txt >out.prof`, 1, "line 19: the text is cut short")
	sh.Expect(`(echo hello; cat $TESTDATA/cases/inlined.txt) | prof-read --strict >out.prof`, 1, `line 1: not understood, and skipped: "hello"`)
}

func TestManual(t *testing.T) {
	outputs := testenv.NewShell(t).RunPage("docs/text-formats.md")
	page := formattest.File(t, testenv.Root()+"/docs/text-formats.md")
	for _, output := range outputs {
		if output == "" || !strings.Contains(page, "```text\n"+output+"```") {
			t.Errorf("the page does not show this output:\n%s", output)
		}
	}
}

// If each line made a frame of all those before it, the tables would overflow.
func TestDeepInliningWithSourceLines(t *testing.T) {
	const depth = 20_000
	text := "app  4102  7301.205119: cycles: \n" + strings.Repeat("\t1248 f\n  f.c:1 (inlined)\n", depth-1) + "\t1248 f (/opt/app)\n"
	if stack := samplesOf(t, formattest.Read(t, text))[0].Stack; len(stack) != 1 || len(stack[0].Lines) != depth {
		t.Errorf("got %d frames", len(stack))
	}
}
