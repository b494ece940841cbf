package perfdata_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/perfdata"
	pt "github.com/profpipe/profpipe/internal/testkit/perfdatatest"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/wire"
)

const (
	appAt    = 0x400000
	kernelAt = 0xffffffff81000000
	moduleAt = 0xffffffffc0000000
)

var app = pt.Task{PID: 10, TID: 10}

func cycles(extra pt.Fields) pt.Event { return pt.Event{Name: "cycles", Fields: pt.Usual | extra} }

func mapFile(b *pt.Builder, time uint64, task pt.Task, start uint64, name string) {
	b.Mmap(time, pt.Mmap{Task: task, Start: start, Length: 0x10000, Path: "/opt/demo/" + name})
}

func mapKernel(b *pt.Builder, start, length, offset uint64, path string) {
	b.Mmap(0, pt.Mmap{Task: pt.Task{PID: -1}, Mode: pt.Kernel, Start: start, Length: length, Offset: offset, Path: path, Old: true})
}

// started maps the kernel and starts app.
func started(b *pt.Builder) *pt.Builder {
	mapKernel(b, kernelAt, 0x1000000, kernelAt, "[kernel.kallsyms]_text")
	b.Exec(1, app, "app")
	mapFile(b, 2, app, appAt, "app")
	return b
}

func hit(b *pt.Builder, time uint64, task pt.Task, ip uint64) {
	b.Sample(pt.Sample{Task: task, Time: time, IP: ip, Period: 1})
}

// wantRows checks the rows, and that each phrase is in a warning, or else that there is none.
func wantRows(t *testing.T, got result, want []string, phrases ...string) {
	t.Helper()
	streamtest.Must(t, got.err)
	if diff := cmp.Diff(want, got.lines()); diff != "" {
		t.Errorf("rows (-want +got):\n%s", diff)
	}
	if len(phrases) == 0 && got.Messages != "" {
		t.Errorf("warned: %s", got.Messages)
	}
	for _, phrase := range phrases {
		if !strings.Contains(got.Messages, phrase) {
			t.Errorf("no warning says %q: %s", phrase, got.Messages)
		}
	}
}

// typical fills a recording with two events, records out of order, and the rows that it should give.
func typical(b *pt.Builder) []string {
	started(b)
	b.Sample(pt.Sample{
		Task: app, Event: 1, Time: 30, CPU: 1, Mode: pt.Kernel, IP: kernelAt + 0x10, Period: 7,
		Chain:    []uint64{pt.InKernel, kernelAt + 0x10, kernelAt + 0x20, pt.InUser, appAt + 0x30, 0x500040},
		Branches: []pt.Branch{{From: appAt + 1, To: kernelAt + 2, Mispredicted: true, Cycles: 300}, {From: 3, To: appAt, Predicted: true}, {}},
	})
	b.Round()
	mapFile(b, 20, app, 0x500000, "lib.so")
	b.Sample(pt.Sample{Task: app, Time: 10, IP: 0x500001, Period: 5})
	b.Round()
	return []string{
		"cycles 5 app/10 0x500001",
		"branches:u 7 app/10 [kernel.kallsyms]+0x10 [kernel.kallsyms]+0x20< app+0x30 lib.so+0x40< app+0x1>[kernel.kallsyms]+0x2/1/300 0x3>app+0x0/2/0",
	}
}

func twoEvents() *pt.Builder {
	return pt.New(cycles(pt.Identifier), pt.Event{
		Name: "branches:u", Config: 4, Fields: pt.Usual | pt.Identifier | pt.CPU | pt.Callchain | pt.BranchStack,
	})
}

