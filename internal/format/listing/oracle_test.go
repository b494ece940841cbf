package listing_test

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

// columns returns the rows of a table of ours by their position, each as its self and total with a space between.
func columns(t *testing.T, listing, position string) map[string]string {
	t.Helper()
	rows := map[string]string{}
	var ends []int
	for line := range strings.Lines(listing) {
		if strings.Contains(line, "  Share  ") {
			ends = nil
			for _, title := range []string{"Self", "Total", "Share", position} {
				ends = append(ends, strings.Index(line, title)+len(title))
			}
		} else if ends != nil && len(line) > ends[3] && !strings.HasPrefix(line, "Incomplete:") {
			self, total := strings.TrimSpace(line[:ends[0]]), strings.TrimSpace(line[ends[0]:ends[1]])
			if at := strings.TrimSpace(line[ends[2]:ends[3]]); at != "" && at != "..." {
				rows[at] = self + " " + total
			}
		}
	}
	return rows
}

func wantLinesOfPprof(t *testing.T, sh *testenv.Shell, function string) {
	t.Helper()
	got := columns(t, sh.OK("prof-write run.prof --format source --weight count --function '^"+function+"$'"), "Line")
	maps.DeleteFunc(got, func(_, costs string) bool { return costs == " " })
	want := map[string]string{}
	listing := sh.OK("go tool pprof -symbolize=none -sample_index=0 -list '^" + function + "$' run.pb.gz")
	for _, m := range regexp.MustCompile(`(?m)^ +(\d+|\.) +(\d+) +(\d+):`).FindAllStringSubmatch(listing, -1) {
		want[m[3]] = strings.Trim(m[1], ".") + " " + m[2]
	}
	if diff := cmp.Diff(want, got); diff != "" || len(want) == 0 {
		t.Errorf("%s: %s\n%s", function, diff, listing)
	}
}

// perf annotate lists what objdump prints, so this checks the boundaries too.
func wantInstructionsOfPerf(t *testing.T, sh *testenv.Shell, function string) {
	t.Helper()
	got := columns(t, sh.OK("prof-write run.prof --format asm --weight count --function '^"+function+"$'"), "Address")
	for address, costs := range got {
		got[address], _, _ = strings.Cut(costs, " ")
	}
	want := map[string]string{}
	listing := sh.OK("perf annotate --stdio -n --no-source -s '" + function + "'")
	for _, m := range regexp.MustCompile(`(?m)^ +(\d+) +: +([0-9a-f]+):\s+[a-z]`).FindAllStringSubmatch(listing, -1) {
		want[m[2]] = strings.TrimLeft(m[1], "0")
	}
	isSampled := slices.ContainsFunc(slices.Collect(maps.Values(want)), func(n string) bool { return n != "" })
	if diff := cmp.Diff(want, got); diff != "" || !isSampled {
		t.Errorf("%s: %s\n%s", function, diff, listing)
	}
}

func record(t *testing.T, build string) *testenv.Shell {
	t.Helper()
	testenv.NeedRecording(t)
	testenv.Need(t, "objdump")
	sh := testenv.NewShell(t)
	sh.OK(build + `
		perf record -q -N -o perf.data -e cpu-clock -F 4000 -g ./work
		prof-read -q perf.data | prof-sym -q -o run.prof
		prof-write -q run.prof -o run.pb.gz`)
	return sh
}

func TestCostsOfCEqualThoseOfPprofAndPerf(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "gcc")
	sh := record(t, `cp "$TESTDATA/work.c" . && gcc -O1 -g -fno-omit-frame-pointer -o work work.c`)
	for _, function := range []string{"checksum", "rotate", "mix"} {
		wantLinesOfPprof(t, sh, function)
	}
	wantInstructionsOfPerf(t, sh, "checksum")
	listing := sh.OK("prof-write run.prof --format asm --function '^checksum$'")
	for _, pattern := range []string{`→ call.* <mix>`, `↑ j.* <checksum\+0x`, `work.c:7 \(inlined rotate\)  return \(x`} {
		if !regexp.MustCompile(pattern).MatchString(listing) {
			t.Errorf("no %s in:\n%s", pattern, listing)
		}
	}
	sh.Expect("prof-write run.prof --format asm --function rotate", 1, "rotate was inlined", "checksum")
	sh.Expect("prof-write run.prof --format asm --function '('", 2, "missing closing")
	t.Run("vector code", func(t *testing.T) {
		strlen := regexp.MustCompile(`__strlen_\w+`).FindString(sh.OK("prof-write run.prof"))
		if strlen == "" {
			testenv.Missing(t, "the symbols of glibc (libc6-dbg)")
		}
		wantInstructionsOfPerf(t, sh, strlen)
	})
	sh.Expect(`mv work recorded && gcc -O2 -g -o work work.c
		prof-write run.prof --format asm --function checksum`, 1, "cannot disassemble checksum", "--binary")
	if again := sh.OK("prof-write run.prof --format asm --function '^checksum$' --binary recorded"); again != listing {
		t.Errorf("with --binary:\n%s", again)
	}
}

func TestCostsOfGoEqualThoseOfPprofAndPerf(t *testing.T) {
	t.Parallel()
	sh := record(t, `cp "$TESTDATA/gowork/main.go" . && go build -trimpath=false -o work main.go`)
	wantLinesOfPprof(t, sh, "main.checksum")
	wantLinesOfPprof(t, sh, "main.rotate")
	wantInstructionsOfPerf(t, sh, "main.checksum")
}

func TestEditedSourceIsNotShown(t *testing.T) {
	t.Parallel()
	testenv.Need(t, "clang-19")
	sh := record(t, `cp "$TESTDATA/work.c" . && clang-19 -O1 -gdwarf-5 -o work work.c`)
	const list = "prof-write run.prof --format source --function '^mix$'"
	got := sh.OK("mkdir old && cp work.c old && sed -i s/1009/1013/ work.c && " + list)
	if !strings.Contains(got, "differs from the file that was compiled") || strings.Contains(got, "return") {
		t.Errorf("an edited file gives:\n%s", got)
	}
	if got := sh.OK(list + " --source-dir old"); !strings.Contains(got, "% 1009") {
		t.Errorf("the compiled file gives:\n%s", got)
	}
}
