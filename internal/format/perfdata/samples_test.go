package perfdata_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/spill"
	pt "github.com/profpipe/profpipe/internal/testkit/perfdatatest"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/wire"
)

func TestAnySetOfFields(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 400 {
		// The ID may sit anywhere that the fields before it put it.
		fields := pt.Fields(random.Uint64N(1<<24))&^(pt.Read|pt.UserStack) | pt.IP
		if fields&pt.Identifier == 0 {
			fields |= pt.ID
		}
		event := pt.Event{Name: "first", Period: 9, Fields: fields, Registers: 0x1c0, BranchSampling: random.Uint64() & (pt.BranchHardIndex | pt.BranchCounters)}
		b := pt.New(event, event)
		b.Events[1].Name, b.BigEndian, b.NoSampleIDAll = "second", random.IntN(2) == 0, random.IntN(4) == 0
		started(b).Sample(pt.Sample{
			Task: app, Event: 1, Mode: pt.Kernel, IP: kernelAt, Time: 10, CPU: 3, Period: 4,
			Chain: []uint64{pt.InKernel, kernelAt, kernelAt + 8}, Branches: []pt.Branch{{From: 1, To: 2}}, Registers: []uint64{1},
		})
		want := []string{"second", "9", "/0", "[kernel.kallsyms]+0x0"}
		if fields&pt.Period != 0 {
			want[1] = "4"
		}
		if fields&pt.TID != 0 {
			want[2] = "app/10"
		}
		if fields&pt.Callchain != 0 {
			want = append(want, "[kernel.kallsyms]+0x8<")
		}
		if fields&pt.BranchStack != 0 {
			want = append(want, "0x1>0x2/0/0")
		}
		got := read(b.File())
		wantRows(t, got, []string{strings.Join(want, " ")})
		if r := got.Rows[0]; (r.CPU == wire.Some[uint32](3)) != (fields&pt.CPU != 0) || (r.Time == wire.Some[wire.Nanos](10)) != (fields&pt.Time != 0) {
			t.Fatalf("fields %#x give CPU %v and time %v", fields, r.CPU, r.Time)
		}
	}
}

func TestAFrequencyIsNoPeriod(t *testing.T) {
	b := started(pt.New(pt.Event{Name: "cycles", Period: 4000, Flags: pt.Frequency, Fields: pt.Usual &^ pt.Period}))
	hit(b, 10, app, appAt)
	got := read(b.File())
	wantRows(t, got, []string{"cycles 1 app/10 app+0x0"})
	if got.Rows[0].Event.Unit != wire.UnitSamples {
		t.Errorf("unit %q", got.Rows[0].Event.Unit)
	}
}

func TestNamesOfEventsThatHaveNone(t *testing.T) {
	for want, event := range map[string]pt.Event{
		"instructions":          {Config: 1, Flags: pt.ExcludeGuest},
		"cycles:u":              {Flags: pt.ExcludeKernel | pt.ExcludeHypervisor},
		"branches:ppH":          {Config: 4, Precise: 2, Flags: pt.ExcludeGuest},
		"page-faults":           {Type: pt.Software, Config: 2, Flags: pt.ExcludeGuest},
		"L1-dcache-load-misses": {Type: pt.Cache, Config: 1 << 16, Flags: pt.ExcludeGuest},
		"LLC-stores":            {Type: pt.Cache, Config: 0x102, Flags: pt.ExcludeGuest},
		"raw 0xc4":              {Type: pt.RawEvent, Config: 0xc4, Flags: pt.ExcludeGuest},
		"sched:sched_switch":    {Type: pt.Tracepoint, Config: 316},
		"tracepoint-5":          {Type: pt.Tracepoint, Config: 5},
		"pmu-8/config=0x3/":     {Type: 8, Config: 3},
	} {
		for _, big := range []bool{false, true} {
			event.Fields = pt.Usual | pt.Raw
			b := pt.New(event)
			b.BigEndian, b.Tracepoints = big, map[uint64]string{7: "irq:softirq_entry", 316: "sched:sched_switch"}
			hit(started(b), 10, app, appAt)
			wantRows(t, read(b.File()), []string{want + " 1 app/10 app+0x0"})
			wantRows(t, read(b.Pipe()), []string{want + " 1 app/10 app+0x0"})
		}
	}
}

