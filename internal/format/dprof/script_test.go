package dprof

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

// decoded is a little-endian gperftools profile, taken apart with none of the product's code.
type decoded struct {
	WordSize int
	Header   []uint64
	Records  []string // sorted
	Maps     []string // range, offset and path
}

func decode(t *testing.T, path string) (d decoded) {
	t.Helper()
	data, err := os.ReadFile(path)
	streamtest.Must(t, err)
	d.WordSize = 8
	if data[4] != 0 {
		d.WordSize = 4
	}
	take := func(n uint64) (slots []uint64) {
		for range n {
			slots = append(slots, binary.LittleEndian.Uint64(append(slices.Clone(data[:d.WordSize]), 0, 0, 0, 0)))
			data = data[d.WordSize:]
		}
		return slots
	}
	for d.Header = take(5); ; {
		head := take(2)
		record := fmt.Sprintf("%d %x", head[0], take(head[1]))
		if record == "0 [0]" {
			break
		}
		d.Records = append(d.Records, record)
	}
	slices.Sort(d.Records)
	for line := range strings.Lines(string(data)) {
		if f := strings.Fields(line); len(f) > 0 && strings.Contains(f[1], "x") {
			d.Maps = append(d.Maps, f[0]+" "+f[2]+" "+strings.Join(f[5:], " "))
		}
	}
	return d
}

func namesIn(folder, pattern string) (names []string) {
	paths, _ := filepath.Glob(filepath.Join(folder, pattern))
	for _, path := range paths {
		if !strings.HasSuffix(path, ".stderr") {
			names = append(names, filepath.Base(path))
		}
	}
	return names
}

// The outputs in testdata are those of the Perl script that dprof2pprof replaces, on invented inputs.
func TestSameFilesAndSummaryAsThePerlScript(t *testing.T) {
	for _, c := range []struct{ folder, prefix, pid, summary string }{
		{"bt32", "out", "", "stderr"}, {"bt64", "out", "", "stderr"}, {"bt64", "pid4102", "4102", "pid4102.stderr"},
		{"flat-events", "out", "", "stderr"}, {"flat-timer", "out", "", "stderr"},
	} {
		sh, golden := testenv.NewShell(t), filepath.Join("testdata", c.folder)
		r := sh.Expect(fmt.Sprintf(`cat "$TESTDATA/%s/input.dprof" | dprof2pprof - %s %s`, c.folder, c.prefix, c.pid), 0)
		summary, err := os.ReadFile(filepath.Join(golden, c.summary))
		streamtest.Must(t, err)
		names := namesIn(golden, c.prefix+".*")
		if r.Stderr != string(summary) || r.Stdout != "" || !slices.Equal(namesIn(sh.Dir, "*"), names) {
			t.Errorf("%v: wrote %v and said\n%s%s", c, namesIn(sh.Dir, "*"), r.Stdout, r.Stderr)
		}
		// Ours lists once each map that has samples; the script lost the parent's when given a PID.
		logged := decode(t, filepath.Join(golden, namesIn(golden, "out.*")[0])).Maps
		for _, name := range names {
			want, got := decode(t, filepath.Join(golden, name)), decode(t, filepath.Join(sh.Dir, name))
			want.Maps = slices.DeleteFunc(slices.Compact(slices.Clone(logged)), func(m string) bool { return !hasSamples(m, want.Records) })
			if diff := cmp.Diff(want, got, cmp.Transformer("text", func(maps []string) string { return strings.Join(maps, "\n") })); diff != "" {
				t.Errorf("%s/%s: %s", c.folder, name, diff)
			}
		}
	}
}

func hasSamples(mapping string, records []string) bool {
	var start, limit, address uint64
	_, _ = fmt.Sscanf(mapping, "%x-%x", &start, &limit)
	return slices.ContainsFunc(records, func(record string) bool {
		return slices.ContainsFunc(strings.Fields(record)[1:], func(word string) bool {
			_, err := fmt.Sscanf(strings.Trim(word, "[]"), "%x", &address)
			return err == nil && start <= address && address < limit
		})
	})
}

