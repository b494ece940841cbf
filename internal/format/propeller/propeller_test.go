package propeller_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/profpipe/profpipe/internal/testkit/tracetest"
)

// recordWhole records a program's run as one deep stack, so that counts can be worked out from its source.
func recordWhole(lab *tracetest.Lab, program string) {
	trace := lab.Trace(program)
	lab.Record("perf.data", tracetest.Sampling{Depth: len(trace.Branches), Period: len(trace.Branches)}, trace)
}

func TestLegacyFromLabels(t *testing.T) {
	lab := tracetest.NewLab(t, "clang-19")
	lab.OK("clang-19 -nostdlib -static $TESTDATA/labels.s -o app")
	recordWhole(lab, "app")
	const want = `symbols
1 e N.text/_start
2 c Nstep/a_step
3 5 2.1
4 1 2.2
5 1 Nleaf
6 1 Nunused
7 15 Nmain
8 9 7.1
9 1 7.2
10 2 7.3
11 3 7.4
12 1 7.5
Branches
2 4 2
3 5 2 c
4 8 4 r
5 3 2 r
8 2 4 c
10 8 3
11 1 1 r
Fallthroughs
2 2 2
2 3 2
3 4 2
4 4 4
5 5 2
8 8 3
8 10 3
8 11 1
!_start
!leaf
!main
!step/a_step
`
	if diff := cmp.Diff(want, lab.Profile("perf.data", "-q --format propeller-legacy --binary app")); diff != "" {
		t.Error(diff)
	}
	lab.Expect("prof-read perf.data perf.data | prof-write --format propeller-legacy --binary app", 0,
		"the profile is thin",
		"read 2 recordings; wrote 12 symbols, 7 branches and 8 fallthroughs",
		"branch counts: 36 in all, 0.0% unmapped, 72.2% crossing functions",
		"functions: 5 in all, 4 with samples",
		"blocks: 12 in all, 11 in hot functions, 9 with samples, 1 of these only inside a fallthrough")
	lab.Prints("prof-read perf.data | prof-write -q --format propeller-cc --binary app", "v1\nf step a_step\nc0 1 2\nf main\nc0 1 2 3 4\n")
}

func TestWithoutBlocks(t *testing.T) {
	lab := tracetest.NewLab(t, "clang-19", "llvm-objcopy-19")
	lab.OK("clang-19 -nostdlib -static $TESTDATA/labels.s -o app; llvm-objcopy-19 -w -N '*.BB.*' app")
	recordWhole(lab, "app")
	write := "prof-read perf.data | prof-write --binary app --format "
	legacy := lab.Expect(write+"propeller-legacy", 0, "has only functions", "-fbasic-block-address-map").Stdout
	if want := "symbols\n1 e N.text/_start\n2 c Na_step/step\n3 1 Nleaf\n4 1 Nunused\n5 15 Nmain\nBranches\n2 2 2 r\n2 3 2 c\n"; !strings.HasPrefix(legacy, want) {
		t.Errorf("profile:\n%s\nwant it to start:\n%s", legacy, want)
	}
	lab.Prints(write+"propeller-ld -q", "main\na_step\nstep\nleaf\n_start\n")
	lab.Expect(write+"propeller-cc -o cc.txt || { status=$?; test ! -e cc.txt && exit $status; }", 1,
		"has no map of its basic blocks", "rebuild it with clang -ffunction-sections -fbasic-block-address-map")
}

func TestBinariesThatCannotServe(t *testing.T) {
	lab := tracetest.NewLab(t, "clang-19", "llvm-objcopy-19")
	lab.OK(`clang-19 -O2 -g -fbasic-block-address-map -c scan.c weigh.c; clang-19 scan.o weigh.o -o app
		llvm-objcopy-19 --strip-all app stripped; llvm-objcopy-19 --only-keep-debug app app.debug
		printf '\x09\x00' > map; llvm-objcopy-19 --update-section .llvm_bb_addr_map=map app future
		echo 'main 1' | prof-read > plain.prof`)
	lab.Expect("prof-write plain.prof --format propeller-cc", 2, "needs --binary FILE")
	for binary, says := range map[string]string{
		"missing": "no such file", "scan.c": "not an ELF file", "scan.o": "not a linked program", "stripped": "before it was stripped",
		"app.debug": "a debug file", "future": "version 9 is unknown", "app": "no branch stacks",
	} {
		lab.Expect("prof-write plain.prof --format propeller-cc --binary "+binary, 1, says)
	}
}

