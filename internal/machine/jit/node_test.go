package jit_test

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/machine/jit"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
	"github.com/profpipe/profpipe/wire"
)

// recordNode records testdata/app.js, and returns the path of the map that it may have written.
func recordNode(t *testing.T, perfFlags, nodeFlag string) (sh *testenv.Shell, mapPath string) {
	t.Helper()
	testenv.NeedRecording(t)
	testenv.Need(t, "node")
	sh = testenv.NewShell(t)
	said := sh.OK(`cp "$TESTDATA/app.js" .; perf record -q -N -o perf.data -e cpu-clock -F 1000 ` + perfFlags + " -- node " + nodeFlag + " app.js 2>&1")
	pid, err := strconv.Atoi(strings.TrimSpace(said))
	if err != nil {
		t.Fatal(err)
	}
	mapPath = jit.MapPath(wire.PID(pid))
	t.Cleanup(func() { _ = os.Remove(mapPath) })
	return sh, mapPath
}

func isHot(row testenv.Row) bool {
	return len(row.Stack) > 0 && strings.Contains(row.Stack[0].Function, "hot ") && strings.HasSuffix(row.Stack[0].Function, "app.js:2:13")
}

// hotRows returns the samples in the script's hot function, which must be most.
func hotRows(t *testing.T, sh *testenv.Shell, pipeline string) []testenv.Row {
	t.Helper()
	rows := sh.Rows(pipeline)
	total := len(rows)
	rows = slices.DeleteFunc(rows, func(r testenv.Row) bool { return !isHot(r) })
	if 2*len(rows) <= total {
		t.Fatalf("%s: only %d of %d samples are in hot", pipeline, len(rows), total)
	}
	return rows
}

func TestNodeMap(t *testing.T) {
	sh, mapPath := recordNode(t, "-g", "--perf-basic-prof")
	want := strings.Count(sh.OK("perf script -G -F ip,sym"), "hot ")
	if got := len(hotRows(t, sh, "prof-read perf.data")); got != want {
		t.Errorf("%d samples in hot, and perf has %d", got, want)
	}
	sh.OK("mkdir away; mv " + mapPath + " away")
	sh.Expect("prof-read perf.data -o /dev/null", 0, "found no "+mapPath, "--perf-basic-prof")
	sh.OK("mv perf.data away")
	if got := len(hotRows(t, sh, "prof-read --no-symbols away/perf.data")); got != want {
		t.Errorf("%d samples in hot with the map beside the recording, want %d", got, want)
	}
}

// The stacks lead from compiled code by frame pointers, and through node by its rules.
func TestNodeDumpUnwound(t *testing.T) {
	sh, _ := recordNode(t, "-k mono --call-graph dwarf,16384", "--perf-prof")
	rows, whole := hotRows(t, sh, "prof-read perf.data"), 0
	for _, row := range rows {
		if slices.ContainsFunc(row.Stack, func(f testenv.Frame) bool { return strings.HasPrefix(f.Function, "__libc_start_main") }) {
			whole++
		}
		if leaf := row.Stack[0]; leaf.Line != 0 && (leaf.Line > 9 || !strings.HasSuffix(leaf.File, "app.js")) {
			t.Fatalf("hot is not at %s:%d", leaf.File, leaf.Line)
		}
	}
	if whole*100 < len(rows)*95 {
		t.Errorf("only %d of %d stacks reach the root", whole, len(rows))
	}
}
