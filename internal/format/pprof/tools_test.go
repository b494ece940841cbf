package pprof

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/pprof/profile"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

func parseFile(t *testing.T, path string) *profile.Profile {
	t.Helper()
	data, err := os.ReadFile(path)
	streamtest.Must(t, err)
	p, err := profile.ParseData(data)
	streamtest.Must(t, err)
	return p
}

func TestRealProfilesSurvive(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(testenv.Corpus(t), "pprof", "*"))
	sh := testenv.NewShell(t)
	for _, path := range paths {
		sh.Prints("prof-read '"+path+"' | prof-write -o back.pb.gz", "")
		before, after := parseFile(t, path), parseFile(t, filepath.Join(sh.Dir, "back.pb.gz"))
		streamtest.Must(t, before.RemoveUninteresting())
		if diff := cmp.Diff(content(before), content(after)); diff != "" {
			t.Errorf("%s: %.2000s", path, diff)
		}
		if before.Period != after.Period || before.TimeNanos != after.TimeNanos || before.DurationNanos != after.DurationNanos {
			t.Errorf("%s: the period, time or duration changed", path)
		}
		if _, err := profile.Merge([]*profile.Profile{before, after}); err != nil {
			t.Errorf("%s: pprof cannot compare it with its copy: %v", path, err)
		}
	}
}

func TestExamplesInTheManual(t *testing.T) {
	sh := testenv.NewShell(t)
	sh.Write("dprof.out", "[7] DPROF-BACKTRACE (depth=1): 10\n[8] DPROF-BACKTRACE (depth=1): 20\n")
	sh.OK("prof-read dprof.out -o cpu.prof")
	if outputs := sh.RunPage("docs/pprof.md"); outputs[len(outputs)-1] != "1\t7\tcpu.7\n1\t8\tcpu.8\n" {
		t.Errorf("the examples print %q", outputs)
	}
}

func TestPprofShowsNamesWhole(t *testing.T) {
	sh := testenv.NewShell(t)
	names := []string{"std::vector<int>::at", "(anonymous namespace)::run", "<T as core::Drop>::drop", "main.(*List[int]).Push"}
	sh.Write("in.folded", strings.Join(names, ";")+" 7\n")
	top := sh.Expect("prof-read in.folded | prof-write -o out.pb.gz && go tool pprof -top out.pb.gz", 0)
	for _, name := range names {
		if !strings.Contains(top.Stdout, " "+name+"\n") || top.Stderr != "" {
			t.Errorf("%s is missing from\n%s%s", name, top.Stdout, top.Stderr)
		}
	}
}

func TestPerfRecordingGuidesTheGoCompiler(t *testing.T) {
	testenv.NeedRecording(t)
	sh := testenv.NewShell(t)
	sh.OK(`cp "$TESTDATA/pgo/main.go" . && go build -o app main.go
		perf record -q -N -e cpu-clock -F 2000 -o perf.data -g ./app`)
	sh.OK("prof-read perf.data | prof-sym | prof-write -o default.pgo")

	// go build -pgo runs these two, but would first rebuild the standard library with the profile.
	const inlined = "inlining call to scramble"
	sh.OK(`go list -export -deps -f '{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}' fmt >imports
		go tool preprofile -i default.pgo -o edges`)
	compile := "go tool compile -p main -importcfg imports -m -o main.o "
	if strings.Contains(sh.OK(compile+"main.go"), inlined) {
		t.Fatal("the call is inlined even without a profile")
	}
	if said := sh.OK(compile + "-pgoprofile edges main.go"); !strings.Contains(said, inlined) {
		t.Errorf("the compiler said\n%s\nof the edges\n%s", said, sh.OK("cat edges"))
	}

	sh.OK("prof-read perf.data | prof-write -o cpu.pb.gz && prof-read perf.data | prof-write --memory 64M -o again.pb.gz && cmp cpu.pb.gz again.pb.gz")
	samples := strings.TrimSpace(sh.OK("perf script -G -F ip,sym | grep -c main.scramble"))
	top := sh.OK("rm app && go tool pprof -top -sample_index=samples -tagfocus=comm=app cpu.pb.gz 2>/dev/null | grep main.scramble")
	if strings.Fields(top)[0] != samples {
		t.Errorf("with no binary, pprof shows %s; perf counts %s", top, samples)
	}
	if p := parseFile(t, filepath.Join(sh.Dir, "cpu.pb.gz")); filepath.Base(p.Mapping[0].File) != "app" || p.Mapping[0].BuildID == "" {
		t.Errorf("the first mapping is %+v", p.Mapping[0])
	}
}
