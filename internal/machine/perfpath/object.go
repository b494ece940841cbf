package perfpath

import (
	"path"
	"strings"

	"github.com/profpipe/profpipe/wire"
)

// GuestKernel is the Path of the kernel of a virtual machine's guest.
const GuestKernel = "[guest.kernel.kallsyms]"

// IsKernelAddress reports whether an address lies where a 64-bit kernel keeps its code.
// The last page is left out, as a broken call chain is likelier to hold a small negative number.
func IsKernelAddress(address uint64) bool {
	const topOfMemory, lastPage = 0xffff_0000_0000_0000, 0xffff_ffff_ffff_f000 // x86-64, arm64 and RISC-V
	const powerPC, loongArch = 0xc00, 0x9000_0000
	return address >= topOfMemory && address < lastPage || address>>52 == powerPC || address>>32 == loongArch
}

// Classify returns the object that a name stands for, and the mode in which its code runs.
// inKernel says that the code is known to be the kernel's, as by its address.
//
// perf may print the file in which it found the symbols of a kernel or module,
// where the stream has one name for it, whatever the file.
func Classify(name string, inKernel bool) (wire.Object, wire.Mode) {
	switch {
	case name == "" && inKernel:
		return wire.Object{}, wire.ModeKernel
	case name == "":
		return wire.Object{}, wire.ModeUnknown
	case strings.HasPrefix(name, "[guest.kernel"):
		return wire.Object{Path: GuestKernel, Kind: wire.ObjectKernel, Anchor: anchorOf(name)}, wire.ModeGuestKernel
	case isModuleFile(name):
		return wire.Object{Path: "[" + ModuleName(name) + "]", Kind: wire.ObjectModule}, wire.ModeKernel
	case isKernelImage(name):
		return wire.Object{Path: wire.KernelPath, Kind: wire.ObjectKernel, Anchor: anchorOf(name)}, wire.ModeKernel
	case name == "[vsyscall]", name == "[vectors]": // pages of the kernel's in which user code runs
		return wire.Object{Path: name}, wire.ModeUser
	case isPerfMap(name), IsInjected(name):
		return wire.Object{Path: name, Kind: wire.ObjectJIT}, wire.ModeUser
	case inKernel, strings.HasPrefix(name, "bpf_prog_"):
		return wire.Object{Path: name, Kind: wire.ObjectModule}, wire.ModeKernel
	}
	return wire.Object{Path: name}, wire.ModeUser
}

// KernelObject is [Classify] for a mapping that perf recorded as the kernel's:
// whatever is not the kernel itself is a module.
func KernelObject(name string) wire.Object {
	o, _ := Classify(name, true)
	if o.Kind == wire.ObjectKernel {
		o.Path = wire.KernelPath
		return o
	}
	return wire.Object{Path: "[" + ModuleName(name) + "]", Kind: wire.ObjectModule}
}

func isKernelImage(name string) bool {
	if strings.HasPrefix(name, "[kernel.kallsyms") || name == "/proc/kcore" {
		return true
	}
	rest, found := strings.CutPrefix(path.Base(name), "vmlinux")
	rest = strings.TrimSuffix(rest, anchorOf(name))
	return found && (rest == "" || rest[0] == '-' || rest[0] == '.')
}

// anchorOf returns the symbol that perf appends to the name of a kernel, or "".
func anchorOf(name string) string {
	for _, anchor := range [...]string{"_text", "_stext"} {
		if strings.HasSuffix(strings.TrimSuffix(name, "]"), anchor) {
			return anchor
		}
	}
	return ""
}

func isModuleFile(name string) bool {
	for _, suffix := range [...]string{".ko", ".ko.gz", ".ko.xz", ".ko.zst", ".ko.debug"} {
		if strings.HasSuffix(name, suffix) {
			return true
		}
	}
	return false
}

// ModuleName returns the kernel's name for a module: "nf_nat" for "nf-nat.ko.xz" and for "[nf-nat]".
func ModuleName(name string) string {
	module, _, _ := strings.Cut(strings.Trim(path.Base(name), "[]"), ".ko")
	return strings.ReplaceAll(module, "-", "_")
}

// HasFileOffsets reports whether perf maps the addresses of an object to offsets in a file.
func HasFileOffsets(o wire.Object) bool {
	if o.Kind == wire.ObjectJIT {
		return IsInjected(o.Path)
	}
	return o.Kind == wire.ObjectUser && (IsFile(o.Path) || IsVDSO(o.Path))
}
