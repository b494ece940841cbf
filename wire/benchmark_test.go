package wire_test

import (
	"io"
	"math/rand/v2"
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/wire"
)

// BenchmarkQueue shows what the second goroutine gains, where the caller has work of its own for each frame.
func BenchmarkQueue(b *testing.B) {
	ways := map[string]func(*wire.Writer, *wire.Sample, []wire.FrameID) error{
		"queue": (*wire.Writer).Queue,
		"write": func(w *wire.Writer, s *wire.Sample, frames []wire.FrameID) error {
			s.Stack = w.AddStack(frames)
			return w.Write(s)
		},
	}
	for name, write := range ways {
		b.Run(name, func(b *testing.B) {
			w, err := wire.NewWriterLevel(io.Discard, wire.NoCompression)
			streamtest.Must(b, err)
			random, frames := rand.New(rand.NewPCG(1, 1)), make([]wire.FrameID, 16)
			for b.Loop() {
				for i := range frames {
					frames[i] = w.AddFrame(wire.Frame{Address: wire.Some(uint64(10*i + random.IntN(2+i/13)))})
				}
				if err := write(w, &wire.Sample{}, frames); err != nil {
					b.Fatal(err)
				}
			}
			streamtest.Must(b, w.Close())
		})
	}
}

// BenchmarkCallIndex compares the Writer's index of calls with a map that does the same.
func BenchmarkCallIndex(b *testing.B) {
	type call struct {
		callers wire.StackID
		frame   wire.FrameID
	}
	grow := func(add func(wire.StackID, wire.FrameID) wire.StackID) {
		const stacks, depth, callees = 100_000, 16, 2
		random := rand.New(rand.NewPCG(1, 1))
		for range stacks {
			var stack wire.StackID
			for range depth {
				stack = add(stack, wire.FrameID(random.IntN(callees)))
			}
		}
	}
	b.Run("map", func(b *testing.B) {
		for b.Loop() {
			calls, ids := []call{{}}, map[call]wire.StackID{}
			grow(func(callers wire.StackID, frame wire.FrameID) wire.StackID {
				id, known := ids[call{callers, frame}]
				if !known {
					id = wire.StackID(len(calls))
					calls = append(calls, call{callers, frame})
					ids[calls[id]] = id
				}
				return id
			})
		}
	})
	b.Run("index", func(b *testing.B) {
		for b.Loop() {
			w, err := wire.NewWriterLevel(io.Discard, wire.NoCompression)
			streamtest.Must(b, err)
			grow(w.AddCall)
		}
	})
}
