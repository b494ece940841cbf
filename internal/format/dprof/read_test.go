package dprof

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/diag/plaintext"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/wire"
)

// describe spells rows as "pid event frame frame...", with "; " between.
func describe(rows []streamtest.Row) string {
	var all []string
	for _, r := range rows {
		text := fmt.Sprint(r.Thread.PID.Value, " ", r.Event.Name)
		for _, f := range r.Stack {
			if f.Offset.Known {
				text += fmt.Sprintf(" %s+%x", f.Object.Path, f.Offset.Value)
			} else {
				text += fmt.Sprintf(" %x", f.Address.Value)
			}
		}
		all = append(all, text)
	}
	return strings.Join(all, "; ")
}

// expand turns the shorthands MAP and BT into dprof's words.
func expand(text string) string {
	return strings.NewReplacer("MAP", "DPROF_PROC_MAPS NEW", "BT", "DPROF-BACKTRACE", "RX", "r-xp 00000000 08:01 5").Replace(text)
}

func TestLines(t *testing.T) {
	for name, c := range map[string]struct{ input, rows, said string }{
		"addresses of any width and case": {
			"[1] BT (depth=5): aaaaafd1234 ffffffff81234567 00000AAAAAFD1234 0x0000000000011a28 000000000000000000001\n",
			"1 Timer aaaaafd1234 ffffffff81234567 aaaaafd1234 11a28 1", "",
		},
		"an address past 64 bits": {"[1] BT (depth=1): 1ffffffff81234567\n[1] BT (depth=1): 12\n", "1 Timer 12", "line 1: not understood"},
		"flat samples beside backtraces, whatever they begin with": {
			"[1] 500a1200\n[1] BT EVENT A:B (depth=1): 10\n[1] 10a40\n[1] 10000\n[1] event A:B (0x72) at ffff0000\n",
			"1 Timer0_flat 500a1200; 1 A:B 10; 1 Timer0_flat 10a40; 1 Timer0_flat 10000; 1 A:B_flat ffff0000", "",
		},
		"the program's own output": {
			"hello\n[1] 00010a40\n[1] added\n[1] 12 files\n[1] event loop started\n[x] 00010a40\nsee [3] 12\n\xff\x00\n", "1 Timer0_flat 10a40", "",
		},
		"a line that the program left unfinished": {"[ok] 50%...[1] BT (depth=1): 10\nstep[2] 00010a40\n", "1 Timer 10; 2 Timer0_flat 10a40", ""},
		"a shell's job number":                    {"[1] 4242\n[7] 00010a40\n", "7 Timer0_flat 10a40", "line 1: not understood"},
		"paths with spaces, and CRLF": {
			"[1] MAP 1000-2000 RX  /opt/my app (deleted)\r\n[1] BT (depth=2): 1010 2000\r\n", "1 Timer /opt/my app (deleted)+10 /opt/my app (deleted)+1000", "",
		},
		"each process has its own maps": {
			"[1] MAP 1000-2000 RX /a\n[2] MAP 1000-2000 RX /b\n[1] 01010\n[2] 01010\n", "1 Timer0_flat /a+10; 2 Timer0_flat /b+10", "",
		},
		"a child uses its parent's maps until it has its own": {
			"[1] MAP 1000-2000 RX /a\n[1] MAP 5000-6000 RX /lib\n[2] 01010\n[3] MAP 1000-6000 RX /c\n[2] 01010\n[2] 05010\n[2] MAP 1000-2000 RX /b\n[2] 01010\n",
			"2 Timer0_flat /a+10; 2 Timer0_flat /a+10; 2 Timer0_flat /lib+10; 2 Timer0_flat /b+10", "",
		},
		"others' maps that disagree": {"[1] MAP 1000-2000 RX /a\n[2] MAP 1000-2000 RX /b\n[3] 01010\n", "3 Timer0_flat 1010", "others logged different ones, so it has no object"},
		"a map logged after its samples": {
			"[1] 01010\n[1] 09000\n[1] MAP 1000-2000 RX /a\n[2] MAP 1000-2000 RX /b\n[2] 01010\n", "1 Timer0_flat /a+10; 1 Timer0_flat 9000; 2 Timer0_flat /b+10", "",
		},
		"a map logged late, and then replaced": {
			"[1] 01010\n[1] MAP 1000-2000 RX /a\n[1] MAP 1000-2000 RX /b\n[1] 01010\n", "1 Timer0_flat /a+10; 1 Timer0_flat /b+10", "",
		},
		"lone CRs, colours and no-break spaces": {
			"[1] MAP 1000-2000 RX /a\x1b[0m\r50%\r\x1b[1;32m[1] 01010\x1b[0m\r[1]\u00a0event\u00a0A (0x1) at\u00a01020\n", "1 Timer0_flat /a+10; 1 A_flat /a+20", "",
		},
		"a damaged line after the program's text": {"[1] 01\nstep[1] event A (0x1) at oops\n", "1 Timer0_flat 1", "line 2: not understood"},
		"a wrong depth":             {"[1] BT (depth=3): 10 20\n", "1 Timer 10 20", "depth=3, but 2 addresses"},
		"a word that is no address": {"[1] BT (depth=2): 10 oops\n[1] BT (depth=0):\n", "1 Timer", "line 1: not understood"},
		"no newline at the end":     {"[1] 00010a40\n[1] 00010a48", "1 Timer0_flat 10a40; 1 Timer0_flat 10a48", ""},
		"cut in an address":         {"[1] 00010a40\n[1] 00010a", "1 Timer0_flat 10a40", "line 2: the input ends in the middle"},
		"cut in a stack":            {"[1] 00010a40\n[1] BT (depth=3): 00010a40", "1 Timer0_flat 10a40", "line 2: the input ends in the middle"},
	} {
		input := expand(c.input)
		got, err := streamtest.ReadAs("dprof", Options{}.Read, streamtest.Pipe(plaintext.Bytes([]byte(input))), ingest.Options{Memory: spill.MiB})
		if err != nil || describe(got.Rows) != c.rows || !strings.Contains(got.Messages, c.said) || c.said == "" && got.Messages != "" {
			t.Errorf("%s: %v\n got %s\nwant %s\nsaid %s", name, err, describe(got.Rows), c.rows, got.Messages)
		}
		isDamage := c.said != "" && !strings.HasSuffix(c.said, "no object")
		if _, err := streamtest.ReadAs("dprof", Options{}.Read, streamtest.Pipe(plaintext.Bytes([]byte(input))), ingest.Options{Strict: true}); (err != nil) != isDamage {
			t.Errorf("%s: under --strict: %v", name, err)
		}
	}
}

