package main

import (
	"encoding/json"
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

func TestProfABNamesEachRunBeforeItsBinaryGoes(t *testing.T) {
	testenv.Need(t, "cc")
	testenv.NeedRecording(t)
	sh := testenv.NewShell(t)
	sh.Write("app.c", `volatile unsigned long state = 1, modulus = 1000000007;
#define WORK(n) for (int i = 0; i < (n); i++) state = (state * 48271 + i) % modulus
void steady(void) { WORK(2000000); }
void grows(void) {
	WORK(500000);
	WORK(EXTRA);
}
int main(void) { steady(); grows(); }
`)
	out := sh.Expect(`cc -g -DEXTRA=500000 -o old app.c; cc -g -DEXTRA=9000000 -o new app.c
		prof-ab --runs 3 --setup 'rm -f app; cp $PROF_AB_SIDE app; printf "$PROF_AB_SIDE " >> order' \
			./app 'echo noise; ./app' --fail-above 3% --format json`, 3, "grows").Stdout
	sh.Prints("cat order", "old new old new new old old new ")
	var r result
	if err := json.Unmarshal([]byte(out), &r); err != nil {
		t.Fatal(err)
	}
	if c := r.Cause; c.Function != "grows" || c.Line != 4 || len(c.Lines) == 0 || c.Lines[0].Line != 6 {
		t.Errorf("want line 6 of grows, which begins at line 4; got %+v", c)
	}
}

func TestProfABTakesNoFailureForAFastRun(t *testing.T) {
	testenv.NeedRecording(t)
	sh := testenv.NewShell(t)
	sh.Expect("prof-ab true 'echo broken; exit 3'", 1, "broken", "the new command failed with status 3")
	sh.Expect("prof-ab 'mkdir once' true", 1, "the old command failed with status 1 in run 1")
	sh.Expect("prof-ab 'mkdir twice || kill -9 $$' true", 1, "the old command failed")
	sh.Expect("prof-ab --setup false true true", 1, "the setup")
}

func TestProfABUsage(t *testing.T) {
	sh := testenv.NewShell(t)
	for _, arguments := range []string{"", "true", "--runs 0 true true", "--runs x true true", "true true --runs",
		"--fail-above 3 true true", "'touch ran' true --fail-above x", "'touch ran' true -o out.svg"} {
		sh.Expect("prof-ab "+arguments, 2)
	}
	contains(t, sh.OK("test ! -e ran; prof-ab --version; prof-ab --help"), "prof-ab ", "--setup CMD")
}
