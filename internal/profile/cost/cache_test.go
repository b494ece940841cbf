package cost_test

import (
	"io"
	"testing"

	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/wire"
)

// hotRows returns the rows of a service: few distinct ones, with 30 frames and 16 branches each.
func hotRows(b *testing.B) (*wire.Tables, []wire.Sample) {
	w, err := wire.NewWriter(io.Discard)
	streamtest.Must(b, err)
	rows := make([]wire.Sample, 500)
	for i := range rows {
		frames := make([]wire.FrameID, 30)
		for depth := range frames {
			frames[depth] = w.AddFrame(wire.Frame{Address: wire.Some(uint64(1 + i + 8*depth))})
		}
		rows[i] = wire.Sample{Stack: w.AddStack(frames), Count: wire.Some[uint64](1), Weight: wire.WeightOf(1)}
		for at := range 16 {
			rows[i].Branches = append(rows[i].Branches, wire.Branch{From: frames[at], To: frames[at+1]})
		}
	}
	return w.Tables(), rows
}

func eachInTurn(b *testing.B, name string, rows []wire.Sample, add func(*wire.Sample) error) {
	b.Run(name, func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			if err := add(&rows[i%len(rows)]); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// BenchmarkRowCache has a visitor that walks each stack, as a report does.
func BenchmarkRowCache(b *testing.B) {
	tables, rows := hotRows(b)
	var frames []wire.FrameID
	walk := func(s *wire.Sample) error {
		frames = tables.AppendStack(frames[:0], s.Stack)
		return nil
	}
	eachInTurn(b, "direct", rows, walk)
	eachInTurn(b, "cached", rows, cost.NewRowCache(cost.Keep{}, walk).Add)
}

func BenchmarkBranchCache(b *testing.B) {
	tables, rows := hotRows(b)
	counts := map[wire.Branch]uint64{}
	cache := cost.NewBranchCache(tables, cost.Keep{}, func(sum *cost.BranchSum) error {
		counts[sum.Branch] += sum.Count
		return nil
	})
	eachInTurn(b, "emptied after each row", rows, func(s *wire.Sample) error {
		if err := cache.Add(s); err != nil {
			return err
		}
		return cache.Flush()
	})
	eachInTurn(b, "cached", rows, cache.Add)
}
