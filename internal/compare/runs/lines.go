package runs

import (
	"cmp"
	"maps"
	"slices"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/machine/symbolize"
	"github.com/profpipe/profpipe/wire"
)

// Line is what one line of a function cost.
type Line struct {
	Function        NameID
	File            string
	Line, StartLine uint32 // StartLine is that of the function, or 0
	Self, Calls     float64
}

// Lines returns the lines of the wanted functions, in a fixed order; a line may occur several times.
// Names are replaced by their entries in to, and the costs of each run are multiplied by its weight.
func (s *Side) Lines(to []NameID, wanted []NameID, weights []float64) ([]Line, error) {
	var lines []Line
	var inObjects []frameCost
	for _, f := range s.framesOf(to, wanted, weights) {
		from := s.origins.all[f.origin]
		if from.code != nil {
			inObjects = append(inObjects, f)
		} else {
			lines = append(lines, Line{f.name, from.file, uint32(f.position), f.startLine, f.self, f.calls})
		}
	}
	if len(inObjects) == 0 {
		return lines, nil
	}
	located, err := s.locate(inObjects)
	return append(lines, located...), err
}

// framesOf sums the frames of some functions over all runs.
func (s *Side) framesOf(to []NameID, wanted []NameID, weights []float64) []frameCost {
	sums := map[frameCost]frameSums{}
	for i, run := range s.Runs {
		run.Event().eachFrame(func(f frameCost) {
			if !slices.Contains(wanted, to[f.name]) {
				return
			}
			place := frameCost{name: to[f.name], origin: f.origin, position: f.position, startLine: f.startLine}
			sum := sums[place]
			sums[place] = frameSums{sum.self + f.self*weights[i], sum.calls + f.calls*weights[i]}
		})
	}
	frames := slices.SortedFunc(maps.Keys(sums), func(a, b frameCost) int {
		return cmp.Or(cmp.Compare(a.origin, b.origin), cmp.Compare(a.position, b.position),
			cmp.Compare(a.name, b.name), cmp.Compare(a.startLine, b.startLine))
	})
	for i, place := range frames {
		frames[i].self, frames[i].calls = sums[place].self, sums[place].calls
	}
	return frames
}

// locate passes frames through what prof-sym does, a row for each, and returns the lines that it finds.
func (s *Side) locate(frames []frameCost) ([]Line, error) {
	// Lines are an extra, so a binary that lacks them is no reason for a warning.
	symbols, err := symbolize.New(s.Symbols, diag.Discard())
	if err != nil {
		return nil, err
	}
	defer symbols.Close()
	var lines []Line
	collect := func(r *wire.Reader) error {
		t, rest := r.Tables(), frames
		return r.Each(func(row *wire.Sample) error {
			f := rest[0]
			rest = rest[1:]
			found := t.Frame(t.Leaf(row.Stack)).Lines
			if len(found) > 0 && found[len(found)-1].Line != 0 {
				own := found[len(found)-1] // the others are inlined in it
				function := t.Function(own.Function)
				lines = append(lines, Line{f.name, function.File, own.Line, function.StartLine, f.self, f.calls})
			}
			return nil
		})
	}
	err = Pipe(func(w *wire.Writer) error { return s.writeFrames(w, frames) }, s.throughSymbols(symbols, collect))
	return lines, err
}

func (s *Side) writeFrames(w *wire.Writer, frames []frameCost) error {
	sources := map[wire.Source]wire.SourceID{}
	for _, f := range frames {
		code := s.origins.all[f.origin].code
		if sources[code.source] == 0 {
			sources[code.source] = w.AddSource(code.source)
		}
		mapping := w.AddMapping(wire.Mapping{Object: w.AddObject(code.object)})
		row := wire.Sample{
			Thread: w.AddThread(wire.Thread{Source: sources[code.source]}),
			Stack:  w.AddCall(0, w.AddFrame(wire.Frame{Mapping: mapping, Offset: wire.Some(f.position)})),
		}
		if err := w.Write(&row); err != nil {
			return err
		}
	}
	return nil
}
