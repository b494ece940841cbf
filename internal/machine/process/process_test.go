package process_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/internal/machine/process"
	"github.com/profpipe/profpipe/wire"
)

func task(pid int) process.Task { return process.Task{PID: wire.PID(pid), TID: wire.PID(pid)} }

func mapping(path string, start, length, offset uint64) process.Mapping {
	return process.Mapping{Object: wire.Object{Path: path}, Start: start, Length: length, Offset: offset}
}

func newView(t *testing.T, m *process.Machine) *process.View {
	w, err := wire.NewWriter(io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	return process.NewView(m, process.Output{Writer: w, Recording: noHeader{}})
}

// noHeader is a recording that lists no build IDs.
type noHeader struct{ object.Recording }

func (noHeader) BuildIDs(string) []string { return nil }

// place gives "path+offset", or "" for an address in no mapping.
func place(v *process.View, address uint64) string {
	tables := v.Writer.Tables()
	f := tables.Frame(v.Frame(address, wire.ModeUser, false))
	if !f.Offset.Known {
		return ""
	}
	return fmt.Sprint(tables.MappedObject(f.Mapping).Path, "+", f.Offset.Value)
}

func TestAddressSpacesActLikeATableOfEveryAddress(t *testing.T) {
	const size = 2000
	random := rand.New(rand.NewPCG(5, 6))
	m := process.NewMachine()
	v := newView(t, m)
	tables := [][]string{make([]string, size)}
	for step := range 5000 {
		pid := random.IntN(len(tables))
		if step%1000 == 999 {
			m.Fork(task(len(tables)), task(pid), wire.Opt[wire.Nanos]{})
			tables = append(tables, slices.Clone(tables[pid]))
		}
		start, length, path := random.IntN(size), random.IntN(6), fmt.Sprint("/lib", step)
		if random.IntN(200) == 0 {
			length = random.IntN(size / 2)
		}
		length = min(length, size-start)
		m.Map(task(pid), mapping(path, uint64(start), uint64(length), 100))
		for i := range length {
			tables[pid][start+i] = fmt.Sprint(path, "+", 100+i)
		}
		if step%100 != 0 {
			continue
		}
		for pid, table := range tables {
			v.Enter(m.Thread(task(pid)), 0)
			for address, want := range table {
				if got := place(v, uint64(address)); got != want {
					t.Fatalf("step %d: address %d of process %d is %q, want %q", step, address, pid, got, want)
				}
			}
		}
	}
}

func TestExitedProcessesDoNotPileUp(t *testing.T) {
	m := process.NewMachine()
	v := newView(t, m)
	slow := task(2)
	m.Map(slow, mapping("/slow", 0, 10, 0))
	m.Exit(slow)
	liveAfter := func(from, to int) uint64 {
		for pid := from; pid < to; pid++ {
			m.Fork(task(pid), task(1), wire.Some(wire.Nanos(pid)))
			m.Exec(task(pid), wire.Opt[wire.Nanos]{})
			m.Map(task(pid), mapping(fmt.Sprint("/tmp/test", pid), uint64(pid), 10, 0))
			m.Exit(task(pid))
			m.Thread(process.Task{PID: wire.PID(pid), TID: process.NoTask})
			v.Enter(m.Thread(slow), 0)
			if place(v, 5) != "/slow+5" {
				t.Fatal("a process that is still sampled after its exit was forgotten")
			}
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	if early, late := liveAfter(10, 10_000), liveAfter(10_000, 100_000); late > early+2<<20 {
		t.Errorf("the heap grew from %d to %d bytes", early, late)
	}
	runtime.KeepAlive(m)
}

func TestALongLineKeepsItsNearestAndFirstAncestors(t *testing.T) {
	m := process.NewMachine()
	v := newView(t, m)
	for pid := 2; pid <= 5000; pid++ {
		m.Fork(task(pid), task(pid-1), wire.Opt[wire.Nanos]{})
		m.Exit(task(pid - 1))
	}
	v.Enter(m.Thread(task(5000)), 0)
	got := v.Writer.Tables().Thread(v.Thread()).Ancestors
	if len(got) != process.MaxAncestors || got[0] != 4999 || got[len(got)-1] != 1 {
		t.Errorf("ancestors %v", got)
	}
}