func TestRebuiltProgramTakesFewerBranches(t *testing.T) {
	for name, c := range map[string]struct {
		common, record, rebuild string
		has                     []string
	}{
		"PIE": {"-g", "-fbasic-block-address-map", "-fbasic-block-sections=list=cc.txt",
			[]string{"\nm scan.c\nf note\nc0 ", "\nm weigh.c\nf note\nc0 ", "\nf take take_alias\nc0 "}},
		"ThinLTO": {"-flto=thin -no-pie", "-Wl,--lto-basic-block-address-map", "-Wl,--lto-basic-block-sections=cc.txt",
			[]string{"\nf note.llvm."}},
	} {
		t.Run(name, func(t *testing.T) {
			lab := tracetest.NewLab(t, "clang-19", "ld.lld-19", "llvm-nm-19")
			build := "clang-19 -O2 -ffunction-sections -fuse-ld=lld -Wl,-z,now scan.c weigh.c " + c.common + " "
			lab.OK(build + c.record + " -o app")
			before := lab.Trace("app")
			lab.Record("perf.data", tracetest.Thorough, before)
			clusters := lab.Profile("perf.data", "--format propeller-cc --binary app")
			order := lab.Profile("perf.data", "--format propeller-ld --binary app")
			lab.Write("cc.txt", clusters)
			lab.Write("ld.txt", order)
			for _, want := range c.has {
				if !strings.Contains(clusters, want) {
					t.Errorf("the clusters lack %q:\n%s", want, clusters)
				}
			}

			lab.Prints(build+c.rebuild+" -Wl,--symbol-ordering-file=ld.txt,--no-warn-symbol-ordering -o better", "")
			after := lab.Trace("better")
			t.Logf("taken branches: %d before, %d after", len(before.Branches), len(after.Branches))
			if after.Output != before.Output || before.Output == "" || len(after.Branches) > len(before.Branches)*9/10 {
				t.Errorf("printed %q with %d branches, and then %q with %d", before.Output, len(before.Branches), after.Output, len(after.Branches))
			}
			listed := slices.DeleteFunc(strings.Fields(order), func(name string) bool { return name == "take_alias.cold" })
			linked := slices.DeleteFunc(strings.Fields(lab.OK("llvm-nm-19 -nj better")), func(name string) bool { return !slices.Contains(listed, name) })
			if !slices.Equal(firstOfEach(linked), listed) || !slices.Contains(listed, "take.cold") || slices.Contains(listed, "fail") {
				t.Errorf("linked in the order %v, and listed %v", linked, listed)
			}
		})
	}
}

func firstOfEach(names []string) (firsts []string) {
	for _, name := range names {
		if !slices.Contains(firsts, name) {
			firsts = append(firsts, name)
		}
	}
	return firsts
}

func TestNamesakesWithoutDebugInformationAreLeftAlone(t *testing.T) {
	lab := tracetest.NewLab(t, "clang-19")
	lab.OK("clang-19 -O2 -fbasic-block-address-map -Wl,-z,now scan.c weigh.c -o app")
	lab.Record("perf.data", tracetest.Thorough, lab.Trace("app", "20"))
	clusters := lab.Expect("prof-read perf.data | prof-write --format propeller-cc --binary app", 0, "leaving the blocks of note as they are").Stdout
	if strings.Contains(clusters, "note") || !strings.Contains(clusters, "f weigh\n") {
		t.Errorf("clusters:\n%s", clusters)
	}
}

// The legacy profile of a binary that was itself laid out: blocks come before their function.
func TestLegacyFromAMapOfSplitFunctions(t *testing.T) {
	lab := tracetest.NewLab(t, "clang-19", "ld.lld-19")
	lab.Write("cc.txt", "v1\nf take\nc0\n")
	lab.Write("ld.txt", "take.cold\ntake\n")
	lab.OK(`clang-19 -O2 -ffunction-sections -fbasic-block-address-map -fbasic-block-sections=list=cc.txt \
		-fuse-ld=lld -Wl,-z,now,--symbol-ordering-file=ld.txt scan.c weigh.c -o app`)
	lab.Record("perf.data", tracetest.Thorough, lab.Trace("app", "20"))
	profile := lab.Profile("perf.data", "-q --format propeller-legacy --binary app")
	lines := strings.Split(profile, "\n")
	take := slices.IndexFunc(lines, func(line string) bool { return strings.HasSuffix(line, " Ntake/take_alias") })
	if take < 3 || !strings.Contains(lines[2], fmt.Sprintf(" %d.", take)) ||
		!strings.Contains(profile, "\n!take/take_alias\n") || strings.Contains(profile, "take.cold") {
		t.Errorf("profile:\n%s", profile)
	}
}
