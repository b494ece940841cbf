package folded_test

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/profpipe/profpipe/internal/format/folded"
	"github.com/profpipe/profpipe/internal/testkit/formattest"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
	"github.com/profpipe/profpipe/wire"
	"pgregory.net/rapid"
)

func TestCases(t *testing.T) { formattest.CheckCases(t) }

func TestCorpus(t *testing.T) {
	formattest.CheckCorpus(t, "folded", func(t *testing.T, path string, p formattest.Profile) {
		if text := formattest.File(t, path); !strings.Contains(path, "utf16") && p.Write(t, "folded") != merge(t, text) {
			t.Errorf("%s changes in more than order and merging", path)
		}
	})
}

// merge adds up the equal stacks of plain folded text, and sorts them frame by frame.
func merge(t streamtest.T, text string) string {
	sums := map[string]wire.Weight{}
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		if line == "" || strings.HasPrefix(line, "# ") {
			continue
		}
		space := strings.LastIndexByte(line, ' ')
		weight, err := wire.ParseWeight(line[space+1:])
		if err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		sums[line[:space]], _ = sums[line[:space]].Add(weight)
	}
	byFrames := func(a, b string) int { return slices.Compare(strings.Split(a, ";"), strings.Split(b, ";")) }
	var out strings.Builder
	for _, stack := range slices.SortedFunc(maps.Keys(sums), byFrames) {
		fmt.Fprintln(&out, stack, sums[stack])
	}
	return out.String()
}

func TestOnlyOrderAndMergingChange(t *testing.T) {
	name := rapid.SampledFrom([]string{
		"a", "a b", "a!", "ab", "a 12", "7", "#main", " lead", "f(int, char)", "tab\there", "é", "\xff", "[unknown]", "[libc.so.6]", "read_[k]", "run_[j]", `back\slash`,
		"run_[0]", "run_[i]", "run+0x10", "run (a.py:3)", "run (b.py:4)", "[unknown]_[k]",
	})
	weight := rapid.SampledFrom([]string{"1", "0", "2.5", "0.000001", "-4", "18446744073709551615"})
	rapid.Check(t, func(t *rapid.T) {
		var text string
		for range rapid.IntRange(1, 12).Draw(t, "lines") {
			text += strings.Join(rapid.SliceOfN(name, 0, 4).Draw(t, "stack"), ";") + " " + weight.Draw(t, "weight") + "\n"
		}
		text += "main;run 1\n" // so that it is not taken for two columns
		p, err := formattest.TryRead(strings.NewReader(text), "folded", 0)
		if err != nil {
			t.Fatal(err)
		}
		if got, want := p.Write(t, "folded"), merge(t, text); got != want || p.Messages != "" {
			t.Fatalf("got:\n%s\nwant:\n%s%s", got, want, p.Messages)
		}
	})
}

func TestForms(t *testing.T) {
	for _, c := range []struct{ name, text, want, says string }{
		{"aligned weights", "a;b    3\na;c\t4\n", "a;b 3\na;c 4\n", ""},
		{"numbers", "a 1e3\nb +2\nc .5\nd 0.0000004\ne 007\n", "a 1000\nb 2\nc 0.5\nd 0\ne 7\n", ""},
		{"sums past 64 bits", "a 18446744073709551615\na 1\n", "a 18446744073709551616\n", ""},
		{"a name that ends in digits", "pool 7;f 12 3\n", "pool 7;f 12 3\n", ""},
		{"comments", "# a;b 1\n#\n## 2\n  # note 3\n#note\n#interval: 100\n#rate = 5\na;c 1\n", "a;c 1\n", ""},
		{"a thread whose name begins with #", "#flusher;a 2\n#flusher 1\n", "#flusher 1\n#flusher;a 2\n", ""},
		{"frames with no name", "a;;b 1\na; 2\n", "a;[unknown] 2\na;[unknown];b 1\n", ""},
		{"a space for a name", "a;  3\n", "a;  3\n", ""},
		{"one stack begins with another", "a;bc 1\na;b 1\na;b;c 1\na 1\na;b 1\n", "a 1\na;b 2\na;b;c 1\na;bc 1\n", ""},
		{"files joined with their byte order marks", "\ufeffa;b 1\n\ufeffa;b 2\n", "a;b 3\n", ""},
		{"lines that end in CR, and a last that ends in LF", "a;b 1\ra;c 2\ra;d 3\n", "a;b 1\na;c 2\na;d 3\n", ""},
		{"no weight", "a;b 1\na;c\n", "a;b 1\n", `line 2: not understood, and skipped: "a;c"`},
		{"indented", "    a;b 1\n    a 2\n    a;c 3\n", "a 2\na;b 1\na;c 3\n", ""},
		{"no-break spaces", "a;b 1\na;c\u00a02\n", "a;b 1\na;c 2\n", ""},
		{"indented on a web page", "\u00a0 a;b 1\n\u00a0 a;c 2\n", "a;b 1\na;c 2\n", ""},
		{"quoted in a mail", "> a;b 1\n>\n> a;c 3\n", "a;b 1\na;c 3\n", ""},
		{"a line of a log", "a;b 1\n10:00:01 done, status 0\na;c 3\n", "a;b 1\na;c 3\n", "line 2: not understood"},
		{"only some names end in a number", "a;part 1 5\na;part 2 6\na 7\n", "a 7\na;part 1 5\na;part 2 6\n", ""},
		{"not a number", "a;b 1\na;c NaN\n", "a;b 1\n", "line 2: not understood"},
		{"a title above", "Stacks of the test run\na;b 1\n", "a;b 1\n", "line 1: not understood"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := formattest.Read(t, c.text)
			if got := p.Write(t, "folded"); got != c.want {
				t.Errorf("got:\n%s\nwant:\n%s", got, c.want)
			}
			if !strings.Contains(p.Messages, c.says) || c.says == "" && p.Messages != "" {
				t.Errorf("says %q, want %q", p.Messages, c.says)
			}
		})
	}
}

