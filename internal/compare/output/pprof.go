package output

import (
	"math"
	"slices"

	"github.com/profpipe/profpipe/internal/compare/runs"
	"github.com/profpipe/profpipe/internal/compare/streampipe"
	"github.com/profpipe/profpipe/internal/format/pprof"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/wire"
)

// writePprof writes the base's samples negated and labelled, as pprof -diff_base does.
func writePprof(j *Job) error {
	return streampipe.Run(func(w *wire.Writer) error { return writeDifference(j, w) }, func(r *wire.Reader) error {
		return pprof.Write(&render.Job{Options: render.Options{Memory: j.Memory}, In: r, Out: j.Out, Log: j.Log})
	})
}

// unnoticed is a cost whose fraction is not worth the writer's warning that it was rounded.
const unnoticed = 1000

func writeDifference(j *Job, w *wire.Writer) error {
	stacks := j.Stacks()
	frames := wire.NewCache(w.Tables(), func(id runs.NameID) wire.FrameID {
		return w.AddFrame(wire.Frame{Lines: []wire.Line{{Function: w.AddFunction(wire.Function{Name: stacks.Functions[id].Name})}}})
	})
	baseLabel := []wire.Label{{Key: "pprof::base", Text: "true"}}
	var stack []wire.FrameID
	for _, p := range stacks.Paths {
		stack = stack[:0]
		for _, id := range slices.Backward(p.Functions) {
			stack = append(stack, frames.Get(id))
		}
		if p.Cost >= unnoticed {
			p.Cost = math.Round(p.Cost)
		}
		weight, err := wire.ParseWeight(decimal(p.Cost))
		if err != nil {
			return err
		}
		s := wire.Sample{Event: w.AddEvent(j.Event), Stack: w.AddStack(stack), Weight: weight}
		if !p.New {
			s.Weight, s.Labels = weight.Neg(), w.AddLabels(baseLabel)
		}
		if err := w.Write(&s); err != nil {
			return err
		}
	}
	return nil
}
