package tests

import (
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
	"github.com/profpipe/profpipe/wire"
)

// slicingShell has in.prof: a recording that began at 23:59:59 UTC, with writes, running and waiting.
func slicingShell(t *testing.T) *testenv.Shell {
	const second, began = wire.Nanos(1e9), wire.Nanos(1772409599e9)
	writes := wire.Event{Name: "syscalls:sys_enter_write", Unit: wire.UnitCount}
	running := wire.Event{Name: "on-cpu", Unit: wire.UnitNanoseconds, RunningTime: true, Derived: true}
	waiting := wire.Event{Name: "off-cpu", Unit: wire.UnitNanoseconds, WaitingTime: true, Derived: true}
	row := func(event wire.Event, at wire.Nanos, name string, weight uint64, fields ...wire.Field) streamtest.Row {
		return streamtest.Row{
			Event: event, Thread: wire.Thread{Source: 1}, Time: wire.Some(100*second + at), Count: wire.Some[uint64](1),
			Stack: []streamtest.Frame{streamtest.Named(name)}, Weight: wire.WeightOf(weight), Fields: fields,
			Labels: []wire.Label{{Key: "job", Text: name + "-job"}},
		}
	}
	write := func(at wire.Nanos, name string, fd int64, count uint64) streamtest.Row {
		return row(writes, at, name, 1,
			wire.Field{Name: "fd", Type: wire.FieldSigned, Number: uint64(fd)}, wire.Field{Name: "count", Number: count},
			wire.Field{Name: "buf", Type: wire.FieldPointer, Number: 1<<63 + count},
			wire.Field{Name: "path", Type: wire.FieldText, Text: []byte("/var/" + name)})
	}
	sh := testenv.NewShell(t)
	sh.Write("in.prof", string(streamtest.Stream{
		Sources: []wire.Source{{Host: "web1", FirstTime: wire.Some(100 * second), WallTime: wire.Some(began)}},
		Rows: []streamtest.Row{
			write(0, "log", 2, 10), write(second/2, "log", 2, 10), write(2*second, "save", 3, 4096), write(11*second, "save", -1, 8192),
			row(running, 0, "spin", 300), row(waiting, 0, "lock", 700),
		},
	}.Bytes(t)))
	sh.Env = append(sh.Env, "TZ=UTC")
	return sh
}

func TestFieldsSelectGroupAndWeigh(t *testing.T) {
	sh := slicingShell(t)
	for test, want := range map[string]string{
		"count>=4096": "save 2\n", "count<4096": "log 2\n", "fd<0": "save 1\n", "fd != 2": "save 2\n", "count=0xa": "log 2\n",
		"buf>0x8000000000001000": "save 1\n", "path~g$": "log 2\n", "path=/var/save": "save 2\n",
	} {
		sh.Prints("prof-filter in.prof --field '"+test+"' | prof-write --format folded", want)
	}
	const bytes = "log 20\nsave 12288\n"
	sh.Prints("prof-write in.prof --format folded --weight field:count", bytes)
	sh.Prints("prof-agg in.prof --by field:count | prof-agg --by field:count | prof-write -f folded --weight field:count", bytes)
	sh.Prints("prof-cmp -q in.prof in.prof --weight field:count -f folded | cut -d' ' -f1,2", bytes)
	sh.Prints("prof-write -q in.prof -f csv --by field:fd --weight field:count | cut -d, -f3,8", "self,field:fd\n8192,-1\n4096,3\n20,2\n")
	sh.Prints("prof-write -q in.prof -f speedscope --weight field:count | prof-read | prof-write -f folded --root none", bytes)

	const listed = "the fields are buf, count, fd, path"
	sh.Expect("prof-write in.prof --weight field:size", 1, listed)
	sh.Expect("prof-write in.prof --by field:size", 0, listed)
	sh.Expect("prof-agg in.prof --by field:size >/dev/null", 0, listed)
	sh.Expect("prof-filter in.prof --field 'size>1' >/dev/null", 0, listed)
	sh.Expect("prof-agg in.prof | prof-write --weight field:count", 1, "prof-agg drops")
	sh.Expect("prof-write in.prof --weight field:path", 1, "holds text")
	sh.Expect("prof-filter in.prof --field 'count>many'", 2, "compares numbers")
}

func TestEachSpanOfTimeGetsItsPartOfAWait(t *testing.T) {
	sh := slicingShell(t)
	const waits = " | prof-write -f folded -e off-cpu"
	sh.Prints("prof-filter in.prof --time 100ns..300ns"+waits, "lock 200\n")
	sh.Prints("prof-filter in.prof --time 100ns..300ns --time 650ns.."+waits, "lock 250\n")
	sh.Prints("prof-filter in.prof --time 100ns..300ns --invert"+waits, "lock 500\n")
	sh.Prints("prof-filter in.prof --time 100ns..300ns --time 650ns.."+waits+" --weight count", "lock 1\n")
	const bySpan, want = "prof-write -f csv -e off-cpu --by time:300ns | cut -d, -f3,7", "self,samples\n300,1\n300,0\n100,0\n"
	sh.Prints("<in.prof "+bySpan, want)
	sh.Prints("prof-agg in.prof --window 300ns | "+bySpan, want)
}

func TestWallIsRunningPlusWaiting(t *testing.T) {
	sh := slicingShell(t)
	sh.Prints("prof-write in.prof -f folded --event wall", "lock 700\nspin 300\n")
	sh.Prints("prof-filter in.prof -e wall | prof-write -f csv -e wall --by event | cut -d, -f1,3,5", "event,self,self_percent\noff-cpu,700,70.00\non-cpu,300,30.00\n")
	if got := sh.Expect("prof-write in.prof -f folded", 0, "off-cpu").Stdout; got != "log 2\nsave 2\n" {
		t.Errorf("by default, got %q", got)
	}
	sh.Expect("prof-filter in.prof -e 'syscalls:*' | prof-write --event off-cpu", 1, "perf record --switch-events")
}

func TestSlicingByTimeHostAndLabel(t *testing.T) {
	sh := slicingShell(t)
	sh.Prints("prof-write -q in.prof -f csv --by time:1s,host | cut -d, -f3,8,9", "self,time:1s,host\n2,0s,web1\n1,2s,web1\n1,11s,web1\n")
	for span, want := range map[string]string{
		"00:00..00:00:05": "save 1\n", "23:59:59.2..00:00:02": "log 1\nsave 1\n", "..00:00": "log 2\n",
		"2026-03-02T01:00:00+01:00..": "save 2\n", "1s..00:00:05": "save 1\n",
	} {
		sh.Prints("prof-filter in.prof -e 'sys*' --time "+span+" | prof-write -f folded", want)
	}
	sh.Expect("echo 'a;b 1' | prof-read | prof-filter --time 14:30.. >/dev/null", 0, "no sample has a time of day", "perf record -k")
	sh.Prints("prof-filter in.prof --label 'job~^sa' | prof-write -f folded", "save 2\n")
	sh.Prints("prof-write in.prof -e 'sys*' -f folded --split label:job -o part; cat part.log-job part.save-job", "log 2\nsave 2\n")
}
