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
	silent activity = iota
	idle
	idleAsLeaf // a name too ordinary to speak for its callees
	interrupt  // real work, even on top of the idle loop
)

func (o *Options) activityOf(s *callpath.Site) activity {
	name := strings.TrimSuffix(s.Function.Name, "_[k]")
	if o.Idle != nil && o.Idle.MatchString(s.Name()) {
		return idle
	}
	if s.Mode == wire.ModeUser {
		return silent
	}
	name, _, _ = strings.Cut(name, ".") // compilers add suffixes, and the kernels' own names have no dots
	switch {
	case isInterruptEntry(name):
		return interrupt
	case o.Idle != nil:
		return silent
	case s.Function.Name == "idle" || s.Function.Name == "checkRunq": // IRIX
		return idleAsLeaf
	case isLinuxIdle(name):
		return idle
	}
	return silent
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