func TestNoStackIsWrittenAsAComment(t *testing.T) {
	for root, want := range map[string]string{"# 1": `\x23 1`, "##": `\x23#`, " # a": ` \x23 a`, "#rate:": `\x23rate:`, "#pool": "#pool"} {
		row := streamtest.Row{Stack: []streamtest.Frame{streamtest.Named(root)}, Weight: wire.WeightOf(5)}
		written := formattest.Profile{Stream: streamtest.Stream{Rows: []streamtest.Row{row}}.Bytes(t)}.Write(t, "folded")
		const other = "main;run 1\n"
		if again := formattest.Read(t, written+other).Write(t, "folded"); written != want+" 5\n" || again != written+other {
			t.Errorf("%q is written as %q, which reads back as %q", root, written, again)
		}
	}
}

func TestRowsHaveAWeightAndNoCount(t *testing.T) {
	want := `{"event":"samples","weight":2.5,"stack":[{"mode":"kernel","function":"read"},{},{"function":"main"}]}` + "\n"
	if got := formattest.Read(t, "main;[unknown];read_[k] 2.5\n").Write(t, "jsonl"); got != want {
		t.Errorf("got %s", got)
	}
}

func TestMarksAreNoPartOfTheFunction(t *testing.T) {
	for _, c := range []struct{ text, function string }{
		{"A.run_[0];A.get_[0] 1\nA.run_[j];A.get_[i] 2\nA.run_[1];A.get_[j] 4\n", "A.get"},
		{"main (a.py:1);load (a.py:7) 3\nmain (a.py:2);load (a.py:8) 4\n", "load"},
		{"main+0x10;read+0x4_[k] 3\nmain+0x20;read+12_[k] 4\n", "read"},
	} {
		p := formattest.Read(t, c.text)
		for _, view := range []string{"report", "tree"} {
			if got := p.Write(t, view); strings.Count(got, c.function) != 1 {
				t.Errorf("want one row for %s:\n%s", c.function, got)
			}
		}
	}
}

func TestTwoColumns(t *testing.T) {
	sh := testenv.NewShell(t)
	sh.Write("diff.txt", "main;load part 2 12 20\nmain;scan 7 0\nmain;send 0 4.5\n")
	sh.Prints("prof-read diff.txt | prof-write --format folded --event base", "main;load part 2 12\nmain;scan 7\n")
	sh.Prints("prof-read diff.txt | prof-write -q --format folded", "main;load part 2 20\nmain;send 4.5\n")
	sh.Prints("head -n 2 diff.txt | prof-read --columns 1 | prof-write --format folded",
		"main;load part 2 12 20\nmain;scan 7 0\n")
	sh.Expect("(seq -f 'a;f%g 1 2' 9000; echo 'a;b 3') | prof-read >out.prof", 1, "line 9001: this stack has one column")
}

func TestAFlagThatNoInputUsesIsPointedOut(t *testing.T) {
	sh := testenv.NewShell(t)
	sh.Write("a.folded", "main;work 3\n")
	sh.Expect("prof-read --period 5ms --columns 1 a.folded >out.prof", 0, "--period changed nothing")
	sh.Expect("prof-read --period 5ms --format folded a.folded >out.prof", 2, "--period has no meaning")
	sh.Prints("prof-read --columns 1 a.folded 2>&1 >out.prof", "")
}