func TestEveryContainerGivesTheSameRows(t *testing.T) {
	long(t)
	for _, big := range []bool{false, true} {
		for _, attrSize := range []int{64, 72, 80, 96, 112, 128, 136, 144, 200} {
			for _, packing := range []string{"plain", "compressed", "compressed2"} {
				t.Run(fmt.Sprint(big, attrSize, packing), func(t *testing.T) {
					b := twoEvents()
					b.BigEndian, b.AttrSize, b.Words32 = big, attrSize, attrSize < 100
					want := typical(b)
					if packing != "plain" {
						b.Compress(attrSize-11, packing == "compressed2")
					}
					for _, data := range [][]byte{b.File(), b.Injected(), b.Pipe()} {
						if perfdata.Detect(data[:16], false) != ingest.Sure {
							t.Error("not detected")
						}
						wantRows(t, read(data), want)
						wantRows(t, readInput(streamtest.Pipe(data), ingest.Options{Strict: true}), want)
						wantRows(t, readInput(ingest.NewInput("input", iotest.OneByteReader(bytes.NewReader(data))), ingest.Options{}), want)
					}
				})
			}
		}
	}
}

func TestTheHeaderDescribesTheSource(t *testing.T) {
	b := started(pt.New(pt.Event{Name: "cpu-clock", Type: pt.Software, Period: 99, Fields: pt.Usual, Flags: pt.Frequency | pt.MonotonicClock}))
	b.Command = []string{"perf", "record", "app"}
	hit(b, 50, app, appAt)
	hit(b, 80, app, appAt)
	for _, data := range [][]byte{b.File(), b.Pipe()} {
		got := read(data)
		want := wire.Source{
			Format: "perf.data", Host: "demo", Kernel: "6.1.0-demo", Arch: "x86_64", Command: "perf record app",
			Clock: "monotonic", CPUs: 2, FirstTime: wire.Some[wire.Nanos](50),
		}
		if diff := cmp.Diff([]wire.Source{want}, got.Sources); diff != "" {
			t.Error(diff)
		}
		if e := got.Rows[0].Event; e != (wire.Event{Name: "cpu-clock", Unit: wire.UnitNanoseconds, Frequency: 99, RunningTime: true}) {
			t.Errorf("event %+v", e)
		}
		if got.Account != (wire.Account{Elapsed: 30}) {
			t.Errorf("account %+v", got.Account)
		}
	}
}

func TestFolder(t *testing.T) {
	b, dir := twoEvents(), t.TempDir()
	want := typical(b)
	streamtest.Must(t, b.Folder(dir, 9)) // one is left empty
	folder := &ingest.Input{Name: dir, Folder: dir}
	wantRows(t, readInput(folder, ingest.Options{Strict: true}), want)

	header, err := os.ReadFile(filepath.Join(dir, "data"))
	streamtest.Must(t, err)
	wantError(t, read(header), "name the folder")

	streamtest.Must(t, os.Remove(filepath.Join(dir, "data.6")))
	wantRows(t, readInput(folder, ingest.Options{}), want[1:], "are missing")

	streamtest.Must(t, os.Remove(filepath.Join(dir, "data")))
	wantError(t, readInput(folder, ingest.Options{}), "no file called data")
}

func wantError(t *testing.T, got result, phrase string) {
	t.Helper()
	if got.err == nil || !strings.Contains(got.err.Error(), phrase) {
		t.Errorf("got error %v, want one that says %q", got.err, phrase)
	}
}

func TestAKilledRecordingGivesItsWholeRecords(t *testing.T) {
	for _, compressed := range []bool{false, true} {
		b := started(pt.New(pt.Event{Name: "lost with the header", Type: pt.Software, Fields: pt.Usual, Flags: pt.ExcludeGuest}))
		hit(b, 10, app, appAt+1)
		if compressed {
			b.Compress(100, false)
		}
		data := append(b.Unfinished(), 9, 0, 0, 0, 2, 0, 40, 0, 1, 2, 3)
		wantRows(t, read(data), []string{"cpu-clock 1 app/10 app+0x1"}, "perf was killed")
		wantError(t, readInput(streamtest.File(data), ingest.Options{Strict: true}), "--strict")
	}
	wantRows(t, read(pt.New(cycles(0)).File()), nil) // its data size is 0 too
}

