package main

import (
	"strings"
	"testing"
	"time"

	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
	"github.com/profpipe/profpipe/wire"
)

// newShell has in.prof, whose samples weigh 1 to 5 so that a test can tell which passed.
func newShell(t *testing.T) *testenv.Shell {
	in := func(path string, mode wire.Mode, names ...string) streamtest.Frame {
		f := streamtest.Named(names...)
		f.Object.Path, f.Mode = path, mode
		return f
	}
	main := in("/opt/app", wire.ModeUser, "main")
	s := streamtest.Stream{Sources: []wire.Source{{FirstTime: wire.Some[wire.Nanos](100e9)}, {FirstTime: wire.Some[wire.Nanos](7e9)}}}
	add := func(source wire.SourceID, pid, tid wire.PID, comm, event string, at time.Duration, stack ...streamtest.Frame) *streamtest.Row {
		n := len(s.Rows) + 1
		s.Rows = append(s.Rows, streamtest.Row{
			Thread: wire.Thread{Source: source, PID: wire.Some(pid), TID: wire.Some(tid), Comm: wire.Some(comm)}, Event: wire.Event{Name: event},
			CPU: wire.Some(uint32(n)), Time: wire.Some(wire.Nanos(at)), Stack: stack, Count: wire.Some[uint64](1), Weight: wire.WeightOf(uint64(n)),
		})
		return &s.Rows[n-1]
	}
	add(1, 10, 10, "app", "cycles:ppp", 100*time.Second, in("/opt/app", wire.ModeUser, "weigh", "parse"), main)
	add(1, 10, 11, "worker 1", "cpu_core/cycles/", 102*time.Second, in(wire.KernelPath, wire.ModeKernel, "read"), main).Labels =
		[]wire.Label{{Key: "host", Text: "a"}, {Key: "size", Number: wire.Some[int64](64)}}
	add(1, 20, 20, "sh", "instructions", 110*time.Second, in("/lib/libc.so.6", wire.ModeUser)).Thread.Ancestors = []wire.PID{15, 10}
	add(2, 8, -1, "secret", "cycles:u", 9*time.Second, in("/opt/vault", wire.ModeGuestUser, "unlock")).Labels = []wire.Label{{Key: "host", Text: "b"}}
	add(2, 8, 8, "secret", "ref-cycles", 20*time.Second)
	sh := testenv.NewShell(t)
	sh.Write("in.prof", string(s.Bytes(t)))
	return sh
}

func TestSelecting(t *testing.T) {
	sh := newShell(t)
	for flags, want := range map[string]string{
		"": "12345", "--pid 10": "12", "--pid 010,8": "1245", "--pid 20 --pid 8": "345", "--pid 10 --children": "123", `--pid "$(seq 8 10)"`: "1245",
		"--tid 11,-1": "24", "--cpu 0-2,5": "125", "--comm '^(app|sh)$'": "13", "--comm 'r{1,3} 1'": "2",
		"--event cycles": "124", "--event cycles:u,instructions": "34", "--mode kernel,guest": "24", "--mode user": "13",
		"--dso libc": "3", "--dso /app": "1", "--dso unknown": "5", "--label host=a --label host=b": "24", "--label size=64": "2",
		"--time 2s..10s": "24", "--time ..2s": "1", "--time 10s..": "35", "--time 0..1s --time 13s..": "15",
		"--focus parse": "1", "--focus libc": "3", "--focus vault": "", "--ignore unknown": "1234", "--ignore main": "345", "--focus main --ignore read": "1",
		"--pid 10 --mode user": "1", "--pid 10 --mode user --invert": "2345", "--invert --label host=a": "1345",
		"--head 2": "12", "--head 0": "", "--pid 8 --head 1": "4", "--rename-event '^ref-=>' --event cycles": "1245",
	} {
		got := ""
		for _, row := range sh.Rows("prof-filter in.prof " + flags) {
			got += row.Weight.String()
		}
		if got != want {
			t.Errorf("%s passes %q, want %q", flags, got, want)
		}
	}
}

