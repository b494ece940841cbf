package calltree

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/testkit/rendertest"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/wire"
)

type costs struct{ Self, Total Cost }

// byPath spells out a tree, and checks its order.
func byPath(t *testing.T, tree Tree) map[string]costs {
	t.Helper()
	nodes := map[string]costs{}
	var names []string
	var open []Node
	for _, n := range tree.Nodes {
		if int(n.Depth) < len(open) && open[n.Depth].Total.Size() < n.Total.Size() {
			t.Errorf("%s follows a smaller sibling", n.Frame.Name)
		}
		open, names = append(open[:n.Depth], n), append(names[:n.Depth], n.Frame.Name)
		path := strings.Join(names[1:], ";")
		if _, seen := nodes[path]; seen {
			t.Errorf("%s is in the tree twice", path)
		}
		nodes[path] = costs{n.Self, n.Total}
	}
	return nodes
}

// naive sums the three views in the plainest way.
type naive struct{ callees, callers, functions map[string]costs }

func newNaive() naive { return naive{map[string]costs{}, map[string]costs{}, map[string]costs{}} }

func (n naive) add(stack []string, cost Cost) {
	add := func(sums map[string]costs, key string, isSelf bool) {
		c := sums[key]
		c.Total.add(cost)
		if isSelf {
			c.Self.add(cost)
		}
		sums[key] = c
	}
	reversed := slices.Clone(stack)
	slices.Reverse(reversed)
	for i := range len(stack) + 1 {
		add(n.callees, strings.Join(stack[:i], ";"), i == len(stack))
		add(n.callers, strings.Join(reversed[:i], ";"), i == len(stack))
	}
	add(n.functions, "", false)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(stack))) {
		add(n.functions, name, name == reversed[0])
	}
}

// check wants exactly the nodes that reach each tree's threshold, with exact figures.
func (n naive) check(t *testing.T, p *Profile) {
	t.Helper()
	for view, pair := range map[string]struct {
		tree Tree
		all  map[string]costs
	}{"callees": {p.Callees, n.callees}, "callers": {p.Callers, n.callers}, "functions": {p.Functions, n.functions}} {
		got, kept := byPath(t, pair.tree), 0
		for path, want := range pair.all {
			if want.Total.Size() >= pair.tree.Threshold || path == "" {
				kept++
				if got[path] != want {
					t.Fatalf("%s: %q is %v, want %v", view, path, got[path], want)
				}
			}
		}
		if len(got) != kept || (kept < len(pair.all)) != (pair.tree.Threshold > 0) {
			t.Errorf("%s: %d nodes of %d at the threshold %v, want %d", view, len(got), len(pair.all), pair.tree.Threshold, kept)
		}
	}
}

// randomStack favours a few of the functions, so that stacks share frames and recurse.
func randomStack(r *rand.Rand, functions int) []string {
	stack := make([]string, r.IntN(9))
	for i := range stack {
		stack[i] = fmt.Sprint("f", r.IntN(1+r.IntN(3)))
		if r.IntN(2) == 0 {
			stack[i] = fmt.Sprint("f", r.IntN(functions))
		}
	}
	return stack
}

func randomRecording(seed uint64, samples, functions int) (rendertest.Recording, naive) {
	r, want := rand.New(rand.NewPCG(seed, 1)), newNaive()
	var recording rendertest.Recording
	for range samples {
		stack, weight := randomStack(r, functions), 1+r.Int64N(1000)
		recording.Samples = append(recording.Samples, rendertest.Sample{Stack: strings.Join(stack, ";"), Weight: weight})
		want.add(stack, Cost{Value: float64(weight)})
	}
	return recording, want
}

func readProfile(stream []byte, options render.Options) (*Profile, error) {
	var p *Profile
	result := rendertest.Run(stream, render.Job{Options: options}, func(j *render.Job) error {
		groups, profiles, err := ReadProfiles(j.Query(), Options{MinShare: j.MinShare, Callers: j.Callers})
		if err == nil {
			p = profiles[groups[0].Key]
		}
		return err
	})
	return p, result.Err
}

