package compare_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/compare"
	"github.com/profpipe/profpipe/internal/compare/runs"
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/wire"
)

// program gives the expected samples of each path, written as in folded text.
type program map[string]float64

func (p program) total() (sum float64) {
	for _, path := range slices.Sorted(maps.Keys(p)) {
		sum += p[path]
	}
	return sum
}

// grown returns p with the paths through a function grown by a share of the total.
func (p program) grown(function string, share float64) program {
	part := maps.Clone(p)
	maps.DeleteFunc(part, func(path string, _ float64) bool { return !slices.Contains(strings.Split(path, ";"), function) })
	factor, next := 1+share*p.total()/part.total(), maps.Clone(p)
	for path := range part {
		next[path] *= factor
	}
	return next
}

// zipf returns 200 functions, ten of them callers, that share 20,000 samples unevenly.
func zipf(rng *rand.Rand, skew float64) program {
	p := program{}
	for i := range 190 {
		p[fmt.Sprintf("main;part%d;f%d", rng.IntN(9), i)] = math.Pow(float64(i+1), -skew)
	}
	scale := 20000 / p.total()
	for path := range p {
		p[path] *= scale
	}
	return p
}

// bench is how a program is recorded.
type bench struct {
	runs          int
	noise         float64 // of each path in each run
	runNoise      float64 // of each whole run
	drift         float64 // of the new side
	period        float64 // what a sample weighs; 1 if unset
	uncounted     bool
	fixedDuration bool
	normalize     bool
}

func poisson(rng *rand.Rand, mean float64) (n float64) {
	if mean > 50 {
		return max(0, math.Round(mean+math.Sqrt(mean)*rng.NormFloat64()))
	}
	for t := rng.ExpFloat64(); t < mean; t += rng.ExpFloat64() {
		n++
	}
	return n
}

func (b bench) record(t *testing.T, rng *rand.Rand, p program, scale float64) *runs.Side {
	side, paths := runs.NewSide(runs.Options{Memory: 8 << 20}), slices.Sorted(maps.Keys(p))
	for range b.runs {
		pace, run := scale*(1+b.runNoise*rng.NormFloat64()), program{}
		for _, path := range paths {
			run[path] = p[path] * (1 + b.noise*rng.NormFloat64())
		}
		if b.fixedDuration {
			pace = 20000 / run.total()
		}
		err := runs.Pipe(func(w *wire.Writer) error {
			for _, path := range paths {
				count := poisson(rng, run[path]*pace)
				var frames []wire.FrameID
				for _, name := range slices.Backward(strings.Split(path, ";")) {
					frames = append(frames, w.AddFrame(wire.Frame{Lines: []wire.Line{{Function: w.AddFunction(wire.Function{Name: name})}}}))
				}
				s := wire.Sample{Event: w.AddEvent(wire.Event{Name: "cycles", Unit: wire.UnitCount}), Stack: w.AddStack(frames)}
				weight := count
				if b.period > 0 { // a period that varies, so that weights have no common divisor
					weight *= b.period * (1 + rng.Float64()/1000)
				}
				s.Weight = wire.WeightOf(uint64(math.Round(weight)))
				if !b.uncounted {
					s.Count = wire.Some(uint64(count))
				}
				if err := w.Write(&s); err != nil {
					return err
				}
			}
			return nil
		}, func(r *wire.Reader) error { return side.Read("run", r, diag.Discard()) })
		if err != nil {
			t.Fatal(err)
		}
	}
	return side
}

