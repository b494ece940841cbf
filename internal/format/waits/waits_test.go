package waits_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/perfscript"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
)

// script makes the text of perf script. Its times are milliseconds after the first second.
type script struct {
	strings.Builder
	// hostIDs is added to the IDs in payloads, as when perf runs in a PID namespace.
	hostIDs int
}

func (s *script) line(tid, ms int, rest string, stack ...string) {
	fmt.Fprintf(&s.Builder, "t%d %5d [000] %5d.%06d: %s\n", tid, tid, 1+ms/1000, ms%1000*1000, rest)
	for _, name := range stack {
		if function, inKernel := strings.CutPrefix(name, "k:"); inKernel {
			fmt.Fprintf(&s.Builder, "\tffffffff81000000 %s+0x1 ([kernel.kallsyms])\n", function)
		} else if strings.HasPrefix(name, "pthread") {
			fmt.Fprintf(&s.Builder, "\t            1000 %s+0x1 (/usr/lib/libc.so.6)\n", name)
		} else {
			fmt.Fprintf(&s.Builder, "\t            1000 %s+0x1 (/opt/demo/app)\n", name)
		}
	}
	if len(stack) > 0 {
		s.WriteString("\n")
	}
}

func (s *script) hostID(tid int) int {
	if tid == 0 {
		return 0
	}
	return tid + s.hostIDs
}

func (s *script) switchTo(ms, from int, state string, to int, stack ...string) {
	const payload = "sched:sched_switch: prev_comm=t prev_pid=%d prev_prio=120 prev_state=%s ==> " +
		"next_comm=t next_pid=%d next_prio=120"
	s.line(from, ms, fmt.Sprintf(payload, s.hostID(from), state, s.hostID(to)),
		append([]string{"k:__schedule", "k:schedule"}, stack...)...)
}

func (s *script) wake(ms, by, tid int, stack ...string) {
	s.line(by, ms, fmt.Sprintf("sched:sched_waking: comm=t pid=%d prio=120 target_cpu=000", s.hostID(tid)), stack...)
}

func (s *script) read(t *testing.T) streamtest.Reading {
	t.Helper()
	options := ingest.Options{Memory: 64 * spill.MiB}
	got, err := streamtest.ReadAs("perf-script", perfscript.Read, streamtest.File([]byte(s.String())), options)
	streamtest.Must(t, err)
	return got
}

// rowsOf gives "tid start+length leaf labels..." for each row of an event.
func rowsOf(got streamtest.Reading, event string) []string {
	var rows []string
	for _, r := range got.Rows {
		if r.Event.Name != event {
			continue
		}
		length, _ := r.Weight.Uint64()
		text := fmt.Sprintf("%d %d+%d", r.Thread.TID.Value, r.Time.Value/1e6-1000, length/1e6)
		if len(r.Stack) > 0 {
			text += " " + r.Stack[0].Lines[0].Function.Name
		}
		for _, label := range r.Labels {
			text += " " + label.Text
		}
		rows = append(rows, text)
	}
	return rows
}

func expect(t *testing.T, got streamtest.Reading, event string, want ...string) {
	t.Helper()
	if rows := rowsOf(got, event); !slices.Equal(rows, want) {
		t.Errorf("%s is\n%s\nwant\n%s\n%s", event, strings.Join(rows, "\n"), strings.Join(want, "\n"), got.Messages)
	}
}

func TestStatesWakersAndOpenWaits(t *testing.T) {
	for _, hostIDs := range []int{0, 5000} {
		s := script{hostIDs: hostIDs}
		s.switchTo(0, 11, "S", 12, "k:futex_wait", "take")
		s.wake(10, 12, 11, "k:futex_wake", "pthread_mutex_unlock", "release", "main")
		s.switchTo(14, 12, "D", 11, "k:io_schedule", "k:folio_wait", "load")
		s.wake(20, 11, 12, "k:blk_done", "k:asm_common_interrupt", "compute")
		s.switchTo(23, 11, "R+", 12, "k:irqentry_exit", "k:asm_sysvec_apic_timer_interrupt", "compute")
		s.switchTo(30, 12, "X", 0, "k:do_task_dead")
		s.switchTo(50, 0, "R", 13, "k:do_idle")
		got := s.read(t)
		expect(t, got, "off-cpu",
			"11 0+10 futex_wait sleeping t12 release", "11 10+4 futex_wait runnable t12 release",
			"12 14+6 folio_wait blocked interrupt", "12 20+3 folio_wait runnable interrupt",
			"11 23+27 compute runnable")
		if got.Account.Elapsed != 50e6 || got.Messages != "" {
			t.Errorf("elapsed is %d, with the messages %q", got.Account.Elapsed, got.Messages)
		}
	}
}

