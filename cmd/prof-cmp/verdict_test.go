package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

type change struct {
	Base, New, Change float64
	Significant       bool
}

type row struct {
	Function string
	change
	Total       change
	RenamedFrom string `json:"renamed_from"`
}

type cause struct {
	Function, File string
	Path           []string
	Growth         float64
	Line           int
	Lines          []struct {
		Line   int
		Change float64
	}
}

type result struct {
	Regressed  bool
	Cause      *cause
	Causes     []cause
	Detectable float64
	RunsNeeded int                      `json:"runs_needed"`
	Common     *struct{ Ratio float64 } `json:"common_slowdown"`
	Noise      string
	Warnings   []string
	Base, New  struct{ Idle, Busy float64 }
	Rows       []row
}

func (r result) path() string {
	if r.Cause == nil {
		return ""
	}
	return strings.Join(r.Cause.Path, ";")
}

func (r result) row(function string) row {
	if i := slices.IndexFunc(r.Rows, func(r row) bool { return r.Function == function }); i >= 0 {
		return r.Rows[i]
	}
	return row{}
}

func compareAsJSON(t *testing.T, sh *testenv.Shell, arguments string) (r result) {
	t.Helper()
	if err := json.Unmarshal([]byte(sh.OK("prof-cmp --format json "+arguments)), &r); err != nil {
		t.Fatal(err)
	}
	return r
}

// sides writes the folded files a and b, whose lines are given with commas between.
func sides(t *testing.T, base, next string) *testenv.Shell {
	sh := testenv.NewShell(t)
	sh.Write("a", strings.ReplaceAll(base, ", ", "\n")+"\n")
	sh.Write("b", strings.ReplaceAll(next, ", ", "\n")+"\n")
	return sh
}

const rest = ", main;x 3001, main;y 2003, main;z 4007"

// many returns n lines that cost the same.
func many(prefix string, n, cost int) (lines string) {
	for i := range n {
		lines += fmt.Sprintf("%sg%d %d\n", prefix, i, cost)
	}
	return lines
}