func TestLimits(t *testing.T) {
	for text, want := range map[string]string{
		"a;b 1\na;c 1,234\n": "line 2: the comma in the weight 1,234 may mark decimals or thousands",
		"a;w 1 5\na;w 2 6\n": "prof-read --columns 1 if names end in numbers",
		"a;b 1\na 1e40\n":    "line 2: a weight or count is too large",
		"a;b 1\n" + strings.Repeat("f;", wire.MaxStackDepth) + "f 1\n": "line 2: the stack is deeper than the limit of 65535 frames",
		"a;b 1\n" + strings.Repeat("f", 9<<20) + " 1\n":                "line 2: longer than the limit of 8 MiB",
	} {
		if _, err := formattest.TryRead(strings.NewReader(text), "", 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	deepest := strings.Repeat("frame;", wire.MaxStackDepth-1) + "f 1\n"
	if formattest.Read(t, deepest).Write(t, "folded") != deepest {
		t.Error("the deepest stack changed")
	}
}

func TestNamesSurviveGenerations(t *testing.T) {
	var text strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&text, "main;run;f%04d%s;leaf %d\n", i, strings.Repeat("x", 10_000), i)
	}
	p := formattest.Read(t, text.String())
	if p.Tables(t).Generation() < 3 || p.Write(t, "folded") != text.String() {
		t.Errorf("changed, or no more than %d generations", p.Tables(t).Generation())
	}
}

func TestWriting(t *testing.T) {
	sh := testenv.NewShell(t)
	sh.Write("in.txt", "cut;trim  4100/4102  7301.205119:        100 cycles: \n"+
		"\tffffffff81000010 clear_page ([kernel.kallsyms])\n"+
		"\t    7f0000001010 LMill;::feed (/tmp/perf-4100.map)\n"+
		"\t            1248 weigh (inlined)\n\t            1248 sort (/opt/app)\n"+
		"\t            2248 [unknown] (/lib/libc.so.6)\n\t              10 [unknown] ([unknown])\n\n"+
		"cut;trim  4100/4103  7301.205120:         20 cycles: \n\n"+
		"cut;trim  4100/4103  7301.205121:          3 faults: \n\t            1248 esc\x1b[2J (/opt/app)\n\n")
	const stack = "[unknown];[libc.so.6];sort;weigh;LMill:::feed;clear_page"
	for flags, want := range map[string]string{
		"":                       "cut:trim 20\ncut:trim;" + stack + " 100\n",
		"--weight count":         "cut:trim 1\ncut:trim;" + stack + " 1\n",
		"--root none":            " 20\n" + stack + " 100\n",
		"--root pid":             "cut:trim-4100 20\ncut:trim-4100;" + stack + " 100\n",
		"--root tid":             "cut:trim-4100/4102;" + stack + " 100\ncut:trim-4100/4103 20\n",
		"--root none --annotate": " 20\n[unknown];[libc.so.6];sort;weigh_[i];LMill:::feed_[j];clear_page_[k] 100\n",
	} {
		sh.Prints("prof-read in.txt | prof-write --format folded --event cycles "+flags, want)
	}
	sh.Prints("prof-read in.txt | prof-write --format folded --event faults", `cut:trim;esc\x1b[2J 3`+"\n")
	sh.Expect("prof-read in.txt | prof-write --format folded", 0, "showing cycles", "leaving out faults")
	sh.Prints("echo 'a;b_[k];c_[j] 1' | prof-read | prof-write --format folded --annotate", "a;b_[k];c_[j] 1\n")
}

func TestLivePipeHoldsNothingBack(t *testing.T) {
	cmd := testenv.NewShell(t).Command("prof-read | prof-write --format jsonl")
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	giveUp := time.AfterFunc(time.Minute, func() { _ = in.Close() })
	if _, err := io.WriteString(in, "# interval: 100\n\nmain;load 12\n"); err != nil {
		t.Fatal(err)
	}
	if row, _ := bufio.NewReader(out).ReadString('\n'); !giveUp.Stop() || !strings.Contains(row, `"weight":12`) {
		t.Errorf("the row was held back, or is wrong: %s", row)
	}
	_ = in.Close()
	if cmd.Wait() != nil {
		t.Error("the pipeline failed")
	}
}

// FuzzRead checks that any text gives a valid stream, and that what is written of it stays as it is.
func FuzzRead(f *testing.F) {
	for _, path := range formattest.Cases(f) {
		f.Add([]byte(formattest.File(f, path)))
	}
	f.Add([]byte("a;b_[k];c_[j] 1e3\r\na;;b -0.5\n#x;y 18446744073709551615\n#x: 1\n\ta\t2"))
	f.Fuzz(func(t *testing.T, text []byte) {
		folded.Weigh(text)
		p, err := formattest.TryRead(bytes.NewReader(text), "folded", 0)
		if err != nil {
			return
		}
		var total wire.Weight
		for _, row := range p.Rows(t) {
			weight, _ := wire.ParseWeight(row.Weight.String())
			total, err = total.Add(weight.Abs())
			if err != nil {
				return // the writer refuses this, rightly
			}
		}
		once := p.Write(t, "folded")
		if back, err := formattest.TryRead(strings.NewReader(once), "folded", 0); err == nil && back.Write(t, "folded") != once {
			t.Fatalf("%q changes when it is read and written again", once)
		}
	})
}
