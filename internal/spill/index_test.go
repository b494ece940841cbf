package spill_test

import (
	"testing"

	"github.com/profpipe/profpipe/internal/spill"
)

// BenchmarkIndex numbers as many calls as a large profile has, each of which comes twice.
func BenchmarkIndex(b *testing.B) {
	const distinct = 500_000
	b.Run("map", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			var keys []uint64
			numbers := map[uint64]int{}
			for i := range uint64(2 * distinct) {
				key := i % distinct
				if _, known := numbers[key]; !known {
					numbers[key] = len(keys)
					keys = append(keys, key)
				}
			}
		}
	})
	b.Run("index", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			var keys []uint64
			var index spill.Index
			for i := range uint64(2 * distinct) {
				key, next := i%distinct, uint32(len(keys))
				number := index.Intern(spill.Mix(spill.Seed, key), next, func(n uint32) bool { return keys[n] == key })
				if number == next {
					keys = append(keys, key)
				}
			}
		}
	})
}