func TestACutRecordingNeverLooksWhole(t *testing.T) {
	long(t)
	b := started(pt.New(cycles(0)))
	for i := range uint64(5) {
		hit(b, 10+i, app, appAt+i)
	}
	file := b.File()
	b.Compress(64, true)
	for _, data := range [][]byte{file, b.File()} {
		kept := 0
		for size := range data {
			got := read(data[:size])
			if got.err == nil && (!got.Account.CutShort || got.Messages == "") {
				t.Fatalf("cut at byte %d of %d, it passes for whole", size, len(data))
			}
			for i, r := range got.Rows {
				if describeFrame(r.Stack[0]) != fmt.Sprintf("app+%#x", i) {
					t.Fatalf("cut at byte %d, row %d is %v", size, i, r)
				}
			}
			if len(got.Rows) < kept {
				t.Fatalf("cut at byte %d, it gives fewer rows than a byte earlier", size)
			}
			kept = len(got.Rows)
		}
		if kept != 5 {
			t.Errorf("%d rows without the last byte", kept)
		}
	}
}

func TestAPipeCutWithinARecord(t *testing.T) {
	b := started(pt.New(cycles(0)))
	hit(b, 10, app, appAt)
	hit(b, 11, app, appAt)
	data := b.Pipe()
	for lost := 1; lost < 40; lost++ {
		wantRows(t, read(data[:len(data)-lost]), []string{"cycles 1 app/10 app+0x0"}, fmt.Sprint("cut short within a record, at byte ", len(data)-lost))
	}
	wantRows(t, read(data[:16]), nil, "before it defines any event")
}

func TestDamage(t *testing.T) {
	one := []string{"cycles 1 app/10 app+0x0"}
	for name, c := range map[string]struct {
		damage func(*pt.Builder)
		rows   int
		phrase string
	}{
		"size 0":        {func(b *pt.Builder) { b.Bytes(make([]byte, 8)) }, 1, "states a size of 0"},
		"wild type":     {func(b *pt.Builder) { b.Record(0xffffff01, 0, nil) }, 2, "type is 0xffffff01"},
		"short sample":  {func(b *pt.Builder) { b.Record(9, 2, []byte{100, 0, 0, 0, 0, 0, 0, 0}) }, 2, "shorter than its fields"},
		"unknown ID":    {func(b *pt.Builder) { b.Sample(pt.Sample{ID: 7, Time: 11}) }, 2, "belongs to no event"},
		"short mapping": {func(b *pt.Builder) { b.Record(10, 2, make([]byte, 16)) }, 2, "MMAP2 record is damaged"},
		"bad zstd":      {func(b *pt.Builder) { b.Record(81, 0, []byte("\x01 no zstd frame")) }, 1, "compressed records are damaged"},
		"bad length":    {func(b *pt.Builder) { b.Record(83, 0, []byte{0, 0, 1, 0, 0, 0, 0, 0}) }, 1, "shorter than its payload"},
	} {
		t.Run(name, func(t *testing.T) {
			b := started(twoEvents())
			hit(b, 10, app, appAt)
			c.damage(b)
			hit(b, 12, app, appAt)
			for _, data := range [][]byte{b.File(), b.Pipe()} {
				wantRows(t, read(data), slices.Repeat(one, c.rows), c.phrase, "byte ")
				wantError(t, readInput(streamtest.File(data), ingest.Options{Strict: true}), "--strict")
			}
		})
	}
	wantError(t, read([]byte("main;f 1\nmain;g 22\n")), "not perf.data")
	wantError(t, read(append([]byte("PERFILE2\x11"), make([]byte, 200)...)), "its size is 17")
}

func TestWhatFollowsARecording(t *testing.T) {
	b := twoEvents()
	want := typical(b)
	file, pipe := b.File(), b.Pipe()
	b.Compress(90, false)
	for i, parts := range [][][]byte{
		{file, file}, {file, pipe}, {pipe, file}, {pipe, pipe}, {b.Pipe(), b.Pipe()}, {b.File(), b.Injected()}, {file, {0, 0, 0, 0}, file},
	} {
		for _, in := range []*ingest.Input{streamtest.File(slices.Concat(parts...)), streamtest.Pipe(slices.Concat(parts...))} {
			got := readInput(in, ingest.Options{Strict: true})
			wantRows(t, got, slices.Concat(want, want))
			if len(got.Sources) != 2 || got.Rows[0].Thread.Source == got.Rows[2].Thread.Source {
				t.Errorf("case %d: %d sources", i, len(got.Sources))
			}
		}
	}
	for _, rest := range []string{"x", "some other file", "PERFILE2", strings.Repeat("\x00", 512)} {
		got := read(slices.Concat(file, []byte(rest)))
		wantRows(t, got, want, fmt.Sprintf("byte %d: what follows the end of the recording", len(file)))
		if !got.Account.CutShort {
			t.Errorf("%q is not accounted for", rest)
		}
	}
}

