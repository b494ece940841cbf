package perfscript

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// wanderingText prints the samples of a program whose stack changes near its top, with end after each.
func wanderingText(end string) []byte {
	const samples, depth, sites = 50_000, 20, 100_000
	random := rand.New(rand.NewPCG(1, 2))
	var text bytes.Buffer
	var stack [depth]int
	for i := range samples {
		for level := range 1 + random.IntN(depth) {
			stack[level] = random.IntN(1 + sites>>level)
		}
		fmt.Fprintf(&text, "compile 14807   388.%06d:     125000 cpu-clock: \n", i)
		for _, site := range stack {
			fmt.Fprintf(&text, "\t%16x runtime.function%d+0x%x (/opt/demo/bin/compile)\n", 4096+site, site/16, site%16)
		}
		text.WriteString(end)
	}
	return text.Bytes()
}

// BenchmarkRead shows what repeats and the caches gain. Only a chain that a blank line ends can be a repeat.
func BenchmarkRead(b *testing.B) {
	for _, c := range []struct {
		name, end string
		memory    spill.Bytes
	}{{"all", "\n", 128 * spill.MiB}, {"no repeats", "", 128 * spill.MiB}, {"no repeats or caches", "", 0}} {
		b.Run(c.name, func(b *testing.B) {
			text := wanderingText(c.end)
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				w, _ := wire.NewWriterLevel(io.Discard, wire.NoCompression)
				j := &ingest.Job{Input: ingest.NewInput("in", bytes.NewReader(text)), Out: w, Log: diag.Discard()}
				j.Memory = c.memory
				if err := j.Run("perf-script", Read); err != nil || w.Close() != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkSiteCache compares the cache, whose slots hold the sites themselves, with a
// [spill.Index], which misses the processor's cache once more for each.
func BenchmarkSiteCache(b *testing.B) {
	const count = 400_000
	cache := newSiteCache(spill.GiB)
	var index spill.Index
	sites, lines := make([]knownSite, count), make([]scannedLine, count)
	indexed := func(key fingerprint, next int) uint32 {
		return index.Intern(uint64(key.high)<<32, uint32(next), func(n uint32) bool { return sites[n].key == key })
	}
	for i, line := range rand.Perm(count) {
		sites[i] = knownSite{key: cache.hasher.of(fmt.Append(nil, i), inChain), number: 1}
		lines[line].fingerprint = sites[i].key
		cache.store(sites[i])
		indexed(sites[i].key, i)
	}
	for _, way := range []string{"prefetched", "plain", "index"} {
		b.Run(way, func(b *testing.B) {
			for b.Loop() {
				// As in the parser, what one line gives decides how the next is read.
				for i := 0; i < count; {
					if way == "prefetched" && i%prefetchLines == 0 {
						cache.prefetch(lines[i:min(i+prefetchLines, count)])
					}
					if way == "index" {
						i += int(sites[indexed(lines[i].fingerprint, 0)].number)
					} else {
						i += int(cache.find(lines[i].fingerprint).number)
					}
				}
			}
		})
	}
}
