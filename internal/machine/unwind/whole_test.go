package unwind_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

// sampledIn returns the rows whose leaf is in a function, of which there must be some.
func sampledIn(t *testing.T, rows []testenv.Row, function string) []testenv.Row {
	t.Helper()
	found := slices.DeleteFunc(slices.Clone(rows), func(r testenv.Row) bool { return r.Stack[0].Function != function })
	if len(found) < 5 {
		t.Fatalf("only %d of %d samples are in %s", len(found), len(rows), function)
	}
	return found
}

func TestCoroutineIsWhole(t *testing.T) {
	sh := recordingShell(t, "gcc")
	sh.OK(`gcc -O0 -o app "$TESTDATA/coroutine.c"; ` + record + "--call-graph dwarf -- ./app")
	for _, row := range sampledIn(t, sh.Rows("prof-read perf.data"), "spin") {
		if row.Cut || len(row.Stack) != 3 || row.Stack[1].Function != "coroutine" {
			t.Fatalf("got %+v", row)
		}
	}
}

func TestProgramWithoutFramePointers(t *testing.T) {
	sh := recordingShell(t, "gcc")
	sh.OK(`gcc -O0 -fomit-frame-pointer -o app "$TESTDATA/coroutine.c"; ` + record + "-g -- ./app")
	sh.Expect("prof-read perf.data -o /dev/null", 0, "-fno-omit-frame-pointer", "--call-graph dwarf")
	for _, row := range sampledIn(t, sh.Rows("prof-read perf.data"), "spin") {
		if !row.Cut {
			t.Fatalf("not marked as cut: %+v", row)
		}
	}
	sh.OK(`gcc -O0 -fno-omit-frame-pointer -o app "$TESTDATA/coroutine.c"; ` + record + "-g -- ./app")
	if said := sh.OK("prof-read perf.data 2>&1 >/dev/null"); strings.Contains(said, "frame pointers") {
		t.Errorf("with frame pointers, said %s", said)
	}
}

func TestGoFunctionWithoutFrame(t *testing.T) {
	sh := recordingShell(t)
	sh.OK(`go build -ldflags='-s -w' -o app "$TESTDATA/frameless.go"; ` + record + "-g -- ./app")
	rows := sh.Rows("prof-read perf.data")
	for function, wantDoubt := range map[string]bool{"main.bare": true, "main.framed": false} {
		for _, row := range sampledIn(t, rows, function) {
			if leaf := row.Stack[0]; leaf.CallerInDoubt != wantDoubt && row.Stack[1].Function != "main.caller" {
				t.Fatalf("a false caller is not in doubt: %+v", row)
			} else if leaf.CallerInDoubt && row.Stack[1].Function == "main.caller" {
				t.Fatalf("a true caller is in doubt: %+v", row)
			}
		}
	}
	sh.OK(record + "--call-graph dwarf -- ./app")
	for _, row := range sampledIn(t, sh.Rows("prof-read perf.data"), "main.bare") {
		if row.Stack[1].Function != "main.caller" {
			t.Fatalf("got %+v", row)
		}
	}
}

func TestLossOfNamesIsToldOnce(t *testing.T) {
	sh := recordingShell(t, "gcc")
	sh.OK(`gcc -O0 -o app "$TESTDATA/coroutine.c"; ` + record + "-g -- ./app; rm app")
	sh.Prints("{ prof-read perf.data | prof-sym -o /dev/null; } 2>&1 | grep -c ' in .*/app: '", "1\n")
	sh.Prints("{ prof-read -q perf.data | prof-sym -o /dev/null; } 2>&1 | grep -c ' in .*/app: '", "1\n")
	sh.Prints("prof-read perf.data -o saved.prof 2>said; prof-sym saved.prof -o /dev/null 2>&1 | grep -c ' in .*/app: '", "1\n")
}

func TestFocusSuggestsInlinedFrames(t *testing.T) {
	sh := recordingShell(t, "gcc")
	sh.OK(`gcc -O0 -g -o app "$TESTDATA/coroutine.c"; ` + record + "-g -- ./app")
	sh.Expect("prof-read perf.data | prof-filter --focus absent -o /dev/null", 0, "run prof-sym before prof-filter")
	said := sh.OK("prof-read perf.data | prof-sym | prof-filter --focus absent -o /dev/null 2>&1")
	if strings.Contains(said, "run prof-sym") {
		t.Errorf("after prof-sym, said %s", said)
	}
}
