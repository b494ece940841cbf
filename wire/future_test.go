package wire_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/wire"
)

// futurePayload is a block from a later version. It has a new table, new columns of every shape,
// and three rows, of weights 7, 8 and 9, the second of a new kind.
func futurePayload() []byte {
	text := func(s string) []byte { return append([]byte{byte(len(s))}, s...) }
	const newTable, stackTable, hasKind = 40, 7, 1 << 6
	return slices.Concat(
		part(newTable, optionalTable, []byte{2}, part(0, oneText, text("cgroup-a"), text("cgroup-b"))),
		part(2, required, []byte{1}, part(1, required, text("cycles")), part(9, oneNumber, []byte{42})),
		part(6, required, []byte{2},
			part(0, required, []byte{2, 2}), part(3, required, []byte{16, 32}), part(30, oneText, text(""), text("hot"))),
		part(7, required, []byte{2}, part(0, required, []byte{0, 1}), part(1, required, []byte{1, 1}), part(2, required, []byte{1, 1})),
		part(10, required, []byte{3},
			part(0, required, []byte{0, hasKind, 0}), part(1, required, []byte{77}), part(2, required, []byte{1, 2, 2}),
			part(4, required, []byte{1, 0, 1}), part(10, required, []byte{7, 8, 9}),
			part(30, oneNumber, []byte{1, 2, 3}),
			partWith([]uint64{31, oneReference, newTable}, []byte{1, 0, 2}),
			partWith([]uint64{32, oneReference, stackTable}, []byte{2, 0, 1}),
			part(33, optional, []byte("opaque"))))
}

func TestAStagePassesOnWhatALaterVersionAdded(t *testing.T) {
	// withoutFirst leaves out a row, so that every ID changes.
	withoutFirst := func(r *wire.Reader, w *wire.Writer) error {
		r.PassUnknown = true
		copier := wire.NewCopier(r, w)
		err := r.Each(func(s *wire.Sample) error {
			if s.Weight == wire.WeightOf(7) {
				return nil
			}
			return copier.Copy(s)
		})
		if dropped := r.Dropped(); len(dropped) > 0 {
			streamtest.Equal(t, dropped, []string{"row column 33"})
		}
		return err
	}
	stream := withBlocks(t, wire.Block{Kind: dataKind, Payload: futurePayload()})
	r := streamtest.NewReader(streamtest.Through(t, withoutFirst, streamtest.Through(t, withoutFirst, stream)))
	r.PassUnknown = true
	var got []string
	tables := r.Tables()
	streamtest.Must(t, r.Each(func(s *wire.Sample) error {
		got = append(got, fmt.Sprintf("kind %d weight %s; row %s; event %s; leaf %s", s.Kind, s.Weight, tables.Spell(s.Extension),
			tables.Spell(tables.Event(s.Event).Extension), tables.Spell(tables.Frame(tables.Leaf(s.Stack)).Extension)))
		return nil
	}))
	streamtest.Equal(t, got, []string{
		"kind 77 weight 8; row [30=2]; event [9=42]; leaf []",
		"kind 0 weight 9; row [30=3 31=[0=cgroup-b] 32=offset 16]; event [9=42]; leaf [30=hot]",
	})
	streamtest.Equal(t, r.Dropped(), nil)
}

func TestAReaderSaysWhatItLeftOut(t *testing.T) {
	r := streamtest.NewReader(withBlocks(t, wire.Block{Kind: dataKind, Payload: futurePayload()}))
	got, err := streamtest.Read(r)
	streamtest.Must(t, err)
	if len(got.Rows) != 2 || got.Rows[1].Weight != wire.WeightOf(9) || got.Rows[1].Event != (wire.Event{Name: "cycles"}) {
		t.Errorf("got %+v", got.Rows)
	}
	streamtest.Equal(t, r.Dropped(), []string{
		"event column 9", "frame column 30", "row column 30", "row column 31", "row column 32", "row column 33", "table 40",
		"1 row of a new kind",
	})
}