func TestRunningTimeGoesToTheNextSample(t *testing.T) {
	var s script
	s.line(11, 0, "     77777 cycles: ", "setup")
	s.line(11, 3, "     99999 cycles: ", "setup")
	s.line(11, 4, "         1 context-switches: ", "k:schedule", "k:pipe_read", "main")
	s.line(11, 4, "PERF_RECORD_SWITCH OUT        ")
	s.line(11, 20, "PERF_RECORD_SWITCH IN         ")
	s.line(11, 25, "        12 cycles: ", "work")
	s.line(11, 27, "PERF_RECORD_EXIT(11:11):(1:1)")
	s.line(11, 27, "PERF_RECORD_SWITCH OUT        ")
	s.line(12, 90, "PERF_RECORD_SWITCH IN         ")
	got := s.read(t)
	expect(t, got, "off-cpu", "11 4+16 pipe_read sleeping")
	expect(t, got, "on-cpu", "11 3+3 setup", "11 25+6 work", "11 27+2 work")
}

func TestLostRecordsAreNoWait(t *testing.T) {
	for _, announced := range []bool{true, false} {
		var s script
		s.switchTo(0, 0, "R", 11, "k:do_idle")
		s.switchTo(1, 11, "S", 0, "first")
		if announced {
			s.line(0, 899, "PERF_RECORD_LOST lost 40")
			s.switchTo(900, 0, "R", 11, "k:do_idle")
		}
		s.switchTo(901, 11, "S", 0, "second")
		s.switchTo(905, 0, "R", 11, "k:do_idle")
		got := s.read(t)
		expect(t, got, "off-cpu", "11 901+4 second sleeping")
		if !strings.Contains(got.Messages, "off-cpu and wall leave out") {
			t.Errorf("the messages are %q", got.Messages)
		}
	}
}

func TestSwitchesOfOneCommandAloneGiveNoWaits(t *testing.T) {
	var s script
	for i := range 10 {
		s.switchTo(20*i, 11, "S", 0, "nap")
	}
	got := s.read(t)
	expect(t, got, "off-cpu")
	expect(t, got, "on-cpu")
}

func TestPerfsOwnWaitsAreNotDerivedAgain(t *testing.T) {
	var s script
	s.line(11, 1, "   1000000 cpu-clock: ", "work")
	s.line(11, 2, "   9000000 offcpu-time: ", "nap")
	got := s.read(t)
	expect(t, got, "off-cpu")
	expect(t, got, "on-cpu", "11 1+1 work")
}

func TestWaitsThatPerfRepeatsAreNoPartOfWall(t *testing.T) {
	var s script
	s.switchTo(0, 11, "S", 0, "nap")
	s.switchTo(9, 0, "R", 11, "k:do_idle")
	s.line(11, 10, "   9000000 offcpu-time: ", "nap")
	s.switchTo(11, 11, "S", 0, "doze")
	s.switchTo(15, 0, "R", 11, "k:do_idle")
	got := s.read(t)
	expect(t, got, "off-cpu", "11 0+9 nap sleeping", "11 11+4 doze sleeping")
	expect(t, got, "offcpu-time")
	expect(t, got, "perf-offcpu-time", "11 10+9 nap")
}

// Long names make the stream start new generations, which the waits must outlast.
func TestEachThreadAddsUpToItsLife(t *testing.T) {
	const threads, switches = 40, 4000
	random := rand.New(rand.NewPCG(1, 2))
	var s script
	born, leftAt := map[int]int{}, map[string]string{}
	now, running := 0, 0
	for i := range switches {
		next := 100 + random.IntN(threads)
		if next == running {
			next = 0
		}
		name := fmt.Sprint("f", i, strings.Repeat("x", 8<<10))
		s.switchTo(now, running, "S", next, name)
		leftAt[fmt.Sprint(running, " ", now)] = name
		if _, ok := born[next]; !ok && next != 0 {
			born[next] = now
		}
		now, running = now+1+random.IntN(5), next
	}
	s.switchTo(now, running, "R", 0, "end")
	got := s.read(t)
	if got.Generations < 2 {
		t.Fatalf("the stream has %d generations", got.Generations)
	}
	wall := map[int]int{}
	for _, r := range got.Rows {
		tid := int(r.Thread.TID.Value)
		if length, _ := r.Weight.Uint64(); r.Event.Derived {
			wall[tid] += int(length / 1e6)
		}
		if r.Event.WaitingTime && r.Stack[0].Lines[0].Function.Name != leftAt[fmt.Sprint(tid, " ", r.Time.Value/1e6-1000)] {
			t.Fatalf("the wait of thread %d at %d has another's stack", tid, r.Time.Value)
		}
	}
	for tid, total := range wall {
		if total != now-born[tid] {
			t.Errorf("thread %d adds up to %d ms of %d", tid, total, now-born[tid])
		}
	}
	if len(wall) != threads {
		t.Errorf("%d threads have time", len(wall))
	}
}
