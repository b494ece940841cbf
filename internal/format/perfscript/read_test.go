package perfscript_test

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/formattest"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
	"github.com/profpipe/profpipe/wire"
)

func TestCases(t *testing.T) { formattest.CheckCases(t) }

func TestCorpus(t *testing.T) {
	formattest.CheckCorpus(t, "perfscript", func(t *testing.T, path string, p formattest.Profile) {
		if back := formattest.Read(t, p.Write(t, "perf-script")); back.Write(t, "jsonl") != p.Write(t, "jsonl") {
			t.Errorf("%s changes when it is written and read again", path)
		}
	})
}

// describe puts each row on a line. A frame is "address+offset name<object>@file:line", and "*" marks it as inlined.
func describe(rows []testenv.Row) string {
	var lines []string
	for _, r := range rows {
		var parts []string
		if r.Comm != nil {
			parts = append(parts, fmt.Sprintf("%q", *r.Comm))
		}
		for i, id := range []*int{r.PID, r.TID, r.CPU} {
			if id != nil {
				parts = append(parts, fmt.Sprint([]string{"pid=", "tid=", "cpu="}[i], *id))
			}
		}
		if r.Time != nil {
			parts = append(parts, fmt.Sprint("t=", *r.Time))
		}
		parts = append(parts, cmp.Or(r.Event, "?")+"*"+r.Weight.String())
		for _, f := range r.Stack {
			parts = append(parts, "|", describeFrame(f))
		}
		for _, b := range r.Branches {
			arrow := "->"
			if b.Mispredicted != nil && *b.Mispredicted {
				arrow = "-M->"
			}
			parts = append(parts, "{"+describeFrame(b.From), arrow, describeFrame(b.To)+"}")
		}
		lines = append(lines, strings.Join(parts, " "))
	}
	return strings.Join(lines, "\n")
}

func describeFrame(f testenv.Frame) string {
	text := strings.TrimPrefix(f.Address, "0x")
	if f.Offset != "" {
		text += "+" + f.Offset[2:]
	}
	text = strings.TrimSpace(text + " " + f.Function)
	if f.DSO != "" {
		text += "<" + f.DSO + ">"
	}
	if f.File != "" {
		text += fmt.Sprintf("@%s:%d", f.File, f.Line)
	}
	if f.Inlined {
		text += "*"
	}
	return text
}

// layout is one section of testdata/layouts.txt.
type layout struct{ name, text, want, messages string }

func layouts(t testing.TB) (all []layout) {
	for _, section := range strings.Split(formattest.File(t, "testdata/layouts.txt"), "\n=== ")[1:] {
		var l layout
		l.name, section, _ = strings.Cut(section, "\n")
		l.text, section, _ = strings.Cut(section, "--- gives\n")
		l.want, l.messages, _ = strings.Cut(section, "--- says\n")
		l.text = strings.NewReplacer("␣", " ", "⇥", "\t", "✂\n", "").Replace(l.text)
		l.want, l.messages = strings.TrimSpace(l.want), strings.TrimSpace(l.messages)
		all = append(all, l)
	}
	return all
}

func TestLayouts(t *testing.T) {
	addressBesideOffset := regexp.MustCompile(`\| [0-9a-f]+\+`) // a call chain has room for one number
	for _, l := range layouts(t) {
		t.Run(l.name, func(t *testing.T) {
			p := formattest.Read(t, l.text)
			if got := describe(p.Rows(t)); got != l.want {
				t.Errorf("got:\n%s\nwant:\n%s", got, l.want)
			}
			if got := strings.TrimSpace(strings.ReplaceAll(p.Messages, "read: warning: in: ", "")); got != l.messages {
				t.Errorf("said:\n%s\nwant:\n%s", got, l.messages)
			}
			back := describe(formattest.Read(t, p.Write(t, "perf-script")).Rows(t))
			if want := addressBesideOffset.ReplaceAllString(l.want, "| +"); back != want {
				t.Errorf("written and read again:\n%s\nwant:\n%s", back, want)
			}
		})
	}
}

