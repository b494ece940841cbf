package tests

import (
	"encoding/csv"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

// newRecordingShell can record ./app.
func newRecordingShell(t *testing.T) *testenv.Shell {
	sh := newShell(t)
	testenv.NeedRecording(t)
	testenv.Need(t, "gcc")
	sh.OK(`gcc -O0 -g -o app "$TESTDATA/app.c"`)
	return sh
}

const record = "perf record -e cpu-clock -g "

func TestTheMainPipelines(t *testing.T) {
	sh := newRecordingShell(t)
	sh.OK(record + `-o perf.data -- sh -c './app 0.2 & echo $! >pid; ./app 0.1; wait'`)
	want := strings.TrimSpace(sh.OK(`perf script -F pid -G | grep -cw $(cat pid)`))
	sh.OK(`prof-read perf.data | prof-filter --pid $(cat pid) --event cpu-clock | prof-agg | prof-write -o cpu.pb.gz`)
	sh.OK(`perf script | prof-read | prof-write --format folded | grep -c ';main;parse;leaf '`)
	sh.OK(record + `-o - -- ./app 0.1 | prof-read | prof-write | grep -c '\[\.\] leaf$'`)

	top := sh.OK(`rm app; go tool pprof -top -sample_index=0 cpu.pb.gz`)
	if !strings.Contains(top, "of "+want+" total") || !strings.Contains(top, " leaf\n") {
		t.Errorf("perf has %s samples of the process, and pprof shows:\n%s", want, top)
	}
}

func TestReportAgreesWithPerf(t *testing.T) {
	sh := newRecordingShell(t)
	sh.OK(record + "-o perf.data -- ./app")
	records, err := csv.NewReader(strings.NewReader(sh.OK("prof-read perf.data | prof-write --format csv"))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	ours := map[string][]string{}
	for _, r := range records {
		ours[fmt.Sprint(r[7:])] = []string{r[5], r[4]}
	}
	// Other objects have aliases and stubs, which the tests of naming compare.
	rows := regexp.MustCompile(`(?m)^ *([\d.]+)% +([\d.]+)% +(app|\[kernel\.kallsyms\]) +(\[[.k]\]) ([a-z]\w+)\s`).
		FindAllStringSubmatch(sh.OK("perf report --stdio --children -g none --sort dso,symbol"), -1)
	if len(rows) < 4 {
		t.Fatalf("perf reports only %q", rows)
	}
	for _, row := range rows {
		got := ours[fmt.Sprint(row[3:])]
		for i := range 2 {
			if got == nil || math.Abs(number(t, got[i])-number(t, row[i+1])) > 0.011 {
				t.Errorf("perf has %q, and we have %v", row[0], got)
			}
		}
	}
}

func number(t *testing.T, text string) float64 {
	t.Helper()
	v, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestCtrlCKeepsEverySampleOfALiveRecording(t *testing.T) {
	sh := newRecordingShell(t)
	j := start(t, sh, record+`-o - -- sh -c './app 0.2; echo ready >&3; exec ./app 100' 3>&4 | tee -i copy.data | prof-read | prof-write --weight count -o out.folded`)
	j.await("ready")
	j.pressCtrlC()
	if status := j.wait(); status != 130 {
		t.Fatalf("status %d: %s", status, &j.stderr)
	}
	want := number(t, sh.OK("perf script -i - -F tid -G <copy.data | wc -l"))
	if got := number(t, sh.OK("awk '{ n += $NF } END { print n }' out.folded")); got != want || want < 100 {
		t.Errorf("out.folded has %v samples, and perf sent %v", got, want)
	}
}

// The workload waits for the test, so no sample would ever come if a stage held them back.
func TestLiveSamplesArriveWhileRecordingGoesOn(t *testing.T) {
	sh := newRecordingShell(t)
	j := start(t, sh, record+`--no-buffering -o - -- sh -c './app 0.1; exec cat' | prof-read | prof-filter --comm app | prof-sym | prof-write -f jsonl`)
	j.await(`"function":"leaf"`)
	if err := j.stdin.Close(); err != nil || j.wait() != 0 {
		t.Errorf("%v: %s", err, &j.stderr)
	}
}
