package perfscript

import (
	"path"
	"strings"

	"github.com/profpipe/profpipe/wire"
)

// isKernelAddress holds for the kernels of x86-64 and arm64. The last page is left
// out, as a broken call chain is likelier to hold a small negative number.
func isKernelAddress(n uint64) bool { return n >= 0xffff_0000_0000_0000 && n < 0xffff_ffff_ffff_f000 }

// classifyObject tells what a path in the text stands for. Perf prints the file
// in which it found a kernel's symbols, where the stream has one name for it.
func classifyObject(name string, kernelAddress bool) (wire.Object, wire.Mode) {
	base := path.Base(name)
	module, isModule := moduleName(base)
	switch {
	case name == "" && kernelAddress:
		return wire.Object{}, wire.ModeKernel
	case name == "":
		return wire.Object{}, wire.ModeUnknown
	case strings.HasPrefix(name, "[guest.kernel"):
		return wire.Object{Path: name, Kind: wire.ObjectKernel}, wire.ModeGuestKernel
	case strings.HasPrefix(name, wire.KernelPath), name == "/proc/kcore",
		base == "vmlinux", strings.HasPrefix(base, "vmlinux-"), strings.HasPrefix(base, "vmlinux."):
		return wire.Object{Path: wire.KernelPath, Kind: wire.ObjectKernel}, wire.ModeKernel
	case isModule:
		return wire.Object{Path: module, Kind: wire.ObjectModule}, wire.ModeKernel
	case isUserArea(name):
		return wire.Object{Path: name}, wire.ModeUser
	case strings.HasPrefix(base, "perf-") && strings.HasSuffix(base, ".map"), strings.HasPrefix(name, "[JIT]"),
		strings.HasPrefix(base, "jitted-") && strings.HasSuffix(base, ".so"):
		return wire.Object{Path: name, Kind: wire.ObjectJIT}, wire.ModeUser
	case kernelAddress, strings.HasPrefix(name, "bpf_prog_"):
		return wire.Object{Path: name, Kind: wire.ObjectModule}, wire.ModeKernel
	}
	return wire.Object{Path: name}, wire.ModeUser
}

// moduleName turns "nf-nat.ko.xz" into "[nf_nat]".
func moduleName(base string) (string, bool) {
	for _, suffix := range [...]string{".ko", ".ko.gz", ".ko.xz", ".ko.zst", ".ko.debug"} {
		if name, ok := strings.CutSuffix(base, suffix); ok {
			return "[" + strings.ReplaceAll(name, "-", "_") + "]", true
		}
	}
	return "", false
}

// isUserArea holds for the pages of the kernel's that user code runs in.
func isUserArea(name string) bool { return name == "[vsyscall]" || name == "[vectors]" }

// hasFileOffsets reports whether perf maps the addresses of an object to offsets.
// It leaves alone those of anonymous memory.
func hasFileOffsets(o wire.Object) bool {
	switch {
	case o.Kind == wire.ObjectJIT:
		return strings.HasSuffix(o.Path, ".so")
	case o.Kind != wire.ObjectUser || o.Path == "":
		return false
	case o.Path[0] == '[':
		return strings.HasPrefix(o.Path, "[vdso")
	}
	for _, prefix := range [...]string{"//anon", "/dev/zero", "/anon_hugepage", "/SYSV"} {
		if strings.HasPrefix(o.Path, prefix) {
			return false
		}
	}
	return true
}

const (
	// No code lies this far into a shared library, and none is loaded below it.
	libraryLimit = 1 << 30
	// No code lies this far into any file.
	fileLimit = 1 << 32
)

func isLibrary(o wire.Object) bool {
	return strings.HasSuffix(o.Path, ".so") || strings.Contains(o.Path, ".so.")
}

// provesAddresses reports whether a number in a call chain shows that this
// version of perf prints addresses there, where most print offsets.
func provesAddresses(o wire.Object, n uint64) bool {
	return n >= libraryLimit && hasFileOffsets(o) && isLibrary(o)
}

// couldBeOffset reports whether a number in a call chain is taken for an offset, until the contrary is proved.
func couldBeOffset(o wire.Object, n uint64) bool {
	return n < fileLimit && hasFileOffsets(o) && !provesAddresses(o, n)
}