func TestPreambleDescribesEachRecording(t *testing.T) {
	one := formattest.File(t, "testdata/cases/header-sideband.txt")
	tables := formattest.Read(t, one+strings.ReplaceAll(one, "bench-7", "bench-8")).Tables(t)
	if tables.Sources() != 2 {
		t.Fatalf("%d recordings, want 2", tables.Sources())
	}
	for i, host := range []string{"bench-7", "bench-8"} {
		id := wire.SourceID(i + 1)
		want := wire.Source{
			Format: "perf-script", Host: host, Kernel: "6.1.0-example", Arch: "x86_64", CPUs: 4,
			Command:   "/usr/bin/perf record -e cpu-clock -F 999 -g /opt/quarry/bin/quarryd",
			FirstTime: wire.Some[wire.Nanos](7301_209125000),
		}
		if got := tables.Source(id); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
		if got, want := tables.Account(id), (wire.Account{Lost: 37, Elapsed: 7010000}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	want := wire.Event{Name: "cpu-clock", Unit: wire.UnitNanoseconds, Frequency: 999, RunningTime: true}
	if got := tables.Event(1); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// The first frame on each side of the system call is where code stopped; prof-sym looks up the others one byte earlier.
func TestReturnAddresses(t *testing.T) {
	tables := formattest.Read(t, "app 12345 1.000000: cycles: \n"+
		"\tffffffff81000010 a ([kernel.kallsyms])\n\tffffffff81000010 a ([kernel.kallsyms])\n"+
		"\t            1010 b+0x10 (/opt/app)\n\t            1010 b+0x10 (/opt/app)\n").Tables(t)
	var got []string
	var whole wire.StackID // the others are its callers
	for id := range wire.StackID(tables.Stacks() + 1) {
		if tables.Depth(id) > tables.Depth(whole) {
			whole = id
		}
	}
	for _, id := range tables.Stack(whole) {
		f := tables.Frame(id)
		got = append(got, fmt.Sprint(f.Mode, f.Return, tables.Function(f.Lines[0].Function).Start))
	}
	if want := "[kernel false {0 false} kernel true {0 false} user false {4096 true} user true {4096 true}]"; fmt.Sprint(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// Wherever perf's stdout was flushed, that is where its stderr lands.
func TestMessagesAtEveryByte(t *testing.T) {
	for _, name := range []string{"inlined", "single-line", "empty-stack"} {
		text := formattest.File(t, "testdata/cases/"+name+".txt")
		want := formattest.Read(t, text).Write(t, "jsonl")
		for i := range min(len(text), 450) {
			message := []string{
				"Warning:\nProcessed 9 events and lost 1 chunks!\n\nCheck IO/CPU overload!\n\nWarning:\n3 out of order events recorded.\n",
				"Failed to open /opt/libgone.so, continuing without symbols\n",
			}[(i+len(name))%2]
			p := formattest.Read(t, text[:i]+message+text[i:])
			if got := p.Write(t, "jsonl"); got != want || strings.Contains(p.Messages, "not understood") {
				t.Fatalf("%s, after %q:\n%s%s", name, text[max(i-40, 0):i], got, p.Messages)
			}
		}
	}
}

// A cut never gives half a name, and never passes in silence unless it falls at the end of a line.
func TestCutAtEveryByte(t *testing.T) {
	for _, name := range []string{"java-js-jit", "single-line"} {
		text := formattest.File(t, "testdata/cases/"+name+".txt")
		whole := formattest.Read(t, text).Rows(t)
		for i := max(strings.Index(text, ")\n")+1, len(text)-600); i < len(text); i++ {
			p := formattest.Read(t, text[:i])
			rows := p.Rows(t)
			for n, row := range rows {
				want := whole[n]
				if n == len(rows)-1 {
					want.Stack = want.Stack[:min(len(row.Stack), len(want.Stack))]
				}
				if got, want := describe(rows[n:n+1]), describe([]testenv.Row{want}); got != want {
					t.Fatalf("%s, cut after %q: got %s, want %s", name, text[i-40:i], got, want)
				}
			}
			lastLine := text[strings.LastIndexByte(text[:i], '\n')+1 : i]
			if text[i] != '\n' && strings.Trim(lastLine, " ") != "" && !strings.Contains(p.Messages, "cut short") {
				t.Fatalf("%s, cut after %q: says %q", name, text[i-40:i], p.Messages)
			}
		}
	}
}

func TestPastedTextReadsAsCleanText(t *testing.T) {
	margin := func(margin string) func(string) string {
		return func(text string) string { return regexp.MustCompile(`(?m)^(.)`).ReplaceAllString(text, margin+"$1") }
	}
	ways := map[string]func(string) string{
		"one space": margin(" "), "four spaces": margin("    "), "twelve spaces": margin("            "), "a tab": margin("\t"),
		"quoted":             func(text string) string { return "> " + strings.ReplaceAll(text[:len(text)-1], "\n", "\n> ") + "\n" },
		"tabs as spaces":     func(text string) string { return margin("    ")(strings.ReplaceAll(text, "\t", "    ")) },
		"but the first line": func(text string) string { return margin("    ")(text)[4:] },
		"no-break spaces":    func(text string) string { return strings.ReplaceAll(margin("  ")(text), "  ", "\u00a0 ") },
		"in a fence":         func(text string) string { return "```\n" + margin("  ")(text) + "```\n" },
		"after a prompt":     func(text string) string { return margin("  ")("$ perf script\n" + text) },
		"trimmed": func(text string) string {
			return regexp.MustCompile(`(?m) +$`).ReplaceAllString(margin("   ")(text), "")
		},
	}
	for _, path := range formattest.Cases(t) {
		text := strings.ReplaceAll(formattest.File(t, path), "\r", "")
		if !strings.HasSuffix(text, "\n") {
			continue
		}
		want := describe(formattest.Read(t, text).Rows(t))
		for way, paste := range ways {
			if got := describe(formattest.Read(t, paste(text)).Rows(t)); got != want {
				t.Errorf("%s, %s: got\n%s\nwant\n%s", path, way, got, want)
			}
		}
	}
}

func TestOtherTextIsNotTakenForSamples(t *testing.T) {
	for _, text := range []string{
		"Warning:\nThe perf.data file has no samples!\n",
		"main.c:12: error: expected ';'\nmake: *** [all] Error one\n",
		"[    0.123456] usb 1-1: new device\n[    0.223456] usb 1-2: new device\n",
		"# Total Lost Samples: 0\n#\n    13.41%  app  [k] schedule\n            ---schedule\n               |  4102 \n",
		"level=info msg=started\nlevel=info msg=stopped\n",
		"    13.41%     0.00%  app  [k] schedule\n            |\n            ---schedule\n               |          \n",
		"name: value\nother: thing\n",
		"12:00:01.123456 read(3, \"\", 4096) = -1 EAGAIN\n",
	} {
		if _, err := formattest.TryRead(strings.NewReader(text), "", 0); err == nil || !strings.Contains(err.Error(), "none of the formats") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
