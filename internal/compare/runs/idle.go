package runs

import (
	"strings"

	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/wire"
)

// activity is what a frame says of whether its CPU had work. The frame nearest
// to the leaf that says anything decides.
type activity uint8

const (
	silent     activity = iota
	idle                // and so is all that it calls
	idleAsLeaf          // a name too ordinary to speak for its callees
	interrupt           // real work, even on top of the idle loop
	// The next two are for frames that do not say whose code they are, as in most folded text.
	idleTask   // as the root of a stack, it shows the stack to be that of Linux's idle task
	idleInTask // idle in such a stack; elsewhere a program's own function of that name
)

func (o *Options) activityOf(s *callpath.Site, traits wire.Traits) activity {
	switch {
	case o.Idle != nil && o.Idle.MatchString(s.Name()), o.Idle == nil && s.Kind == wire.FrameIdle:
		return idle
	case o.Idle == nil && traits&wire.IRIXKernel != 0 && (s.Name() == "idle" || s.Name() == "checkRunq"):
		return idleAsLeaf
	case !s.InKernel() && callpath.ModeOf(s.Mode, s.Object) != wire.ModeUnknown:
		return silent
	}
	name, _, _ := strings.Cut(s.Function.Name, ".") // compilers add suffixes, and the kernel's own names have no dots
	switch {
	case isInterruptEntry(name):
		return interrupt
	case o.Idle != nil:
		return silent
	case isLinuxIdle(name) && s.InKernel():
		return idle
	case isIdleTask(name):
		return idleTask
	case isLinuxIdle(name):
		return idleInTask
	}
	return silent
}

// cpuState is what the frames of a stack say together, from its root down to one of them.
type cpuState struct {
	begun, inIdleTask bool
	inIdle            bool
	atIdleLeaf        bool
}

func (s cpuState) then(a activity) cpuState {
	switch a {
	case idle:
		s.inIdle = true
	case interrupt:
		s.inIdle = false
	case idleTask:
		s.inIdleTask = s.inIdleTask || !s.begun
	case idleInTask:
		s.inIdle = s.inIdle || s.inIdleTask
	case silent, idleAsLeaf:
	}
	s.begun, s.atIdleLeaf = true, a == idleAsLeaf
	return s
}

func (s cpuState) isIdle() bool { return s.inIdle || s.atIdleLeaf }

// isIdleTask reports whether a name is that of Linux's idle task, or of a function in which that starts.
func isIdleTask(name string) bool {
	switch name {
	case "swapper", "secondary_startup_64", "secondary_startup_64_no_verify", "common_startup_64", "start_secondary",
		"x86_64_start_kernel", "start_kernel", "rest_init", "cpu_startup_entry", "secondary_start_kernel",
		"__secondary_switched", "__primary_switched":
		return true
	}
	return strings.HasPrefix(name, "swapper/") || strings.HasPrefix(name, "swapper-0")
}

func isLinuxIdle(name string) bool {
	switch name {
	case "do_idle", "cpu_idle", "cpu_idle_loop", "cpu_idle_poll", "cpu_startup_entry", "cpuidle_idle_call",
		"cpuidle_enter", "cpuidle_enter_state", "default_idle", "default_idle_call", "arch_cpu_idle", "cpu_do_idle",
		"poll_idle", "mwait_idle", "mwait_idle_with_hints", "intel_idle", "intel_idle_irq", "intel_idle_ibrs",
		"intel_idle_xstate", "amd_e400_idle", "acpi_idle_enter", "acpi_idle_do_entry", "acpi_safe_halt", "io_idle",
		"acpi_processor_ffh_cstate_enter", "native_safe_halt", "pv_native_safe_halt", "arch_safe_halt",
		"xen_safe_halt", "xen_hypercall_sched_op", "psw_idle", "enabled_wait", "snooze_loop", "ppc64_runlatch_off",
		"pseries_dedicated_idle_sleep":
		return true
	}
	return false
}

func isInterruptEntry(name string) bool {
	switch name {
	case "asm_common_interrupt", "common_interrupt", "do_IRQ", "ret_from_intr", "apic_timer_interrupt",
		"smp_apic_timer_interrupt", "el1_interrupt", "el1_irq", "gic_handle_irq", "do_softirq", "__do_softirq",
		"handle_softirqs", "flush_smp_call_function_queue":
		return true
	}
	return strings.HasPrefix(name, "asm_sysvec_")
}
