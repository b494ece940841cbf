package perfdata_test

import (
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

func shellWithWorkload(t *testing.T) *testenv.Shell {
	testenv.NeedRecording(t)
	testenv.Need(t, "gcc")
	sh := testenv.NewShell(t)
	// perf calls the first entry of a PLT _init, after the symbol before it.
	sh.OK(`gcc -O0 -fno-plt -pthread -o work "$TESTDATA/work.c"`)
	return sh
}

// sums holds samples and periods by event, by thread, and by leaf: the function in the workload, else the object.
type sums map[string]totals

type totals struct{ Samples, Period uint64 }

func (s sums) add(event, comm string, tid int, object, function string, period uint64) {
	if path.Base(object) != "work" {
		function = ""
	}
	for _, key := range []string{event, fmt.Sprint(event, " ", comm, "/", tid), event + " " + path.Base(object) + " " + function} {
		s[key] = totals{s[key].Samples + 1, s[key].Period + period}
	}
}

func ourSums(t *testing.T, sh *testenv.Shell, pipeline string) sums {
	s := sums{}
	for _, r := range sh.Rows(pipeline) {
		period, err := strconv.ParseUint(r.Weight.String(), 10, 64)
		streamtest.Must(t, err)
		leaf := r.Stack[0]
		for i := 1; r.Stack[i-1].Inlined; i++ {
			leaf = r.Stack[i]
		}
		s.add(r.Event, *r.Comm, *r.TID, or(leaf.DSO, "[unknown]"), or(leaf.Function, "[unknown]"), period)
	}
	return s
}

func or(text, otherwise string) string {
	if text == "" {
		return otherwise
	}
	return text
}

func perfSums(t *testing.T, sh *testenv.Shell, input string) sums {
	s, layout := sums{}, regexp.MustCompile(`^ *(\S+) +(\d+) +(\d+) +(\S+): +[0-9a-f]+ (.*) \((.*)\)\n$`)
	for line := range strings.Lines(sh.OK("perf script -G -F comm,tid,period,event,ip,sym,dso -i " + input)) {
		m := layout.FindStringSubmatch(line)
		if m == nil {
			t.Fatalf("perf script printed %q", line)
		}
		tid, err := strconv.Atoi(m[2])
		streamtest.Must(t, err)
		period, err := strconv.ParseUint(m[3], 10, 64)
		streamtest.Must(t, err)
		s.add(m[4], m[1], tid, m[6], m[5], period)
	}
	return s
}

func TestFreshRecordingsAgreeWithPerfScript(t *testing.T) {
	const twoEvents = "-e cpu-clock,page-faults -g"
	for name, c := range map[string]struct{ record, ours, theirs string }{
		"file":           {twoEvents + " -o perf.data -- ./work", "prof-read perf.data", "perf.data"},
		"file on a pipe": {twoEvents + " -o perf.data -- ./work", "cat perf.data | prof-read", "perf.data"},
		"pipe":           {twoEvents + " -o - -- ./work | tee perf.data | prof-read -q -o live.prof", "cat live.prof", "- <perf.data"},
		"compressed":     {twoEvents + " -z -o perf.data -- ./work", "prof-read perf.data", "perf.data"},
		"threads":        {twoEvents + " --threads -z -o perf.data -- ./work", "prof-read perf.data", "perf.data"},
		"fixed period":   {"-e cpu-clock -c 300000 --buildid-mmap -d -s --sample-cpu -k mono -o perf.data -- ./work", "prof-read perf.data", "perf.data"},
		"group read":     {"-e '{cpu-clock,task-clock}:S' -o perf.data -- ./work again", "prof-read perf.data", "perf.data"},
		"dwarf":          {"-e cpu-clock -F 1000 --call-graph dwarf,1024 -o perf.data -- ./work", "prof-read perf.data", "perf.data"},
	} {
		t.Run(name, func(t *testing.T) {
			sh := shellWithWorkload(t)
			sh.OK("perf record -q -N " + c.record)
			got, want := ourSums(t, sh, c.ours+" | cat"), perfSums(t, sh, c.theirs)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("-perf +ours:\n%s", diff)
			}
			if !strings.Contains(fmt.Sprint(got), " work after_exec:") {
				t.Errorf("no sample in the workload's last function: %v", got)
			}
		})
	}
}

func TestARecordingWhosePerfWasKilled(t *testing.T) {
	sh := shellWithWorkload(t)
	sh.Run(`perf record -q -N -e cpu-clock --no-buffering -o perf.data -- sh -c './work; kill -9 $PPID'`)
	got := sh.Expect("prof-read perf.data | prof-write --format folded", 0, "perf was killed")
	if !strings.Contains(got.Stdout, "work;in_thread ") {
		t.Errorf("got %q", got.Stdout)
	}
	sh.Expect("prof-read --strict perf.data >/dev/null", 1, "--strict")
}

func TestALiveRecordingShowsItsSamplesWhileTheWorkloadSleeps(t *testing.T) {
	sh := shellWithWorkload(t)
	// The workload ends well only once its samples have come out of the pipeline.
	sh.OK(`mkfifo seen
		perf record -q -N -e cpu-clock -F 200 --no-buffering -o - -- sh -c './work again; timeout 60 cat seen && touch in-time' |
			prof-read -q | prof-write --format jsonl | { grep -q after_exec; timeout 5 tee seen </dev/null; cat >/dev/null; }
		test -e in-time`)
}

func TestTheManual(t *testing.T) {
	testenv.NeedRecording(t)
	outputs := testenv.NewShell(t).RunPage("docs/perf-data.md")
	if all := strings.Join(outputs, ""); !strings.Contains(all, "cpu-clock") || !strings.Contains(all, "\nunknown: 0\n") {
		t.Errorf("its examples print %q", outputs)
	}
}

func TestCtrlCLeavesEverySampleThatWasRecorded(t *testing.T) {
	sh := shellWithWorkload(t)
	// As a terminal does, the workload signals its process group. tee ignores that.
	got := sh.Run(`set -m
		perf record -q -N -e cpu-clock -g -o - -- sh -c './work; kill -INT 0; sleep 60' | tee -i perf.data |
			prof-read -q | prof-write --weight count -o out.folded`)
	if got.Status != 130 {
		t.Errorf("exit status %d: %s", got.Status, got.Stderr)
	}
	want := sh.OK("perf script -G -F tid -i - <perf.data | wc -l")
	sh.Prints(`awk '{ sum += $NF } END { print sum }' out.folded`, want)
	if len(want) < len("10\n") {
		t.Errorf("perf recorded only %s samples", want)
	}
}
