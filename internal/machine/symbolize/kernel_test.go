package symbolize_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/internal/machine/symbolize"
	"github.com/profpipe/profpipe/wire"
)

func at(offsets ...uint64) (frames []wire.Frame) {
	for _, offset := range offsets {
		frames = append(frames, wire.Frame{Offset: wire.Some(offset), Mode: wire.ModeKernel})
	}
	return frames
}

const kallsyms = `0000000000000000 A fixed_percpu_data
ffffffff9a000000 T _stext
ffffffff9a000000 T _text
ffffffff9a000100 T __memcpy
ffffffff9a000100 T memcpy
ffffffff9a000200 t local_helper
ffffffff9a000300 T _etext
ffffffff9a001000 D some_data
ffffffffc0402080 t nf_second	[nf_nat]
ffffffffc0402010 T nf_first	[nf_nat]
ffffffffc0400000 d nf_table	[nf_nat]
`

func TestKallsymsOfAnotherBoot(t *testing.T) {
	w := &workshop{t, t.TempDir()}
	t.Setenv("PERF_BUILDID_DIR", w.path("cache"))
	must(0, os.WriteFile(w.path("kallsyms"), []byte(kallsyms), 0o666))
	given := object.Options{Kallsyms: w.path("kallsyms")}
	kernel := recording{
		object:  wire.Object{Path: wire.KernelPath, Kind: wire.ObjectKernel, Anchor: "_text", BuildID: "aabbccdd"},
		mapping: wire.Mapping{Start: 0xffffffff81000000, Limit: 0xffffffff82000000}, frames: at(0x100, 0x2ff, 0x300, 0x1000),
	}
	const names = "memcpy local_helper ? ?"
	kernel.name(object.Options{}).expect(t, "? ? ? ?", "not the one that runs here", "--kallsyms FILE", "--vmlinux FILE")
	kernel.name(given).expect(t, names)

	other := kernel
	other.object.BuildID = "11223344"
	name(symbolize.Options{Search: given}, append(kernel.stream(), other.stream()...)).expect(t, names+" ? ? ? ?", "taken for another kernel")

	module := recording{object: wire.Object{Path: "[nf-nat]", Kind: wire.ObjectModule, BuildID: "55667788"}, frames: at(0, 0x10, 0x90, 0x1000)}
	module.name(given).expect(t, "? nf_first nf_second ?")
	module.name(object.Options{}).expect(t, "? ? ? ?", "module is not loaded here")

	hidden := recording{object: wire.Object{Path: wire.KernelPath, Kind: wire.ObjectKernel}, frames: at(0xffffffff9a000210)}
	hidden.name(object.Options{}).expect(t, "?", "kptr_restrict")
	hidden.name(given).expect(t, "local_helper")

	must(0, os.MkdirAll(w.path("cache/.build-id/aa/bbccdd"), 0o777))
	must(0, os.Rename(w.path("kallsyms"), w.path("cache/.build-id/aa/bbccdd/kallsyms")))
	kernel.name(object.Options{}).expect(t, names)
}

func TestVmlinux(t *testing.T) {
	w := newWorkshop(t, "gcc")
	w.run("gcc -O0 -g -nostdlib -static -no-pie -Wl,-e,schedule,--build-id,-Ttext=0x40000000 -o vmlinux kernel.c")
	text, read := w.symbol("vmlinux", "_text").Value, w.symbol("vmlinux", "vfs_read").Value
	r := recording{
		object: wire.Object{Path: wire.KernelPath, Kind: wire.ObjectKernel, Anchor: "_text", BuildID: w.recorded("vmlinux").BuildID},
		frames: at(read - text),
	}
	given := object.Options{Vmlinux: w.path("vmlinux")}
	check := func() {
		t.Helper()
		got := r.name(given)
		got.expect(t, "vfs_read")
		if !t.Failed() && got.chains[0][0].Line != 6 {
			t.Errorf("got %v, want line 6", got.chains)
		}
	}
	check()

	r.object.BuildID = strings.Repeat("ab", 20)
	r.name(given).expect(t, "?", "different build ID", "vmlinux was not used")

	// With bare addresses, only kallsyms can tell how far the kernel was moved.
	const moved = 0xffffffff9a000000
	r.object.BuildID, r.object.Anchor, r.frames = "", "", at(moved+read-text)
	r.name(given).expect(t, "?", "does not say where the kernel was loaded")
	given.Kallsyms = w.path("kallsyms")
	must(0, os.WriteFile(given.Kallsyms, fmt.Appendf(nil, "%x T _stext\n%x T vfs_read\n", uint64(moved), moved+read-text), 0o666))
	check()
}

func TestModuleFile(t *testing.T) {
	w := newWorkshop(t, "gcc", "ld")
	w.run("gcc -O0 -g -c kernel.c; ld -r --build-id -o nf-nat.ko kernel.o")
	read := w.symbol("nf-nat.ko", "vfs_read")
	unlikely := (read.Value + read.Size + 63) / 64 * 64 // .init.text, in between, takes no room
	r := recording{object: wire.Object{Path: "[nf_nat]", Kind: wire.ObjectModule}, frames: at(read.Value, unlikely)}
	given := object.Options{Binaries: []string{w.path("nf-nat.ko")}}
	r.name(given).expect(t, "vfs_read complain")
	r.object.BuildID = "aabbccdd"
	r.name(given).expect(t, "? ?", "different build ID")
}
