package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

// service is a program of 100,000 samples, to which tests add the paths that they are about.
const service = "main;serve;parse 25001, main;serve;render 20003, main;serve;send 15007, main;load 10009, "

func TestSlowerIsSlower(t *testing.T) {
	sh := testenv.NewShell(t)
	sh.OK(`side() { # NAME PERCENT...
		name=$1; shift; n=0
		for p; do printf 'main;f %d\nmain;g %d\nmain;h %d\n' $((601 * p)) $((299 * p)) $((103 * p)) > $name$((n += 1)); done
		}
		side base 100 101 99; side eight 108 109 107; side wild 125 91 108; side much 250 251 249`)
	sh.Expect("prof-cmp base? --vs eight? --fail-above 3", 3, "all functions alike are 8.0% slower")
	sh.Expect("prof-cmp base? --vs eight? --fail-above 9", 0)
	sh.Expect("prof-cmp base? --vs much? --fail-above 3 --normalize", 0)
	sh.Expect("prof-cmp much? --vs base? --fail-above 3", 0)
	sh.Expect("prof-cmp base1 much1 --fail-above 3", 3, "-O2")
	sh.Expect("prof-cmp base1 base2 --vs much1 --fail-above 3", 3)
	sh.Expect("prof-cmp base1 eight1 --fail-above 3", 0, "put down to the machine")
	sh.Expect("prof-cmp base1 base2 --vs eight? --fail-above 3", 0, "put down to the machine")
	sh.Expect("prof-cmp base1 eight1 --fail-above 3 --absolute", 3)

	noisy := sh.Expect("prof-cmp base? --vs wild? --fail-above 3 -f markdown", 0).Stdout
	contains(t, noisy, "### No regression: total +8.0% (-", "could detect only growth of", "runs a side")
	if r := compareAsJSON(t, sh, "base? --vs wild? --fail-above 3"); r.Detectable < 0.2 || r.RunsNeeded < 100 {
		t.Errorf("runs that vary by 11%% are said to detect %v, and to need %d runs for 3%%", r.Detectable, r.RunsNeeded)
	}
}

func TestAFunctionLeftAloneByASpeedupDidNotGrow(t *testing.T) {
	sides(t, many("main;", 12, 8002)+"main;memcpy 9001", many("main;", 12, 4001)+"main;memcpy 9001").
		Expect("prof-cmp a b --fail-above 3", 0)
}

func TestMovedCostIsNotGrowth(t *testing.T) {
	// Each @ is 12,000, or 20,000 where there is growth on top. A move is tried in both directions.
	for name, shapes := range map[string][2]string{
		"inlined":               {"main;f 9000, main;f;g @", "main;f 9000, main;f @"},
		"inlined in one caller": {"main;e;g 9000, main;f 900, main;f;g @", "main;e;g 9000, main;f 900, main;f @"},
		"inlined at one call":   {"main;f;g 9000, main;f 900, main;f;g @", "main;f;g 9000, main;f 900, main;f @"},
		"two levels inlined":    {"main;e;g;h 9000, main;f 900, main;f;g;h @", "main;e;g;h 9000, main;f 900, main;f @"},
		"a caller inlined":      {"main;e;f 9000, main;f;g @", "main;e;f 9000, main;g @"},
		"split":                 {"main;f 9000, main;part @", "main;f 9000, main;f @"},
		"wrapped twice":         {"main;w;v;f @", "main;f @"},
		"wrapped by old code":   {"main;w;e 9000, main;w;f @", "main;w;e 9000, main;f @"},
		"a tail call":           {"main;f 9000, main;f;g @, main;e;g 5000", "main;f 9000, main;g @, main;e;g 5000"},
		"closures renumbered":   {"main;f.func1 30000, main;f.func2 900, main;f.func3;g @", "main;f.func2 30000, main;f.func3 900, main;f.func4;g @"},
		"lambdas swapped":       {"main;{lambda()#1} 900, main;{lambda()#2} @", "main;{lambda()#2} 900, main;{lambda()#1} @"},
		"inlined, no stacks":    {"f 9000, g 7000, g @", "f 9000, g 7000, f @"},
	} {
		t.Run(name, func(t *testing.T) {
			sh, around := testenv.NewShell(t), service
			if strings.Contains(name, "no stacks") {
				around = strings.NewReplacer("main;", "", "serve;", "").Replace(service)
			}
			for i, shape := range shapes {
				for suffix, cost := range map[string]string{"": "12000", "+": "20000"} {
					sh.Write(fmt.Sprint(i, suffix), strings.NewReplacer(", ", "\n", "@", cost).Replace(around+shape)+"\n")
				}
			}
			for _, pair := range []string{"0 1", "1 0"} {
				if r := compareAsJSON(t, sh, pair); r.Regressed || r.Cause != nil {
					t.Errorf("%s: the move is blamed on %q", pair, r.path())
				}
				r := compareAsJSON(t, sh, pair+"+")
				if !r.Regressed || r.Cause.Growth < 7900 || r.Cause.Growth > 8100 && around == service {
					t.Errorf("%s+: want growth of 8000, got %+v", pair, r.Causes)
				}
			}
		})
	}
}

