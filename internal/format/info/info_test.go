package info_test

import (
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/format/info"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/wire"
)

func TestInfo(t *testing.T) {
	row := func(pid, tid wire.PID, comm string, time wire.Nanos, stack ...streamtest.Frame) streamtest.Row {
		return streamtest.Row{
			Event:  wire.Event{Name: "cycles", Unit: wire.UnitCount, Frequency: 99},
			Thread: wire.Thread{Source: 1, PID: wire.Some(pid), TID: wire.Some(tid), Comm: wire.Some(comm)},
			Time:   wire.Some(time), Stack: stack, Count: wire.Some[uint64](1), Weight: wire.WeightOf(500),
		}
	}
	named, nameless := streamtest.Named("main"), streamtest.Frame{Object: wire.Object{Path: "/opt/app"}}
	named.Object = nameless.Object
	stream := streamtest.Stream{
		Sources:  []wire.Source{{Format: "perf.data", Host: "web1", Command: "app \x1b[2J"}},
		Accounts: []wire.Account{{Interrupted: true}, {Elapsed: 3e9, Lost: 4, UnparsedLines: 1}},
		Rows:     []streamtest.Row{row(7, 7, "sh", 2e9, named), row(7, 7, "app", 1e9, nameless, named), row(7, 8, "app", 3e9, named), row(9, 9, "app", 3e9)},
	}
	streamtest.Equal(t, streamtest.Render(t, info.Write, render.Options{}, stream.Bytes(t)), `sources:      1
samples:      4
rows:         4
processes:    2
threads:      3
time span:    2.00 s
elapsed:      3.00 s
lost samples: 4
incomplete:   1 line not understood; interrupted

Event   Samples  Weight  Unit   Rate
cycles        4    2000  count  99 Hz

nameless frames: 25.00%

Of all frames  Of its own  Object
       25.00%      25.00%  /opt/app

source 1
  format:       perf.data
  host:         web1
  command:      app \x1b[2J
  times:        1.000000 s to 3.000000 s
  elapsed:      3.00 s
  lost samples: 4
  incomplete:   1 line not understood
`)
}

func TestBytesAreNoSamples(t *testing.T) {
	heap := streamtest.Row{Event: wire.Event{Name: "inuse_space", Unit: "bytes"}, Weight: wire.WeightOf(4096)}
	counted := streamtest.Row{Count: wire.Some[uint64](3), Weight: wire.WeightOf(500)}
	for want, rows := range map[string][]streamtest.Row{"unknown": {heap}, "at least 3": {heap, counted}} {
		if got := streamtest.Render(t, info.Write, render.Options{}, streamtest.Stream{Rows: rows}.Bytes(t)); !strings.Contains(got, "samples:      "+want+"\n") {
			t.Errorf("want %s samples in:\n%s", want, got)
		}
	}
}
