package process

import (
	"math/rand/v2"
	"testing"

	"github.com/profpipe/profpipe/wire"
)

// BenchmarkFrameTable looks up as many frames as a build has, in the order of a batch of samples.
func BenchmarkFrameTable(b *testing.B) {
	const frames, batch = 100_000, 128
	random := rand.New(rand.NewPCG(1, 1))
	table, byMap := newFrameTable(), map[frameKey]wire.FrameID{}
	keys := make([]frameKey, frames)
	for i := range keys {
		keys[i] = frameKey{0x400000 + 5*uint64(i), 1}
		table.add(keys[i], wire.FrameID(i+1))
		byMap[keys[i]] = wire.FrameID(i + 1)
	}
	random.Shuffle(frames, func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	measure := func(name string, prepare func([]frameKey), find func(frameKey) wire.FrameID) {
		b.Run(name, func(b *testing.B) {
			for start := 0; b.Loop(); start = (start + batch) % (frames - batch) {
				prepare(keys[start : start+batch])
				for _, key := range keys[start : start+batch] {
					if find(key) == 0 {
						b.Fatal("a frame is missing")
					}
				}
			}
		})
	}
	inTable := func(key frameKey) wire.FrameID { return table.slot(key).frame }
	measure("map", func([]frameKey) {}, func(key frameKey) wire.FrameID { return byMap[key] })
	measure("table", func([]frameKey) {}, inTable)
	measure("prefetched", func(keys []frameKey) {
		for _, key := range keys {
			table.expect(key.address)
		}
		table.prefetch()
	}, inTable)
}
