package main

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

func TestEachStageIsMeasuredByItself(t *testing.T) {
	if runtime.GOOS != "linux" || testing.Short() {
		t.Skip("needs Linux's units of memory, and a small parent process, which the race detector is not")
	}
	r := runner{dir: t.TempDir(), out: t.TempDir()}
	m, err := r.run("true && dd if=/dev/zero bs=100M count=1 | head -c 104857600 | wc -c > OUT/count")
	if err != nil {
		t.Fatal(err)
	}
	if len(m.stages) != 4 || m.stages[1].peak < 100*mebibyte || m.stages[2].peak > 50*mebibyte || m.written != byteCount(len("104857600\n")) {
		t.Errorf("want 100 MiB for dd alone, and the count written: %+v", m)
	}
	for _, j := range []job{"false | cat", "echo | no-such-program", "false && true"} {
		if _, err := r.run(j); err == nil {
			t.Errorf("%s did not fail", j)
		}
	}
}

func TestVerdicts(t *testing.T) {
	took := func(wall time.Duration, peak, written byteCount) measurement {
		return measurement{wall: wall, written: written, stages: []stageUse{{program: "prof-read", peak: peak}}}
	}
	b := &bench{samples: map[string]int64{"long.data": 800, "build.data": 100}}
	r := result{row: row{ours: "long.data", peer: "build.data"}, ours: took(10*time.Second, 64*mebibyte+1, 7), peer: took(time.Second, 1, 10)}
	for _, c := range []struct {
		target target
		figure string
		met    bool
	}{
		{faster(0.1), "0.10x", true}, {faster(1), "0.10x", false},
		{within(65 * mebibyte), "65 MiB", true}, {within(64 * mebibyte), "65 MiB", false},
		{smaller(0.7), "0.70", true}, {smaller(0.6), "0.70", false},
		{growsTenfoldBy(13), "12.5x", true}, {growsTenfoldBy(12), "12.5x", false},
		{quickerThan(time.Minute), "10.00 s", true}, {quickerThan(time.Second), "10.00 s", false},
	} {
		got, err := c.target(b, &r)
		r.checks = []check{got}
		if text := table([]result{r}); err != nil || r.fellShort() == c.met || !strings.Contains(text, "| "+c.figure) || strings.HasSuffix(text, "| yes |\n") != c.met {
			t.Errorf("want %s, met %v; got %v and\n%s", c.figure, c.met, err, text)
		}
	}
}

func TestChoosingRows(t *testing.T) {
	rows, err := choose(allRows(), []string{"folded-l*", "start-cmp"})
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	if want := []string{"folded-loop", "folded-long-256M", "folded-long-64M", "start-cmp"}; err != nil || !slices.Equal(names, want) {
		t.Errorf("got %v and %v, want %v", names, err, want)
	}
	if _, err := choose(allRows(), []string{"start-cmp", "typo"}); err == nil {
		t.Error("a pattern that matches nothing was accepted")
	}
}

// Folded stacks stand in for the traces, so that a changed flag fails here and not ten minutes into a benchmark.
func TestOurPipelinesRun(t *testing.T) {
	if testing.Short() {
		t.Skip("runs the built commands, which -short leaves out")
	}
	r := runner{dir: t.TempDir(), commands: testenv.Bin(t), out: t.TempDir()}
	for name := range recipes {
		if filepath.Dir(name) == "." {
			if err := os.WriteFile(filepath.Join(r.dir, name), []byte("main;work 1\n"), 0o666); err != nil {
				t.Fatal(err)
			}
		}
	}
	if _, err := r.run(job("prof-read one.folded > " + filepath.Join(r.dir, "one.prof"))); err != nil {
		t.Fatal(err)
	}
	for _, row := range allRows() {
		if len(row.traces()) == 0 {
			t.Errorf("%s reads no trace that has a recipe", row.name)
		}
		_, err := r.run(row.ours)
		// These need branches, waits or machine code, so they fail. A changed flag would give status 2.
		needsMore := slices.Contains([]string{"autofdo-branches", "waits-timehist", "waits-script", "annotate-large"}, row.name)
		if err != nil && (!needsMore || !strings.Contains(err.Error(), "exit status 1")) {
			t.Errorf("%s: %v", row.name, err)
		}
	}
}