func profileOf(t *testing.T, stream []byte, options render.Options) *Profile {
	t.Helper()
	p, err := readProfile(stream, options)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestEveryViewIsExactAtAnyThreshold(t *testing.T) {
	for seed := range uint64(15) {
		recording, want := randomRecording(seed, 1+20*int(seed), 12)
		share := []wire.Opt[float64]{{}, wire.Some(0.0), wire.Some(0.013), wire.Some(0.21), wire.Some(2.0)}[seed%5]
		for _, memory := range []spill.Bytes{2 * spill.KiB, 64 * spill.MiB} {
			want.check(t, profileOf(t, recording.Stream(t), render.Options{MinShare: share, Memory: memory}))
		}
	}
}

func TestReadTreeGivesEitherViewOfOneEvent(t *testing.T) {
	recording, _ := randomRecording(1, 300, 12)
	share := wire.Some(0.01)
	want := profileOf(t, recording.Stream(t), render.Options{MinShare: share})
	recording.Samples = append(recording.Samples, rendertest.Sample{Event: wire.Event{Name: "branches"}, Stack: "f0", Weight: 1e9})
	for _, memory := range []spill.Bytes{2 * spill.KiB, 64 * spill.MiB} {
		for callers, view := range map[bool]Tree{false: want.Callees, true: want.Callers} {
			var got Tree
			job := render.Job{Options: render.Options{Memory: memory, MinShare: share, Callers: callers}}
			r := rendertest.Run(recording.Stream(t), job, func(j *render.Job) (err error) {
				_, got, err = ReadTree(j.Query(), Options{MinShare: j.MinShare, Callers: j.Callers}, 0)
				return err
			})
			if diff := cmp.Diff(view, got); r.Err != nil || diff != "" {
				t.Errorf("callers %v in %d bytes: %v %s", callers, memory, r.Err, diff)
			}
		}
	}
}

func TestHugeProfileIsFoldedAlikeOnAnyBudget(t *testing.T) {
	if testing.Short() {
		t.Skip("takes seconds")
	}
	recording, want := randomRecording(7, 32_000, 60_000)
	stream := recording.Stream(t)
	roomy := profileOf(t, stream, render.Options{})
	want.check(t, roomy)
	for _, tree := range []Tree{roomy.Callees, roomy.Callers} {
		if n := len(tree.Nodes); n > profileNodes+1 || n < profileNodes/4 {
			t.Errorf("%d nodes were kept, want nearly %d", n, profileNodes)
		}
	}
	tight := profileOf(t, stream, render.Options{Memory: 2 * spill.MiB})
	same := func(a, b Tree) bool {
		return a.Threshold == b.Threshold && slices.EqualFunc(a.Nodes, b.Nodes, func(m, n Node) bool {
			return *m.Frame == *n.Frame && m.Depth == n.Depth && m.Self == n.Self && m.Total == n.Total
		})
	}
	if !same(roomy.Callees, tight.Callees) || !same(roomy.Callers, tight.Callers) || !same(roomy.Functions, tight.Functions) {
		t.Error("the profile depends on the budget")
	}
	_, err := readProfile(stream, render.Options{Memory: 16 * spill.MiB, MinShare: wire.Some(0.0)})
	if err == nil || !strings.Contains(err.Error(), "raise it, or --memory") {
		t.Errorf("--min-share 0 past the budget gave %v", err)
	}
}

func TestComparisonKeepsBothSides(t *testing.T) {
	for _, memory := range []spill.Bytes{64 * spill.KiB, 64 * spill.MiB} {
		r, want, c := rand.New(rand.NewPCG(3, 1)), newNaive(), NewComparison(memory)
		ids := map[string]FrameID{}
		for range 1500 {
			stack := randomStack(r, 20)
			cost := Cost{Value: float64(r.IntN(3)) * 0.25, Base: float64(r.IntN(3)) * 1e9}
			var path []FrameID
			for _, name := range stack {
				if _, ok := ids[name]; !ok {
					ids[name] = c.Frame(Frame{Name: name})
				}
				path = append(path, ids[name])
			}
			if err := c.Add(path, cost); err != nil {
				t.Fatal(err)
			}
			if cost.Size() > 0 {
				want.add(stack, cost)
			}
		}
		p, err := c.Profile()
		c.Close()
		if err != nil {
			t.Fatal(err)
		}
		want.check(t, p)
	}
}

func TestNegativePathsDoNotCancelOthers(t *testing.T) {
	recording := rendertest.Recording{Samples: []rendertest.Sample{{Stack: "a;c", Weight: 5}, {Stack: "b;c", Weight: -5}}}
	want := newNaive()
	want.add([]string{"a", "c"}, Cost{Value: 5})
	want.add([]string{"b", "c"}, Cost{Base: 5})
	want.check(t, profileOf(t, recording.Stream(t), render.Options{}))
}

func TestFunctionsJoinInlinedCopiesAndLeaveOutThreads(t *testing.T) {
	recording := rendertest.Recording{Samples: []rendertest.Sample{
		{Comm: "app", Stack: "main;i!hash", Weight: 4}, {Comm: "app", Stack: "main;hash", Weight: 2}, {Comm: "app", Stack: "main;l!hash", Weight: 1},
	}}
	var got []string
	for _, n := range profileOf(t, recording.Stream(t), render.Options{}).Functions.Nodes[1:] {
		got = append(got, fmt.Sprint(n.Frame.Name, " ", n.Frame.Object, " ", n.Self.Value, n.Total.Value))
	}
	if diff := cmp.Diff([]string{"main app 0 7", "hash app 6 6", "hash libc.so.6 1 1"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestWeightsSurviveATally(t *testing.T) {
	for _, v := range []float64{0, 0.000001, 2.5, 1<<53 - 1, 1 << 63, 1 << 90} {
		if w, err := weightOf(v); err != nil || w.Float64() != v {
			t.Errorf("%v became %v, %v", v, w, err)
		}
	}
}

func BenchmarkInvert(b *testing.B) {
	recording, _ := randomRecording(1, 200_000, 300)
	query := cost.Query{In: streamtest.NewReader(recording.Stream(b)), Log: diag.Discard(), Memory: spill.GiB}
	events := cost.NewEvents(query)
	paths, err := collect(query, Options{}, events, Tiers{})
	streamtest.Must(b, err)
	defer paths.Close()
	group, err := events.One()
	streamtest.Must(b, err)
	s := source{paths: paths, limits: limits{Nodes: profileNodes}, memory: spill.GiB}
	ways := map[string]func(map[string]*pruner) (map[string]Tree, error){"climb": s.climb, "sort": s.sortInverted}
	for name, invert := range ways {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := invert(map[string]*pruner{group.Key: newPruner(s.limits, group.Totals.Weight.Float64(), spill.GiB)})
				streamtest.Must(b, err)
			}
		})
	}
}