func TestAHelperOfAllFunctionsIsNoLongerInlined(t *testing.T) {
	called := func(cost int) string {
		return many("main;", 8, 6001) + strings.ReplaceAll(many("main;", 8, cost), " ", ";step ")
	}
	sh := sides(t, many("main;", 8, 10002), called(4001))
	for _, arguments := range []string{"a b", "b a", "a b --normalize"} {
		if r := compareAsJSON(t, sh, arguments); r.Regressed {
			t.Errorf("%s: the move is blamed on %q", arguments, r.path())
		}
	}
	r := compareAsJSON(t, sides(t, many("main;", 8, 10002), called(6001)), "a b")
	if !r.Regressed || r.Cause.Function != "step" || r.Cause.Growth != 16000 {
		t.Errorf("want step to have grown by 16000, got %+v", r.Causes)
	}
}

func TestAnImprovementExcusesNoOtherFunction(t *testing.T) {
	for _, c := range [][3]string{
		{"main;f 20000, main;g 10000", "main;f 10000, main;g 20000", "main;g"},
		{"main;f 25000, main;g 5000", "main;g 12000", "main;g"},
		{"main;f 20000, main;f;g;h 10000", "main;f 10000, main;f;g;h 20000", "main;f;g;h"},
	} {
		if r := compareAsJSON(t, sides(t, service+c[0], service+c[1]), "a b"); !r.Regressed || r.path() != c[2] {
			t.Errorf("%q to %q: the cause is %q, want %q", c[0], c[1], r.path(), c[2])
		}
	}
}

func TestNoVerdictWithoutEvidence(t *testing.T) {
	const named = "main;f 6000, main;g 3000, main;g;memcpy 1000"
	for bare, cure := range map[string]string{
		"[app];[app] 9000, [app];[app];memcpy 1000": "--binary",
		"0x4010;0x4020 9000, 0x4010;memcpy 1000":    "--binary",
		"[app];[app];memcpy 10000":                  "--binary",
		"f 6000, g 3000, memcpy 1000":               "perf record -g",
	} {
		sh := sides(t, bare, named)
		sh.Expect("prof-cmp a b", 1, "no verdict: the base (a)", cure)
		sh.Expect("prof-cmp b b b --vs b a b --fail-above 3", 1, "no verdict: the new side (a)", cure)
		sh.Expect("prof-cmp a a --fail-above 3", 0)
		sh.Expect("prof-cmp a b -f folded", 0)
	}
	// Cost that is added in a library without symbols is growth, not a lack of names.
	sides(t, named, named+", main;g;[libz.so] 9000").Expect("prof-cmp a b --fail-above 3", 3)
}

func TestANameAloneIsNotIdle(t *testing.T) {
	for path, idle := range map[string]bool{
		"app;main;idle": false, "checkRunq": false, "app;main;do_idle": false, "app;cpu_idle;poll_idle": false,
		"app;main;swapper;do_idle": false, "swapper;do_idle;intel_idle": true, "intel_idle_[k]": true,
		"swapper/3;cpu_startup_entry;do_idle": true,
	} {
		r := compareAsJSON(t, sides(t, service+path+" 5000", service+path+" 25000"), "a b")
		if r.Regressed == idle || (r.Base.Idle > 0) != idle {
			t.Errorf("%s: regressed %v, with %v idle", path, r.Regressed, r.Base.Idle)
		}
	}
}

func TestMarksAndLinesMakeNothingNew(t *testing.T) {
	sh := sides(t, "run (a.py:3);f (a.py:10) 6000, run (a.py:3);f (a.py:12) 2000, run (a.py:4);G.h_[i] 4000, k+0x10 3000",
		"run (a.py:8);f (a.py:15) 6000, run (a.py:8);f (a.py:17) 5000, run (a.py:9);G.h_[j] 4000, k+0x24 3000")
	r := compareAsJSON(t, sh, "a b")
	if len(r.Rows) != 4 || r.path() != "run;f" || r.Cause.File != "a.py" {
		t.Fatalf("%+v", r)
	}
	if got := fmt.Sprint(r.Cause.Lines); got != "[{17 3000}]" {
		t.Errorf("the lines that grew are %s", got)
	}
}