func TestRewriting(t *testing.T) {
	sh := testenv.NewShell(t)
	sh.OK(`printf '%s\n' 'a;b;c;b;d 1' 'a;c;c;c 2' 'e<int>;e<long> 4' | prof-read -o in.prof`)
	for flags, want := range map[string]string{
		"--hide b":                        "a;c;c;c 2|a;c;d 1|e<int>;e<long> 4",
		"--show-from b":                   "b;c;b;d 1",
		"--prune-from b --focus a":        "a;b;c;b 1|a;c;c;c 2",
		"--max-depth 2":                   "a;b 1|a;c 2|e<int>;e<long> 4",
		"--collapse-recursion --hide ^b$": "a;c 2|a;c;d 1|e<int>;e<long> 4",
		"--focus int --collapse-recursion --rename '<.*>=>'":         "e 4",
		"--focus int --rename 'e<(.*)>=>${1}_t' --rename 'int=>i32'": "i32_t;long_t 4",
	} {
		sh.Prints("prof-filter in.prof "+flags+" | prof-write -f folded", strings.ReplaceAll(want, "|", "\n")+"\n")
	}
}

func TestRewritingReachesInlinedFunctions(t *testing.T) {
	sh := newShell(t)
	for flags, want := range map[string]string{
		"--hide parse": "main;weigh", "--prune-from parse": "main;parse", "--show-from weigh": "weigh", "--max-depth 2": "main;parse",
	} {
		sh.Prints("prof-filter in.prof --tid 10 "+flags+" | prof-write -f folded", "app;"+want+" 1\n")
	}
	sh.Prints("prof-filter in.prof --tid 10 --hide /opt/app | prof-write -f folded", "app 1\n") // the sample still counts
}

func TestUnusedNamesAreNotPassedOn(t *testing.T) {
	out := newShell(t).OK("prof-filter in.prof --pid 10 --hide weigh --rename 'parse=>scan' --compress 0")
	for name, want := range map[string]bool{"secret": false, "vault": false, "unlock": false, "weigh": false, "parse": false, "scan": true, "main": true} {
		if strings.Contains(out, name) != want {
			t.Errorf("the stream holds %q: %t", name, !want)
		}
	}
}

func TestEmptyResultsAreExplained(t *testing.T) {
	sh := newShell(t)
	for pipeline, phrases := range map[string][]string{
		"prof-filter in.prof --pid 99":                            {"no sample matches", "--pid passes nothing", "8 (secret), 10 (app)"},
		"prof-filter in.prof --event cache-misses":                {"cpu_core/cycles/, cycles:ppp, cycles:u, instructions"},
		"echo 'a 1' | prof-read | prof-filter --pid 1 --children": {"--children: folded input does not say"},
		"prof-filter in.prof --time 1m..":                         {"times 0s..13s"},
		"prof-filter in.prof --pid 8 --comm sh":                   {"none passes them all"},
		"prof-agg in.prof | prof-filter --cpu 1 --time 1s..":      {"--cpu: no sample has a cpu", "--time: no sample has a time", "prof-agg"},
		"prof-filter in.prof --pid 20 | prof-filter --ignore foo": {"--ignore matches names, and no frame has one", "prof-sym"},
		"prof-agg in.prof | prof-filter - in.prof --cpu 1":        {"5 rows without a cpu could not match"},
	} {
		sh.Expect(pipeline+" >/dev/null", 0, phrases...)
	}
}

func TestWrongUsage(t *testing.T) {
	sh := newShell(t)
	for flags, phrase := range map[string]string{
		"--pid abc": "neither a number nor a range", "--pid ''": "empty", "--cpu 3-1": "3-1", "--time 5": "2s..10s", "--time 3s..1s": "must end after",
		"--mode root": "user, kernel", "--focus 'f('": `\Q`, "--rename a": "RE=>TEXT", "--rename '(a)=>$1x'": "no group $1x",
		"--children": "needs --pid", "--invert --hide a": "needs a flag that selects",
	} {
		sh.Expect("prof-filter in.prof "+flags, 2, phrase)
	}
}

func TestHeadEndsAnEndlessPipeline(t *testing.T) {
	testenv.NewShell(t).Prints(`{ yes 'a;b 1' || true; } | prof-read | prof-filter --head 3 | prof-write -f folded`, "a;b 3\n")
}
