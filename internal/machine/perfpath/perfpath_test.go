package perfpath_test

import (
	"testing"

	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/wire"
)

func TestClassify(t *testing.T) {
	const user, kernel = 0x401000, 0xffffffffc0001000
	image := wire.Object{Path: wire.KernelPath, Kind: wire.ObjectKernel}
	anchored := wire.Object{Path: wire.KernelPath, Kind: wire.ObjectKernel, Anchor: "_stext"}
	module := wire.Object{Path: "[nf_nat]", Kind: wire.ObjectModule}
	for _, c := range []struct {
		name    string
		address uint64
		want    wire.Object
		offsets bool
	}{
		{"[kernel.kallsyms]_stext", 0, anchored, false},
		{"/boot/vmlinux-6.1.0", kernel, image, false},
		{"/lib/modules/6.1.0/nf-nat.ko.xz", 0xbf000000, module, false},
		{"[nf_nat]", 0xc008000000010000, module, false},
		{"[vsyscall]", 0xffffffffff600000, wire.Object{Path: "[vsyscall]"}, false},
		{"[vdso]", user, wire.Object{Path: "[vdso]"}, true},
		{"/dev/zero (deleted)", user, wire.Object{Path: "/dev/zero (deleted)"}, false},
		{"/opt/vmlinuxer", user, wire.Object{Path: "/opt/vmlinuxer"}, true},
		{"/tmp/perf-7.map", user, wire.Object{Path: "/tmp/perf-7.map", Kind: wire.ObjectJIT}, false},
		{"/opt/jitted-7-1.so", user, wire.Object{Path: "/opt/jitted-7-1.so", Kind: wire.ObjectJIT}, true},
	} {
		got, _ := perfpath.Classify(c.name, perfpath.IsKernelAddress(c.address))
		if offsets := perfpath.HasFileOffsets(got); got != c.want || offsets != c.offsets {
			t.Errorf("%s: got %+v, with offsets %v; want %+v, %v", c.name, got, offsets, c.want, c.offsets)
		}
	}
}

func TestFileName(t *testing.T) {
	for _, name := range []string{"/opt/app", "/opt/app (deleted)", "/memfd:app (deleted)", "/memfd:./bin/app"} {
		if got := perfpath.FileName(name); got != "app" {
			t.Errorf("%s is called %q", name, got)
		}
	}
}
