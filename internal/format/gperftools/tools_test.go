package gperftools

import (
	"maps"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

// selfCounts reads the first and last columns of a table, for the functions with a prefix.
func selfCounts(table, prefix string) map[string]string {
	counts := map[string]string{}
	for line := range strings.Lines(table) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] != "0" && strings.HasPrefix(fields[len(fields)-1], prefix) {
			counts[fields[len(fields)-1]] = fields[0]
		}
	}
	return counts
}

func TestBothPprofsNameAMultiProcessRecording(t *testing.T) {
	testenv.Need(t, "gcc", "google-pprof")
	testenv.NeedRecording(t)
	sh := testenv.NewShell(t)
	// Two programs are linked at one address, and the third runs at two random ones.
	// The kernel is left out, since google-pprof charges its time to the callers.
	sh.OK(`gcc -g -no-pie -DNAME=red -o red "$TESTDATA/spin.c"
		gcc -g -no-pie -DNAME=green -o green "$TESTDATA/spin.c"
		gcc -g -fPIE -pie -DNAME=blue -o blue "$TESTDATA/spin.c"
		perf record -q -N -e cpu-clock:u -F 1000 -g -o perf.data -- sh -c './red; ./green alone; ./blue alone; ./blue alone'
		prof-read perf.data -o all.prof
		prof-write all.prof --format gperftools -o cpu
		prof-write all.prof --format gperftools --split comm -o cpu
		prof-agg all.prof --by none | prof-write --format gperftools -o merged`)
	perf := sh.OK("perf script -G -F ip,sym | awk '{ print $2 }' | sort | uniq -c")
	const goPprof = "go tool pprof -top -nodefraction=0 -sample_index=samples "
	for command, programs := range map[string]string{
		goPprof + "cpu":                     "red green blue",
		goPprof + "cpu.red":                 "red",
		goPprof + "merged":                  "red green blue",
		"google-pprof --text ./red cpu":     "red",
		"google-pprof --text ./green cpu":   "green",
		"google-pprof --text ./blue cpu":    "blue",
		"google-pprof --text ./blue merged": "blue",
	} {
		table := sh.OK(command)
		for program := range strings.FieldsSeq(programs) {
			if want, got := selfCounts(perf, program+"_"), selfCounts(table, program+"_"); len(want) != 2 || !maps.Equal(got, want) {
				t.Errorf("%s shows %v, and perf %v", command, got, want)
			}
		}
	}
}

func TestLibprofilerOutputIsNamedAsGooglePprofNamesIt(t *testing.T) {
	testenv.Need(t, "gcc", "google-pprof")
	sh := testenv.NewShell(t)
	if sh.Run(`gcc -g -DNAME=spin -o spin "$TESTDATA/spin.c" -Wl,--no-as-needed -l:libprofiler.so.0`).Status != 0 {
		testenv.Missing(t, "libprofiler")
	}
	sh.OK("CPUPROFILE=cpu.prof CPUPROFILE_FREQUENCY=1000 ./spin alone")
	want := selfCounts(sh.OK("google-pprof --text ./spin cpu.prof"), "spin_")
	got := selfCounts(sh.OK("prof-read --strict cpu.prof | prof-sym | prof-write | awk '{ print $3, $NF }'"), "spin_")
	if len(want) != 2 || !maps.Equal(got, want) {
		t.Errorf("we show %v, and google-pprof %v", got, want)
	}
	if folded := sh.OK("prof-read cpu.prof | prof-sym | prof-write --format folded"); !strings.Contains(folded, ";main;spin_long ") {
		t.Errorf("a caller is missing from\n%s", folded)
	}
}
