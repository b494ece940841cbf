package split

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
	"github.com/profpipe/profpipe/wire"
)

func randomRow(random *rand.Rand, source wire.SourceID) streamtest.Row {
	r := streamtest.Row{
		Event:  wire.Event{Name: fmt.Sprint("event", random.IntN(2))},
		Thread: wire.Thread{Source: source, TID: wire.Some(wire.PID(random.IntN(9))), Comm: wire.Some(fmt.Sprint("comm", random.IntN(3)))},
		Count:  wire.Some[uint64](1), Weight: wire.WeightOf(random.Uint64()),
	}
	if random.IntN(5) > 0 {
		r.Thread.PID, r.Labels = wire.Some(wire.PID(random.IntN(4))), []wire.Label{{Key: "k", Text: fmt.Sprint(random.IntN(2))}}
	}
	for range random.IntN(4) {
		f := streamtest.Frame{Address: wire.Some(random.Uint64N(9)), Lines: []streamtest.Line{{Function: wire.Function{Name: fmt.Sprint("f", random.IntN(9))}}}}
		f.Object.Path = fmt.Sprint("/lib", random.IntN(2))
		r.Stack = append(r.Stack, f)
	}
	return r
}

func TestEachPartHasItsRowsInOrderAndItsRecordingsOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 0))
	var stream []byte
	var rows []streamtest.Row
	for host := range 2 { // each stream is another generation
		data, err := streamtest.Build(func(w *wire.Writer) error {
			source := w.AddSource(wire.Source{Host: fmt.Sprint("web", host)})
			for range 400 {
				r := randomRow(random, source)
				streamtest.Must(t, r.Write(w))
				r.Thread.Source = wire.SourceID(host + 1) // as the joined streams number it
				rows = append(rows, r)
			}
			w.AddAccount(source, wire.Account{Lost: 3})
			return nil
		})
		streamtest.Must(t, err)
		stream = append(stream, data...)
	}
	for _, key := range []Key{ByEvent, ByPID, ByTID, ByComm} {
		for _, memory := range []spill.Bytes{16 * spill.KiB, 16 * spill.MiB} {
			want := map[wire.Opt[string]][]streamtest.Row{}
			for _, r := range rows {
				value := map[Key]wire.Opt[string]{
					ByEvent: wire.Some(r.Event.Name), ByComm: r.Thread.Comm, ByTID: wire.Some(fmt.Sprint(r.Thread.TID.Value)),
					ByPID: wire.Some(fmt.Sprint(r.Thread.PID.Value)),
				}[key]
				if key == ByPID && !r.Thread.PID.Known {
					value = wire.Opt[string]{}
				}
				want[value] = append(want[value], r)
			}
			parts, err := Divide(&render.Job{Options: render.Options{Memory: memory}, In: wire.NewReader(bytes.NewReader(stream)), Log: diag.Discard()}, key)
			streamtest.Must(t, err)
			if len(parts.List) != len(want) {
				t.Errorf("by %s: %d parts, want %d", key, len(parts.List), len(want))
			}
			for _, part := range parts.List {
				streamtest.Must(t, parts.Read(part, func(r *wire.Reader) error {
					all, err := streamtest.Read(r)
					got := all.Rows
					if tables := r.Tables(); !reflect.DeepEqual(got, want[part.Value]) || part.Samples != wire.WeightOf(uint64(len(got))) ||
						tables.Sources() != 2 || tables.Source(2).Host != "web1" || tables.TotalAccount().Lost != 6 {
						t.Errorf("by %s, in %d bytes: part %v differs", key, memory, part.Value)
					}
					return err
				}))
			}
			parts.Close()
		}
	}
}

func TestBranchesOutliveTheReadersRow(t *testing.T) {
	stream, err := streamtest.Build(func(w *wire.Writer) error {
		for i := range uint64(50) {
			frame := w.AddFrame(wire.Frame{Address: wire.Some(i)})
			streamtest.Must(t, w.Write(&wire.Sample{Weight: wire.WeightOf(i), Branches: []wire.Branch{{From: frame}, {To: frame}}}))
		}
		return nil
	})
	streamtest.Must(t, err)
	parts, err := Divide(&render.Job{Options: render.Options{Memory: spill.MiB}, In: wire.NewReader(bytes.NewReader(stream))}, ByPID)
	streamtest.Must(t, err)
	defer parts.Close()
	var n uint64
	streamtest.Must(t, parts.Read(parts.List[0], func(r *wire.Reader) error {
		return r.Each(func(s *wire.Sample) error {
			if from, to := r.Tables().Frame(s.Branches[0].From), r.Tables().Frame(s.Branches[1].To); from.Address.Value != n || to.Address.Value != n {
				t.Errorf("row %d has branches at %v and %v", n, from.Address, to.Address)
			}
			n++
			return nil
		})
	}))
	if n != 50 {
		t.Errorf("%d rows, want 50", n)
	}
}