func (b bench) compare(t *testing.T, rng *rand.Rand, base, next program, o compare.Options) *compare.Result {
	r, err := compare.Compare(b.record(t, rng, base, 1), b.record(t, rng, next, 1+b.drift), o, diag.Discard())
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func causeOf(r *compare.Result) string {
	if len(r.Causes) == 0 {
		return ""
	}
	return r.Causes[0].Function()
}

// A scenario returns two versions, and the function to blame, or "" if nothing got slower.
type scenario func(*rand.Rand) (base, next program, culprit string)

func unchanged(skew float64) scenario {
	return func(rng *rand.Rand) (program, program, string) {
		p := zipf(rng, skew)
		return p, p, ""
	}
}

func planted(skew float64) scenario {
	return func(rng *rand.Rand) (program, program, string) {
		p, culprit := zipf(rng, skew), fmt.Sprint("f", int(math.Pow(190, rng.Float64()))-1) // heavy ones often
		return p, p.grown(culprit, 0.05), culprit
	}
}

func fixed(p program, function string, share float64) scenario {
	return func(*rand.Rand) (program, program, string) {
		if share <= 0 {
			return p, p.grown(function, share), ""
		}
		return p, p.grown(function, share), function
	}
}

func sharedHelper(rng *rand.Rand) (program, program, string) {
	p := zipf(rng, 1)
	for i := range 9 {
		p[fmt.Sprintf("main;part%d;user%d;hash;mix", i, i)] = 100 + 900*rng.Float64()
	}
	culprit := fmt.Sprint("user", rng.IntN(9))
	return p, p.grown(culprit, 0.05), culprit
}

func slowerHelper(rng *rand.Rand) (program, program, string) {
	p, _, _ := sharedHelper(rng)
	return p, p.grown("mix", 0.05), "mix"
}

func TestSimulatedGate(t *testing.T) {
	standard := bench{runs: 5, noise: 0.03}
	with := func(change func(*bench)) bench {
		b := standard
		change(&b)
		return b
	}
	wholeRuns := with(func(b *bench) { b.runNoise = 0.03 })
	folded := with(func(b *bench) { b.runNoise, b.uncounted, b.period = 0.03, true, 250000 })
	single := bench{runs: 1, drift: 0.08, period: 1000}
	singleFolded := bench{runs: 1, drift: 0.08, period: 1000, uncounted: true}
	duration := with(func(b *bench) { b.fixedDuration = true })
	dominated := program{"main;big": 16000, "main;a": 2000, "main;b": 1200, "main;c": 800}
	three := program{"main;a": 8000, "main;b": 7000, "main;c": 5000}
	longerRun := bench{runs: 1, drift: 19, normalize: true}
	brief := func(rng *rand.Rand) (program, program, string) {
		p := zipf(rng, 0.5)
		for path := range p {
			p[path] /= 100
		}
		return p, p, ""
	}
	const many, some = 100, 20
	for _, c := range []struct {
		name     string
		bench    bench
		scenario scenario
		trials   int
	}{
		{"unchanged", standard, unchanged(1), many},
		{"planted", standard, planted(1), many},
		{"unchanged, whole runs vary", wholeRuns, unchanged(1), some},
		{"planted, whole runs vary", wholeRuns, planted(1), some},
		{"unchanged, even costs", wholeRuns, unchanged(0), some},
		{"planted, even costs", wholeRuns, planted(0), some},
		{"unchanged, no counts", folded, unchanged(1), some},
		{"planted, no counts", folded, planted(1), some},
		{"unchanged, folded samples", with(func(b *bench) { b.uncounted = true }), unchanged(1), some},
		{"planted, folded samples", with(func(b *bench) { b.uncounted = true }), planted(1), some},
		{"unchanged, two runs", with(func(b *bench) { b.runs, b.drift = 2, 0.08 }), unchanged(1), some},
		{"planted, three runs", with(func(b *bench) { b.runs = 3 }), planted(1), some},
		{"unchanged, one run", single, unchanged(1), many},
		{"planted, one run", single, planted(1), some},
		{"unchanged, one run with no counts", singleFolded, unchanged(1), many},
		{"planted, one run with no counts", singleFolded, planted(1), some},
		{"unchanged, a brief run and a long one", longerRun, brief, some},
		{"planted, on a faster machine", with(func(b *bench) { b.drift = -0.08 }), planted(1), some},
		{"planted, on a slower machine", with(func(b *bench) { b.drift = 0.08 }), planted(1), some},
		{"unchanged, on another machine", with(func(b *bench) { b.drift, b.normalize = 0.3, true }), unchanged(1), some},
		{"planted, fixed duration", duration, planted(1), some},
		{"improved, fixed duration", duration, fixed(three, "a", -0.2), some},
		{"improved", wholeRuns, fixed(dominated, "big", -0.3), some},
		{"more calls to a shared helper", wholeRuns, sharedHelper, some},
		{"a slower shared helper", wholeRuns, slowerHelper, some},
		{"most of the profile, unchanged", wholeRuns, fixed(dominated, "big", 0), many},
		{"most of the profile", wholeRuns, fixed(dominated, "big", 0.15), some},
		{"most of the profile, fixed duration", duration, fixed(dominated, "big", 0.2), some},
		{"three functions, unchanged", wholeRuns, fixed(three, "a", 0), many},
		{"three functions", wholeRuns, fixed(three, "b", 0.08), some},
	} {
		t.Run(c.name, func(t *testing.T) {
			if testing.Short() {
				t.Skip("is long, and has no concurrency of its own")
			}
			rng := rand.New(rand.NewPCG(8, uint64(len(c.name))))
			var wrong []string
			allowed := c.trials / 10
			for range c.trials {
				base, next, culprit := c.scenario(rng)
				r := c.bench.compare(t, rng, base, next, compare.Options{FailAbove: wire.Some(0.02), Normalize: c.bench.normalize})
				if culprit == "" {
					allowed = (c.trials + 10) / 20
				}
				if r.Regressed != (culprit != "") || r.Regressed && causeOf(r) != culprit {
					wrong = append(wrong, fmt.Sprintf("%q for %q", causeOf(r), culprit))
				}
			}
			t.Logf("%d of %d wrong: %.200s", len(wrong), c.trials, strings.Join(wrong, ", "))
			if len(wrong) > allowed {
				t.Errorf("want at most %d wrong", allowed)
			}
		})
	}
}

func TestIntervalsCoverTheTruth(t *testing.T) {
	rng := rand.New(rand.NewPCG(8, 0))
	var covered, all, common float64
	const trials = 100
	for range trials {
		p := zipf(rng, 1)
		r := bench{runs: 5, noise: 0.03, runNoise: 0.03, drift: 0.08}.compare(t, rng, p, p, compare.Options{})
		if r.Common.Low <= 1.08 && 1.08 <= r.Common.High {
			common++
		}
		truth := map[string]float64{}
		for path, cost := range p {
			truth[path[strings.LastIndex(path, ";")+1:]] = 0.08 * cost
		}
		for _, row := range r.Rows {
			if want, ok := truth[row.Name]; ok {
				all++
				if math.Abs(row.Self.Difference()-want) <= row.Self.Margin {
					covered++
				}
			}
		}
	}
	if share := covered / all; share < 0.93 || share > 0.98 || common < 0.88*trials {
		t.Errorf("intervals cover %.1f%% of the changes, and %v of %d common slowdowns", 100*share, common, trials)
	}
}
