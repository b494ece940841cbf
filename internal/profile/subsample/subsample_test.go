package subsample

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/profile/calltree"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/testkit/rendertest"
	"github.com/profpipe/profpipe/wire"
)

// sample returns the Set of some streams of one event, with room for so many rows.
func sample(t *testing.T, capacity spill.Bytes, streams ...[]byte) (*Set, *Series) {
	t.Helper()
	in := wire.NewReader(bytes.NewReader(bytes.Join(streams, nil)))
	query := cost.Query{In: in, Log: diag.Discard(), Memory: 3 * rowMemory * capacity}
	sampler, events := NewSampler(query, callpath.RootComm, calltree.Tiers{}), cost.NewEvents(query)
	err := in.Each(func(s *wire.Sample) error {
		group, err := events.Add(s)
		sampler.Add(s, group)
		return err
	})
	groups, _ := events.All()
	if err != nil {
		t.Fatal(err)
	}
	set := sampler.Finish(groups)
	return set, set.Series[groups[0].Key]
}

func (s *Set) spell(node NodeID) string {
	if node == 0 {
		return ""
	}
	return s.spell(s.Nodes[node].Parent) + ";" + s.Frames[s.Nodes[node].Frame].Name
}

func TestFewRowsAreAllKept(t *testing.T) {
	set, series := sample(t, 100, rendertest.Recording{Samples: []rendertest.Sample{
		{Comm: "a", TID: 1, Time: 50, Weight: 3, Stack: "main;i!work"}, {Comm: "b", TID: 2, Time: 70, Weight: -4, Stack: "main"},
	}}.Stream(t))
	var got []string
	for _, row := range series.Rows {
		got = append(got, fmt.Sprint(row.Time, row.Cost, set.Threads[row.Thread].TID.Value, set.spell(row.Stack)))
	}
	if want := "0 3 1;a;main;work, 20 -4 2;b;main"; strings.Join(got, ", ") != want || !series.Exact {
		t.Errorf("the rows are %q, want exactly %q", got, want)
	}
}

// Two threads take turns, which a sampler of every n-th row would mistake for one. Their stacks
// never repeat, and come in several generations, so the tables fill and are compacted.
func TestManyRowsKeepTheirTotalAndTheirShares(t *testing.T) {
	const capacity, rows, streams = 2000, 8000, 4
	var recording rendertest.Recording
	for i := range rows {
		name := []string{"even", "odd"}[i%2]
		stack := fmt.Sprintf("%s;f%d;g%d;h;i;j", name, i%97, i%89)
		recording.Samples = append(recording.Samples, rendertest.Sample{Comm: name, Weight: int64(1 + 2*(i%2)), Stack: stack})
	}
	set, series := sample(t, capacity, bytes.Repeat(recording.Stream(t), streams))
	costs := map[string]float64{}
	for _, row := range series.Rows {
		name := set.Threads[row.Thread].Name
		costs[name] += row.Cost
		if stack := set.spell(row.Stack); !strings.HasPrefix(stack, ";"+name+";"+name+";f") {
			t.Fatalf("a row of %s has the stack %s", name, stack)
		}
	}
	total := costs["even"] + costs["odd"]
	if total != 2*rows*streams || math.Abs(costs["odd"]/total-0.75) > 0.05 || series.Exact {
		t.Errorf("the costs are %v", costs)
	}
	if n := len(series.Rows); n > capacity || n < capacity/5 || len(set.Nodes) > nodesPerRow*capacity+nodesPerRow {
		t.Errorf("%d rows and %d nodes are kept", n, len(set.Nodes))
	}
}

func TestStackThatCannotFitDropsItsSeries(t *testing.T) {
	deep := rendertest.Recording{Samples: []rendertest.Sample{{Weight: 1, Stack: strings.Repeat("again;", 1000) + "end"}}}
	if set, series := sample(t, 100, deep.Stream(t)); series != nil || len(set.Nodes) != 1 {
		t.Errorf("%d nodes are kept", len(set.Nodes))
	}
}
