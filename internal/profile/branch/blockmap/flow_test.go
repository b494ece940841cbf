package blockmap

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/branch"
	"github.com/profpipe/profpipe/internal/testkit/tracetest"
	"github.com/profpipe/profpipe/wire"
)

func TestFlow(t *testing.T) {
	m := Map{Functions: []Function{{Function: branch.Function{Start: 0x100, Size: 0x60}}, {Function: branch.Function{Start: 0x200, Size: 1}}}}
	m.addRecords([][]Block{{
		{ID: 0, Start: 0x100, Size: 0x0a, Flags: FallsThrough}, // a call ends it, and padding follows
		{ID: 1, Start: 0x110, Size: 0, Flags: FallsThrough},
		{ID: 2, Start: 0x110, Size: 0x10, Flags: FallsThrough}, // a loop
		{ID: 3, Start: 0x120, Size: 0x10, Flags: Returns},
		{ID: 4, Start: 0x130, Size: 0x10, Flags: LandingPad},
		{ID: 5, Start: 0x140, Size: 0x10},
		{ID: 6, Start: 0x150, Size: 0x10}, // an interrupt ends at its first byte
	}})
	m.finish()
	jump := func(from, to branch.Address, count uint64) branch.Jump {
		return branch.Jump{Pair: branch.Pair{From: from, To: to}, Count: count}
	}
	span := func(from, to branch.Address, count uint64) branch.Range {
		return branch.Range{Pair: branch.Pair{From: from, To: to}, Count: count}
	}
	got := m.Flow(&branch.Counts{
		Jumps: []branch.Jump{jump(0x105, 0x200, 5), jump(0x11e, 0x110, 5), jump(0x200, 0x10a, 5), jump(branch.Outside, 0x130, 1), jump(branch.Outside, 0x150, 1)},
		Ranges: []branch.Range{span(0x10a, 0x11e, 5), span(0x110, 0x12f, 5),
			span(0x120, 0x140, 2)}, // through a return
	})
	want := &Flow{
		Runs:  []uint64{5, 10, 10, 5, 1, 0, 1, 5},
		Edges: []Edge{{0, 1, 5}, {1, 2, 10}, {2, 1, 5}, {2, 3, 5}},
		Calls: []Edge{{0, 7, 5}}, Ranges: 12, Impossible: 2,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestEdgesEqualPerf2bolts(t *testing.T) {
	lab := tracetest.NewLab(t, "clang-19", "perf2bolt-19", "perf")
	lab.OK("clang-19 -O2 -fbasic-block-address-map -no-pie -Wl,-z,now scan.c weigh.c -o app")
	lab.Record("perf.data", tracetest.Sampling{Depth: 2, Period: 1}, lab.Trace("app"))
	fdata := lab.OK(`(exec -a perf2bolt perf2bolt-19 -p perf.data -o app.fdata app >&2); cat app.fdata`)

	binary, m := load(t, filepath.Join(lab.Dir, "app"))
	job := render.Job{In: wire.NewReader(strings.NewReader(lab.OK("prof-read perf.data"))), Log: diag.Discard()}
	counts, err := branch.Collect(job.Query(), binary, branch.StacksOnly)
	if err != nil {
		t.Fatal(err)
	}
	starts, seen := map[string]branch.Address{}, map[string]int{}
	for _, f := range m.Functions {
		for _, name := range f.Names {
			seen[name]++
			starts[name], starts[fmt.Sprint(name, "/", seen[name])] = f.Start, f.Start
		}
	}
	type edge struct {
		Function branch.Address
		From, To ID
	}
	edgeOf := func(from, to BlockIndex) edge {
		return edge{m.Functions[m.Blocks[to].Function].Start, m.Blocks[from].ID, m.Blocks[to].ID}
	}
	got, want := map[edge]uint64{}, map[edge]uint64{}
	for _, e := range m.Flow(counts).Edges {
		got[edgeOf(e.From, e.To)] = e.Count
	}
	for line := range strings.Lines(fdata) {
		var source, target string
		var from, to branch.Address
		var missed, count uint64
		if n, _ := fmt.Sscanf(line, "1 %s %x 1 %s %x %d %d", &source, &from, &target, &to, &missed, &count); n < 6 || source != target || to == 0 || starts[source] == 0 {
			continue
		}
		// BOLT also ends a block between a conditional jump and the jump after it.
		if b := m.Target(starts[target] + to); m.Blocks[b].Start == starts[target]+to {
			want[edgeOf(m.before(starts[source]+from), b)] += count // its source may be padding
		}
	}
	if diff := cmp.Diff(want, got); diff != "" || len(want) < 30 {
		t.Errorf("of %d edges:\n%s", len(want), diff)
	}
}