func TestGroupReads(t *testing.T) {
	other := pt.Task{PID: 10, TID: 11}
	for flags, last := range map[pt.Flags][]string{
		0:          {"cycles 50 app/11 app+0x0", "instructions 10 app/11 app+0x0"},
		pt.Inherit: {"cycles 300 app/11 app+0x0", "instructions 50 app/11 app+0x0"},
	} {
		for _, extra := range []uint64{0, pt.ReadLost | pt.ReadTimeEnabled | pt.ReadTimeRunning} {
			leader := pt.Event{Name: "cycles", Fields: pt.Usual | pt.ID | pt.Read | pt.Callchain, Flags: flags, ReadFormat: pt.ReadGroup | pt.ReadID | extra}
			b := started(pt.New(leader, leader))
			b.Events[1].Name = "instructions"
			b.Fork(3, other, app)
			b.Sample(pt.Sample{Task: app, Time: 10, IP: appAt, Period: 999, Counters: []uint64{100, 40}})
			b.Sample(pt.Sample{Task: app, Time: 11, IP: appAt, CPU: 1, Counters: []uint64{7, 0}})
			b.Sample(pt.Sample{Task: app, Time: 12, IP: appAt, Counters: []uint64{250, 40}})
			b.Sample(pt.Sample{Task: other, Time: 13, IP: appAt, Counters: []uint64{300, 50}})
			wantRows(t, read(b.File()), append([]string{
				"cycles 100 app/10 app+0x0", "instructions 40 app/10 app+0x0", "cycles 7 app/10 app+0x0", "cycles 150 app/10 app+0x0",
			}, last...))
		}
	}
}

func TestProcesses(t *testing.T) {
	child, thread, grandchild := pt.Task{PID: 20, TID: 20}, pt.Task{PID: 10, TID: 11}, pt.Task{PID: 30, TID: 30}
	b := pt.New(cycles(0))
	b.Fork(0, app, pt.Task{PID: 15, TID: 15})
	b.Fork(0, pt.Task{PID: 15, TID: 15}, pt.Task{PID: 1, TID: 1}) // after its child, as PIDs have wrapped
	started(b)
	b.Fork(10, child, app)
	b.Fork(11, thread, app)
	b.Comm(12, thread, "worker 1")
	b.Mmap(13, pt.Mmap{Task: thread, Start: appAt + 0x1000, Length: 0x1000, Offset: 0x7000, Path: "/opt/demo/patch", NoProtection: true})
	hit(b, 14, app, appAt+0x1001)
	hit(b, 15, thread, appAt+0x2001)
	hit(b, 16, child, appAt+0x1001)
	b.Exec(17, child, "new")
	mapFile(b, 18, child, 0x600000, "new")
	hit(b, 19, child, appAt)
	b.Fork(20, grandchild, child)
	b.Exec(21, grandchild, "newer")
	hit(b, 22, grandchild, appAt)
	b.Exit(23, child)
	hit(b, 24, child, 0x600001)
	hit(b, 25, pt.Task{PID: 20, TID: -1}, 0x600001)
	b.Fork(26, child, thread)
	hit(b, 27, child, 0x600001)
	hit(b, 28, pt.Task{}, appAt)
	got := read(b.File())
	wantRows(t, got, []string{
		"cycles 1 app/10 patch+0x7001", "cycles 1 worker 1/11 app+0x2001", "cycles 1 app/20 app+0x1001", "cycles 1 new/20 app+0x0",
		"cycles 1 newer/30 0x400000", "cycles 1 new/20 new+0x1", "cycles 1 /-1 new+0x1", "cycles 1 worker 1/20 0x600001", "cycles 1 swapper/0 0x400000",
	})
	if ancestors := got.Rows[4].Thread.Ancestors; !slices.Equal(ancestors, []wire.PID{20, 10, 15, 1}) {
		t.Errorf("ancestors %v", ancestors)
	}
	if first, second := got.Rows[5].Thread.StartTime, got.Rows[7].Thread.StartTime; first.Value != 10 || second.Value != 26 {
		t.Errorf("the two uses of one PID start at %v and %v", first, second)
	}
}

