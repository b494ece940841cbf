package firefox_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/format/firefox"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/testkit/rendertest"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/wire"
)

type profile struct {
	Threads []struct {
		Name    string
		Samples struct {
			Stack        []int
			Time, Weight []float64
		}
		Markers struct {
			Name               []int
			StartTime, EndTime []float64
		}
	}
	Shared struct {
		StringArray []string
		FuncTable   struct{ Name []int }
		FrameTable  struct{ Func, InlineDepth, Category []int }
		StackTable  struct {
			Frame  []int
			Prefix []*int
		}
	}
}

// spell gives a stack from its root, each frame as name/inline depth/category.
func (p *profile) spell(stack int) string {
	var frames []string
	for at, s := &stack, &p.Shared; at != nil; at = s.StackTable.Prefix[*at] {
		frame := s.StackTable.Frame[*at]
		name := s.StringArray[s.FuncTable.Name[s.FrameTable.Func[frame]]]
		frames = append(frames, fmt.Sprintf("%s/%d/%d", name, s.FrameTable.InlineDepth[frame], s.FrameTable.Category[frame]))
	}
	slices.Reverse(frames)
	return strings.Join(frames, " ")
}

func TestSamplesInTimeOrderAndWaitsAsMarkers(t *testing.T) {
	wait := wire.Event{Name: "off-cpu", Unit: wire.UnitNanoseconds, WaitingTime: true, Derived: true}
	recording := rendertest.Recording{Source: wire.Source{FirstTime: wire.Some[wire.Nanos](1e6)}, Samples: []rendertest.Sample{
		{Comm: "app", PID: 7, TID: 7, Time: 3e6, Weight: 1e6, Stack: "main;i!peek;k!read"},
		{Comm: "app", PID: 7, TID: 7, Time: 1e6, Weight: 1e6},
		{Comm: "app", PID: 7, TID: 7, Time: 4e6, Weight: 5e6, Stack: "main;lock", Event: wait},
		{Comm: "app", PID: 7, TID: 7, Time: 9e6, Weight: 1, Stack: "main", Event: wire.Event{Name: "sched:sched_waking"}},
	}}
	var p profile
	streamtest.Must(t, json.Unmarshal([]byte(recording.Output(t, render.Options{}, firefox.Write)), &p))
	samples, markers := p.Threads[0].Samples, p.Threads[0].Markers
	streamtest.Equal(t, samples.Time, []float64{0, 2})
	streamtest.Equal(t, samples.Weight, []float64{1, 1})
	streamtest.Equal(t, []string{p.spell(samples.Stack[0]), p.spell(samples.Stack[1])},
		[]string{"[unknown]/0/1", "main/0/1 peek/1/1 read/0/2"})
	streamtest.Equal(t, [][]float64{markers.StartTime, markers.EndTime}, [][]float64{{3, 8}, {8, 0}})
	streamtest.Equal(t, p.Shared.StringArray[markers.Name[1]], "sched:sched_waking")
}

func TestAnyStreamGivesTheSameJSONAtAnyBudget(t *testing.T) {
	stream := streamtest.Random(1, 300).WithLaterFields(1).Bytes(t)
	roomy := streamtest.Render(t, firefox.Write, render.Options{Memory: spill.GiB}, stream)
	streamtest.Must(t, json.Unmarshal([]byte(roomy), new(profile)))
	streamtest.Equal(t, streamtest.Render(t, firefox.Write, render.Options{Memory: 240 * spill.KiB}, stream), roomy)
}
