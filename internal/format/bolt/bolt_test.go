package bolt_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/profpipe/profpipe/internal/testkit/tracetest"
)

// perf2bolt picks its mode by its own name. The script prints the profile, sorted.
func perf2bolt(flags string) string {
	return "(exec -a perf2bolt perf2bolt-19 " + flags + " -o app.fdata app >&2); sort app.fdata"
}

func TestProfileEqualsPerf2bolts(t *testing.T) {
	for name, flags := range map[string]string{"PIE": "-pie", "fixed address with lld": "-no-pie -fuse-ld=lld"} {
		t.Run(name, func(t *testing.T) {
			lab := tracetest.NewLab(t, "clang-19", "ld.lld-19", "perf2bolt-19", "perf")
			lab.OK("clang-19 -O2 -Wl,-z,now scan.c weigh.c -o app " + flags)
			lab.Record("perf.data", tracetest.Thorough, lab.Trace("app", "60"), lab.Trace("app", "30"))
			lab.Write("app.pa", lab.Profile("perf.data", "--format bolt --binary app"))
			want := lab.OK(perf2bolt("-p perf.data"))
			if diff := cmp.Diff(want, lab.OK(perf2bolt("--pa -p app.pa"))); diff != "" || strings.Count(want, "\n") < 50 {
				t.Errorf("of\n%s\n%s", want, diff)
			}
		})
	}
}

func TestBOLTImprovesTheProgram(t *testing.T) {
	lab := tracetest.NewLab(t, "clang-19", "ld.lld-19", "llvm-bolt-19")
	lab.OK("clang-19 -O2 -fuse-ld=lld -Wl,-q,-z,now scan.c weigh.c -o app")
	before := lab.Trace("app")
	lab.Record("perf.data", tracetest.LikeHardware, before)
	log := lab.OK(`prof-read perf.data | prof-write --format bolt --binary app -o app.pa
		llvm-bolt-19 app --pa -p app.pa -reorder-blocks=ext-tsp -o better 2>&1`)
	after := lab.Trace("better")
	t.Logf("taken branches: %d before, %d after", len(before.Branches), len(after.Branches))
	if !strings.Contains(log, "BOLT-INFO: 8 out of") || after.Output != before.Output || len(after.Branches) >= len(before.Branches) {
		t.Errorf("printed %q, and then %q; BOLT said:\n%s", before.Output, after.Output, log)
	}
}

func TestPlainSamples(t *testing.T) {
	lab := tracetest.NewLab(t, "clang-19", "perf2bolt-19", "llvm-bolt-19", "perf")
	lab.OK("clang-19 -O2 -no-pie -Wl,-z,now scan.c weigh.c -o app")
	lab.Record("perf.data", tracetest.Sampling{Period: 1}, lab.Trace("app", "40"))
	lab.Expect("prof-read perf.data | prof-write --format bolt --binary app", 0, "the no_lbr form", "thin", "no function symbol")
	lab.Write("ours.fdata", lab.Profile("perf.data", "-q --format bolt --binary app"))
	// Of a function's aliases BOLT takes any, and it counts the PLT.
	const levelled = " | sed 's/take_alias/take/; /PLT/d' | sort"
	want := lab.OK(perf2bolt("-nl -p perf.data") + levelled)
	if diff := cmp.Diff(want, lab.OK("cat ours.fdata"+levelled)); diff != "" || !strings.Contains(want, " note/2 ") {
		t.Errorf("of\n%s\n%s", want, diff)
	}
	if log := lab.OK("llvm-bolt-19 app --data ours.fdata -reorder-blocks=ext-tsp -o better 2>&1"); !strings.Contains(log, "BOLT-INFO: 8 out of") {
		t.Errorf("BOLT did not find all 8 functions:\n%s", log)
	}
}
