package prfpr_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/prfpr"
	"github.com/profpipe/profpipe/internal/testkit/formattest"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/wire"
)

const (
	uname = "IRIX64 demo 6.5 07010238 IP27\n"
	times = "\n03/15/02 09:00\n03/15/02 09:01\n\n"
	cpu0  = "CPU 0 - 1000 total samples; cutoff 1.000000\n"
	total = "Total                    100.00\n"
)

func read(t *testing.T, text, formatName string) (streamtest.Reading, error) {
	p, err := formattest.ReadInput(streamtest.Pipe(text), formatName, ingest.Options{})
	return p.Parse(t), err
}

// describe gives "cpu name weight count" for each row.
func describe(rows []streamtest.Row) (lines []string) {
	for _, r := range rows {
		lines = append(lines, fmt.Sprintf("%d %s %s %d", r.CPU.Value, r.Stack[0].Lines[0].Function.Name, r.Weight, r.Count.Value))
	}
	return lines
}

var reports = []struct {
	name, text string
	rows       []string
	account    wire.Account
	warning    string
}{
	{
		name: "fractions are kept, and counts add up", text: uname + times + cpu0 + "a  33.3333\nb  33.3333\nunknown  33.3334\n" + total,
		rows: []string{"0 a 333.333 333", "0 b 333.333 334", "0 unknown 333.334 333"}, account: wire.Account{Elapsed: 1e9},
	},
	{
		name: "time below the cutoff", text: uname + times + cpu0 + "a  97.5000\n" + total,
		rows: []string{"0 a 975 975", "0 [below cutoff] 25 25"}, account: wire.Account{Elapsed: 1e9},
	},
	{
		name: "every interval",
		text: uname + "\ninitialization\n03/15/02 09:00\n\n" + cpu0 + "a  100.0000\n" + total + times + cpu0 + "b  100.0000\n" + total,
		rows: []string{"0 a 1000 1000", "0 b 1000 1000"}, account: wire.Account{Elapsed: 2e9},
	},
	{
		name: "a CPU with no samples",
		text: uname + times + "CPU 3 no samples\n\n" + cpu0 + "a  100.0000\nCPU 1 no samples\n\nCPU 2 - 2000 total samples; cutoff 1.000000\na  100.0000\n" + total,
		rows: []string{"0 a 1000 1000", "2 a 2000 2000"}, account: wire.Account{Elapsed: 2e9},
	},
	{
		name: "odd names and indented rows",
		text: uname + times + cpu0 + "operator new  10.0000\n  indented  20.0000\nTotal  30.0000\nCPU  25.0000\nCPU  15.0000\n" + total,
		rows: []string{"0 operator new 100 100", "0 indented 200 200", "0 Total 300 300", "0 CPU 250 250", "0 CPU 150 150"}, account: wire.Account{Elapsed: 1e9},
	},
	{
		name: "saved on Windows, without the heading", text: "\ufeff" + strings.ReplaceAll(cpu0+"a\t99,5\nb .5\n"+total, "\n", "\r\n"),
		rows: []string{"0 a 995 995", "0 b 5 5"}, account: wire.Account{Elapsed: 1e9},
	},
	{
		name: "through a word processor", text: strings.NewReplacer("\n", "\r", "-", "–").Replace(uname + times + cpu0 + "a  100.0000\n" + total),
		rows: []string{"0 a 1000 1000"}, account: wire.Account{Elapsed: 1e9},
	},
	{
		name: "two reports", text: strings.Repeat(uname+times+cpu0+"a  100.0000\n"+total, 2),
		rows: []string{"0 a 1000 1000", "0 a 1000 1000"}, account: wire.Account{Elapsed: 2e9},
	},
	{
		name: "cut within a number", text: uname + times + cpu0 + "a  60.0000\nb  3",
		rows: []string{"0 a 600 600"}, account: wire.Account{Elapsed: 1e9, Skipped: 400, UnparsedLines: 1, CutShort: true}, warning: "line 8: an interval ends without its Total",
	},
	{
		name: "a damaged row", text: uname + times + cpu0 + "a  60.0000\nb  4x.0000\n" + total,
		rows: []string{"0 a 600 600"}, account: wire.Account{Elapsed: 1e9, Skipped: 400, UnparsedLines: 1}, warning: "line 8: not understood",
	},
	{
		name: "a later failure", text: uname + times + cpu0 + "a  100.0000\n" + total + "error: bad data file 2\n",
		rows: []string{"0 a 1000 1000"}, account: wire.Account{Elapsed: 1e9, CutShort: true}, warning: "prfpr failed (error: bad data file 2)",
	},
	{
		name: "colour codes, no-break spaces and a stray byte order mark",
		text: uname + times + "\x1b[1mCPU\u00a00 - 1000 total samples; cutoff 1.000000\x1b(B\x1b[m\n\x1b[01;31m\x1b[Ka\x1b[0m  100.0000\n\ufeff" + total,
		rows: []string{"0 a 1000 1000"}, account: wire.Account{Elapsed: 1e9},
	},
	{
		name: "a damaged heading", text: uname + times + cpu0 + "a  50.0000\nCPU 1 - 9?0 total samples\nb  50.0000\n" + total,
		rows: []string{"0 a 500 500"}, account: wire.Account{Elapsed: 1e9, UnparsedLines: 2, Skipped: 500}, warning: "not understood",
	},
	{
		name: "a row in place of the first line", text: "b  50.0000\n" + cpu0 + "a  100.0000\n" + total,
		rows: []string{"0 a 1000 1000"}, account: wire.Account{Elapsed: 1e9, UnparsedLines: 1}, warning: "line 1: not understood",
	},
	{
		name: "a lost heading", text: uname + times + cpu0 + "a  100.0000\nb  50.0000\n" + total,
		rows: []string{"0 a 1000 1000", "0 b 500 0"}, account: wire.Account{Elapsed: 1e9}, warning: "add up to 150.00%",
	},
}