func TestNames(t *testing.T) {
	long := strings.Repeat("é", 200)
	cases := []struct{ value, name string }{
		{"a:b", "d/.a_b~4"}, {"a/b", "d/.a_b~3"}, {"a_b", "d/.a_b"}, {"a_b~2", "d/.a_b~2"},
		{"../../x", "d/..._.._x"}, {".", "d/.._"}, {"", "d/._"}, {"\x1b[2J\n\xff", "d/._[2J__"}, {"Web Content", "d/.Web Content"},
		{long + "1", "d/." + long[:238]}, {long + "2", "d/." + long[:238] + "~2"}, {"unknown", "d/.unknown"},
	}
	var parts []*Part
	for _, c := range cases {
		parts = append(parts, &Part{Value: wire.Some(c.value)})
	}
	nameless := &Part{}
	names := NewNames("d/", append(parts, nameless))
	for i, c := range cases {
		if got := names.Path(parts[i]); got != c.name {
			t.Errorf("%q is written to %q, want %q", c.value, got, c.name)
		}
	}
	if got := names.Path(nameless); got != "d/.unknown~2" {
		t.Errorf("rows with no value are written to %q", got)
	}
}

func TestValuesThatDifferInCaseStayApartWhereNamesDoNot(t *testing.T) {
	prefix := filepath.Join(t.TempDir(), "out")
	upper, lower := &Part{Value: wire.Some("X")}, &Part{Value: wire.Some("x")}
	names := NewNames(prefix, []*Part{upper, lower})
	streamtest.Must(t, os.WriteFile(names.Path(upper), nil, 0o666))
	_ = os.Link(prefix+".X", prefix+".x") // fails where the file system itself ignores case
	if got := names.Path(lower); got != prefix+".x~2" {
		t.Errorf("got %s", got)
	}
}

// dprofText has a sample of two events for each of n processes, twice over.
func dprofText(n int) string {
	var b strings.Builder
	for i := range 2 * n {
		fmt.Fprintf(&b, "[%d] DPROF-BACKTRACE (depth=1): %x\n[%[1]d] DPROF-BACKTRACE EVENT A:B (depth=1): 10\n", 1+i%n, 1+i)
	}
	return b.String()
}

func TestThousandsOfFilesWithFewDescriptors(t *testing.T) {
	sh := testenv.NewShell(t)
	sh.Write("in", dprofText(3000))
	sh.Prints(`mkdir out tmp; ulimit -n 256
		prof-read in | TMPDIR=tmp prof-write --memory 64M --format jsonl --split pid -o out/p
		ls -A out tmp | grep -c '^p\.'; ls -A out tmp | wc -l; cat out/* | wc -l
		prof-read in | prof-filter --pid 2999 | prof-write --format jsonl | cmp - out/p.2999`, "3000\n3003\n12000\n")
}

func TestCommandLine(t *testing.T) {
	sh := testenv.NewShell(t)
	sh.Write("in", dprofText(20))
	sh.OK("prof-read in -o in.prof")
	sh.Prints("prof-write in.prof --format folded --split event --list -o e; cat e.A_B", "40\tTimer\te.Timer\n40\tA:B\te.A_B\n[unknown] 40\n")
	sh.Prints("prof-write in.prof --format pprof --split event --event Timer -o only; echo only*", "only.Timer\n")
	sh.Prints("prof-write in.prof --format info --split comm -o c; echo c.*", "c.unknown\n")
	sh.Expect("prof-write in.prof --format folded --split pid -o p", 0, "p.1: this format holds one event", "and 10 more messages")
	sh.Expect("prof-write in.prof --split pid", 2, "needs -o PREFIX")
	sh.Expect("prof-write in.prof --split pid --event other -o p", 1, "no event matches")

	// Nothing appears of a stream that fails, and a value that fails spoils neither its old file nor the others.
	sh.Expect("head -c -1 in.prof | prof-write --split pid -o cut", 1)
	sh.Expect("echo old >g.samples; echo 'main 1' | prof-read - in | prof-write --format gperftools --split event -o g", 1, "g.samples: ", "1 of 3 files")
	sh.Prints("cat g.samples; echo cut* g.*", "old\ncut* g.A_B g.Timer g.samples\n")
}
