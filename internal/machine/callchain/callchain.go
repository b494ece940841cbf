// Package callchain tells whether a call chain that the kernel walked is whole.
//
// Neither perf.data nor perf's text says where a walk was given up. The evidence is the chain's
// length, which [AtLimit] weighs, and its outermost functions, which [StartsThread] knows by name.
package callchain

import (
	"math/bits"
	"path"
	"strings"
)

// Limits on the entries of a chain, not counting the markers between its modes.
const (
	// DefaultLimit is that of the sysctl kernel.perf_event_max_stack.
	DefaultLimit = 127
	// DeferredLimit is what fits the page in which the kernel keeps deferred user frames.
	DeferredLimit = 510
	// OffCPULimit is the depth that the BPF program of perf record --off-cpu asks for.
	OffCPULimit = 32
)

// AtLimit reports whether a chain has as many entries as the kernel allowed. A limit of 0 is unknown, as a
// recording does not hold the sysctl. It is then the default, or one of the round numbers that people raise it to.
func AtLimit(entries, limit int) bool {
	if limit > 0 {
		return entries == limit
	}
	if entries < DefaultLimit {
		return false
	}
	return entries%50 == 0 || entries%128 == 0 || bits.OnesCount(uint(entries+1)) == 1
}

// StartsThread reports whether a function is one with which a process, a thread or a coroutine begins.
func StartsThread(function string) bool {
	name, _, _ := strings.Cut(function, "@") // a symbol's version
	switch strings.TrimSuffix(name, ".abi0") {
	case "_start", "_dl_start_user", "__libc_start_main", "__libc_start_main_impl", "__libc_start_call_main",
		"libc_start_main_stage2", "__libc_init",
		"start_thread", "thread_start", "__start_thread", "clone", "__clone", "clone3", "__clone3", "__GI___clone3",
		"__start_context", "__startcontext", "make_fcontext",
		"runtime.goexit", "runtime.mstart", "runtime.rt0_go",
		"ret_from_fork", "ret_from_fork_asm":
		return true
	}
	return false
}

// Root tells whether a whole call chain may end in a frame.
type Root uint8

// The kinds of root.
const (
	NoRoot Root = iota
	// LikelyRoot is a nameless caller in the C library, or code that runs only as a process starts or ends.
	LikelyRoot
	ThreadStart
)

// RootAt returns the kind of a frame, given its function or "", and the path of its object.
func RootAt(function, file string, isCaller bool) Root {
	switch {
	case StartsThread(function):
		return ThreadStart
	case !InCLibrary(file):
		return NoRoot
	case function == "" && isCaller, strings.HasPrefix(path.Base(file), "ld-linux"),
		strings.HasSuffix(function, "execve"), strings.HasSuffix(function, "_exit"), function == "_Exit":
		return LikelyRoot
	}
	return NoRoot
}

// InCLibrary reports whether a path is that of the C library or the dynamic linker. Threads start in those,
// in functions that have neither frame pointers nor, as distributions ship them, names.
func InCLibrary(file string) bool {
	name := file[strings.LastIndexByte(file, '/')+1:]
	if !strings.HasPrefix(name, "l") {
		return false
	}
	for _, prefix := range [...]string{"libc.so", "libc-", "libpthread", "ld-", "ld.so"} {
		if strings.HasPrefix(name, prefix) && strings.Contains(name, ".so") {
			return true
		}
	}
	return false
}

// LackFramePointers ends the warning about stacks for which [MostlyBroken] holds.
const LackFramePointers = "lack callers, as the code keeps no frame pointers; build it with " +
	"-fno-omit-frame-pointer -mno-omit-leaf-frame-pointer, or record with --call-graph dwarf"

// MostlyBroken reports whether to warn of stacks that lack callers. Nearly every
// recording has a few, and a warning that always comes is never read.
func MostlyBroken(broken, whole uint64) bool {
	const tooFewToTell = 20
	return broken >= tooFewToTell && broken > whole
}
