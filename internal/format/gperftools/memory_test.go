package gperftools

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/wire"
)

// shortProcesses returns a sample of 2 ms at the offset 0x1234 in each of many processes, all loaded at different places.
func shortProcesses(count int, pathOf func(int) string) []streamtest.Row {
	var rows []streamtest.Row
	for i := range count {
		start := 0x5500_0000_0000 + uint64(i)<<20
		rows = append(rows, streamtest.Row{
			Event: wire.Event{Name: "cpu", Unit: "milliseconds"}, Count: wire.Some[uint64](1), Weight: wire.WeightOf(2),
			Stack: []streamtest.Frame{{
				Object: wire.Object{Path: pathOf(i)}, Start: start, Limit: start + 0x1000, MapOffset: 0x1000,
				Address: wire.Some(start + 0x234),
			}},
		})
	}
	return rows
}

func TestManyRunsOfOneProgramKeepTheirCodeAndTime(t *testing.T) {
	const runs = 3 * keptRegions
	rows := shortProcesses(runs, func(int) string { return "/opt/demo/app" })
	data, _, err := streamtest.WriteRows(Options{}.Write, rows, render.Options{Memory: spill.MiB})
	streamtest.Must(t, err)
	got, err := streamtest.ReadAs("gperftools", Read, streamtest.Pipe(data), ingest.Options{})
	streamtest.Must(t, err)
	var total wire.Weight
	for _, row := range got.Rows {
		streamtest.Equal(t, row.Stack[0].Offset, wire.Some[uint64](0x1234))
		total, _ = total.Add(row.Weight)
	}
	streamtest.Equal(t, total, wire.WeightOf(runs*2e6))
}

func TestWhatDoesNotFitInMemoryIsRefused(t *testing.T) {
	rows := shortProcesses(2*keptRegions, func(i int) string { return fmt.Sprint("/opt/demo/", i) })
	_, _, writeErr := streamtest.WriteRows(Options{}.Write, rows, render.Options{Memory: spill.MiB})

	data, _ := binary.Append(nil, binary.LittleEndian, []uint64{0, 3, 0, 100, 0, 0, 1, 0})
	data = append(data, strings.Repeat("1000-2000 r-xp 0 00:00 0 /opt/demo/app\n", 60_000)...)
	_, readErr := streamtest.ReadAs("gperftools", Read, streamtest.Pipe(data), ingest.Options{})
	for _, err := range []error{writeErr, readErr} {
		if err == nil || !strings.Contains(err.Error(), "raise --memory") {
			t.Errorf("%v does not name --memory", err)
		}
	}
}
