package perfdata_test

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	pt "github.com/profpipe/profpipe/internal/testkit/perfdatatest"
	"github.com/profpipe/profpipe/wire"
)

func TestChainsCutAtTheLimit(t *testing.T) {
	for _, c := range []struct {
		limit        uint16
		kernel, user int
		cut          bool
	}{
		{0, 0, 126, false}, {0, 0, 127, true}, {0, 27, 100, true}, {0, 0, 301, false}, {0, 0, 512, true},
		{8, 0, 7, false}, {8, 3, 5, true}, {200, 0, 127, false},
	} {
		b := started(pt.New(pt.Event{Name: "cycles", Fields: pt.Usual | pt.Callchain, MaxStack: c.limit}))
		s := pt.Sample{Task: app, Time: 10, IP: appAt}
		if c.kernel > 0 {
			s.Mode, s.IP = pt.Kernel, kernelAt
			s.Chain = append([]uint64{pt.InKernel}, slices.Repeat([]uint64{kernelAt}, c.kernel)...)
		}
		s.Chain = slices.Concat(s.Chain, []uint64{pt.InUser}, slices.Repeat([]uint64{appAt}, c.user))
		b.Sample(s)
		b.Sample(s) // a known chain is cut like a new one
		got := read(b.File())
		warned := strings.Contains(got.Messages, "2 of 2 stacks cut short at the limit")
		if warned != c.cut || (got.Account.CutStacks == 2) != c.cut {
			t.Errorf("%+v: %d cut, and said %q", c, got.Account.CutStacks, got.Messages)
		}
	}
}

func TestPreciseLeafInAnotherMode(t *testing.T) {
	b := started(pt.New(cycles(pt.Callchain)))
	b.Sample(pt.Sample{Task: app, Time: 10, Period: 1, IP: appAt + 1, Chain: []uint64{pt.InKernel, kernelAt, kernelAt + 8, pt.InUser, appAt + 5, appAt + 9}})
	b.Sample(pt.Sample{Task: app, Time: 11, Period: 1, IP: appAt + 2, Chain: []uint64{pt.InKernel, kernelAt}})
	b.Sample(pt.Sample{Task: app, Time: 12, Period: 1, Mode: pt.Kernel, IP: kernelAt, Chain: []uint64{pt.InUser, appAt + 5, appAt + 9}})
	wantRows(t, read(b.File()), []string{
		"cycles 1 app/10 app+0x1 app+0x9<", "cycles 1 app/10 app+0x2", "cycles 1 app/10 [kernel.kallsyms]+0x0 app+0x5 app+0x9<",
	})
}

// The waits are summed and written last, when the thread has long been gone.
func TestOffCPUInThePayload(t *testing.T) {
	const software, bpfOutput, last = 1, 10, 1<<64 - 1<<32
	b := started(pt.New(pt.Event{Name: "offcpu-time", Type: software, Config: bpfOutput, Fields: pt.Usual | pt.Raw}))
	b.Exit(20, app)
	for id := range int32(3000) {
		other := pt.Task{PID: 100 + id, TID: 100 + id}
		b.Comm(21, other, "other")
		b.Exit(22, other)
	}
	payload, _ := binary.Append(nil, binary.LittleEndian, []uint64{10<<32 | 10, 700, 3, pt.InUser, appAt + 1, appAt + 9, 0})
	b.Sample(pt.Sample{Task: pt.Task{PID: 9, TID: 9}, Mode: pt.Kernel, IP: kernelAt, Time: last, Payload: append(payload, 0, 0, 0, 0)})
	got := read(b.File())
	wantRows(t, got, []string{"offcpu-time 700 app/10 app+0x1 app+0x9<"})
	if event := got.Rows[0].Event; event.Unit != wire.UnitNanoseconds || !event.WaitingTime {
		t.Errorf("the event is %+v", event)
	}
}

func TestBranchesNotTakenAreDropped(t *testing.T) {
	for _, big := range []bool{false, true} {
		b := pt.New(cycles(pt.BranchStack))
		b.BigEndian = big
		branches := []pt.Branch{{From: appAt + 1, To: appAt + 2, NotTaken: true}, {From: appAt + 3, To: appAt + 4}}
		started(b).Sample(pt.Sample{Task: app, Time: 10, Period: 1, IP: appAt, Branches: branches})
		wantRows(t, read(b.File()), []string{"cycles 1 app/10 app+0x0 app+0x3>app+0x4/0/0"})
	}
}

func TestSIMDRegistersAreSkipped(t *testing.T) {
	const bpSpIP, stackAt = 0b111 << 6, 0x7f0000
	b := started(pt.New(pt.Event{Name: "cycles", Fields: pt.Usual | pt.UserRegisters | pt.UserStack, Registers: bpSpIP}))
	stack, _ := binary.Append(nil, binary.LittleEndian, []uint64{0, appAt + 9})
	b.Sample(pt.Sample{Task: app, Time: 10, IP: appAt, Registers: []uint64{stackAt, stackAt, appAt}, Vectors: 16, Stack: stack})
	if got, want := read(b.File()).lines(), "cycles 0 app/10 app+0x0 app+0x9<"; !slices.Equal(got, []string{want}) {
		t.Errorf("got %q, want %q", got, want)
	}
}
