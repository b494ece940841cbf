package main

import (
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

func newShell(t *testing.T) *testenv.Shell {
	sh := testenv.NewShell(t)
	sh.OK(`printf 'a;b 1\nc 2\n' | prof-read --label host=one -o one.prof; echo 'a;b 0.5' | prof-read --label host=two -o two.prof`)
	return sh
}

func TestLabelsStayApartUnlessByLeavesThemOut(t *testing.T) {
	sh := newShell(t)
	for flags, want := range map[string]int{"": 3, "--by label:host": 3, "--by none": 2, "--by none --leaf --frames dso": 1} {
		if rows := sh.Rows("prof-agg one.prof two.prof " + flags); len(rows) != want {
			t.Errorf("%q gives %d rows, want %d", flags, len(rows), want)
		}
	}
}

func TestExpectCountsRecordingsThroughEveryStage(t *testing.T) {
	sh := newShell(t)
	sh.Prints(`cat one.prof two.prof | prof-filter --label host=two | prof-agg --by none | prof-agg --expect 2 | prof-write -f folded`, "a;b 0.5\n")
	sh.Expect(`prof-agg --expect 3 one.prof two.prof -o fleet.prof`, 1, "--expect 3: 2 recordings arrived")
	sh.OK(`test ! -e fleet.prof`)
}

func TestMissingFieldsAreNamed(t *testing.T) {
	newShell(t).Expect(`prof-agg --by pid,label:rack --window 1s --frames line one.prof -o /dev/null`, 0,
		"--by pid: no sample has", "--by label:rack: no sample has", "2 rows had no time", "run prof-sym first")
}

func TestWrongFields(t *testing.T) {
	sh := newShell(t)
	sh.Expect(`prof-agg --by function one.prof`, 2, "comm, pid, tid, cpu, label:KEY, field:NAME, none")
	sh.Expect(`prof-agg --by none --by pid one.prof`, 2, "none cannot stand beside")
}

func TestOverflowIsAnError(t *testing.T) {
	newShell(t).Expect(`echo 'a 1e32' | prof-read >big.prof; prof-agg big.prof big.prof -o out.prof`, 1, "too large")
}

func TestThousandsOfFilesNeedFewDescriptors(t *testing.T) {
	newShell(t).Prints(`echo {1..2000}.part | xargs -n 100 sh -c 'tee "$@" <one.prof >/dev/null' -
		ulimit -n 256
		prof-agg --expect 2000 *.part | prof-write -f folded`, "a;b 2000\nc 4000\n")
}