func TestKernelsModulesAndGuests(t *testing.T) {
	const bpfAt = moduleAt + 0x100000
	b := pt.New(cycles(pt.Callchain))
	mapKernel(b, 0, 1<<64-1, kernelAt, "[kernel.kallsyms]_stext")
	mapKernel(b, moduleAt, 0x1000, 0, "/lib/modules/6.1/kernel/snd-hda.ko.xz")
	mapKernel(b, 0xfffffe0000006000, 0x1000, kernelAt+0x5000, "__entry_SYSCALL_64_trampoline")
	b.Mmap(0, pt.Mmap{Mode: pt.GuestKernel, Start: kernelAt, Length: 0x1000, Offset: kernelAt, Path: "[guest.kernel.kallsyms]_text", Old: true})
	b.Comm(1, app, "vm")
	mapFile(b, 2, app, appAt, "vm")
	b.KernelSymbol(3, bpfAt, 0x100, "bpf_prog_01_count", false)
	b.KernelSymbol(14, bpfAt, 0x100, "bpf_prog_01_count", true)
	chain := []uint64{pt.InKernel, bpfAt + 1, moduleAt + 2, 0xfffffe0000006003, 0, pt.InUser, appAt}
	for i, s := range []pt.Sample{
		{Mode: pt.Kernel, IP: bpfAt + 1, Chain: chain},
		{Mode: pt.GuestKernel, IP: kernelAt + 4, Chain: []uint64{pt.InGuest, pt.InGuestKernel, kernelAt + 4, pt.InGuestUser, appAt}},
		{Mode: pt.Hypervisor, IP: appAt},
		{Mode: pt.User, IP: kernelAt},
		{Mode: pt.Kernel, IP: bpfAt + 1, Chain: chain},
	} {
		s.Task, s.Time, s.Period = app, uint64(10+i), 1
		b.Sample(s)
	}
	got := read(b.File())
	wantRows(t, got, []string{
		"cycles 1 vm/10 bpf_prog_01_count+0x1:bpf_prog_01_count [snd_hda]+0x2< [kernel.kallsyms]+0x5003< 0x0< vm+0x0",
		"cycles 1 vm/10 [guest.kernel.kallsyms]+0x4 0x400000", "cycles 1 vm/10 0x400000", "cycles 1 vm/10 0xffffffff81000000",
		"cycles 1 vm/10 [kernel.kallsyms]+0x3f100001 [snd_hda]+0x2< [kernel.kallsyms]+0x5003< 0x0< vm+0x0",
	})
	modes := []wire.Mode{got.Rows[0].Stack[0].Mode, got.Rows[1].Stack[0].Mode, got.Rows[1].Stack[1].Mode, got.Rows[2].Stack[0].Mode}
	if !slices.Equal(modes, []wire.Mode{wire.ModeKernel, wire.ModeGuestKernel, wire.ModeGuestUser, wire.ModeHypervisor}) {
		t.Errorf("modes %v", modes)
	}
	if anchor := got.Rows[0].Stack[2].Object.Anchor; anchor != "_stext" {
		t.Errorf("anchor %q", anchor)
	}
}

