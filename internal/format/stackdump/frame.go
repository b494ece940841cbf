package stackdump

import (
	"slices"
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/internal/format/framemark"
	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/wire"
)

// frame is a line of a stack, taken apart.
type frame struct {
	name, object string
	address      wire.Opt[uint64]
	mode         wire.Mode
	missed       bool // it stands for frames that BCC could not get
}

// parseFrame takes "name+12", "module`name+0x1c", "name [object]", "address name+12 (object)" and "0x1234".
func parseFrame(text string) frame {
	f := frame{name: text, missed: text == "[Missed User Stack]" || text == "[Missed Kernel Stack]"}
	f.cutAddress()
	f.cutObject()
	marked := framemark.Parse(f.name)
	f.name, f.mode = marked.Name, marked.Mode
	if digits, isHex := strings.CutPrefix(f.name, "0x"); isHex && !f.address.Known {
		address, err := strconv.ParseUint(digits, 16, 64)
		if err == nil {
			f.address = wire.Some(address)
		}
	}
	if f.name == callpath.Unknown {
		f.name = ""
	}
	return f
}

// cutAddress takes off the address that bpftrace's perf mode and BCC's -v put first.
func (f *frame) cutAddress() {
	const shortest = 5 // so that a word such as "add" is none
	digits, rest, found := strings.Cut(f.name, " ")
	digits = strings.TrimPrefix(digits, "0x")
	if !found || len(digits) < shortest {
		return
	}
	if address, err := strconv.ParseUint(digits, 16, 64); err == nil {
		f.name, f.address = strings.TrimSpace(rest), wire.Some(address)
	}
}

func (f *frame) cutObject() {
	if module, name, found := strings.Cut(f.name, "`"); found {
		f.object, f.name = module, name
		return
	}
	// C++ names end in brackets too, but have no path there, nor a space before any but "[clone".
	for _, opening := range [...]string{" (/", " ([", " ["} {
		start := strings.LastIndex(f.name, opening)
		closing := ")"
		if opening == " [" {
			closing = "]"
		}
		if start <= 0 || !strings.HasSuffix(f.name, closing) {
			continue
		}
		object := f.name[start+len(" (") : len(f.name)-1]
		if opening == " [" && strings.Contains(object, " ") {
			return
		}
		f.name = f.name[:start]
		if object != callpath.Unknown && object != "unknown" {
			f.object = object
		}
		return
	}
}

// isSurelyKernel reports whether a frame is in a kernel, and with it all that it has called.
// Linux's stacks do not say, but each begins in one of a few functions.
func (f *frame) isSurelyKernel() bool {
	switch f.object {
	case "unix", "genunix", "kernel", "mach_kernel", "vmlinux", wire.KernelPath:
		return true
	case "":
	default:
		return strings.HasPrefix(f.object, "kernel.release") || strings.HasPrefix(f.object, "kernel.development")
	}
	return f.mode == wire.ModeKernel || f.name == "[Missed Kernel Stack]" ||
		perfpath.IsKernelAddress(f.address.Value) ||
		slices.ContainsFunc(linuxEntries[:], func(prefix string) bool { return strings.HasPrefix(f.name, prefix) })
}

// linuxEntries begin the names of the ways into Linux, and of the roots of its own threads.
var linuxEntries = [...]string{
	"entry_SYSCALL", "entry_SYSENTER", "entry_INT80", "do_syscall_64", "system_call_fastpath", "ret_from_fork",
	"asm_exc_", "asm_sysvec_", "asm_common_interrupt", "ret_from_intr", "apic_timer_interrupt", "page_fault",
	"secondary_startup_64", "common_startup_64", "start_secondary", "start_kernel", "cpu_startup_entry",
	"el0t_64_", "el0_sync", "el0_svc", "__secondary_switched", "__primary_switched",
}

// joinStacks returns the frames of a record's stacks from the leaf, with the kernel's first, whatever the key's order.
func joinStacks(stacks [][]string) []frame {
	var kernel, rest []frame
	hasWaker := slices.ContainsFunc(stacks, func(s []string) bool { return len(s) == 1 && s[0] == wakeDelimiter })
	for _, stack := range stacks {
		frames := make([]frame, len(stack))
		kernelFrames := 0
		for i, text := range stack {
			frames[i] = parseFrame(text)
			if frames[i].isSurelyKernel() {
				kernelFrames = i + 1
			}
		}
		if kernelFrames > 0 && strings.Contains(stack[kernelFrames-1], "`") {
			kernelFrames = len(frames) // DTrace never mixes the two in one stack
		}
		if !hasWaker { // whose stack is printed from its root
			for i := range frames[:kernelFrames] {
				frames[i].mode = wire.ModeKernel
			}
		}
		if kernelFrames > 0 && !hasWaker {
			kernel = append(kernel, frames...)
		} else {
			rest = append(rest, frames...)
		}
	}
	return append(kernel, rest...)
}

func (f *frame) define(out *wire.Writer) wire.FrameID {
	object := wire.Object{Path: f.object}
	if f.mode == wire.ModeKernel {
		object.Kind = wire.ObjectKernel
		if f.object == "" || f.object == "kernel" && f.address.Known {
			object.Path = wire.KernelPath
		}
	}
	defined := wire.Frame{Mapping: out.AddMapping(wire.Mapping{Object: out.AddObject(object)}), Mode: f.mode}
	defined.Address = f.address
	if f.name != "" {
		defined.Lines = []wire.Line{{Function: out.AddFunction(wire.Function{Name: f.name})}}
	}
	return out.AddFrame(defined)
}
