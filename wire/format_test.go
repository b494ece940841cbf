package wire_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/wire"
)

const dataKind = 2

// The shapes of a part.
const (
	required = iota
	optional
	oneNumber
	oneText
	oneReference

	optionalTable = 2
)

// part spells a section or column as docs/stream-format.md gives it.
func part(tag, shape uint64, data ...[]byte) []byte { return partWith([]uint64{tag, shape}, data...) }

func partWith(header []uint64, data ...[]byte) (b []byte) {
	joined := slices.Concat(data...)
	for _, v := range append(header, uint64(len(joined))) {
		b = binary.AppendUvarint(b, v)
	}
	return append(b, joined...)
}

func withBlocks(t testing.TB, blocks ...wire.Block) []byte {
	var b bytes.Buffer
	if err := wire.WriteBlocks(&b, blocks...); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

// withByte changes a byte in the header at offset, and mends the checksums from there on.
func withByte(stream []byte, offset, index int, value byte) []byte {
	stream = slices.Clone(stream)
	stream[offset+index] = value
	for le := binary.LittleEndian; ; {
		crc := crc32.Checksum(stream[offset:offset+40], crc32.MakeTable(crc32.Castagnoli))
		le.PutUint32(stream[offset+40:], crc)
		offset += 44 + int(le.Uint32(stream[offset+24:]))
		if offset == len(stream) {
			return stream
		}
		le.PutUint32(stream[offset+36:], crc)
	}
}

func TestLaterVersionsMayAddOptionalParts(t *testing.T) {
	weights := part(10, required, []byte{7, 9})
	data := func(sections ...[]byte) []byte {
		return withBlocks(t, wire.Block{Kind: dataKind, Payload: slices.Concat(sections...)})
	}
	rows := part(10, required, []byte{2}, weights)
	newKind := withBlocks(t, wire.Block{Kind: 9, Payload: []byte("new")}, wire.Block{Kind: dataKind, Payload: rows})
	second := len(blocksOf(newKind)[0])

	for _, stream := range [][]byte{
		data(rows), data(rows, part(40, optional, []byte("new"))),
		data(part(10, required, []byte{2}, weights, part(30, optional, []byte("new")))), withByte(newKind, second, 18, 0),
	} {
		streamtest.Equal(t, streamtest.Parse(t, stream).Rows, []streamtest.Row{{Weight: wire.WeightOf(7)}, {Weight: wire.WeightOf(9)}})
	}
	for name, stream := range map[string][]byte{
		"section 40": data(rows, part(40, required)), "row column 30": data(part(10, required, []byte{2}, weights, part(30, required))),
		"block kind 9": newKind, "format version 3": withByte(data(rows), 0, 16, 3),
	} {
		r := streamtest.NewReader(stream)
		r.Salvage = func(*wire.DamageError) bool { return true }
		if got, err := streamtest.Read(r); err == nil || !strings.Contains(err.Error(), "needs "+name) || got.Rows != nil {
			t.Errorf("got %d rows and %v, want a refusal of %s", len(got.Rows), err, name)
		}
	}
}

// Every release must read these files as their text gives them. Never rewrite one: add another.
func TestGoldenStreams(t *testing.T) {
	for _, name := range []string{"v1-empty", "v1-stored", "v1-generations", "v1-concatenated"} {
		stream, err := os.ReadFile("testdata/" + name + ".prof")
		if err != nil {
			t.Fatal(err)
		}
		want, err := os.ReadFile("testdata/" + name + ".txt")
		if err != nil {
			t.Fatal(err)
		}
		streamtest.Equal(t, describe(streamtest.Parse(t, stream)), string(want))
	}
}

// The version 2 files are the version 1 files as that version's Writer copied them.
func TestGoldenStreamsOfBothVersionsGiveTheSameRows(t *testing.T) {
	for _, name := range []string{"empty", "stored", "generations"} {
		old, err := os.ReadFile("testdata/v1-" + name + ".prof")
		streamtest.Must(t, err)
		converted, err := os.ReadFile("testdata/v2-" + name + ".prof")
		streamtest.Must(t, err)
		want := streamtest.Parse(t, old)
		streamtest.Equal(t, streamtest.Parse(t, converted), want)
		mixed := streamtest.Parse(t, slices.Concat(old, converted, old))
		streamtest.Equal(t, mixed, streamtest.Parse(t, slices.Concat(old, old, old)))
	}
}

// This file has the fields that version 2 added.
func TestGoldenStreamWithLaterFields(t *testing.T) {
	stream, err := os.ReadFile("testdata/v2-fields.prof")
	streamtest.Must(t, err)
	want, err := os.ReadFile("testdata/v2-fields.txt")
	streamtest.Must(t, err)
	streamtest.Equal(t, describeVersion2(streamtest.Parse(t, stream)), string(want))
}

func describeVersion2(s streamtest.Stream) string {
	b := bytes.NewBufferString(describe(s))
	for _, v := range s.Sources {
		fmt.Fprintf(b, "source traits %#x events %#v\n", v.Traits, v.Events.All())
	}
	for _, r := range s.Rows {
		fmt.Fprintf(b, "row cut %t waiting %t derived %t\n", r.Cut, r.Event.WaitingTime, r.Event.Derived)
		for _, f := range r.Fields {
			fmt.Fprintf(b, "  field %q %d %d %q\n", f.Name, f.Type, f.Number, f.Text)
		}
		for _, f := range r.Stack[:min(len(r.Stack), 1)] {
			file := f.Object.File
			fmt.Fprintf(b, "  leaf kind %d doubt %t file %d %d displaced %t suffix %q\n",
				f.Kind, f.CallerInDoubt, file.Device, file.Inode, f.Object.Displaced, f.Lines[0].Function.Suffix)
		}
	}
	return b.String()
}

// describe spells out the fields of version 1, so that adding one changes no golden file.
func describe(s streamtest.Stream) string {
	var b strings.Builder
	frame := func(role string, f streamtest.Frame) {
		o := f.Object
		fmt.Fprintf(&b, "  %s %q %q %d %q map %x-%x@%x address %s offset %s %s return %t\n", role, o.Path, o.BuildID, o.Kind, o.Anchor,
			f.Start, f.Limit, f.MapOffset, known(f.Address), known(f.Offset), f.Mode, f.Return)
		for _, l := range f.Lines {
			fn := l.Function
			fmt.Fprintf(&b, "    line %q %q %q %d %s at %d:%d.%d\n", fn.Name, fn.LinkageName, fn.File, fn.StartLine, known(fn.Start), l.Line, l.Column, l.Discriminator)
		}
	}
	for _, v := range s.Sources {
		fmt.Fprintf(&b, "source %q %d %s %s\n", []string{v.Format, v.Host, v.Kernel, v.Arch, v.Command, v.Clock}, v.CPUs, known(v.FirstTime), known(v.WallTime))
	}
	for _, a := range s.Accounts {
		fmt.Fprintln(&b, "account", a.Elapsed, a.Lost, a.Skipped, a.UnparsedLines, a.CutStacks, a.CutShort, a.Interrupted)
	}
	for _, r := range s.Rows {
		e, t := r.Event, r.Thread
		fmt.Fprintf(&b, "row %d cpu %s time %s+%s count %s weight %s\n", r.Kind, known(r.CPU), known(r.Time), known(r.Duration), known(r.Count), r.Weight)
		fmt.Fprintf(&b, "  event %q %q %d %d %t\n", e.Name, e.Unit, e.Period, e.Frequency, e.RunningTime)
		fmt.Fprintf(&b, "  thread %d %s/%s %s %s %d\n", t.Source, known(t.PID), known(t.TID), known(t.Comm), known(t.StartTime), t.Ancestors)
		for _, l := range r.Labels {
			fmt.Fprintf(&b, "  label %q %q %s %q\n", l.Key, l.Text, known(l.Number), l.Unit)
		}
		for _, f := range r.Stack {
			frame("frame", f)
		}
		for _, branch := range r.Branches {
			frame(fmt.Sprintf("branch %d %d from", branch.Flags, branch.Cycles), branch.From)
			frame("to", branch.To)
		}
	}
	return b.String()
}

func known[T comparable](v wire.Opt[T]) string {
	if !v.Known {
		return "?"
	}
	return fmt.Sprintf("%#v", v.Value)
}

// Checksums would stop nearly every change to a whole stream, so this fuzzes what lies behind them.
func FuzzPayload(f *testing.F) {
	for seed := range uint64(8) {
		const headers = 44 + 9 // ours, and those of a stored zstd frame
		f.Add(blocksOf(encode(f, streamtest.Random(seed, int(seed)), wire.NoCompression, 1<<20))[1][headers:])
	}
	f.Add(futurePayload())
	old, err := os.ReadFile("testdata/v1-stored.prof")
	streamtest.Must(f, err)
	f.Add(blocksOf(old)[1][44+9:])
	f.Fuzz(func(t *testing.T, payload []byte) {
		stream := withBlocks(t, wire.Block{Kind: dataKind, Payload: payload})
		readSome(t, stream)
		for offset := 0; offset < len(stream); {
			stream = withByte(stream, offset, 16, 1) // and again as version 1
			offset += 44 + int(binary.LittleEndian.Uint32(stream[offset+24:]))
		}
		readSome(t, stream)
	})
}

func FuzzStream(f *testing.F) {
	f.Add(encode(f, streamtest.Random(1, 4), 1, 2000))
	f.Fuzz(readSome)
}

// readSome checks that whatever a Reader accepts can be looked up, and copied unchanged.
func readSome(t *testing.T, stream []byte) {
	r := streamtest.NewReader(stream)
	r.Salvage = func(*wire.DamageError) bool { return true }
	r.PassUnknown = true
	var want []streamtest.Row
	copied := streamtest.Through(t, func(_ *wire.Reader, w *wire.Writer) error {
		c := wire.NewCopier(r, w)
		// A few bytes can stand for millions of rows, frames and lines.
		for s := (wire.Sample{}); len(want) < 20 && r.Next(&s) == nil && r.Tables().Depth(s.Stack)+len(s.Branches)+len(s.Fields) < 20; {
			want = append(want, streamtest.RowOf(r.Tables(), &s))
			slices.SortStableFunc(want[len(want)-1].Labels, func(a, b wire.Label) int { return strings.Compare(a.Key, b.Key) })
			if err := c.Copy(&s); err != nil {
				return err
			}
		}
		return nil
	})
	again := streamtest.NewReader(copied)
	again.PassUnknown = true
	got, err := streamtest.Read(again)
	streamtest.Must(t, err)
	streamtest.Equal(t, got.Rows, want)
}
