package cache

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestMapsShareOneBudgetAndDropTheOldest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const room, size = 5, 1000
		pool := NewPool(room * (size + entrySize))
		maps := []*Map[int, int]{NewMap[int, int](pool), NewMap[int, int](pool)}
		var recent []int
		for _, key := range rapid.SliceOf(rapid.IntRange(0, 9)).Draw(t, "keys") {
			read := false
			got := maps[key%2].Load(key, func() (int, int) {
				read = true
				return -key, size
			})
			if got != -key || read == slices.Contains(recent, key) {
				t.Fatalf("key %d gave %d (read: %t) after %v", key, got, read, recent)
			}
			recent = append(slices.DeleteFunc(recent, func(k int) bool { return k == key }), key)
			recent = recent[max(0, len(recent)-room):]
		}
	})
}
