package callgrind_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/format/callgrind"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/testkit/rendertest"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
	"github.com/profpipe/profpipe/wire"
)

func TestCallgrindAnnotateGivesOurCosts(t *testing.T) {
	testenv.Need(t, "callgrind_annotate")
	sh := testenv.NewShell(t)
	sh.Write("in.prof", string(rendertest.Recording{Samples: []rendertest.Sample{
		{Stack: "main;parse;(1) odd\nname", Weight: 10}, {Stack: "main;parse", Weight: 20},
		{Stack: "main;l!write;k!copy", Weight: 30}, {Stack: "main;parse;i!peek", Weight: 40},
	}}.Stream(t)))
	sh.Prints("prof-write in.prof -o callgrind.out.1; prof-write in.prof -o a.callgrind; cmp callgrind.out.1 a.callgrind", "")
	row := regexp.MustCompile(`(?m)^ *(\d+) \(.*?%\) +(?:\?\?\?:)?(.*?)(?: \[.*)?$`)
	for flags, want := range map[string]map[string]string{
		"":                {"PROGRAM TOTALS": "100", "peek": "40", "copy": "30", "parse": "20", `(1) odd\nname`: "10"},
		"--inclusive=yes": {"main": "100", "parse": "70", "write": "30"},
	} {
		out, got := sh.OK("callgrind_annotate --auto=no --threshold=100 "+flags+" a.callgrind"), map[string]string{}
		for _, m := range row.FindAllStringSubmatch(out, -1) {
			got[m[2]] = m[1]
		}
		for name, cost := range want {
			if got[name] != cost {
				t.Errorf("%s: %s costs %q, want %s, in:\n%s", flags, name, got[name], cost, out)
			}
		}
	}
}

func TestARecursiveCallCountsOnceInASample(t *testing.T) {
	recording := rendertest.Recording{Samples: []rendertest.Sample{{Stack: "f;f;f;f", Weight: 7}}}
	if got := recording.Output(t, render.Options{}, callgrind.Write); !strings.Contains(got, "calls=1 0\n0 7\n") {
		t.Errorf("got:\n%s", got)
	}
}

func TestTheBudgetChangesNothing(t *testing.T) {
	stream := streamtest.Random(1, 400)
	for i := range stream.Rows {
		stream.Rows[i].Weight = wire.WeightOf(uint64(i))
	}
	streamtest.Equal(t, streamtest.Render(t, callgrind.Write, render.Options{Memory: 40 * spill.KiB}, stream.Bytes(t)),
		streamtest.Render(t, callgrind.Write, render.Options{Memory: spill.GiB}, stream.Bytes(t)))
}
