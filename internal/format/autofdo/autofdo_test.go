package autofdo_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/profpipe/profpipe/internal/testkit/tracetest"
)

const (
	debugFlags = " -O2 -g -fdebug-info-for-profiling -Wl,-z,now "
	buildScan  = "clang-19" + debugFlags + "scan.c weigh.c -o app "
)

func TestProfileEqualsProfgens(t *testing.T) {
	for name, c := range map[string]struct{ build, binary, has string }{
		"PIE":                         {buildScan, "app", "\n   1: "},
		"fixed address, lld, DWARF 4": {buildScan + "-no-pie -fuse-ld=lld -gdwarf-4 -fcf-protection", "app", " twice:"},
		"ThinLTO, unique names":       {buildScan + "-flto=thin -fuse-ld=lld -funique-internal-linkage-names", "app", ".__uniq."},
		"flow-sensitive":              {buildScan + "-mllvm -enable-fs-discriminator", "app", "weigh:"},
		"split functions":             {`printf 'v1\nf take\nc0\nc2 3\n' > cc.txt; ` + buildScan + "-ffunction-sections -fbasic-block-sections=list=cc.txt", "app", " take:"},
		"shared object": {"clang-19" + debugFlags + "-fuse-ld=lld -fPIC -shared weigh.c -o libweigh.so; clang-19" + debugFlags + "scan.c $PWD/libweigh.so -o app",
			"libweigh.so", " note:"},
		"C++": {"clang++-19" + debugFlags + "shapes.cc -o app", "app", " _ZNK6Square4areaEv:"},
	} {
		t.Run(name, func(t *testing.T) {
			lab := tracetest.NewLab(t, "clang-19", "clang++-19", "ld.lld-19", "llvm-profgen-19", "perf")
			lab.OK(c.build)
			lab.Record("perf.data", tracetest.LikeHardware, lab.Trace("app", "40"))
			want := lab.OK(`perf script -i perf.data --show-mmap-events -F ip,brstack > perf.txt
				llvm-profgen-19 --perfscript perf.txt --format=text -o want.prof --binary ` + c.binary + ` >&2; cat want.prof`)
			if diff := cmp.Diff(want, lab.Profile("perf.data", "-q --format autofdo --binary "+c.binary)); diff != "" {
				t.Error(diff)
			}
			lab.Prints("prof-read -q perf.txt | prof-write -q --format autofdo --binary "+c.binary, want)
			if !strings.Contains(want, c.has) {
				t.Errorf("the profile lacks %q, which this case is about:\n%s", c.has, want)
			}
		})
	}
}

func TestProcessesAtDifferentAddressesAddUp(t *testing.T) {
	lab := tracetest.NewLab(t, "clang-19", "ld.lld-19")
	lab.OK(buildScan + "-fuse-ld=lld")
	trace := lab.Trace("app", "40")
	const shift = 0x10000000
	moved := &tracetest.Trace{}
	for _, m := range trace.Mappings {
		moved.Mappings = append(moved.Mappings, tracetest.Mapping{Start: m.Start - shift, Limit: m.Limit - shift, Offset: m.Offset, Path: m.Path})
	}
	for _, b := range trace.Branches {
		moved.Branches = append(moved.Branches, tracetest.Branch{From: b.From - shift, To: b.To - shift})
	}
	lab.Record("one.data", tracetest.Thorough, trace)
	lab.Record("two.data", tracetest.Thorough, trace, moved)
	lab.Prints("prof-read two.data | prof-sym -q | prof-write --format autofdo --binary app", lab.Profile("one.data one.data", "--format autofdo --binary app"))
}

func TestClangWeighsBranchesByTheProfile(t *testing.T) {
	lab := tracetest.NewLab(t, "clang-19", "llvm-profdata-19")
	// The hints would give the branches weights without a profile.
	const flags = "'-D__builtin_expect(condition,value)=(condition)'"
	lab.OK(buildScan + flags)
	lab.Record("perf.data", tracetest.Thorough, lab.Trace("app"))
	lab.Prints("prof-read perf.data | prof-write --format autofdo --binary app -o app.prof; llvm-profdata-19 merge --sample app.prof -o checked.prof", "")
	compile := "clang-19 -O2 -g -fdebug-info-for-profiling -S -emit-llvm -o - scan.c " + flags
	without, with := lab.OK(compile), lab.OK(compile+" -Werror -fprofile-sample-use=app.prof")
	if strings.Contains(without, "branch_weights") || strings.Count(with, `"branch_weights"`) < 4 || !strings.Contains(with, "function_entry_count") {
		t.Errorf("with the profile:\n%s", with)
	}
}

func TestWhatTheBinaryLacksIsNamed(t *testing.T) {
	lab := tracetest.NewLab(t, "clang-19")
	const write = "prof-read -q perf.data | prof-write --format autofdo --binary app"
	for _, c := range []struct {
		build  string
		status int
		says   string
	}{
		{buildScan + "-g0", 1, "has no debug information"},
		{"clang-19 -O2 -gline-tables-only -Wl,-z,now scan.c weigh.c -o app", 1, "lacks the debug information that a profile refers to"},
		{buildScan + "-fpseudo-probe-for-profiling -fno-debug-info-for-profiling", 1, "has pseudo probes"},
		{"clang-19 -O2 -c weigh.c; clang-19" + debugFlags + "scan.c weigh.o -o app", 0, "% of what ran in app lacks"},
	} {
		lab.OK(c.build)
		lab.Record("perf.data", tracetest.Thorough, lab.Trace("app", "30"))
		lab.Expect(write, c.status, c.says)
	}
	lab.OK(buildScan + "-O0")
	lab.Expect(write, 1, "but the recording has", "--ignore-build-id")
	lab.Expect(write+" --ignore-build-id", 0, "of the recorded ranges cannot have run in app")
}
