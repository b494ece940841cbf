package jit

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/profpipe/profpipe/wire"
)

func TestArchivedCodeIsFoundAsIfInMemory(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	plain, moved := index{archive: &archive{}}, index{archive: &archive{}}
	const count, space = 5000, 1 << 14
	for i := range uint64(count) {
		c := code{start: random.Uint64N(space), size: 1 + random.Uint64N(1<<random.IntN(10)), time: wire.Nanos(i / 2)}
		c.name, c.lines = fmt.Sprint("f", i), []line{{0, "a.js", uint32(i)}, {4, "a.js", 2}, {8, "b.js", 3}}
		c.ehFrame = c.name + " rules"
		plain.add(c, cellOfSerial(i%100))
		moved.add(c, cellOfSerial(i%100))
		if random.IntN(200) == 0 {
			moved.moveToArchive()
		}
	}
	if len(moved.chunks) < 10 || len(moved.runs) > 6 || len(plain.runs) > 0 {
		t.Fatalf("%d chunks in %d runs", len(moved.chunks), len(moved.runs))
	}
	for range 2000 {
		address, now := random.Uint64N(space), wire.Nanos(random.IntN(count/2))
		answer := func(x *index) (found code, next wire.Nanos) {
			if id, ok := x.latest(address, x.loadedBy(now)); ok {
				found = *x.code(id)
			}
			return found, x.nextChange(address, x.loadedBy(now))
		}
		want, wantNext := answer(&plain)
		got, gotNext := answer(&moved)
		if !reflect.DeepEqual(got, want) || gotNext != wantNext {
			t.Fatalf("%#x at %d: %v until %d, want %v until %d", address, now, got, gotNext, want, wantNext)
		}
		if serial := address % 100; moved.withSerial(serial).name != fmt.Sprint("f", count-100+serial) {
			t.Fatalf("number %d is %v", serial, moved.withSerial(serial))
		}
	}
}
