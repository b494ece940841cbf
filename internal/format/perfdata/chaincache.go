package perfdata

import (
	"hash/maphash"
	"math/bits"
	"runtime"

	"github.com/profpipe/profpipe/internal/format/perfdata/perffile"
	"github.com/profpipe/profpipe/internal/format/perfdata/timeorder"
	"github.com/profpipe/profpipe/internal/machine/process"
	"github.com/profpipe/profpipe/wire"
)

// chainCache remembers the stacks of recent call chains, so that a repeated one
// costs a hash and no work for each frame. It keeps digests, under random seeds,
// in place of the chains; the chance of a false match is 2^-96 a sample.
type chainCache struct {
	slots []chainSlot
	seeds [2]maphash.Seed
	// Where few chains repeat, as in a build, looking costs more than it saves. So a hit
	// earns credit and a miss spends it, and when it is gone the cache rests for some samples.
	credit, rest int
}

const (
	fullCredit   = 1 << 11
	missesPerHit = 3
	restLength   = 1 << 15
)

type chainDigest struct{ a, b, c uint32 }

type chainSlot struct {
	digest chainDigest
	stack  wire.StackID
	ending ending
}

func newChainCache() chainCache {
	seeds := [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}
	return chainCache{slots: make([]chainSlot, 1<<16), seeds: seeds, credit: fullCredit}
}

// resting reports whether to go without the cache for this sample.
func (c *chainCache) resting() bool {
	c.rest = max(c.rest-1, 0)
	return c.rest > 0
}

func (c *chainCache) score(hit bool) {
	if hit {
		c.credit = min(c.credit+missesPerHit, fullCredit)
		return
	}
	c.credit--
	if c.credit == 0 {
		c.credit, c.rest = fullCredit, restLength
	}
}

// find returns the slot for a sample's chain, and the digest that it has if it holds that chain.
func (c *chainCache) find(s *perffile.Sample, state process.State, event int) (*chainSlot, chainDigest) {
	flags := uint64(event)<<16 | uint64(s.Mode)<<1
	if s.IP.Known {
		flags |= 1
	}
	context := maphash.Comparable(c.seeds[0], [...]uint64{s.IP.Value, flags, uint64(state)})
	x, y := maphash.Bytes(c.seeds[0], s.Chain), maphash.Bytes(c.seeds[1], s.Chain)
	first, second := x^context, y+bits.RotateLeft64(context, 32)
	return c.slot(s, y), chainDigest{uint32(first), uint32(first >> 32), uint32(second >> 32)}
}

// slot goes by the sample alone, so that touch can know it ahead of time.
func (c *chainCache) slot(s *perffile.Sample, chainHash uint64) *chainSlot {
	const odd = 0x9e3779b97f4a7c15
	return &c.slots[(chainHash+(s.IP.Value^uint64(s.Task.Value.PID)<<20)*odd>>32)&uint64(len(c.slots)-1)]
}

// touch brings the slots of samples into the processor's cache.
func (c *chainCache) touch(samples []perffile.Sample) {
	var slots [timeorder.MaxBatch]*chainSlot
	for i := range samples {
		slots[i] = c.slot(&samples[i], maphash.Bytes(c.seeds[1], samples[i].Chain))
	}
	var sum wire.StackID
	for _, slot := range slots[:len(samples)] {
		sum += slot.stack
	}
	runtime.KeepAlive(sum)
}
