package timeorder_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/format/perfdata/timeorder"
	"github.com/profpipe/profpipe/internal/spill"
	"pgregory.net/rapid"
)

type record struct {
	time uint64
	body []byte
}

func TestItActsLikeAStableSort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		q := timeorder.NewQueue(rapid.SampledFrom([]spill.Bytes{0, spill.MiB, spill.GiB}).Draw(t, "budget"))
		defer q.Close()
		var held []record
		var serial uint32
		release := func(limit uint64) {
			slices.SortStableFunc(held, func(a, b record) int { return cmp.Compare(a.time, b.time) })
			err := q.Release(limit, func(batch [][]byte) error {
				for _, body := range batch {
					if len(held) == 0 || held[0].time > limit || !bytes.Equal(body, held[0].body) {
						t.Fatalf("up to time %d, a wrong record was released", limit)
					}
					held = held[1:]
				}
				return nil
			})
			if err != nil || len(held) > 0 && held[0].time <= limit {
				t.Fatalf("up to time %d, a record was kept back: %v", limit, err)
			}
		}
		for range rapid.IntRange(1, 6).Draw(t, "rounds") {
			for _, time := range rapid.SliceOfN(rapid.Uint64Range(0, 50), 0, 60).Draw(t, "times") {
				serial++
				words := rapid.SampledFrom([]int{0, 1, 10, 2000, timeorder.MaxRecord / 4}).Draw(t, "words")
				r := record{time, bytes.Repeat(binary.LittleEndian.AppendUint32(nil, serial), words)}
				room, err := q.Add(r.time, len(r.body))
				if err != nil {
					t.Fatal(err)
				}
				copy(room, r.body)
				held = append(held, r)
			}
			release(rapid.Uint64Range(0, 50).Draw(t, "limit"))
		}
		release(math.MaxUint64)
	})
}

func TestAFailureToSpillIsAnError(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	q := timeorder.NewQueue(0)
	defer q.Close()
	var err error
	for i := 0; i < 100 && err == nil; i++ {
		_, err = q.Add(1, 50_000)
	}
	if err == nil || !strings.Contains(err.Error(), "TMPDIR") {
		t.Errorf("got %v", err)
	}
}