func TestPeriodIsTheTimersAlone(t *testing.T) {
	got, err := streamtest.ReadAs("dprof", Options{Period: 1e7}.Read, streamtest.Pipe(expand("[1] BT (depth=2): 10 20\n[1] 00000010\n[1] BT EVENT EXEC (depth=1): 10\n")), ingest.Options{})
	streamtest.Must(t, err)
	for i, want := range []string{"10000000 nanoseconds", "10000000 nanoseconds", "1 samples"} {
		if r := got.Rows[i]; r.Weight.String()+" "+r.Event.Unit != want || r.Count != wire.Some[uint64](1) {
			t.Errorf("row %d is %+v, want %s", i, r, want)
		}
	}
	if stack := got.Rows[0].Stack; stack[0].Return || !stack[1].Return {
		t.Errorf("the stack is %+v; only the caller has a return address", stack)
	}
}

func TestARepeatedLineOutlivesGenerations(t *testing.T) {
	var input strings.Builder
	const long = 8
	for i := range long { // enough distinct frames to fill the Writer's tables
		input.WriteString("[1] 00000010\n" + expand("[1] BT (depth=60000):"))
		for address := range 60000 {
			fmt.Fprintf(&input, " %x", i<<20+address)
		}
		input.WriteString("\n")
	}
	got, err := streamtest.ReadAs("dprof", Options{}.Read, streamtest.Pipe(input.String()), ingest.Options{Memory: spill.GiB})
	if err != nil || len(got.Rows) != 2*long || describe(got.Rows[2*long-2:][:1]) != "1 Timer0_flat 10" {
		t.Errorf("%d rows (%v)", len(got.Rows), err)
	}
}

func TestRefusals(t *testing.T) {
	for want, input := range map[string]string{
		"no line of it":         "hello\n",
		"limit of 65535":        expand("[1] BT (depth=65536):") + strings.Repeat(" 1", 1<<16) + "\n",
		"longer than the limit": strings.Repeat("x", ingest.MaxLine+1),
	} {
		if _, err := streamtest.ReadAs("dprof", Options{}.Read, streamtest.Pipe(input), ingest.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want an error with %q", err, want)
		}
	}
}

func TestDetect(t *testing.T) {
	for text, want := range map[string]ingest.Confidence{
		"step 1\nstep 2\n[1] BT (depth=1): 10\n":               ingest.Sure,
		"step 1\nstep 2\n[1] 00010a40\n[1] 00010a44\n":         ingest.Sure,
		"step 1\nstep 2\n[3] event flush (queued) at 4010ac\n": ingest.No,
		"[1] event EXEC (0x72) at 10\n":                        ingest.Maybe,
		"[1] 500a1200\n":                                       ingest.Maybe,
		"[1] 10000000\nmain;a 1\nmain;b 2\n":                   ingest.No,
		"[unknown];main 12\n[12] 5\n":                          ingest.No,
		"app 12 [001] 5.0: cycles: 00010a40 f (/a)\n":          ingest.No,
	} {
		if got := Weigh([]byte(expand(text))).Confidence; got != want {
			t.Errorf("%q: %d, want %d", text, got, want)
		}
	}
}

// FuzzRead also checks that the rows do not depend on memory.
func FuzzRead(f *testing.F) {
	paths, _ := filepath.Glob("testdata/*/input.dprof")
	for _, path := range paths {
		data, err := os.ReadFile(path)
		streamtest.Must(f, err)
		f.Add(data)
	}
	f.Add([]byte(expand("[1] 01010\n[1] MAP 1000-2000 RX /a\n[2] MAP 1800-3000 RX /b\n[3] 01810\n[3] 01010\n[3] 01810\n")))
	f.Fuzz(func(t *testing.T, data []byte) {
		Weigh(data)
		roomy, err := streamtest.ReadAs("dprof", Options{}.Read, streamtest.Pipe(data), ingest.Options{Memory: spill.MiB})
		if err != nil {
			return
		}
		if tight, err := streamtest.ReadAs("dprof", Options{}.Read, streamtest.Pipe(data), ingest.Options{}); err != nil || describe(tight.Rows) != describe(roomy.Rows) {
			t.Fatalf("%v\n%s\n%s", err, describe(tight.Rows), describe(roomy.Rows))
		}
	})
}
