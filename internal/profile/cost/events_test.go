package cost_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/wire"
)

func row(name, unit string, samples, weight uint64) streamtest.Row {
	return streamtest.Row{Event: wire.Event{Name: name, Unit: unit}, Count: wire.Some(samples), Weight: wire.WeightOf(weight)}
}

// shown returns what a format that holds all events would show, as "NAME=WEIGHT UNIT", and the messages.
func shown(t *testing.T, stream streamtest.Stream, patterns ...string) (groups, messages string) {
	t.Helper()
	var said bytes.Buffer
	in := streamtest.NewReader(stream.Bytes(t))
	events := cost.NewEvents(cost.Query{In: in, Log: diag.New(&said, "test", false), Events: patterns})
	streamtest.Must(t, in.Each(func(s *wire.Sample) error {
		_, err := events.Add(s)
		return err
	}))
	all, err := events.All()
	streamtest.Must(t, err)
	var list []string
	for _, g := range all {
		list = append(list, fmt.Sprintf("%s=%s %s", g.Event.Name, g.Totals.Weight, g.Event.Unit))
	}
	return strings.Join(list, ", "), said.String()
}

func TestDefaultIsTheEventThatTheRecordingNames(t *testing.T) {
	stream := streamtest.Stream{Rows: []streamtest.Row{row("c", "n", 9, 9), row("b", "n", 1, 1), row("a", "n", 5, 5)}}
	declared := []wire.DeclaredEvent{{Name: "a", Unit: "n"}, {Name: "b", Unit: "n"}, {Name: "c", Unit: "n"}}
	stream.Sources = []wire.Source{{Events: wire.NewEventList(declared...)}}
	got, _ := shown(t, stream)
	streamtest.Equal(t, got, "c=9 n, a=5 n, b=1 n")

	declared[1].Default = true
	stream.Sources[0].Events = wire.NewEventList(declared...)
	got, _ = shown(t, stream)
	streamtest.Equal(t, got, "b=1 n, a=5 n, c=9 n")
}

func TestPMUsOfOneEventAreAdded(t *testing.T) {
	for _, c := range []struct{ names, pattern, want string }{
		{"cpu_core/cycles/ cpu_atom/cycles/ cpu_core/instructions/", "", "cycles=3 n, cpu_core/instructions/=4 n"},
		{"cpu_core/cycles/P cpu_atom/cycles/P cpu_lowpower/cycles/P", "", "cycles:P=7 n"},
		{"cpu_core/cycles:ppp/ cpu_atom/cycles:pp/", "", "cycles:ppp=3 n"},
		{"armv8_cortex_a53/cpu_cycles/ armv8_cortex_a72/cpu_cycles/", "", "cpu_cycles=3 n"},
		{"armv8_pmuv3_0/cycles/u armv8_pmuv3_1/cycles/u", "", "cycles:u=3 n"},
		{"uncore_imc_0/cas_count_read/ uncore_imc_1/cas_count_read/", "", "uncore_imc/cas_count_read/=3 n"},
		{"cpu_core/cycles/ cpu_atom/cycles/", "cycles", "cycles=3 n"},
		{"cpu_core/cycles/ cpu_atom/cycles/", "cpu_atom/cycles/", "cpu_atom/cycles/=2 n"},
		{"cpu_core/cycles/u cpu_atom/cycles/k", "", "cpu_atom/cycles/k=2 n, cpu_core/cycles/u=1 n"},
		{"armv8_pmuv3/cycles/ arm_dsu_0/cycles/", "", "arm_dsu_0/cycles/=2 n, armv8_pmuv3/cycles/=1 n"},
		{"cpu_core/cycles/ cpu_core/cycles/pp cpu_atom/cycles/", "", "cycles=5 n, cpu_core/cycles/pp=2 n"},
		{"cpu_core/cycles/ cpu_core/cycles/pp cpu_atom/cycles/pp cpu_atom/cycles/", "", "cycles=9 n, cycles:pp=6 n"},
	} {
		var stream streamtest.Stream
		for i, name := range strings.Fields(c.names) {
			stream.Rows = append(stream.Rows, row(name, "n", 1, 1<<i))
		}
		got, said := shown(t, stream, strings.Fields(c.pattern)...)
		if got != c.want || said != "" {
			t.Errorf("%s with --event %q gives %s and says %q; want %s", c.names, c.pattern, got, said, c.want)
		}
	}
}

func TestUnitsThatDifferInScaleAreAdded(t *testing.T) {
	got, _ := shown(t, streamtest.Stream{Rows: []streamtest.Row{
		row("cpu", "milliseconds", 3, 3), row("cpu", "nanoseconds", 3, 7), row("cpu", "Seconds", 3, 2),
		row("space", "bytes", 2, 5), row("space", "kB", 2, 2), row("cpu", "count", 1, 1),
	}})
	streamtest.Equal(t, got, "cpu=2003.000007 milliseconds, space=2053 bytes, cpu=1 count")
}

func TestDerivedEventIsShownOnlyWhenAskedFor(t *testing.T) {
	waits := row("off-cpu", "nanoseconds", 50, 50)
	waits.Event.Derived = true
	stream := streamtest.Stream{Rows: []streamtest.Row{waits, row("cycles", "count", 1, 1)}}
	got, said := shown(t, stream)
	streamtest.Equal(t, got, "cycles=1 count")
	if !strings.Contains(said, "off-cpu") {
		t.Errorf("the note %q does not name the derived event", said)
	}
	got, _ = shown(t, stream, "off-cpu")
	streamtest.Equal(t, got, "off-cpu=50 nanoseconds")
	got, _ = shown(t, streamtest.Stream{Rows: []streamtest.Row{waits}})
	streamtest.Equal(t, got, "off-cpu=50 nanoseconds")
}

func TestEventPatternsTakeWildcards(t *testing.T) {
	stream := streamtest.Stream{Rows: []streamtest.Row{row("sched:a", "n", 1, 1), row("sched:b", "n", 1, 2), row("irq:a", "n", 1, 4)}}
	got, _ := shown(t, stream, "sched:*")
	streamtest.Equal(t, got, "sched:a+sched:b=3 n")

	for i := range 5000 {
		stream.Rows = append(stream.Rows, row(fmt.Sprint("probe:step_", i), "n", 1, 1))
	}
	got, _ = shown(t, stream, "probe:*")
	streamtest.Equal(t, got, "probe:*=5000 n")
}
