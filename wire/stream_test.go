package wire_test

import (
	"bytes"
	"errors"
	"io"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
	"github.com/profpipe/profpipe/wire"
)

func encode(t testing.TB, s streamtest.Stream, level, generationSize int) []byte {
	t.Helper()
	var b bytes.Buffer
	w, err := wire.NewWriterLevel(&b, level)
	if err != nil {
		t.Fatal(err)
	}
	w.SetGenerationSize(generationSize)
	if err := s.Fill(w); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func TestAnyRowsSurvive(t *testing.T) {
	for seed := range uint64(60) {
		want := streamtest.Random(seed, int(seed*seed)/8).WithLaterFields(seed)
		stream := encode(t, want, []int{0, 1, 3}[seed%3], []int{1, 5000, 50_000, 16 << 20}[seed%4])
		got, err := streamtest.Read(wire.NewReader(iotest.DataErrReader(iotest.HalfReader(bytes.NewReader(stream)))))
		if err != nil {
			t.Fatal(seed, err)
		}
		streamtest.Equal(t, got, want)
	}
}

func TestCopierKeepsRowsWhenEitherSideChangesGeneration(t *testing.T) {
	for seed := range uint64(10) {
		want := streamtest.Random(seed, 300).WithLaterFields(seed)
		got := streamtest.Through(t, func(r *wire.Reader, w *wire.Writer) error {
			w.SetGenerationSize(7000)
			c := wire.NewCopier(r, w)
			defer c.Finish()
			return r.Each(c.Copy)
		}, encode(t, want, 1, 11_000))
		streamtest.Equal(t, streamtest.Parse(t, got), want)
	}
}

func TestQueuedRowsKeepTheirOrderAndStacks(t *testing.T) {
	for seed := range uint64(10) {
		want := streamtest.Random(seed, 600)
		want.Rows = slices.DeleteFunc(want.Rows, func(r streamtest.Row) bool { return seed%2 == 0 && len(r.Branches) > 0 })
		got := streamtest.Through(t, func(r *wire.Reader, w *wire.Writer) error {
			w.SetGenerationSize([]int{1, 20_000, 16 << 20}[seed%3])
			c := wire.NewCopier(r, w)
			defer c.Finish()
			c.MapStack = func(wire.StackID) wire.StackID { return 0 }
			var row wire.Sample
			var frames []wire.FrameID
			rows := 0
			return r.Each(func(s *wire.Sample) error {
				c.Translate(&row, s)
				frames = frames[:0]
				for _, id := range r.Tables().Stack(s.Stack) {
					frames = append(frames, c.Frame(id))
				}
				switch rows++; rows % 100 {
				case 50:
					row.Stack = w.AddStack(frames)
					return w.Write(&row)
				case 60:
					return errors.Join(w.Drain(), w.Queue(&row, frames))
				}
				return w.Queue(&row, frames)
			})
		}, want.Bytes(t))
		streamtest.Equal(t, streamtest.Parse(t, got), want)
	}
}

func TestDeepStacksSurvive(t *testing.T) {
	var want [][]wire.FrameID
	stream := streamtest.Through(t, func(_ *wire.Reader, w *wire.Writer) error {
		for i, depth := range []int{65535, 65535, 65535, 65535, 4, 1, 65535, 65535, 65535, 40_000, 65535, 3} {
			frame := w.AddFrame(wire.Frame{Address: wire.Some(uint64(i))})
			want = append(want, slices.Repeat([]wire.FrameID{frame}, depth))
			if err := w.Queue(&wire.Sample{}, want[i]); err != nil {
				return err
			}
		}
		return nil
	})
	r := streamtest.NewReader(stream)
	var got [][]wire.FrameID
	if err := r.Each(func(s *wire.Sample) error { got = append(got, r.Tables().Stack(s.Stack)); return nil }); err != nil {
		t.Fatal(err)
	}
	if !slices.EqualFunc(got, want, slices.Equal) {
		t.Error("the stacks differ")
	}
}

func TestConcatenatedStreamsMeanBoth(t *testing.T) {
	a, b := streamtest.Random(1, 50), streamtest.Random(2, 50)
	got := streamtest.Parse(t, slices.Concat(a.Bytes(t), streamtest.Stream{}.Bytes(t), b.Bytes(t)))
	for i := range b.Rows {
		if source := &b.Rows[i].Thread.Source; *source != 0 {
			*source += wire.SourceID(len(a.Sources))
		}
	}
	a.Accounts[0].Add(b.Accounts[0])
	streamtest.Equal(t, got, streamtest.Stream{
		Sources: slices.Concat(a.Sources, b.Sources), Accounts: slices.Concat(a.Accounts, b.Accounts[1:]), Rows: slices.Concat(a.Rows, b.Rows),
	})
}

// failsAfterRightRows checks that a damaged stream gives an error, and before it only rows that were written.
func failsAfterRightRows(t *testing.T, stream []byte, want []streamtest.Row, at int) {
	t.Helper()
	got, err := streamtest.Read(streamtest.NewReader(stream))
	damage, ok := errors.AsType[*wire.DamageError](err)
	if !ok || damage.Offset > int64(at) || len(got.Rows) > len(want) {
		t.Fatalf("damage at byte %d gave %d rows and the error %v", at, len(got.Rows), err)
	}
	streamtest.Equal(t, got.Rows, want[:len(got.Rows)])
}

func TestEveryCutAndEveryChangedByteIsAnError(t *testing.T) {
	for seed, level := range []int{0, 1} {
		want := streamtest.Random(uint64(seed), 8)
		stream := encode(t, want, level, 3000)
		for at := range stream {
			failsAfterRightRows(t, stream[:at], want.Rows, at)
			changed := slices.Clone(stream)
			changed[at] ^= 1 << (at % 8)
			failsAfterRightRows(t, changed, want.Rows, at)
		}
	}
}

// blocksOf splits a stream at its headers.
func blocksOf(stream []byte) [][]byte {
	blocks := bytes.Split(stream, stream[:16])[1:]
	for i, b := range blocks {
		blocks[i] = slices.Concat(stream[:16], b)
	}
	return blocks
}

func TestDamageNamesItsLikelyCause(t *testing.T) {
	whole := encode(t, streamtest.Random(1, 40), 1, 3000)
	a, b := blocksOf(whole), blocksOf(encode(t, streamtest.Random(2, 40), 1, 3000))
	for cause, stream := range map[string][]byte{
		"is empty":            nil,
		"no end block":        slices.Concat(a[:len(a)-1]...),
		"ssh without -t":      bytes.ReplaceAll(whole, []byte("\n"), []byte("\r\n")),
		`banner`:              slices.Concat([]byte("Welcome to web1\n"), whole),
		`"logout"`:            slices.Concat(whole, []byte("logout\n")),
		"share one pipe":      slices.Concat(a[0], b[0], a[1], b[1]),
		"does not follow":     slices.Concat(a[0], a[1], b[2]),
		"part of the stream":  slices.Concat(a[0], a[1], a[3]),
		"beginning is missin": slices.Concat(a[1:]...),
	} {
		if _, err := streamtest.Read(streamtest.NewReader(stream)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error with %q", err, cause)
		}
	}
}

func TestSalvageKeepsWholeBlocksAndResumesAtTheNextStream(t *testing.T) {
	first, second := streamtest.Random(3, 6), streamtest.Random(4, 3)
	first.Accounts, second.Accounts = nil, nil
	stream, tail := encode(t, first, 1, 1), second.Bytes(t) // one row in each block
	blocks := blocksOf(stream)
	for at := 1; at < len(stream); at++ {
		r, warnings := streamtest.NewReader(stream[:at], tail), 0
		r.Salvage = func(*wire.DamageError) bool { warnings++; return true }
		got, err := streamtest.Read(r)
		wholeBlocks := 0
		for end := len(blocks[0]); wholeBlocks < len(first.Rows) && end+len(blocks[wholeBlocks+1]) <= at; wholeBlocks++ {
			end += len(blocks[wholeBlocks+1])
		}
		if err != nil || warnings != 1 || len(got.Rows) != wholeBlocks+len(second.Rows) || !r.Tables().TotalAccount().CutShort {
			t.Fatalf("cut at %d: %d rows, want %d+%d; %d warnings; %v", at, len(got.Rows), wholeBlocks, len(second.Rows), warnings, err)
		}
		streamtest.Equal(t, got.Rows[:wholeBlocks], first.Rows[:wholeBlocks])
	}
}

func TestZstdAcceptsStreams(t *testing.T) {
	testenv.Need(t, "zstd")
	for _, level := range []int{0, 1, 19} {
		cmd := exec.Command("zstd", "-t")
		cmd.Stdin = bytes.NewReader(encode(t, streamtest.Random(5, 3000), level, 1<<20))
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("level %d: %v: %s", level, err, out)
		}
	}
}

