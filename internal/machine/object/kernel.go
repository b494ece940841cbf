package object

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/wire"
)

const giveKallsyms = "give a copy of the recorded machine's /proc/kallsyms with --kallsyms FILE"

// kernelSymbols is a kallsyms table, placed so that it names one kernel's or module's offsets.
type kernelSymbols struct {
	table *SymbolTable // nil if no list fits
	base  uint64       // the address in table of offset 0

	linkedBase wire.Opt[uint64] // the same in the ELF file
	placed     bool             // linkedBase was sought
}

// place returns the object's table in a list, and its base. That base makes up for
// KASLR, since offsets count from an anchor or from the start of a module.
func (b *Build) place(list *kallsyms) (*SymbolTable, uint64) {
	switch {
	case list == nil:
		return nil, 0
	case b.recorded.Kind == wire.ObjectModule:
		return b.placeModule(list)
	case b.recorded.Anchor == "":
		return list.kernel.table, 0
	}
	if base, ok := list.anchors[b.recorded.Anchor]; ok {
		return list.kernel.table, base
	}
	return nil, 0
}

func (b *Build) placeModule(list *kallsyms) (*SymbolTable, uint64) {
	module := list.modules["["+perfpath.ModuleName(b.recorded.Path)+"]"]
	if module == nil {
		return nil, 0
	}
	recorded := extent{b.Origin.Base, b.Origin.Size}
	kernel := b.Origin.KernelBase
	if kernel != 0 && kernel != list.anchors["_text"] && kernel != list.anchors["_stext"] {
		recorded = extent{} // the list is of another boot
	}
	base, known := module.base(recorded)
	if !known {
		b.refuse("give /proc/kallsyms of the recorded boot with --kallsyms FILE, or the .ko file with --binary FILE",
			"the list of symbols does not show where the module starts")
		return nil, 0
	}
	return module.table, base
}

// liveBuildID returns the build ID of the running kernel or module if that is the recorded one, or "".
func (b *Build) liveBuildID() string {
	if !b.isLive() {
		return ""
	}
	return b.hostBuildID()
}

func (b *Build) hostBuildID() string {
	if b.recorded.Kind == wire.ObjectModule {
		return b.finder.host.moduleBuildID(perfpath.ModuleName(b.recorded.Path))
	}
	return b.finder.host.kernelBuildID()
}

// isLive reports whether the recorded kernel or module runs here: by its
// build ID or, failing that, by release and address.
func (b *Build) isLive() bool {
	h := b.finder.host
	if b.recorded.BuildID != "" {
		return SameBuild(b.recorded.BuildID, b.hostBuildID())
	}
	if !h.runsKernelOf(b.Origin) || b.Origin.Base == 0 {
		return false
	}
	list, _ := h.kallsyms()
	table, base := b.place(list)
	return table != nil && base == b.Origin.Base
}

func (b *Build) kernelSymbols() *kernelSymbols {
	if b.kernel == nil {
		b.kernel = &kernelSymbols{}
		b.kernel.table, b.kernel.base = b.place(b.findKallsyms())
	}
	return b.kernel
}

func (b *Build) isUnanchored() bool {
	return b.recorded.Kind == wire.ObjectKernel && b.recorded.Anchor == ""
}

func (b *Build) findKallsyms() *kallsyms {
	f, id := b.finder, b.recorded.BuildID
	if table, _ := b.place(f.kallsyms); table != nil {
		if b.recorded.Kind == wire.ObjectModule || id == "" {
			return f.kallsyms
		}
		if f.kallsymsBuild == "" || f.kallsymsBuild == id {
			f.kallsymsBuild = id
			return f.kallsyms
		}
		b.refuse("name each kernel's recordings in a run of their own",
			"--kallsyms was taken for another kernel, with build ID %.12s", f.kallsymsBuild)
	} else if f.kallsyms != nil && b.recorded.Kind == wire.ObjectKernel {
		b.refuse(giveKallsyms, "%s lacks the symbol %s", f.options.Kallsyms, b.recorded.Anchor)
	}
	if list := f.savedKallsyms(b.Origin.Kallsyms); list != nil {
		return list
	}
	if b.isUnanchored() {
		b.refuse("record with kernel.kptr_restrict=0, or give /proc/kallsyms of the same boot with --kallsyms FILE",
			"the recording does not say where the kernel was loaded")
		return nil
	}
	if len(b.given()) > 0 && b.Binary().symbolTable(elf.SHT_SYMTAB) != nil {
		return nil
	}
	if list := f.cachedKallsyms(id); list != nil {
		return list
	}
	if !b.isLive() && (id != "" || !f.host.runsKernelOf(b.Origin)) {
		return nil
	}
	list, err := f.host.kallsyms()
	switch {
	case errors.Is(err, errHidden):
		b.refuse("run as root, set kernel.kptr_restrict=0, or give --kallsyms FILE",
			"kptr_restrict hides the addresses in /proc/kallsyms")
	case err != nil:
		b.refuse(giveKallsyms, "/proc/kallsyms cannot be used: %v", err)
	case b.isLive():
		return list
	}
	return nil
}