func TestThePerlScriptsBugsAreGone(t *testing.T) {
	sh := testenv.NewShell(t)
	sh.Write("in", expand(`[1] MAP 1000-2000 RX /opt/my app (deleted)
[11] MAP 1000-2000 RX /opt/other
[1] BT (depth=2): 1010 AAAAAFD1234
[11] BT (depth=1): 1010
[11] BT (depth=0):
[1] 500a1200
[1] BT EVENT A:B (depth=1): 10
[1] BT EVENT A_B (depth=1): 20
[1] BT EVENT ../C (depth=1): 30
`))
	sh.Expect("mkdir a:b && dprof2pprof --period 10ms in a:b/out", 0,
		"Event Timer (3 events; 3 stacks): write to a:b/out.Timer\n", "Event A:B (1 events; 1 stacks): write to a:b/out.A_B~2\n",
		"Total event count on output: 7\n Pid 1 total events: 5\n Pid 11 total events: 2\n")
	for name, want := range map[string]decoded{
		"Timer": {8, []uint64{0, 3, 0, 10000, 0}, []string{"1 [10000010 aaaaafd1234]", "1 [10002010]", "1 [1]"},
			[]string{"10000000-10001000 00000000 /opt/my app (deleted)", "10002000-10003000 00000000 /opt/other"}},
		"Timer0_flat": {8, []uint64{0, 3, 0, 10000, 0}, []string{"1 [500a1200]"}, nil},
		"A_B~2":       {8, []uint64{0, 3, 0, 100, 0}, []string{"1 [10]"}, nil},
		"A_B":         {8, []uint64{0, 3, 0, 100, 0}, []string{"1 [20]"}, nil},
		".._C":        {8, []uint64{0, 3, 0, 100, 0}, []string{"1 [30]"}, nil},
	} {
		if diff := cmp.Diff(want, decode(t, filepath.Join(sh.Dir, "a:b", "out."+name))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	sh.Expect("dprof2pprof in one 1", 0, "Total event count on output: 5\n")
	sh.OK("dprof2pprof in again --period=10ms && cmp again.Timer a:b/out.Timer")

	sh.Expect("dprof2pprof missing out", 1, "missing: no such file")
	sh.Expect("dprof2pprof in nowhere/out", 1, "cannot write nowhere/out.Timer")
	sh.Expect("head -2 in | dprof2pprof - out", 1, "no samples")
	sh.Expect("dprof2pprof in out 2", 1, "no samples in in for process 2")
	sh.Expect("dprof2pprof in out '1.'", 2, "PID must be a number")
	sh.Expect("dprof2pprof in", 2, "INPUT PREFIX [PID]")
}

func TestTheScriptFindsTheCommands(t *testing.T) {
	sh := testenv.NewShell(t)
	sh.OK(`mkdir 'my bin' links tmp && ln -s "$(dirname "$(command -v prof-read)")"/prof-* 'my bin' && cp "$ROOT/scripts/dprof2pprof" 'my bin'
		ln -s '../my bin/dprof2pprof' links/ && cp "$TESTDATA/bt32/input.dprof" in`)
	const bare = "PATH=/usr/bin:/bin TMPDIR=tmp "
	sh.Expect(bare+"'my bin/dprof2pprof' in out", 0, "6 events")
	sh.Expect(bare+"links/dprof2pprof in out", 0, "6 events")
	sh.Prints("ls tmp; dprof2pprof --help | sed -n 1p; dprof2pprof --version | cut -d' ' -f1", "Usage: dprof2pprof [--period TIME] INPUT PREFIX [PID]\ndprof2pprof\n")
	sh.Expect(`PATH=/nowhere "$ROOT/scripts/dprof2pprof" in out`, 1, "cannot find prof-read")
}

func TestNamingOnAnotherMachine(t *testing.T) {
	testenv.Need(t, "gcc", "nm")
	sh := testenv.NewShell(t)
	sh.Write("main.c", "int weigh(int x) { return x * 3; }\nint main(int n, char **v) { return weigh(n) + 1; }\n")
	sh.Prints(expand(`mkdir -p root/opt/demo && gcc -no-pie -Wl,-Ttext-segment=0x10000 -o root/opt/demo/solver main.c
		at() { printf '%016x' $((0x$(nm root/opt/demo/solver | awk -v f="$1" '$3 == f { print $1 }') + 4)); }
		{
			echo '[7] MAP 00010000-00030000 RX /opt/demo/solver'
			echo "[8] BT (depth=2): $(at weigh) $(at main)"
		} | prof-read | prof-sym --symfs root | prof-write --format folded`), "main;weigh 1\n")
}

func TestExamplesInTheManual(t *testing.T) {
	sh := testenv.NewShell(t)
	sh.OK(`cp "$TESTDATA/bt64/input.dprof" dprof.out`)
	if outputs := sh.RunPage("docs/dprof.md"); !strings.Contains(outputs[0], "70.00 ms") {
		t.Errorf("the first example prints\n%s", outputs[0])
	}
	sh.OK("test -s solver.Timer -a -s solver.EXEC")
}