func TestBuildIDs(t *testing.T) {
	b := started(pt.New(cycles(pt.Callchain)))
	id := func(fill byte, size int) []byte { return bytes.Repeat([]byte{fill}, size) }
	b.BuildIDs = []pt.BuildID{
		{Path: "/boot/vmlinux-6.1", ID: id(1, 20), Kernel: true}, {Path: "/lib/modules/kvm-intel.ko", ID: id(2, 20), Kernel: true},
		{Path: "/opt/demo/app", ID: id(3, 8), Padded: true}, {Path: "/opt/demo/lib.so", ID: id(4, 20)},
	}
	mapKernel(b, moduleAt, 0x1000, 0, "[kvm_intel]")
	b.Mmap(3, pt.Mmap{Task: app, Start: 0x500000, Length: 0x1000, Path: "/opt/demo/lib.so", BuildID: id(5, 16)})
	b.Sample(pt.Sample{Task: app, Time: 10, Mode: pt.Kernel, IP: kernelAt, Chain: []uint64{pt.InKernel, kernelAt, moduleAt, pt.InUser, appAt, 0x500000}})
	for _, data := range [][]byte{b.File(), b.Pipe()} {
		for i, want := range [][]byte{id(1, 20), id(2, 20), id(3, 8), id(5, 16)} {
			if got := read(data).Rows[0].Stack[i].Object; got.BuildID != fmt.Sprintf("%x", want) {
				t.Errorf("%+v, want build ID %x", got, want)
			}
		}
	}
}

func TestTheLeafIsTheSampledAddress(t *testing.T) {
	b := started(pt.New(pt.Event{Name: "cycles", Fields: pt.Usual | pt.Callchain, Flags: pt.NoKernelChain}))
	b.Sample(pt.Sample{Task: app, Time: 10, IP: appAt + 1, Chain: []uint64{pt.InUser, appAt + 5, appAt + 9}})
	b.Sample(pt.Sample{Task: app, Time: 11, IP: appAt + 2, Chain: []uint64{pt.InUser, appAt + 5, appAt + 9}})
	b.Sample(pt.Sample{Task: app, Time: 12, Mode: pt.Kernel, IP: kernelAt, Chain: []uint64{pt.InUser, appAt + 5}})
	wantRows(t, read(b.File()), []string{
		"cycles 0 app/10 app+0x1 app+0x9<", "cycles 0 app/10 app+0x2 app+0x9<", "cycles 0 app/10 [kernel.kallsyms]+0x0 app+0x5",
	})
	wantRows(t, readInput(streamtest.File(b.File()), ingest.Options{LeafOnly: true}), []string{
		"cycles 0 app/10 app+0x1", "cycles 0 app/10 app+0x2", "cycles 0 app/10 [kernel.kallsyms]+0x0",
	})
}

func TestLBRCallStacks(t *testing.T) {
	b := started(pt.New(pt.Event{Name: "cycles", Fields: pt.Usual | pt.Callchain | pt.BranchStack, BranchSampling: pt.BranchCallStack | pt.BranchHardIndex}))
	calls := []pt.Branch{{From: appAt + 0x21, To: appAt + 0x10}, {From: appAt + 0x31, To: appAt + 0x20}}
	b.Sample(pt.Sample{Task: app, Time: 10, Mode: pt.Kernel, IP: kernelAt, Chain: []uint64{pt.InKernel, kernelAt, pt.InUser, appAt + 0x11, 0xbad}, Branches: calls})
	b.Sample(pt.Sample{Task: app, Time: 11, IP: appAt + 0x12, Branches: calls})
	const entries = " app+0x21>app+0x10/16/0 app+0x31>app+0x20/16/0" // marked as filtered
	wantRows(t, read(b.File()), []string{
		"cycles 0 app/10 [kernel.kallsyms]+0x0 app+0x11 app+0x21 app+0x31" + entries, "cycles 0 app/10 app+0x12 app+0x21 app+0x31" + entries,
	})
}

