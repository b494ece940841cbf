package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

// The files in testdata/prfpr are invented reports, and what the Perl script printed for them.
func TestPrfcmpMatchesThePerlScript(t *testing.T) {
	sh := testenv.NewShell(t)
	for _, folder := range []string{"smp", "edge"} {
		for name, cutoff := range map[string]string{"default": "", "cutoff0": "0", "cutoff10": "10"} {
			want, err := os.ReadFile("testdata/prfpr/" + folder + "/" + name + ".stdout")
			if err != nil {
				t.Fatal(err)
			}
			corrected := strings.Replace(string(want), "calcualted", "calculated", 1) //nolint:misspell // the script's own
			sh.Prints("cd $TESTDATA/prfpr/"+folder+"; prfcmp run1.prfpr run2.prfpr "+cutoff, corrected)
		}
	}
}

func interval(rows string) string {
	return fmt.Sprintf("\n03/15/02 09:00\n03/15/02 09:01\n\nCPU 0 - 10000 total samples; cutoff 1.000000\n%s\nTotal   100.00\n", rows)
}

func TestPrfcmpWhereTheScriptFailed(t *testing.T) {
	sh := testenv.NewShell(t)
	sh.Write("idle", interval("idle  100.0000"))
	sh.Write("busy", interval("b  50.0000\na  50.0000\nCPU 1 no samples\n"))
	sh.Write("twice", interval("idle  50.0000\na  50.0000")+interval("  a b  100.0000"))
	sh.Write("echo ran|", interval("a  100.0000"))
	contains(t, sh.OK("prfcmp idle busy"),
		"CPU time                   0.000      10.000\n", "Number of cpu's             1           1\n",
		"\na                                      5.000       5.000\nb                                      5.000       5.000\n\n")
	contains(t, sh.OK("prfcmp idle idle"), "Idle time                 10.000      10.000       1.00\n")
	contains(t, sh.OK("prfcmp busy twice"),
		"Elapsed time              10.000      20.000       2.00\nIdle time                  0.000       5.000\n",
		"\na b                                   10.000      10.000      100.00\n")
	contains(t, sh.OK("prfcmp busy 'echo ran|'"), "\na                          5.000      10.000")
	for _, format := range []string{"text", "markdown", "json", "csv", "folded", "flamegraph", "pprof"} {
		sh.OK("prof-cmp idle busy -f " + format + "; prof-cmp busy idle --normalize -f " + format + "; prof-cmp idle idle -f " + format)
	}

	for _, arguments := range []string{"", "idle", "idle busy 1 2", "idle busy x", "idle missing", "<(echo hello) busy"} {
		if r := sh.Expect("prfcmp "+arguments, 1); r.Stdout != "" || r.Stderr == "" {
			t.Errorf("prfcmp %s: %+v", arguments, r)
		}
	}
}

func TestPrfcmpOnOtherInput(t *testing.T) {
	contains(t, sides(t, "main;f 1000, main;old 3000", "main;f 2000, main;new 3000").OK("prfcmp a b"),
		"\nnew                                    3.000       3.000       75.00\n",
		"\nold                        3.000                  -3.000      -75.00\n", "in units of 1e3 samples")
}

func TestPrfcmpFindsItsCommand(t *testing.T) {
	sh := sides(t, "f 1", "f 1")
	sh.OK(`mkdir -p bin links; cp "$ROOT/scripts/prfcmp" bin; ln -s ../bin/prfcmp links; ln -s "$(command -v readlink)" links`)
	sh.Expect("PATH=links links/prfcmp a b", 1, "neither beside this script nor on PATH")
	contains(t, sh.OK(`ln -s "$(command -v prof-cmp)" bin; PATH=links links/prfcmp a b`), "Profiling Summary")
}

func TestPrfprPage(t *testing.T) {
	contains(t, testenv.NewShell(t).RunPage("docs/prfpr.md")[0], "[below cutoff]", "bcopy                     18.000      24.000       6.000")
}