func TestRowsArriveWithoutAFlush(t *testing.T) {
	in, out := io.Pipe()
	defer time.AfterFunc(time.Minute, func() { out.CloseWithError(errors.New("the row never came")) }).Stop()
	go func() {
		if w, err := wire.NewWriter(out); err == nil {
			_ = w.Write(&wire.Sample{Weight: wire.WeightOf(7)})
		}
	}()
	var s wire.Sample
	if err := wire.NewReader(in).Next(&s); err != nil || s.Weight != wire.WeightOf(7) {
		t.Errorf("got %v, %v", s, err)
	}
}

func TestWriterRefusesWhatNoReaderCouldUse(t *testing.T) {
	for want, row := range map[string]func(*wire.Writer) wire.Sample{
		"earlier generation": func(*wire.Writer) wire.Sample { return wire.Sample{Stack: 5} },
		"exactly one branch": func(*wire.Writer) wire.Sample { return wire.Sample{Kind: wire.KindRange} },
		"65536 frames":       func(w *wire.Writer) wire.Sample { return wire.Sample{Stack: w.AddStack(make([]wire.FrameID, 1<<16))} },
	} {
		w, err := wire.NewWriter(io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		s := row(w)
		if err := w.Write(&s); err == nil || !strings.Contains(err.Error(), want) || w.Close() == nil {
			t.Errorf("got %v, want an error with %q that also fails Close", err, want)
		}
	}
}

func TestSteadyRowsAllocateNothing(t *testing.T) {
	const rows = 400_000
	row := wire.Sample{Count: wire.Some[uint64](1), Weight: wire.WeightOf(250), Time: wire.Some[wire.Nanos](0)}
	stream := streamtest.Through(t, func(_ *wire.Reader, w *wire.Writer) error {
		for i := range uint64(rows) {
			row.Stack = w.AddStack([]wire.FrameID{w.AddFrame(wire.Frame{Address: wire.Some(i % 100)})})
			row.Time.Value += 1000
			if err := w.Write(&row); err != nil {
				return err
			}
		}
		return nil
	})
	allocations := testing.AllocsPerRun(1, func() {
		streamtest.Through(t, func(r *wire.Reader, w *wire.Writer) error { return r.Each(wire.NewCopier(r, w).Copy) }, stream)
	})
	if allocations > rows/200 {
		t.Errorf("copying %d rows took %v allocations", rows, allocations)
	}
}