func TestALeakTripsTheGate(t *testing.T) {
	sh := testenv.NewShell(t)
	for name, held := range map[string]int64{"empty": 0, "base": 1 << 20, "leaky": 9 << 20} {
		sh.Write(name, heapProfile(t, map[string]int64{"cache": held, "pool": min(held, 1<<20)}))
	}
	for _, base := range []string{"base", "empty"} {
		out := sh.Expect("prof-cmp --fail-above 3 "+base+" leaky", 3, "inuse_space", "cache").Stdout
		contains(t, out, "MiB", "larger")
		if strings.Contains(out, "slow") {
			t.Errorf("bytes are slow in:\n%s", out)
		}
	}
	sh.Expect("prof-cmp --fail-above 3 leaky base", 0)
}

func TestASampledHeapIsAsNoisyAsItsRateSays(t *testing.T) {
	sh := testenv.NewShell(t)
	heap := func(cache, leak int) string {
		return fmt.Sprintf("heap profile: 1: 1 [1: 1] @ heap/32768\n%d: %d [0: 0] @ 0x10\n%d: %d [0: 0] @ 0x20\n",
			cache, cache<<20, leak, leak<<20)
	}
	sh.Write("base", heap(80, 1))
	sh.Write("leaky", heap(78, 25))
	sh.Expect("prof-cmp --fail-above 3 base leaky", 3)
}

func TestCauses(t *testing.T) {
	const shared = "main;serve;hash %d, main;serve;e 3000, main;serve;e;hash %d, main;serve;f 3000, main;serve;f;hash %d"
	with := func(direct, e, f int) string { return fmt.Sprintf(shared, direct, e, f) }
	for name, c := range map[string]struct{ base, next, want string }{
		"a leaf under all its callers": {with(20000, 8000, 7000), with(30000, 12000, 10500), "hash"},
		"a leaf under one caller":      {with(20000, 8000, 7000), with(20000, 8000, 17000), "f"},
		"a leaf under two callers":     {with(20000, 8000, 7000), with(20000, 15000, 17000), "f e"},
		"three independent leaves": {
			"main;serve;e 3000, main;serve;f 3000, main;g 4000", "main;serve;e 8000, main;serve;f 12000, main;g 11000", "f g e",
		},
		"a function and one of its callees": {
			"main;f 5000, main;f;g 5000, main;f;h 20000", "main;f 15000, main;f;g 11000, main;f;h 20000", "f g",
		},
		"many small leaves of one caller": {many("main;e;f;", 200, 20) + "main;e 9", many("main;e;f;", 200, 45) + "main;e 9", "f"},
	} {
		var names []string
		r := compareAsJSON(t, sides(t, service+c.base, service+c.next), "a b")
		for _, cause := range r.Causes {
			names = append(names, cause.Function)
		}
		if got := strings.Join(names, " "); got != c.want || r.Cause.Function != names[0] {
			t.Errorf("%s: the causes are %q, want %q", name, got, c.want)
		}
	}
}

func TestWarningsReachTheComment(t *testing.T) {
	sh := sides(t, service+"main;f 1000", service+"main;f 9000, not a stack")
	for _, format := range []string{"markdown", "json"} {
		out := sh.OK("prof-cmp -q a b --alias nope=f -f " + format)
		contains(t, out, "not understood", "--alias nope=f does nothing")
		for line := range strings.Lines(sh.Run("prof-cmp a b -f " + format).Stderr) {
			if _, warning, ok := strings.Cut(line, "warning: "); ok {
				contains(t, strings.ReplaceAll(out, `\"`, `"`), strings.TrimSpace(warning))
			}
		}
	}
	contains(t, sh.OK("prof-cmp -q a b -f markdown | sed -n 1p"), "### Regression in `f`: total +11.3% (+")
	sh.Expect("prof-cmp a b -f folded", 0, "not understood")
	contains(t, sh.OK("prof-read -q b | prof-agg | prof-cmp -q a - -f markdown"), "not a stack")
}

func TestResultsDoNotDependOnMemory(t *testing.T) {
	sh := testenv.NewShell(t)
	sh.OK(`awk 'BEGIN { srand(1); for (n = 0; n < 30000; n++) {
			path = "main"; for (i = 0; i < 12; i++) path = path ";f" int(rand() * 500); print path, 1 + n % 3 } }' > a
		{ cat a; echo 'main;f7;slow 9000'; } > b
		for format in json folded; do
			prof-cmp a b -f $format --memory 64M > small; prof-cmp a b -f $format --memory 2G | cmp - small
		done`)
	sh.Expect("TMPDIR=missing prof-cmp a b --memory 64M", 1, "cannot spill")
}
