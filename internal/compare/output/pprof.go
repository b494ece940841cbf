package output

import (
	"math"
	"slices"

	"github.com/profpipe/profpipe/internal/compare"
	"github.com/profpipe/profpipe/internal/compare/runs"
	"github.com/profpipe/profpipe/internal/format/pprof"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/wire"
)

// writePprof writes the base's samples negated and labelled, as pprof -diff_base does.
func writePprof(j *Job) error {
	join := runs.JoinWithin(j.Memory / 2)
	return join(func(w *wire.Writer) error { return writeDifference(j, w) }, func(r *wire.Reader) error {
		return pprof.Write(&render.Job{Options: render.Options{Memory: j.Memory / 2}, In: r, Out: j.Out, Log: j.Log})
	})
}

// unnoticed is a cost whose fraction is not worth the writer's warning that it was rounded.
const unnoticed = 1000

func writeDifference(j *Job, w *wire.Writer) error {
	frames := wire.NewCache(w.Tables(), func(id runs.NameID) wire.FrameID {
		function := w.AddFunction(wire.Function{Name: j.Functions()[id].Name})
		return w.AddFrame(wire.Frame{Lines: []wire.Line{{Function: function}}})
	})
	baseLabel := []wire.Label{{Key: cost.BaseLabel, Text: "true"}}
	var stack []wire.FrameID
	write := func(path []runs.NameID, amount float64, ofBase bool) error {
		if amount >= unnoticed {
			amount = math.Round(amount)
		}
		weight, err := wire.ParseWeight(compare.Decimal(amount))
		if err != nil || amount == 0 {
			return err
		}
		stack = stack[:0]
		for _, id := range slices.Backward(path) {
			stack = append(stack, frames.Get(id))
		}
		s := wire.Sample{Event: w.AddEvent(j.Event), Stack: w.AddStack(stack), Weight: weight}
		if ofBase {
			s.Weight, s.Labels = weight.Neg(), w.AddLabels(baseLabel)
		}
		return w.Write(&s)
	}
	return j.EachPath(j.Memory/2, func(p *compare.Path) error {
		if err := write(p.Functions, p.Base, true); err != nil {
			return err
		}
		return write(p.Functions, p.New, false)
	})
}