func TestCause(t *testing.T) {
	for _, c := range []struct{ name, base, next, flags, want string }{
		{"identical", "main;f 1000" + rest, "main;f 1000" + rest, "", ""},
		{"a slower leaf", "main;f;g 1000" + rest, "main;f;g 2000" + rest, "", "main;f;g"},
		{"an improvement", "main;f 9000" + rest, "main;f 3000" + rest, "", ""},
		{"within noise", "main;f 10, main;g 9, main;h 12", "main;f 14, main;g 9, main;h 12", "", ""},
		{"weights are no counts", "main;f 10000000, main;g 9000000", "main;f 14000000, main;g 9000000", "", ""},
		{"more calls to a shared helper", "main;f;h;i 1000, main;g;h;i 2000" + rest, "main;f;h;i 2000, main;g;h;i 2000" + rest, "", "main;f"},
		{"a slower shared helper", "main;f;h 1000, main;g;h 3000" + rest, "main;f;h 1500, main;g;h 4500" + rest, "", "main;g;h"},
		{"more of everything in a caller", "main;f;g 1100, main;f;h 900" + rest, "main;f;g 2200, main;f;h 1800" + rest, "", "main;f"},
		{"the largest of three", "main;f 900, main;g 900, main;h 900" + rest, "main;f 1800, main;g 1900, main;h 1700" + rest, "", "main;g"},
		{"a new function", "main;g;h 2000" + rest, "main;g;h 2000, main;f;h 1000" + rest, "", "main;f"},
		{"recursion", "main;r;r;f 500, main;r;s;r;f 500" + rest, "main;r;r;r;r;f 1000, main;r;s;r;f 1000" + rest, "", "main;r;f"},
		{"deeper recursion only", "main;r;r 2000" + rest, "main;r;r;r;r 2000" + rest, "", ""},
		{"one function", "work 1000", "work 1500", "", "work"},
		{"two functions", "main;f 9000, main;g 1000", "main;f 12000, main;g 1000", "", "main;f"},
		{"two functions on a slower machine", "main;f 9000, main;g 5000", "main;f 9720, main;g 5400", "", ""},
		{"most functions slower", "main;f;a 2001, main;f;b 2001, main;f;c 2001, main;g 2001, main;h 2001",
			"main;f;a 4002, main;f;b 4002, main;f;c 4002, main;g 2001, main;h 2001", "", "main;f"},
		{"most functions faster", "main;f;a 4002, main;f;b 4002, main;f;c 4002, main;g 2001, main;h 2001",
			"main;f;a 2001, main;f;b 2001, main;f;c 2001, main;g 2001, main;h 2001", "", ""},
		{"a few heavy functions slower", many("main;", 3, 300003) + "main;a 201, main;b 202, main;c 203, main;d 204",
			many("main;", 3, 500003) + "main;a 201, main;b 202, main;c 203, main;d 204", "", "main;g0"},
		{"nearly all functions faster", many("main;f;", 30, 2002) + many("main;other_", 4, 2003), many("main;f;", 30, 1001) + many("main;other_", 4, 2003), "", ""},
		{"a slower callee of a new wrapper", "main;f 3000" + rest, "main;wrap;f 6000" + rest, "", "main;wrap;f"},
		{"a slower callee of a renamed function", "main;old 100, main;old;f 3000" + rest, "main;new 100, main;new;f 6000" + rest, "", "main;new;f"},
		{"all slower alike", "main;f 6000, main;g 2000, main;h 1000", "main;f 9000, main;g 3000, main;h 1500", "", "main;f"},
		{"all slower, absolute", "main;f 6000, main;g 2000, main;h 1000", "main;f 9000, main;g 3000, main;h 1500", "--absolute", "main;f"},
		{"a rename", "main;old;h 3000" + rest, "main;new;h 3000" + rest, "", ""},
		{"a rename beside a regression", "main;old 5000, main;f 500" + rest, "main;new 5050, main;f 1200" + rest, "", "main;f"},
		{"a replacement that costs more", "main;old 1000" + rest, "main;new 3000" + rest, "", "main;new"},
		{"a wrapper", "main;f 3000" + rest, "main;wrap;f 3000" + rest, "", ""},
		{"a function split in two", "main;f 3000" + rest, "main;f 1000, main;f;part 2000" + rest, "", ""},
		{"another program name", "v1;f 1000, v1;g 2000, v1;h 3000", "v2;f 4000, v2;g 2000, v2;h 3000", "", "v2;f"},
		{"other pids", "app-11;f 1000, app-12;g 2000, app-12;h 3000", "app-21/22;f 2000, app-23;g 2000, app-23;h 3000", "", "app;f"},
		{"fixed duration", "main;f 5000, main;g 5000", "main;f 6000, main;g 4000", "--per 100,80", "main;f"},
		{"more work", "main;f 5000, main;g 5000", "main;f 10000, main;g 10000", "--per 1,2 --absolute", ""},
		{"shares", "main;f 1000" + rest, "main;f 4000, main;x 6002, main;y 4006, main;z 8014", "--normalize", "main;f"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := compareAsJSON(t, sides(t, c.base, c.next), "a b "+c.flags)
			if r.path() != c.want || r.Regressed != (c.want != "") {
				t.Errorf("cause %q, regressed %v; want %q", r.path(), r.Regressed, c.want)
			}
		})
	}
}

func TestGate(t *testing.T) {
	sh := sides(t, "main;f 991"+rest, "main;f 1491"+rest)
	sh.Expect("prof-cmp a b", 0)
	sh.Expect("prof-cmp a b --fail-above 6%", 0)
	sh.Expect("prof-cmp b a --fail-above 0", 0)
	sh.Expect("prof-cmp a a --vs b b --fail-above 4% -o out.json", 3, "regression: f grew by 500 (5.0% of the base's total)")
	sh.OK(`grep -q '"regressed": true' out.json`)
	sh.Expect("prof-cmp a b --fail-above 4 --cutoff 99 | true", 3)
}

func TestCommonSlowdown(t *testing.T) {
	sh := sides(t, "f 6000, g 2000, h 1000", "f 9000, g 3000, h 1500")
	sh.Expect("prof-cmp a b --fail-above 2", 3, "50% slower", "-O2")
	sh.Expect("prof-cmp a b --fail-above 2 --absolute", 3, "regression: all functions alike are 50.0% slower; among them, f grew by 3000")
	if r := compareAsJSON(t, sh, "a b"); r.Common.Ratio != 1.5 || r.row("f").Change != 3000 || r.row("f").Significant {
		t.Errorf("%+v", r)
	}
	if r := compareAsJSON(t, sh, "a b --normalize"); r.row("f").Change != 0 || len(r.Warnings) > 0 {
		t.Errorf("shares: %+v", r)
	}
}

func TestTooLittleToJudge(t *testing.T) {
	sides(t, "f 1000003001, g 2000007001", "f 1300001003, g 1900003007").Expect("prof-cmp a b --fail-above 2", 0, "no sample counts")
}

