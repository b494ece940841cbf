package unwind_test

import (
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

const record = "perf record -q -N -o perf.data -e cpu-clock -F 1000 "

func recordingShell(t *testing.T, programs ...string) *testenv.Shell {
	t.Helper()
	if runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		t.Skip("records stacks of this machine's architecture, which cannot be unwound")
	}
	testenv.NeedRecording(t)
	testenv.Need(t, programs...)
	return testenv.NewShell(t)
}

// asPerfPrints gives user frames as file offsets, and callers less one.
func asPerfPrints(t *testing.T, stack []testenv.Frame) []string {
	t.Helper()
	var printed []string
	var isCaller uint64
	for _, f := range stack {
		if f.Mode != "user" {
			continue
		}
		offset, err := strconv.ParseUint(f.Offset, 0, 64)
		if err != nil {
			return nil // in no mapping, as during exec
		}
		printed, isCaller = append(printed, fmt.Sprintf("%x", offset-isCaller)), 1
	}
	return printed
}

func TestStacksEqualPerfScript(t *testing.T) {
	sh := recordingShell(t, "g++")
	sh.OK(`g++ -std=c++17 -O2 -o native "$ROOT/scripts/benchmark/workloads/native.cc"; ` + record + "--call-graph dwarf -- ./native 2")
	rows := sh.Rows("prof-read perf.data")
	samples := strings.Split(strings.TrimSpace(sh.OK("perf script --no-inline -F tid,ip")), "\n\n")
	if len(rows) != len(samples) || len(rows) < 500 {
		t.Fatalf("%d samples, and perf has %d", len(rows), len(samples))
	}
	differing := 0
	for i, sample := range samples {
		// The first word is the tid, and kernel frames are not unwound.
		want := slices.DeleteFunc(strings.Fields(sample)[1:], func(address string) bool { return len(address) == 16 })
		got, stack := asPerfPrints(t, rows[i].Stack), rows[i].Stack
		// Without a copy in its cache, perf stops in the vdso. How many samples fall there depends on the load.
		if len(want) == 1 && len(got) > 1 && stack[len(stack)-len(got)].DSO == "[vdso]" && stack[len(stack)-1].Function == "_start" {
			got = got[:1]
		}
		if !slices.Equal(got, want) {
			differing++
			t.Logf("sample %d:\ngot  %v\nperf %v", i, got, want)
		}
	}
	if differing*200 > len(rows) {
		t.Errorf("%d of %d stacks differ from perf's, which is over 0.5%%", differing, len(rows))
	}
}

// share returns the part of a folded profile's weight that is on lines with the text.
func share(t *testing.T, folded, text string) float64 {
	t.Helper()
	var with, total float64
	for line := range strings.Lines(folded) {
		weight, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
		if err != nil {
			t.Fatal(err)
		}
		total += weight
		if strings.Contains(line, text) {
			with += weight
		}
	}
	return with / max(total, 1)
}

func TestSignalsKernelFramesAndCures(t *testing.T) {
	sh := recordingShell(t, "gcc")
	sh.OK(`gcc -O2 -fno-optimize-sibling-calls -o signals "$TESTDATA/signals.c"; ` + record + "--call-graph dwarf,32768 -- ./signals")
	folded := sh.OK("prof-read perf.data | prof-write --format folded")
	for _, path := range []string{";main;roomy;", ";handler;spin"} {
		if got := share(t, folded, path); got < 0.9 {
			t.Errorf("%s has %.0f%% of:\n%s", path, 100*got, folded)
		}
	}
	for _, row := range sh.Rows("prof-read perf.data") {
		firstUser := slices.IndexFunc(row.Stack, func(f testenv.Frame) bool { return f.Mode == "user" })
		if firstUser > 0 && slices.ContainsFunc(row.Stack[firstUser:], func(f testenv.Frame) bool { return f.Mode != "user" }) {
			t.Fatalf("kernel frames are not on top: %v", row.Stack)
		}
	}

	sh.OK(record + "--call-graph dwarf,4096 -o small.data -- ./signals; mv signals moved")
	sh.Expect("prof-read --binary moved small.data -o /dev/null", 0, "the stack dump of 4096 bytes is too small", "dwarf,16384")
	sh.Expect("prof-read perf.data -o /dev/null", 0, "cut short: they end in files that are missing", "/signals", "--binary")
	if again := sh.OK("prof-read --binary moved perf.data | prof-write --format folded"); again != folded {
		t.Errorf("with --binary:\n%s\nwant:\n%s", again, folded)
	}
}

// A goroutine's stack is whole, and one that ends on the runtime's own stack is counted.
func TestGo(t *testing.T) {
	sh := recordingShell(t)
	sh.OK(`go build -C "$ROOT/scripts/benchmark/workloads/steady" -buildvcs=false -o "$PWD/steady"; ` +
		record + `--call-graph dwarf,32768 -- sh -c 'ulimit -t 1; ./steady; true'`)
	var rooted, other, counted int
	rows := sh.Rows("prof-read perf.data")
	for _, row := range rows {
		switch root := row.Stack[len(row.Stack)-1]; {
		case strings.HasPrefix(root.Function, "runtime.goexit"):
			rooted++
		case strings.HasPrefix(root.Function, "runtime.systemstack"):
			other++
		}
	}
	said := sh.OK(`prof-read perf.data 2>&1 >/dev/null | grep -o '[0-9]* of .*on another stack'`)
	if _, err := fmt.Sscan(said, &counted); err != nil || 2*rooted < len(rows) || counted < other*9/10 || counted > len(rows)-rooted {
		t.Errorf("of %d stacks, %d end in goexit and %d in systemstack; said:\n%s", len(rows), rooted, other, said)
	}
}

func TestManual(t *testing.T) {
	sh := recordingShell(t, "gcc", "node")
	sh.OK(`gcc -O2 -o app "$TESTDATA/signals.c"; cp "$ROOT/internal/machine/jit/testdata/app.js" .`)
	defer sh.Run(`for log in isolate-*-v8.log; do pid=${log%-v8.log}; rm -f "/tmp/perf-${pid##*-}.map"; done`)
	outputs := sh.RunPage("docs/unwinding.md")
	for i, want := range []string{";main;", "hot ", "hot "} {
		if !strings.Contains(outputs[i], want) {
			t.Errorf("example %d lacks %q:\n%.2000s", i+1, want, outputs[i])
		}
	}
}
