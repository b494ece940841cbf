package sortkey_test

import (
	"math"
	"reflect"
	"testing"

	"github.com/profpipe/profpipe/internal/spill/sortkey"
	"github.com/profpipe/profpipe/wire"
)

// inOrder checks that values read back, and that their keys sort as they are listed whatever follows them.
func inOrder[T any](t *testing.T, code func(*sortkey.Key, *T), values ...T) {
	t.Helper()
	last := ""
	for _, v := range values {
		var k sortkey.Key
		var back T
		code(&k, &v)
		spelt := string(k.Bytes())
		code(sortkey.Read(spelt+"\x01rest"), &back)
		if !reflect.DeepEqual(back, v) || spelt <= last {
			t.Errorf("%v is spelt %q, after %q, and reads back as %v", v, spelt, last, back)
		}
		last = spelt + "\xff"[:min(len(spelt), 1)]
	}
}

func TestKeysSortAsTheirValues(t *testing.T) {
	inOrder(t, sortkey.Number[uint64], 0, 1, 255, 256, 1<<32, math.MaxUint64)
	inOrder(t, sortkey.Signed[int64], math.MinInt64, -256, -1, 0, 1, math.MaxInt64)
	inOrder(t, sortkey.Signed[wire.PID], math.MinInt32, -1, 0, 9, 10)
	inOrder(t, sortkey.Text, "", "\x00", "\x00\x00", "\x00\x01", "a", "a\x00", "a b", "\xff")
	inOrder(t, sortkey.Descending, wire.WeightOf(math.MaxUint64), wire.WeightOf(2), wire.WeightFromBits(0, 1), wire.Weight{}, wire.WeightOfInt(-1))
	inOrder(t, func(k *sortkey.Key, v *[]string) { sortkey.List(k, v, sortkey.Text) }, nil, []string{""}, []string{"a"}, []string{"a", ""}, []string{"ab"})
}