// cachedKallsyms returns the list that perf record saved for a kernel, or nil.
func (f *Finder) cachedKallsyms(id string) *kallsyms {
	if f.cacheDir == "" || spellings(id) == nil {
		return nil
	}
	for _, path := range append(f.inCache(id, "/kallsyms"), filepath.Join(f.cacheDir, wire.KernelPath, id)) {
		if list := f.savedKallsyms(path); list != nil {
			return list
		}
	}
	return nil
}

// savedKallsyms returns the list that perf may have saved at a path, or nil.
func (f *Finder) savedKallsyms(path string) *kallsyms {
	list, known := f.lists[path]
	if !known {
		list, _ = readKallsyms(path) // without it, the search goes on
		f.lists[path] = list
	}
	return list
}

func (b *Build) vmlinuxPaths() (paths []string) {
	release := b.Origin.Release
	if release == "" {
		return nil
	}
	for _, root := range []string{b.finder.options.Symfs, "/"} {
		for _, pattern := range []string{"/usr/lib/debug/boot/vmlinux-*", "/usr/lib/debug/lib/modules/*/vmlinux",
			"/boot/vmlinux-*", "/lib/modules/*/build/vmlinux"} {
			paths = append(paths, under(root, strings.Replace(pattern, "*", release, 1)))
		}
	}
	return paths
}

// kernelAddressOf returns an offset's address in vmlinux or in a module's file.
func (b *Build) kernelAddressOf(offset uint64) (uint64, bool) {
	if b.kernel == nil && b.Binary() == nil && b.Debug() == nil {
		return 0, false // with no need to read the kernel's list
	}
	k := b.kernelSymbols()
	if !k.placed {
		k.placed, k.linkedBase = true, b.linkedBase()
	}
	return k.linkedBase.Value + offset, k.linkedBase.Known
}

func (b *Build) linkedBase() (base wire.Opt[uint64]) {
	for _, find := range []func() *File{b.Binary, b.Debug} {
		switch file := find(); {
		case file == nil:
		case b.recorded.Kind == wire.ObjectModule:
			base.Known = file.ELF.Type == elf.ET_REL
		case !b.isUnanchored():
			base.Value, base.Known = file.addressOfSymbol(b.recorded.Anchor)
		case b.kernel.table != nil: // the user's kallsyms tells how far the kernel was moved
			loaded, listed := b.finder.kallsyms.anchors["_stext"]
			linked, defined := file.addressOfSymbol("_stext")
			base = wire.Opt[uint64]{Value: linked - loaded, Known: listed && defined}
		}
		if base.Known {
			break
		}
	}
	return base
}

// VmlinuxRefusal says why [Options.Vmlinux] was of no use to a kernel that was looked up, or returns "".
func (b *Build) VmlinuxRefusal() string {
	vmlinux, id := b.finder.vmlinux, b.recorded.BuildID
	switch {
	case b.recorded.Kind != wire.ObjectKernel || vmlinux == nil || b.kernel == nil:
	case id != "" && !SameBuild(id, vmlinux.BuildID):
		return fmt.Sprintf("it has build ID %.12s, and %.12s was recorded", cmp.Or(vmlinux.BuildID, "none"), id)
	case b.kernel.placed && !b.kernel.linkedBase.Known && b.isUnanchored():
		return "the recording does not say where the kernel was loaded; also give --kallsyms FILE, of the same boot"
	}
	return ""
}

func (b *Build) kernelProblem() Problem {
	const cure = giveKallsyms + ", or its image with --vmlinux FILE"
	switch k := b.kernelSymbols(); {
	case k.table != nil || k.linkedBase.Known:
		return Problem{}
	case b.refusal.Cure == giveBinary && b.recorded.Kind == wire.ObjectKernel:
		return Problem{b.refusal.Cause, cure}
	case b.refusal.Cause != "":
		return b.refusal
	case b.recorded.BuildID == "" && b.Origin.Release == "" && b.binary == nil:
		// Equal addresses prove little: without KASLR, different kernels share them.
		return Problem{
			"the recording does not say which kernel ran",
			"if it is the one that runs here, give --kallsyms /proc/kallsyms",
		}
	case b.recorded.Kind == wire.ObjectModule:
		return Problem{"the recorded module is not loaded here", giveKallsyms + ", or the .ko file with --binary FILE"}
	case b.binary != nil:
		return Problem{b.binary.Path + " is stripped", cure}
	}
	return Problem{"the recorded kernel is not the one that runs here", cure}
}
