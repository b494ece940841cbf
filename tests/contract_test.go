package tests

import (
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

var commands = []string{"prof-read", "prof-filter", "prof-sym", "prof-agg", "prof-write", "prof-cmp"}

// newShell has a.folded and its stream a.prof, and a command "many N" that prints N distinct folded stacks.
func newShell(t *testing.T) *testenv.Shell {
	t.Parallel()
	sh := testenv.NewShell(t)
	sh.Write("a.folded", "main;parse 3\nmain;weigh 5\n")
	sh.OK("prof-read a.folded -o a.prof")
	sh.Env = append(sh.Env, `BASH_FUNC_many%%=() { seq "$1" | sed 's/.*/main;function_&;leaf 1/'; }`)
	return sh
}

func TestEveryCommandHasHelpAndVersion(t *testing.T) {
	sh := newShell(t)
	for _, command := range commands {
		if help := sh.OK(command + " a.prof --help"); !strings.Contains(help, "Examples:") || !strings.Contains(help, "--memory") {
			t.Errorf("%s --help prints:\n%s", command, help)
		}
		if version := sh.OK(command + " --version"); !strings.HasPrefix(version, command+" ") {
			t.Errorf("%s --version prints %q", command, version)
		}
		for flags, phrase := range map[string]string{"--bogus": "unknown flag --bogus", "--memory 10M": "at least 64M", "-o": "needs a value"} {
			if r := sh.Expect(command+" a.prof a.prof "+flags, 2, command+": ", phrase); r.Stdout != "" {
				t.Errorf("%s %s wrote %q to the pipe", command, flags, r.Stdout)
			}
		}
	}
	sh.Expect("PROF_MEMORY=lots prof-agg a.prof", 2, "PROF_MEMORY")
}

func TestFlagsAndArgumentsMix(t *testing.T) {
	sh := newShell(t)
	sh.OK("cp a.prof help; cp a.prof ./-f")
	const twice = "main;parse 6\nmain;weigh 10\n"
	sh.Prints("prof-write help -ffolded - <a.prof", twice)
	sh.Prints("prof-write --format=folded -- -f help", twice)
	sh.Prints("cat a.prof a.prof | prof-write -o out.folded --memory 1.5g; cat out.folded", twice)
	sh.Prints("prof-read a.prof a.folded | prof-write -f folded -o /dev/stdout", twice)
}

func TestOtherInputIsSentToProfRead(t *testing.T) {
	sh := newShell(t)
	sh.Write("perf.data", "PERFILE2\x68\x00\x00\x00\x00\x00\x00\x00")
	for _, command := range []string{"prof-filter", "prof-sym", "prof-agg", "prof-write"} {
		sh.Expect(command+" perf.data", 1, "perf.data: ", "prof-read")
		sh.Expect(command+" <a.folded", 1, "text", "prof-read")
		sh.Expect(command+" </dev/null", 1, "empty")
		sh.Expect(command+" missing.prof", 1, "missing.prof: no such file")
	}
	sh.Expect("prof-read </dev/null", 1, "empty")
	sh.Expect(`printf '\x89PNG\r\n\x1a\n\0\0\0' | prof-read`, 1, "none of the formats")
}

func TestAFailedStageFailsTheLast(t *testing.T) {
	sh := newShell(t)
	for _, first := range []string{
		"prof-read missing", "prof-read a.folded missing", "prof-read --bogus", "head -c -1 a.prof", "head -c -53 a.prof",
		"{ prof-read a.folded; prof-read missing || true; prof-read a.folded; }",
	} {
		r := sh.Expect("set +o pipefail; "+first+" | prof-filter | prof-sym | prof-agg | prof-write -f folded", 1, "prof-write: stdin: byte ")
		if r.Stdout != "" {
			t.Errorf("%s: the last stage wrote %q", first, r.Stdout)
		}
	}
}

func TestSalvage(t *testing.T) {
	sh := newShell(t)
	const cutThenWhole = "{ head -c -53 a.prof; cat a.prof; } | "
	if r := sh.Expect(cutThenWhole+"prof-agg --salvage | prof-write", 0, "whole blocks"); !strings.Contains(r.Stdout, "total weight 16") ||
		!strings.Contains(r.Stdout, "input cut short") {
		t.Errorf("the report is:\n%s", r.Stdout)
	}
	sh.Prints(cutThenWhole+"prof-write -q --salvage -f folded", "main;parse 6\nmain;weigh 10\n")
}

func TestHeadIsQuiet(t *testing.T) {
	sh := newShell(t)
	sh.OK("many 60000 >many.folded")
	for _, format := range []string{"folded", "jsonl", "report", "csv"} {
		sh.Prints("prof-read many.folded many.folded | prof-filter | prof-agg | prof-write -f "+format+" | head -1 | wc -l", "1\n")
	}
}

func TestOutputAppearsWholeOrNotAtAll(t *testing.T) {
	sh := newShell(t)
	sh.OK("mkdir out; echo old >out/x; chmod 640 out/x; ln -s out/x link; head -c -1 a.prof >cut.prof")
	for _, failing := range []string{"prof-write cut.prof", "prof-write -f jsonl cut.prof", "prof-agg cut.prof", "prof-read a.folded missing"} {
		sh.Expect(failing+" -o out/x", 1)
		sh.Prints("ls -A out; cat out/x", "x\nold\n")
	}
	sh.Prints("prof-write -f folded a.prof -o link; cmp out/x a.folded; test -L link; ls -l out/x | cut -c1-10", "-rw-r-----\n")
	sh.Prints("prof-filter a.prof --focus parse -o a.prof; prof-write -f folded a.prof", "main;parse 3\n")
	sh.Prints("mkfifo fifo; prof-write -f folded a.prof -o fifo & cat fifo; wait $!; test -p fifo", "main;parse 3\n")
	sh.Expect("prof-write a.prof -o nowhere/x", 1, "cannot write nowhere/x")
}

func TestBinaryDataNeverReachesATerminal(t *testing.T) {
	sh := newShell(t)
	testenv.Need(t, "script")
	for _, command := range []string{"prof-read a.folded", "prof-write -f pprof a.prof"} {
		if r := sh.Expect("script -qec '"+command+"' /dev/null", 2); !strings.Contains(r.Stdout, "would go to a terminal") {
			t.Errorf("%s shows %q", command, r.Stdout)
		}
	}
	for environment, colored := range map[string]bool{"NO_COLOR=": true, "NO_COLOR=1": false} {
		if out := sh.OK("TERM=xterm " + environment + " script -qec 'prof-write a.prof' /dev/null"); strings.Contains(out, "\x1b[") != colored {
			t.Errorf("with %s a terminal gets %q", environment, out)
		}
	}
}

func TestCompressedAndWindowsInput(t *testing.T) {
	sh := newShell(t)
	testenv.Need(t, "gzip", "zstd", "xz", "iconv")
	for _, change := range []string{"gzip", "zstd", "xz", `sed 's/$/\r/' | iconv -t UTF-16 | gzip`, "prof-read | xz", "prof-read --compress 19"} {
		sh.OK("cat a.folded | " + change + " | prof-read | prof-write -f folded | cmp - a.folded")
	}
}