func TestReports(t *testing.T) {
	for _, r := range reports {
		t.Run(r.name, func(t *testing.T) {
			got, err := read(t, r.text, "")
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(r.rows, describe(got.Rows)) + cmp.Diff(r.account, got.Account); diff != "" {
				t.Error(diff)
			}
			if !strings.Contains(got.Messages, r.warning) || r.warning == "" && got.Messages != "" {
				t.Errorf("warnings %q, want %q", got.Messages, r.warning)
			}
		})
	}
}

func TestMachineAndPeriod(t *testing.T) {
	timed := prfpr.Options{Period: wire.Nanos(10 * time.Millisecond)}
	got, err := streamtest.ReadAs("prfpr", timed.Read, streamtest.Pipe(uname+times+cpu0+"a  100.0000\n"+total), ingest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if s := got.Sources[0]; s.Host != "demo" || s.Kernel != "6.5" || s.Arch != "IP27" || describe(got.Rows)[0] != "0 a 10000000000 1000" {
		t.Errorf("source %+v, rows %q", s, describe(got.Rows))
	}
}

func TestRefusals(t *testing.T) {
	if _, err := read(t, uname+"error: cannot open /unix\n", ""); err == nil || !strings.Contains(err.Error(), "cannot open /unix") {
		t.Errorf("a failed prfpr: %v", err)
	}
	if _, err := read(t, "main;f 1\n", "prfpr"); err == nil || !strings.Contains(err.Error(), "no prfpr report") {
		t.Errorf("another format: %v", err)
	}
	if _, err := read(t, "CPU 0 - 9000000000000000000 total samples;\na 1.0000\n", ""); !errors.Is(err, wire.ErrOverflow) {
		t.Errorf("a huge count: %v", err)
	}
}

func FuzzRead(f *testing.F) {
	for _, r := range reports {
		f.Add(r.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if wire.HasMagic([]byte(text)) {
			t.Skip("a stream is passed on, whatever format is named")
		}
		got, err := read(t, text, "prfpr")
		if errors.As(err, new(*wire.DamageError)) {
			t.Fatalf("the reader wrote a bad stream: %v", err)
		}
		if err == nil && got.Account.Elapsed < 0 {
			t.Fatal("the elapsed time overflowed")
		}
	})
}
