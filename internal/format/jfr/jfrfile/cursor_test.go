package jfrfile

import (
	"bytes"
	"io"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// The ways to read many varints at once must agree with reading them one by one, whatever the bytes.
func TestRunsOfVarints(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := rapid.SliceOfN(rapid.SampledFrom([]byte{0x01, 0x7f, 0x80, 0x81, 0xff, 0xff}), 0, 400).Draw(t, "data")
		count := rapid.IntRange(1, 100).Draw(t, "count")
		open := func(window int) *cursor {
			c := newCursor(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), window)
			c.seek(0, int64(len(data)))
			return c
		}
		single, skipping, filling := open(16), open(20), open(constantsWindow)
		want, got := make([]uint64, count), make([]uint64, count)
		for i := range want {
			want[i] = single.varint()
		}
		skipping.skipVarints(count)
		filling.varints(got)
		if skipping.bad != single.bad || filling.bad != single.bad {
			t.Fatalf("bad is %v and %v, want %v", skipping.bad, filling.bad, single.bad)
		}
		if !single.bad && (skipping.offset != single.offset || filling.offset != single.offset || !slices.Equal(got, want)) {
			t.Fatalf("got %x, ending at %d and %d; want %x, ending at %d", got, skipping.offset, filling.offset, want, single.offset)
		}
	})
}
