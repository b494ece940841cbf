package perfdata

import (
	"cmp"
	"io"
	"math"
	"testing"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/perfdata/perffile"
	"github.com/profpipe/profpipe/internal/spill"
	pt "github.com/profpipe/profpipe/internal/testkit/perfdatatest"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/wire"
)

// serviceRecording has 1,000 distinct call chains, which share the outer half of their 30 frames.
func serviceRecording() []byte {
	recording := pt.New(pt.Event{Name: "cycles", Period: 1, Fields: pt.IP | pt.TID | pt.Time | pt.Callchain})
	for i := range uint64(100_000) {
		chain := []uint64{pt.InUser}
		for depth := range uint64(30) {
			chain = append(chain, 0x1000*(1+depth)+i%1000*(1-depth/15))
		}
		recording.Sample(pt.Sample{Task: pt.Task{PID: 1, TID: 1}, Time: 1 + i, IP: chain[1], Chain: chain})
		if i%1000 == 0 {
			recording.Round()
		}
	}
	return recording.File()
}

func BenchmarkChainCache(b *testing.B) {
	data := serviceRecording()
	for name, rest := range map[string]int{"cached": 0, "resting": math.MaxInt} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				out, err := wire.NewWriterLevel(io.Discard, wire.NoCompression)
				streamtest.Must(b, err)
				j := &ingest.Job{Input: streamtest.File(data), Out: out, Log: diag.Discard()}
				j.Memory = 64 * spill.MiB
				unwatched := func(r io.Reader) io.Reader { return r }
				streamtest.Must(b, perffile.Each(j, unwatched, func(recording *perffile.Recording) error {
					r := newReplay(j, recording)
					r.beginRows(wire.Opt[wire.Nanos]{})
					r.rows.stacks.chains.rest = rest
					records := newSorter(r)
					return cmp.Or(recording.Records(records.add), records.finish(), out.Close())
				}))
			}
		})
	}
}
