package cursor

import (
	"encoding/binary"
	"testing"

	"pgregory.net/rapid"
)

func TestNumbersReadBackAndCutOnesFail(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.Uint64().Draw(t, "n")
		data := binary.AppendUvarint(nil, n)
		data = binary.BigEndian.AppendUint32(data, uint32(n))
		data = append(data, "name\x00"...)
		c := New(data, binary.BigEndian)
		if c.ULEB() != n || c.Signed(4) != int64(int32(n)) || string(c.Text()) != "name" || c.Failed || c.More() {
			t.Fatalf("% x was misread", data)
		}
		c = New(data[:rapid.IntRange(0, len(data)-1).Draw(t, "cut")], binary.BigEndian)
		c.ULEB()
		c.Signed(4)
		c.Text()
		c.MoveTo(0)
		if !c.Failed || c.More() {
			t.Fatalf("% x did not fail for good", c.Data)
		}
	})
}

func TestLEB128(t *testing.T) {
	for data, want := range map[string]int64{"\x02": 2, "\x7e": -2, "\xff\x00": 127, "\x80\x7f": -128} {
		c := Cursor{Data: []byte(data)}
		got := c.SLEB()
		if got != want {
			t.Errorf("% x gives %d, want %d", data, got, want)
		}
	}
	padded := Cursor{Data: []byte("\x85\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x00")}
	got := padded.ULEB()
	if got != 5 {
		t.Errorf("a padded 5 gives %d", got)
	}
	wide := Cursor{Data: []byte("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x02")}
	got = wide.ULEB()
	if !wide.Failed {
		t.Errorf("a number of 65 bits gives %d", got)
	}
}
