package waits

import (
	"path"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/machine/callchain"
	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/wire"
)

// The kernel's and the runtimes' functions are known by how their names begin.
var (
	// schedulerFunctions lie between a switch and its reason. Those of interrupts are among them,
	// so that a preempted thread is shown in the function that it was running.
	schedulerFunctions = []string{
		"schedule", "io_schedule", "preempt_schedule", "cond_resched", "dynamic_cond_resched", "context_switch",
		"prepare_task_switch", "finish_task_switch", "switch_to", "perf_trace_", "do_perf_trace_", "traceiter_",
		"trace_sched_switch", "perf_event_task_sched_out", "perf_sw_event", "perf_tp_event",
		"exit_to_user_mode", "exit_to_usermode", "prepare_exit_to_usermode", "syscall_exit_to_user_mode",
		"irqentry_exit", "raw_irqentry_exit", "dynamic_irqentry_exit", "retint_", "do_notify_resume",
		"sysvec_", "asm_sysvec_", "common_interrupt", "asm_common_interrupt",
		"arm64_preempt_schedule_irq", "arm64_exit_to_user_mode", "el0_interrupt", "el0_irq", "el0t_64_irq",
		"el1_interrupt", "el1_irq", "el1h_64_irq",
	}
	interruptFunctions = []string{
		"sysvec_", "asm_sysvec_", "common_interrupt", "asm_common_interrupt", "do_IRQ", "handle_irq_event",
		"hrtimer_interrupt", "do_softirq", "handle_softirqs", "softirqentry_text_start", "irq_exit",
		"gic_handle_irq", "apic_timer_interrupt", "smp_apic_timer_interrupt",
	}
	// lockingFunctions do the waking on a program's behalf, and may be linked into it.
	lockingFunctions = []string{
		"pthread_", "lll_", "futex_", "gthread_", "GI_", "libc_", "new_sem_", "sem_post",
		"std::", "core::", "<std::", "<core::", "runtime.", "runtime/internal/", "internal/", "sync.", "syscall.",
	}
	runtimeLibraries = []string{"libstdc++", "libc++", "libgcc_s", "libgomp", "libomp"}
)

func hasAnyPrefix(name string, prefixes []string) bool {
	name = strings.TrimLeft(name, "_")
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// kernelFunction returns the name of the kernel's function that holds a frame's code, or "".
func kernelFunction(t *wire.Tables, id wire.FrameID) string {
	frame := t.Frame(id)
	if len(frame.Lines) == 0 || frame.Mode == wire.ModeUser {
		return ""
	}
	return t.Function(frame.Lines[len(frame.Lines)-1].Function).Name
}

// departure is what the stack at a switch tells.
type departure struct {
	stack wire.StackID // without the scheduler's frames
	state state
}

func departureOf(t *wire.Tables, stack wire.StackID) departure {
	d := departure{stack: stack}
	for ; d.stack != 0; d.stack = t.Caller(d.stack) {
		name := kernelFunction(t, t.Leaf(d.stack))
		switch {
		case name == "do_task_dead":
			d.state = dead
		case strings.HasPrefix(name, "io_schedule"):
			d.state = blocked
		case strings.Contains(name, "preempt_schedule"), strings.Contains(name, "cond_resched"):
			d.state = runnable
		}
		if !hasAnyPrefix(name, schedulerFunctions) || t.Caller(d.stack) == 0 {
			break
		}
	}
	return d
}

// origin is what the stack at a wakeup tells.
type origin struct {
	inInterrupt bool
	function    string // the innermost one of the waker's own program
}

func originOf(t *wire.Tables, stack wire.StackID) origin {
	var o origin
	for id := range t.Frames(stack) {
		if hasAnyPrefix(kernelFunction(t, id), interruptFunctions) {
			return origin{inInterrupt: true}
		}
		frame := t.Frame(id)
		object := t.MappedObject(frame.Mapping)
		if frame.Mode == wire.ModeKernel || callchain.InCLibrary(object.Path) ||
			hasAnyPrefix(path.Base(object.Path), runtimeLibraries) {
			continue
		}
		name := ownFunction(t, frame.Lines)
		if name != "" && !perfpath.IsLibrary(object.Path) {
			return origin{function: name}
		}
		if o.function == "" {
			o.function = name // it stands if the whole program is in libraries
		}
	}
	return o
}

func ownFunction(t *wire.Tables, lines []wire.Line) string {
	for _, line := range lines {
		if name := t.Function(line.Function).Name; !hasAnyPrefix(name, lockingFunctions) {
			return name
		}
	}
	return ""
}
