package tests

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

// newTracingShell skips a test where the kernel does not let perf record tracepoints of the whole machine.
func newTracingShell(t *testing.T) *testenv.Shell {
	testenv.NeedRecording(t)
	testenv.Need(t, "gcc")
	sh := testenv.NewShell(t)
	if sh.OK("perf record -N -o probe.data -a -e sched:sched_switch true >&2 && echo -n allowed || true") != "allowed" {
		t.Skip("needs a kernel that lets perf record tracepoints")
	}
	return sh
}

func checkWithin(t *testing.T, what string, got, want, share float64) {
	t.Helper()
	t.Logf("%s: %.4f of what is expected", what, got/want)
	if !(math.Abs(got-want) <= share*want) {
		t.Errorf("%s is %.0f ns, want %.0f", what, got, want)
	}
}

// timesOf sums the wall time by "comm", and by "comm event" and "comm waker waker_function".
func timesOf(sh *testenv.Shell, input string) map[string]float64 {
	sums := map[string]float64{}
	for _, row := range sh.Rows("prof-read " + input + " | prof-filter --event wall") {
		if row.Comm == nil {
			continue
		}
		weight, _ := row.Weight.Float64()
		sums[*row.Comm] += weight
		sums[*row.Comm+" "+row.Event] += weight
		sums[fmt.Sprintf("%s %s %s", *row.Comm, row.Labels["waker"], row.Labels["waker_function"])] += weight
	}
	return sums
}

func TestWaitsAreWhatTheProgramMeasured(t *testing.T) {
	const switches, scheduler = "-e context-switches/period=1/ ", "-e sched:sched_switch -e sched:sched_waking "
	for flags, wakerFunction := range map[string]string{
		"--switch-events -e cpu-clock " + switches + "-g":     "",
		"--switch-events -a " + switches + "-g":               "",
		"--switch-events " + scheduler + "--call-graph dwarf": "unlock",
		"-a " + scheduler + "-g":                              "hold_lock",
	} {
		t.Run(flags, func(t *testing.T) {
			sh := newTracingShell(t)
			measured := sh.OK(`gcc -O0 -g -pthread "$TESTDATA/known.c" -o known
				perf record -N -m 16M -o perf.data ` + flags + ` -- ./known
				perf script --show-switch-events --show-task-events -i perf.data > perf.txt`)
			for _, input := range []string{"perf.data", "perf.txt"} {
				sums := timesOf(sh, input)
				for line := range strings.Lines(measured) {
					var name string
					var life, waiting float64
					if _, err := fmt.Sscan(line, &name, &life, &waiting); err != nil {
						t.Fatal(err)
					}
					checkWithin(t, input+": off-cpu of "+name, sums[name+" off-cpu"], waiting, 0.02)
					checkWithin(t, input+": wall of "+name, sums[name], life, 0.05)
				}
				if held := sums[`waiter "holder" "`+wakerFunction+`"`]; wakerFunction != "" && held < 10*35e6 {
					t.Errorf("%s: the waiter waited %.0f ns for the holder's %s", input, held, wakerFunction)
				}
			}
			if strings.HasPrefix(flags, "-a") {
				summary := sh.OK(`perf sched timehist -s -i perf.data | awk '$1 ~ /^spinner\[/ { printf "%s", $4 }'`)
				milliseconds, _ := strconv.ParseFloat(summary, 64)
				checkWithin(t, "timehist's run time", timesOf(sh, "perf.data")["spinner on-cpu"], milliseconds*1e6, 0.02)
			}
		})
	}
}

// plainField gives a field's value without its type, which text does not always show.
func plainField(raw json.RawMessage) string {
	text := strings.Trim(string(raw), `"`)
	if number, err := strconv.ParseUint(text, 0, 64); err == nil {
		return strconv.FormatInt(int64(number), 10)
	}
	return text
}

// printedOtherwise matches the fields for which perf prints something else than the value:
// a symbol, an address that it computes, or the bytes that a pointer leads to.
var printedOtherwise = regexp.MustCompile(`^(call_site|page|__\w+_val)$`)

func checkFieldsAgainstPerf(t *testing.T, sh *testenv.Shell, recording string) {
	t.Helper()
	const recorded = " | prof-filter --event '*:*'"
	ours := sh.Rows("prof-read " + recording + recorded)
	perfs := sh.Rows("perf script -f --ns -i " + recording + " | prof-read" + recorded)
	again := sh.Rows("prof-read " + recording + " | prof-write --format perf-script | prof-read" + recorded)
	if len(ours) != len(perfs) || len(ours) != len(again) {
		t.Fatalf("there are %d samples, %d in perf's text and %d in ours", len(ours), len(perfs), len(again))
	}
	compared, onlyPrinted := 0, map[string]bool{}
	for i, row := range ours {
		if got, want := fmt.Sprintf("%s", again[i].Fields), fmt.Sprintf("%s", row.Fields); got != want {
			t.Fatalf("our text gives %s, want %s", got, want)
		}
		for name, want := range perfs[i].Fields {
			got, ok := row.Fields[name]
			switch {
			case printedOtherwise.MatchString(name):
			case !ok:
				onlyPrinted[row.Event+" "+name] = true
			case plainField(got) != plainField(want):
				t.Fatalf("%s: %s is %s, and perf prints %s", row.Event, name, got, want)
			default:
				compared++
			}
		}
	}
	t.Logf("%d fields of %d samples agree; perf has other names for %v", compared, len(ours), onlyPrinted)
	if compared < len(ours)/2 {
		t.Errorf("only %d fields of %d samples were compared", compared, len(ours))
	}
}