// The user stack is the last field that is read, so it is right only if all before it were.
func TestAStackDumpAfterEveryOtherField(t *testing.T) {
	const stackAt = 0x7ffc0000
	event := pt.Event{Name: "cycles", Fields: 1<<24 - 1, ReadFormat: pt.ReadID | pt.ReadLost | pt.ReadTimeEnabled, Registers: 0xff0fff}
	b := pt.New(event, event)
	b.Grouped, b.Events[1].BranchSampling = true, pt.BranchCounters
	b.Arch = "" // so it must be told from the registers
	b.Comm(1, app, "app")
	b.Mmap(2, pt.Mmap{Task: app, Start: appAt, Length: 0x1000, Path: "/memfd:code"})
	stack := binary.LittleEndian.AppendUint64(make([]byte, 8), appAt+0x20) // a frame pointer of 0, and a return address
	b.Sample(pt.Sample{
		Task: app, Time: 10, IP: appAt + 0x10, Counters: []uint64{3}, Branches: []pt.Branch{{From: 1, To: 2}},
		Registers: []uint64{6: stackAt, 7: stackAt, 8: appAt + 0x10}, Stack: stack,
	})
	if got, want := read(b.File()).lines(), "cycles 3 app/10 memfd:code+0x10 memfd:code+0x20< 0x1>0x2/0/0"; !slices.Equal(got, []string{want}) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDeferredCallChains(t *testing.T) {
	other := pt.Task{PID: 10, TID: 11}
	b := started(pt.New(cycles(pt.Callchain)))
	b.Fork(3, other, app)
	inKernel := func(time uint64, task pt.Task, cookie uint64) {
		b.Sample(pt.Sample{Task: task, Time: time, Period: time, Mode: pt.Kernel, IP: kernelAt, Chain: []uint64{pt.InKernel, kernelAt, pt.Deferred, cookie}})
	}
	inKernel(10, app, 1)
	inKernel(11, other, 1)
	inKernel(12, app, 1)
	b.DeferredChain(13, app, 1, appAt+1, appAt+2)
	b.Sample(pt.Sample{Task: other, Time: 14, Period: 14, IP: appAt + 3, Chain: []uint64{pt.Deferred, 2}})
	b.DeferredChain(15, other, 2, appAt+3, appAt+4)
	b.Sample(pt.Sample{Task: app, Time: 16, Period: 16, IP: appAt + 5, Chain: []uint64{pt.Deferred, 3}})
	got := read(b.File())
	wantRows(t, got, []string{
		"cycles 10 app/10 [kernel.kallsyms]+0x0 app+0x1 app+0x2<", "cycles 12 app/10 [kernel.kallsyms]+0x0 app+0x1 app+0x2<",
		"cycles 11 app/11 [kernel.kallsyms]+0x0", "cycles 14 app/11 app+0x3 app+0x4<", "cycles 16 app/10 app+0x5",
	}, "user frames of 2 samples never came")

	// A long stay in the kernel, with no memory to wait in.
	b = started(pt.New(cycles(pt.Callchain)))
	var want []string
	for i := range uint64(500) {
		inKernel(10+i, app, 1)
		want = append(want, fmt.Sprintf("cycles %d app/10 [kernel.kallsyms]+0x0 app+0x1", 10+i))
	}
	b.DeferredChain(1000, app, 1, appAt+1)
	wantRows(t, readInput(streamtest.File(b.File()), ingest.Options{}), want)
}

func TestOrderDoesNotDependOnRoundsOrMemory(t *testing.T) {
	long(t)
	random := rand.New(rand.NewPCG(3, 4))
	for _, rounds := range []bool{false, true} {
		b := started(pt.New(cycles(0)))
		var samples []pt.Sample
		for round := range uint64(10) {
			for range 3000 {
				// A round reaches back into the one before it, and times repeat.
				samples = append(samples, pt.Sample{Task: app, Time: 10 + 500*round + random.Uint64N(900), IP: appAt, Period: uint64(len(samples))})
				b.Sample(samples[len(samples)-1])
			}
			if rounds {
				b.Round()
			}
		}
		slices.SortStableFunc(samples, func(a, b pt.Sample) int { return cmp.Compare(a.Time, b.Time) })
		for _, memory := range []spill.Bytes{0, 64 * spill.MiB} {
			got := readInput(streamtest.File(b.File()), ingest.Options{Memory: memory})
			if !slices.EqualFunc(samples, got.Rows, func(s pt.Sample, r streamtest.Row) bool { return r.Weight == wire.WeightOf(s.Period) }) {
				t.Errorf("with rounds %v and memory %d, the order is wrong (%v)", rounds, memory, got.err)
			}
		}
	}
}

func TestAMappingThatComesTooLateIsReported(t *testing.T) {
	b := started(pt.New(cycles(0)))
	hit(b, 20, app, 0x500000)
	b.Round()
	b.Round()
	mapFile(b, 10, app, 0x500000, "late.so")
	hit(b, 15, app, 0x500000)
	wantRows(t, read(b.Pipe()), []string{"cycles 1 app/10 0x500000", "cycles 1 app/10 late.so+0x0"}, "arrived after samples")
}

func TestFramesStayRightAcrossGenerations(t *testing.T) {
	long(t)
	const samples, depth = 4000, 100
	b := started(pt.New(cycles(pt.Callchain)))
	b.Mmap(3, pt.Mmap{Task: app, Start: appAt, Length: 1 << 24, Path: "/opt/demo/app"})
	chain := func(i uint64) (addresses []uint64) {
		for n := range uint64(depth) {
			addresses = append(addresses, appAt+i%2*i*depth+n) // every other chain is the same
		}
		return addresses
	}
	for i := range uint64(2 * samples) {
		b.Sample(pt.Sample{Task: app, Time: 10 + i, IP: chain(i)[0], Chain: chain(i)})
	}
	got := read(b.File())
	if got.Generations < 2 || len(got.Rows) != 2*samples {
		t.Fatalf("%d rows in %d generations, want %d in several", len(got.Rows), got.Generations, 2*samples)
	}
	for i, r := range got.Rows {
		same := func(address uint64, f streamtest.Frame) bool {
			return f.Offset.Value == address-appAt && f.Object.Path == "/opt/demo/app"
		}
		if !slices.EqualFunc(chain(uint64(i)), r.Stack, same) || r.Thread.Comm.Value != "app" || r.Event.Name != "cycles" {
			t.Fatalf("row %d is %s", i, describe(r))
		}
	}
}

func TestCompiledCodeIsNamedForEachProcess(t *testing.T) {
	const codeAt = 0x7f0000000000
	// No Linux PID is this high, so /tmp has no map of its own for them.
	parent, child, other := pt.Task{PID: 5000001, TID: 5000001}, pt.Task{PID: 5000002, TID: 5000002}, pt.Task{PID: 5000003, TID: 5000003}
	b, dir := pt.New(cycles(pt.Callchain)), t.TempDir()
	for task, symbols := range map[pt.Task]string{parent: "7f0000000000 10 inherited\n", child: "7f0000000010 10 own\n", other: "7f0000000000 20 unrelated\n"} {
		streamtest.Must(t, os.WriteFile(filepath.Join(dir, fmt.Sprintf("perf-%d.map", task.PID)), []byte(symbols), 0o600))
	}
	b.Mmap(1, pt.Mmap{Task: parent, Start: codeAt, Length: 0x1000, Offset: 0x77, Path: "//anon"})
	b.Mmap(2, pt.Mmap{Task: other, Start: codeAt, Length: 0x1000, Path: "//anon"})
	b.Fork(3, child, parent)
	for i, task := range []pt.Task{parent, child, other, parent, child} {
		b.Sample(pt.Sample{Task: task, Time: uint64(10 + i), IP: codeAt + 0x10, Chain: []uint64{codeAt + 0x10, codeAt + 0x10}})
	}
	in := streamtest.File(b.File())
	in.Name = filepath.Join(dir, "perf.data")
	var got []string
	for _, r := range readInput(in, ingest.Options{NoSymbols: true}).Rows {
		got = append(got, fmt.Sprint(r.Stack[0].Object.Path, " ", nameOf(r.Stack[0]), ";", nameOf(r.Stack[1])))
	}
	first := []string{"/tmp/perf-5000001.map ;inherited", "/tmp/perf-5000001.map own;inherited", "/tmp/perf-5000003.map unrelated;unrelated"}
	if want := append(first, first[:2]...); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
