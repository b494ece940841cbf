package perfdata_test

import (
	"bytes"
	"io"
	"runtime"
	"testing"
	"time"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/perfdata"
	"github.com/profpipe/profpipe/internal/spill"
	pt "github.com/profpipe/profpipe/internal/testkit/perfdatatest"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/wire"
)

func readInto(t testing.TB, out io.Writer, in *ingest.Input) error {
	w, err := wire.NewWriterLevel(out, wire.NoCompression)
	streamtest.Must(t, err)
	j := &ingest.Job{Options: ingest.Options{Memory: 16 * spill.MiB}, Input: in, Out: w, Log: diag.Discard()}
	if err := j.Run("perf.data", perfdata.Read); err != nil {
		return err
	}
	return w.Close()
}

func TestNoAllocationPerSample(t *testing.T) {
	allocations := func(samples uint64) uint64 {
		b := started(twoEvents())
		for i := range samples {
			s := pt.Sample{Task: app, Event: 1, Time: 10 + i ^ 64, CPU: uint32(i), IP: appAt + i%50, Branches: []pt.Branch{{From: appAt, To: appAt + i%9}}}
			s.Chain = []uint64{pt.InUser, s.IP, appAt + i%7}
			if i%3 == 0 {
				b.Sample(pt.Sample{Task: app, Event: 1, Time: s.Time, IP: appAt, Chain: []uint64{pt.Deferred, i}})
				b.DeferredChain(s.Time, app, i, s.Chain[1:]...)
			} else {
				b.Sample(s)
			}
			if i%1000 == 0 {
				b.Round()
			}
		}
		in := streamtest.File(b.File())
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		streamtest.Must(t, readInto(t, io.Discard, in))
		runtime.ReadMemStats(&after)
		return after.Mallocs - before.Mallocs
	}
	const few, many = 20_000, 100_000
	// What remains is the stream's: a goroutine for each block.
	if extra := int64(allocations(many) - allocations(few)); extra > (many-few)/1000 {
		t.Errorf("%d more samples took %d more allocations", many-few, extra)
	}
}

func TestAQuietPipeReleasesItsSamples(t *testing.T) {
	recording, perf := io.Pipe()
	stream, out := io.Pipe()
	in := ingest.NewInput("live", recording)
	in.Waiting = func() bool { return true }
	go func() { out.CloseWithError(readInto(t, out, in)) }()
	times := make(chan wire.Nanos, 10)
	go func() {
		defer close(times)
		_ = wire.NewReader(stream).Each(func(s *wire.Sample) error { // a failure shows as a missing sample
			times <- s.Time.Value
			return nil
		})
	}()
	send := func(data []byte) {
		_, err := perf.Write(data)
		streamtest.Must(t, err)
	}
	expect := func(want wire.Nanos) {
		t.Helper()
		select {
		case got := <-times:
			if got != want {
				t.Fatalf("got the sample of time %d, want %d", got, want)
			}
		case <-time.After(30 * time.Second):
			t.Fatalf("the sample of time %d is still held", want)
		}
	}

	b := started(pt.New(cycles(0)))
	hit(b, 10, app, appAt)
	b.Round()
	send(append(b.PipeHeader(), b.Records()...))
	expect(10)

	// A stall within a round releases nothing, as older records may follow.
	hit(b, 30, app, appAt)
	send(b.Records())
	time.Sleep(500 * time.Millisecond)
	hit(b, 20, app, appAt)
	b.Round()
	send(b.Records())
	expect(20)
	expect(30)
	streamtest.Must(t, perf.Close())
	expect(0)
}

func TestCompressedRecordsMayNotExpandWithoutLimit(t *testing.T) {
	long(t)
	b := pt.New(cycles(0))
	// A frame header, and blocks that each repeat one byte 128 Ki times: records of an unknown type.
	b.Record(81, 0, append([]byte("\x28\xb5\x2f\xfd\x00\x50"), bytes.Repeat([]byte{0x02, 0x00, 0x10, 0x1f}, 3000)...))
	wantError(t, read(b.Pipe()), "expand more than the limit")
}

func FuzzRead(f *testing.F) {
	for _, big := range []bool{false, true} {
		b := twoEvents()
		b.BigEndian, b.Grouped, b.Tracepoints = big, true, map[uint64]string{1: "a:b"}
		b.BuildIDs = []pt.BuildID{{Path: "/opt/demo/app", ID: []byte{1}}}
		b.Events = append(b.Events, pt.Event{Name: "all", Fields: 1<<24 - 1, ReadFormat: pt.ReadGroup | pt.ReadID, Registers: 0xff0fff, Flags: pt.Inherit})
		typical(b)
		b.Fork(31, pt.Task{PID: 2, TID: 2}, app)
		b.Mmap(32, pt.Mmap{Task: app, Start: 0x1000, Length: 0x1000, Path: "/memfd:code"})
		b.Sample(pt.Sample{Task: app, Event: 2, Time: 33, Counters: []uint64{1, 2}, Registers: []uint64{8: 0x1001}, Stack: make([]byte, 16)})
		b.Sample(pt.Sample{Task: app, Event: 1, Time: 34, Chain: []uint64{pt.Deferred, 1}})
		b.DeferredChain(35, app, 1, appAt)
		b.KernelSymbol(36, moduleAt, 1, "bpf", false)
		b.Lost(37, 1)
		b.Exit(38, app)
		b.HardwareTrace([]byte("trace"))
		b.Bytes([]byte("text\n"))
		f.Add(b.File())
		f.Add(b.Pipe())
		f.Add(b.Unfinished())
		b.Compress(700, big)
		f.Add(b.Pipe())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		// read fails the test if the stream is not valid.
		file, pipe := read(data), readInput(streamtest.Pipe(data), ingest.Options{})
		if (file.err == nil) != (pipe.err == nil) || len(file.Rows) != len(pipe.Rows) {
			t.Errorf("a file gives %d rows and %v, a pipe %d and %v", len(file.Rows), file.err, len(pipe.Rows), pipe.err)
		}
		if err := perfdata.Dump(&ingest.Job{Input: streamtest.File(data), Log: diag.Discard()}, io.Discard); err != nil && file.err == nil {
			t.Errorf("it can be read but not dumped: %v", err)
		}
	})
}