func TestFieldsAreWhatPerfPrints(t *testing.T) {
	sh := newTracingShell(t)
	// perf takes a moment to close each event, so these stand for all system calls.
	sh.OK(`perf record -N -m 16M -o perf.data -e 'sched:*' -e 'kmem:*' -e 'raw_syscalls:*' \
		--event='syscalls:sys_*_'{openat,read,write,mmap,wait4} -- sh -c 'ls / > list; sleep 0.01; cat missing || true'`)
	checkFieldsAgainstPerf(t, sh, "perf.data")
}

func TestAddressesCgroupsAndWhatIsNotUsed(t *testing.T) {
	sh := newTracingShell(t)
	sh.OK(`perf record -N -o perf.data -e page-faults -c 1 -d --data-page-size --all-cgroups true`)
	ours := sh.Rows("prof-read perf.data")
	perfs := sh.Rows("perf script -F +addr -i perf.data | prof-read")
	for i, row := range ours {
		if got := string(row.Fields["address"]); got == "" || got != string(perfs[i].Fields["address"]) {
			t.Fatalf("the address is %s, and perf prints %s", got, perfs[i].Fields["address"])
		}
		if !strings.HasPrefix(string(row.Labels["cgroup"]), `"/`) {
			t.Fatalf("the labels are %s", row.Labels)
		}
	}
	sh.OK(`prof-read perf.data | prof-write --format info | grep 'not used: .*data page sizes'`)
}

func TestWaitingPage(t *testing.T) {
	sh := newShell(t)
	sh.OK(`ln -s "$ROOT/examples" .`)
	page := readPage(t, testenv.Root()+"/docs/waiting.md")
	printed := strings.Join(sh.RunPage("docs/waiting.md"), "")
	for _, block := range strings.Split(page, "\n```text\n")[1:] {
		if want, _, _ := strings.Cut(block, "```"); !strings.Contains(printed, want) {
			t.Errorf("the page shows\n%s\nbut its commands print\n%s", want, printed)
		}
	}
}

func TestWallTimeInEveryFormatAndInTheGate(t *testing.T) {
	sh := newShell(t)
	sh.OK(`prof-read "$ROOT/examples/shop.perf.gz" > new.prof
		prof-filter --ignore take_from_stock new.prof > old.prof`)
	for _, format := range []string{"report", "csv", "folded", "tree", "flamegraph", "svg", "speedscope",
		"perf-script", "jsonl", "callgrind", "firefox"} {
		sh.OK(`prof-write --event wall --format ` + format + ` new.prof > out
			zcat -f out > text && grep -q parse_order text && grep -q futex_wait text`)
	}
	total := `prof-write --event wall --format folded | awk '{ sum += $NF } END { print sum }'`
	want := sh.OK("cat new.prof | " + total)
	sh.Prints("prof-agg new.prof | "+total, want)
	sh.Prints("prof-write --event wall --format perf-script new.prof | prof-read | "+total, want)
	if out := sh.OK("prof-cmp --event wall old.prof new.prof"); !strings.Contains(out, "futex_wait") {
		t.Errorf("prof-cmp prints\n%s", out)
	}
}

func TestFieldsOfTheCorpus(t *testing.T) {
	testenv.Need(t, "perf")
	for _, name := range []string{"pipe.data", "probe.data.stream"} {
		checkFieldsAgainstPerf(t, testenv.NewShell(t), testenv.Corpus(t)+"/perfdata/"+name)
	}
}

func TestAWaitThatBeganBeforePerfAttached(t *testing.T) {
	sh := testenv.NewShell(t)
	testenv.NeedRecording(t)
	sh.OK(`mkfifo gate; (read -r line <gate) & waiter=$!
		(while :; do sleep 0.01; done) & ticker=$!
		perf record -q -N -o perf.data --switch-events -e cpu-clock -p $waiter,$ticker -- sh -c 'sleep 1; echo >gate'
		kill $ticker; echo $waiter >waiter`)
	got := sh.OK(`prof-read -q perf.data | prof-filter --pid "$(cat waiter)" -e off-cpu | prof-write -q -f folded --root none`)
	var waited float64
	if _, err := fmt.Sscan(got[strings.LastIndexByte(got, ' '):], &waited); err != nil || waited < 0.5e9 {
		t.Errorf("want a wait of about a second, got %q", got)
	}
}