func TestMatching(t *testing.T) {
	sh := sides(t, "main;f.isra.0 100, main;g 50, main;g.cold 5, main;old 300, main;operator= 10, pkg.cold 20",
		"main;f.llvm.77 100, main;g 55, main;new 310, main;assign 90, pkg.cold 20")
	r := compareAsJSON(t, sh, "a b --alias operator==assign")
	for function, want := range map[string][2]float64{"f": {100, 100}, "g": {55, 55}, "new": {300, 310}, "assign": {10, 90}, "pkg.cold": {20, 20}} {
		if got := r.row(function); got.Base != want[0] || got.New != want[1] {
			t.Errorf("%s: %+v, want %v", function, got, want)
		}
	}
	if r.row("new").RenamedFrom != "old" || r.row("g").Total.Base != 55 || r.Rows[0].Function != "assign" {
		t.Errorf("%+v", r.Rows)
	}
	sh.Expect("prof-cmp a b --alias nope=new", 0, "--alias nope=new does nothing")
}

func TestIdle(t *testing.T) {
	const text = "swapper;do_idle;pv_native_safe_halt_[k] 700, swapper;do_idle;asm_common_interrupt;net_rx 20, app;idle;work 100, app;spin;now 50"
	sh := sides(t, text, text)
	for flags, want := range map[string]float64{"": 700, "--idle spin": 50, "--idle spin --idle '^idle$'": 150, "--idle ''": 0} {
		if r := compareAsJSON(t, sh, "a b "+flags); r.Base.Idle != want || r.Base.Busy != 870-want {
			t.Errorf("%q: %+v, want %v idle", flags, r.Base, want)
		}
	}
}

func TestWorkedExample(t *testing.T) {
	testenv.Need(t, "cc")
	testenv.NeedRecording(t)
	sh := testenv.NewShell(t)
	outputs := sh.RunPage("docs/comparing.md")
	if gate := outputs[2]; !strings.Contains(gate, "### Regression in `validate`") || !strings.HasSuffix(gate, "status 3\n") {
		t.Errorf("the gate printed:\n%s", gate)
	}
	r := compareAsJSON(t, sh, "old/*.data --vs new/*.data")
	if !strings.HasSuffix(r.path(), "main;serve;validate") || r.row("parse_request").RenamedFrom != "parse" || r.Noise != "runs" {
		t.Errorf("the comparison printed:\n%s", outputs[1])
	}
	if r.Cause != nil && (!strings.HasSuffix(r.Cause.File, "app.c") || r.Cause.Line != 7 || len(r.Cause.Lines) != 1) {
		t.Errorf("validate is not placed at app.c:7: %+v", r.Cause)
	}
	for by, want := range map[string]string{"line": "hash app.c:4", "dso": "app", "comm": "app"} {
		if r := compareAsJSON(t, sh, "old/*.data --vs new/*.data --by "+by); r.row(want).New == 0 || r.row(want).Base == 0 {
			t.Errorf("--by %s lacks %q: %+v", by, want, r.Rows)
		}
	}
}

func TestSpreadBetweenRuns(t *testing.T) {
	sh := testenv.NewShell(t)
	sh.OK(`run() { printf 'main;wild %d\nmain;calm %d\nmain;x %d\nmain;y %d\nmain;z %d\n' $2 $3 $((30000 + $4)) $((20000 - $4)) $((40000 + $4 / 2)) > $1; }
		run a1 20000 10000 90; run a2 40000 10100 -120; run a3 30000 9950 10
		run b1 50000 14000 -70; run b2 25000 14100 130; run b3 39000 13900 0`)
	for _, arguments := range []string{"a? --vs b?", "a? --vs b2"} {
		r := compareAsJSON(t, sh, arguments)
		if r.Noise != "runs" || r.row("wild").Significant || !r.row("calm").Significant || r.path() != "main;calm" {
			t.Errorf("%s: cause %q in %+v", arguments, r.path(), r)
		}
	}
}

func TestEmptyComparisonsDoNotPassQuietly(t *testing.T) {
	sh := sides(t, "main;f 1000"+rest, "main;f 0")
	sh.Expect("prof-cmp a b --fail-above 2", 1, "b: this run has no samples")
	sh.Expect("prof-cmp a a --fail-above 2 --idle main", 0, "idle throughout")
	sh.Expect("prof-cmp a a --fail-above 2 --by comm", 0, "no comm names")
}
