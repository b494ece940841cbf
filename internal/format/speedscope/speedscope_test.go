package speedscope

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/testkit/rendertest"
	"github.com/profpipe/profpipe/wire"
)

type samples = []rendertest.Sample

type file struct {
	ActiveProfileIndex int
	Shared             struct{ Frames []struct{ Name, File string } }
	Profiles           []struct {
		Name, Unit string
		EndValue   float64
		Samples    [][]int
		Weights    []float64
	}
}

func parse(t *testing.T, text string) (f file) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &f); err != nil {
		t.Fatalf("%v: %.500s", err, text)
	}
	return f
}

// lines spells out the profiles, with "*" before the one that opens.
func (f *file) lines() (lines []string) {
	for i, p := range f.Profiles {
		line := fmt.Sprintf("%s, %v %s:", p.Name, p.EndValue, p.Unit)
		if i == f.ActiveProfileIndex {
			line = "*" + line
		}
		for s, stack := range p.Samples {
			var names []string
			for _, frame := range stack {
				names = append(names, f.Shared.Frames[frame].Name)
			}
			line += fmt.Sprint(" ", strings.Join(names, ";"), "=", p.Weights[s])
		}
		lines = append(lines, line)
	}
	return lines
}

const ms = 1e6

func twoThreads() samples {
	return samples{
		{Comm: "app", PID: 7, TID: 7, Time: 9000 * ms, Stack: "main;exit", Weight: 250 * ms},
		{Comm: "sh", PID: 7, TID: 7, Time: 1000 * ms, Stack: "main;k!execve", Weight: 250 * ms},
		{Comm: "worker", PID: 7, TID: 10, Time: 2000 * ms, Stack: "run;i!hash", Weight: 500 * ms},
		{Comm: "worker", PID: 7, TID: 10, Time: 2500 * ms, Stack: "run;l!", Weight: 500 * ms},
		{Comm: "worker", PID: 7, TID: 10, Time: 2500 * ms, Weight: 250 * ms},
	}
}

func TestProfiles(t *testing.T) {
	cycles := wire.Event{Name: "cycles", Unit: wire.UnitCount, RunningTime: true}
	cyclesAt100Hz, faults := cycles, wire.Event{Name: "page-faults", Unit: wire.UnitCount}
	cyclesAt100Hz.Frequency = 100
	sleeper := func(event wire.Event) (s samples) {
		for i, time := range []wire.Nanos{10, 20, 30, 5000, 5002} {
			s = append(s, rendertest.Sample{Event: event, TID: 3, Time: time * ms, Stack: "abcde"[i : i+1], Weight: 777})
		}
		return s
	}
	for name, c := range map[string]struct {
		samples samples
		measure cost.Measure
		want    []string
		note    string
	}{
		"threads keep their last name, and samples their order": {samples: twoThreads(), want: []string{
			"app pid: 7 tid: 7, 0.5 seconds: main;execve=0.25 main;exit=0.25",
			"*worker pid: 7 tid: 10, 1.25 seconds: run;hash=0.5 run;??? (/usr/lib/libc.so.6)=0.5 ??? ([unknown])=0.25",
		}},
		"sleep is cut to the median interval": {samples: sleeper(cycles), want: []string{"*tid: 3, 0.042 seconds: a=0.01 b=0.01 c=0.01 d=0.01 e=0.002"}},
		"a known frequency needs no estimate": {samples: sleeper(cyclesAt100Hz)[2:4], want: []string{"*tid: 3, 0.02 seconds: c=0.01 d=0.01"}},
		"one sample has no spacing":           {samples: sleeper(cycles)[:1], want: []string{"*tid: 3, 777 none: a=777"}},
		"by count":                            {samples: sleeper(cycles)[:2], measure: cost.ByCount, want: []string{"*tid: 3, 2 none: a=1 b=1"}},
		"not running time":                    {samples: sleeper(faults)[:2], want: []string{"*tid: 3, 0.02 seconds: a=0.01 b=0.01"}, note: "--weight count"},
		"no times": {
			samples: samples{{Event: cycles, Stack: "z", Weight: 5}, {Event: cycles, Stack: "a", Weight: 2}, {Event: cycles, Comm: "x", Stack: "a", Weight: 1}},
			want:    []string{"x, 1 none: a=1", "*cycles, 7 none: z=5 a=2"},
		},
		"no times, but a unit": {samples: samples{{Comm: "x", PID: 4, Stack: "a", Weight: 5}}, want: []string{"*x pid: 4, 5 nanoseconds: a=5"}},
		"the largest of two events": {
			samples: append(sleeper(cycles)[:1], twoThreads()[:2]...),
			want:    []string{"*app pid: 7 tid: 7, 0.5 seconds: main;execve=0.25 main;exit=0.25"}, note: "leaving out cycles",
		},
		"no samples": {want: []string{"*, 0 none:"}, note: "no samples"},
	} {
		t.Run(name, func(t *testing.T) {
			r := rendertest.Run(rendertest.Recording{Samples: c.samples}.Stream(t), render.Job{Options: render.Options{Measure: c.measure}}, Write)
			if r.Err != nil || !strings.Contains(r.Log, c.note) || c.note == "" && r.Log != "" {
				t.Fatalf("%v; log: %s", r.Err, r.Log)
			}
			f := parse(t, r.Out)
			if diff := cmp.Diff(c.want, f.lines()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestFramesAreKeyedByNameAndObject(t *testing.T) {
	recording := rendertest.Recording{Samples: samples{
		{Stack: "copy", Address: 1, Weight: 1}, {Stack: "copy", Address: 2, Weight: 1}, {Stack: "l!copy", Weight: 1}, {Stack: "</script>\n\"", Weight: 1},
	}}
	got := fmt.Sprintf("%q", parse(t, recording.Output(t, render.Options{}, Write)).Shared.Frames)
	if want := `[{"copy" "/opt/demo/app"} {"copy" "/usr/lib/libc.so.6"} {"</script>\n\"" "/opt/demo/app"}]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestRefusals(t *testing.T) {
	var many samples
	for i := range spill.MostDigests + 2 {
		many = append(many, rendertest.Sample{Stack: fmt.Sprint("f", i), Weight: 1})
	}
	for want, s := range map[string]samples{"negative weights": {{Stack: "a", Weight: -1}}, "raise --memory": many} {
		r := rendertest.Run(rendertest.Recording{Samples: s}.Stream(t), render.Job{Options: render.Options{Memory: 16 * spill.MiB}}, Write)
		if r.Err == nil || !strings.Contains(r.Err.Error(), want) || r.Out != "" {
			t.Errorf("want %q, got %+v", want, r)
		}
	}
}

// The weights of the one thread are too many for the spool's memory, too.
func TestLongShuffledThreadComesOutInOrderOnAnyBudget(t *testing.T) {
	var recording rendertest.Recording
	for _, i := range rand.New(rand.NewPCG(5, 6)).Perm(100_000) {
		recording.Samples = append(recording.Samples, rendertest.Sample{TID: 1, Time: wire.Nanos(i)*77777 - 1e9, Stack: "main", Weight: 1e9 + int64(i)})
	}
	roomy := recording.Output(t, render.Options{}, Write)
	if weights := parse(t, roomy).Profiles[0].Weights; len(weights) != len(recording.Samples) || !slices.IsSorted(weights) {
		t.Errorf("%d weights, or out of order", len(weights))
	}
	if roomy != recording.Output(t, render.Options{Memory: 2 * spill.MiB}, Write) {
		t.Error("the file depends on the budget")
	}
}