func TestLeakedTextIsReportedAndCostsNoSample(t *testing.T) {
	for _, big := range []bool{false, true} {
		for _, text := range []string{"\n", "ok\n", "[ perf record: Woken up 1 times to write data ]\n", "\x1b[1mno newline, 100 %"} {
			b := pt.New(cycles(0))
			b.BigEndian = big
			hit(started(b), 10, app, appAt)
			b.Bytes([]byte(text))
			hit(b, 11, app, appAt)
			data := slices.Concat([]byte("Welcome\n"), b.Pipe(), []byte("[ perf record: Captured ]\n"))
			if perfdata.Detect(data, true) != ingest.Sure {
				t.Error("not detected after a banner")
			}
			got := readInput(streamtest.Pipe(data), ingest.Options{})
			wantRows(t, got, slices.Repeat([]string{"cycles 1 app/10 app+0x0"}, 2), "leaked", "2 more")
			if got.Account.CutShort || got.Account.UnparsedLines != 3 {
				t.Errorf("%q: account %+v", text, got.Account)
			}
		}
	}
}

func TestLossesAreCountedOnce(t *testing.T) {
	b := started(pt.New(cycles(0)))
	b.Lost(10, 30)
	b.Lost(11, 12)
	b.LostSamples(12, 100, false)
	b.LostSamples(0, 1000, true)
	if got := read(b.File()); got.Account.Lost != 142 || !strings.Contains(got.Messages, "lost 142 samples") {
		t.Errorf("lost %d: %s", got.Account.Lost, got.Messages)
	}
	b.LostSamples(0, 43, false) // the last loss was never announced
	if got := read(b.File()); got.Account.Lost != 143 {
		t.Errorf("with perf's total, lost %d", got.Account.Lost)
	}
}

func TestHardwareTracesAndUnknownRecordsAreSkipped(t *testing.T) {
	b := started(pt.New(cycles(0)))
	b.HardwareTrace(bytes.Repeat([]byte{2, 0x82, 0}, 200_000))
	b.Record(200, 0, []byte("odd"))
	b.Record(0x1234, 0, nil)
	b.Comm(5, app, "a\nb")
	hit(b, 10, app, appAt)
	b.Record(0x800a, 0, nil)
	for _, data := range [][]byte{b.File(), b.Pipe()} {
		wantRows(t, read(data), []string{"cycles 1 a\nb/10 app+0x0"}, "perf inject --itrace", "3 records of unknown type")
	}
	want := `264 MMAP size=80 misc=0x1 pid=-1 tid=0 start=0xffffffff81000000 length=0x1000000 offset=0xffffffff81000000 path="[kernel.kallsyms]_text"
344 COMM size=40 misc=0x2000 time=1 pid=10 tid=10 exec=true name="app"
384 MMAP2 size=104 misc=0x2 time=2 pid=10 tid=10 start=0x400000 length=0x10000 offset=0x0 path="/opt/demo/app"
488 AUXTRACE size=48 misc=0x0
600536 UNKNOWN(200) size=11 misc=0x0
600547 UNKNOWN(4660) size=8 misc=0x0
600555 COMM size=40 misc=0x0 time=5 pid=10 tid=10 exec=false name="a\nb"
600595 SAMPLE size=40 misc=0x2 time=10 event="cycles" mode=user pid=10 tid=10 ip=0x400000 period=1
600635 UNKNOWN(32778) size=8 misc=0x0

sample: 1
mmap: 2
comm: 2
other: 1
unknown: 3
`
	if diff := cmp.Diff(want, dump(t, b.File())); diff != "" {
		t.Error(diff)
	}
}
