package gperftools

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
)

var little64 = shape{8, binary.LittleEndian}

func (s shape) file(text string, slots ...uint64) []byte {
	b := make([]byte, s.size*len(slots))
	for i, v := range slots {
		if s.size == 4 {
			s.order.PutUint32(b[4*i:], uint32(v))
		} else {
			s.order.PutUint64(b[8*i:], v)
		}
	}
	return append(b, text...)
}

func read(data []byte) (streamtest.Reading, error) {
	return streamtest.ReadAs("gperftools", Read, streamtest.Pipe(data), ingest.Options{Memory: spill.MiB})
}

// describe spells rows as "count weight frame frame...", with ^ on return addresses.
func describe(rows []streamtest.Row) string {
	var b strings.Builder
	for _, r := range rows {
		fmt.Fprint(&b, r.Count.Value, " ", r.Weight)
		for _, f := range r.Stack {
			switch {
			case len(f.Lines) > 0:
				fmt.Fprintf(&b, " %s(%s%s:%d)", f.Lines[0].Function.Name, f.Object.Path, f.Lines[0].Function.File, f.Lines[0].Line)
			case f.Offset.Known:
				fmt.Fprintf(&b, " %s+%x", f.Object.Path, f.Offset.Value)
			default:
				fmt.Fprintf(&b, " %x", f.Address.Value)
			}
			if f.Return {
				b.WriteByte('^')
			}
		}
		b.WriteByte('\n')
	}
	return b.String()
}

const exampleMaps = "build=/opt/demo\r\n00001000-00002000 r-xp 00003000 08:01 12   $build/my app (deleted)\r\n  5000-6000: /lib/old.so\n7000-8000 rw-p 0 00:00 0 \n"

// Both stacks have the same caller, and one repeats its leaf: the pprof library drops such frames.
var exampleSlots = []uint64{0, 3, 0, 250, 0 /**/, 2, 3, 0x1010, 0x2000, 0x5004 /**/, 0, 1, 9 /**/, 1, 3, 0x2000, 0x2000, 0x7001 /**/, 0, 1, 0}

const exampleRows = `2 500000 /opt/demo/my app (deleted)+3010 /opt/demo/my app (deleted)+4000^ /lib/old.so+4^
1 250000 2000 /opt/demo/my app (deleted)+4000^ 7001^
`

func TestEveryWordSizeAndByteOrderGivesEveryFrame(t *testing.T) {
	for _, s := range []shape{{4, binary.LittleEndian}, {4, binary.BigEndian}, little64, {8, binary.BigEndian}} {
		data := s.file(exampleMaps, exampleSlots...)
		got, err := read(data)
		if err != nil || describe(got.Rows) != exampleRows || got.Messages != "" || Detect(data, true) != ingest.Sure {
			t.Errorf("%v: %v, %s\n%s", s, err, got.Messages, describe(got.Rows))
		}
	}
}

func TestJavaVariant(t *testing.T) {
	got, err := read(little64.file("\n 0x01 GC\n 0x02 a.B.run (B.java:12)\n 0x03 a.B.io (B.java:-2)\n 0x04 operator() (/lib/libjvm.so)\n",
		0, 3, 1, 1, 0 /**/, 5, 5, 1, 2, 3, 4, 99 /**/, 0, 1, 0))
	if want := "5 5000 GC(:0) a.B.run(B.java:12) a.B.io(B.java:0) operator()(/lib/libjvm.so:0) 0\n"; err != nil || describe(got.Rows) != want {
		t.Errorf("%v\n%s", err, describe(got.Rows))
	}
}

func TestConcatenatedProfilesAreAllRead(t *testing.T) {
	other := shape{4, binary.BigEndian}.file("1000-2000 r-xp 0 0:0 0 /other", 0, 3, 0, 0, 0 /**/, 7, 1, 0x1010 /**/, 0, 1, 0)
	got, err := read(slices.Concat(other, little64.file(exampleMaps, exampleSlots...)))
	if err != nil || describe(got.Rows) != "7 7 /other+10\n"+exampleRows {
		t.Errorf("%v\n%s", err, describe(got.Rows))
	}
}

func TestACutProfileGivesItsWholeRecords(t *testing.T) {
	data := little64.file("", exampleSlots...)
	for cut := headerSlots * 8; cut < len(data); cut++ {
		want := 0
		for _, end := range []int{10, 18} {
			if cut >= 8*end {
				want++
			}
		}
		if got, err := read(data[:cut]); err != nil || len(got.Rows) != want || !got.Account.CutShort || !strings.Contains(got.Messages, "is cut after byte") {
			t.Fatalf("cut at %d: %v, %+v", cut, err, got)
		}
	}
}

func TestDamage(t *testing.T) {
	for want, data := range map[string][]byte{
		"inside its header":                little64.file("", 0, 3, 0, 1),
		"byte 0: not the header":           []byte("text"),
		"record at byte 40: a stack of 70": little64.file("", 0, 3, 0, 1, 0, 1, 70000),
		"not credible":                     little64.file("", 0, 3, 0, 1<<63, 0),
		"too large":                        little64.file("", 0, 3, 0, 1<<50, 0, 1<<63, 1, 5, 0, 1, 0),
		"byte 66: not the header":          little64.file("\n\n\x00junk", 0, 3, 0, 1, 0, 0, 1, 0),
	} {
		if _, err := read(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want an error with %q", err, want)
		}
	}
	if got, err := read(little64.file("", 0, 3, 0, 1, 0, 0, 0, 2, 1, 5, 0, 1, 0)); err != nil || len(got.Rows) != 1 || !strings.Contains(got.Messages, "byte 40: the profile is damaged") {
		t.Errorf("with zeros for a record: %v, %+v", err, got)
	}
	if got, err := read(little64.file("1000-20", exampleSlots...)); err != nil || got.Account.UnparsedLines != 1 || len(got.Rows) != 2 {
		t.Errorf("with a cut map: %v, %+v", err, got)
	}
}

// FuzzRead also checks that writing what was read keeps the number of samples.
func FuzzRead(f *testing.F) {
	f.Add(little64.file(exampleMaps, exampleSlots...))
	f.Add(shape{4, binary.BigEndian}.file(exampleMaps, exampleSlots...))
	f.Add(shape{4, binary.LittleEndian}.file(" 0x1 a (b:1)\n", 0, 3, 1, 1, 0, 5, 1, 1, 0, 1, 0))
	total := func(rows []streamtest.Row) (n uint64) {
		for _, r := range rows {
			n += r.Count.Value
		}
		return n
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := read(data)
		if err != nil {
			return
		}
		written, said, err := streamtest.WriteRows(Options{}.Write, got.Rows, render.Options{Memory: spill.MiB})
		if err != nil || strings.Contains(said, "leaving out") {
			return
		}
		if back, err := read(written); err != nil || back.Messages != "" || total(back.Rows) != total(got.Rows) {
			t.Fatalf("%v, %s: %d samples became %d", err, back.Messages, total(got.Rows), total(back.Rows))
		}
	})
}
