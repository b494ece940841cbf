package object

import (
	"encoding/binary"
	"fmt"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/profpipe/profpipe/internal/machine/perfpath"
)

// host is the running system. Each part is read when it is first needed.
type host struct {
	root     string // above /proc and /sys; only tests set it
	names    func() Origin
	kallsyms func() (*kallsyms, error)
	vdso     func() *File
}

func newHost(root string) *host {
	h := &host{root: root, names: sync.OnceValue(hostNames), vdso: sync.OnceValue(ownVDSO)}
	h.kallsyms = sync.OnceValues(func() (*kallsyms, error) { return readKallsyms(root + "/proc/kallsyms") })
	return h
}

func hostNames() Origin {
	var u unix.Utsname
	_ = unix.Uname(&u) // empty names match no recording
	text := unix.ByteSliceToString
	return Origin{Arch: text(u.Machine[:]), Release: text(u.Release[:]), Host: text(u.Nodename[:])}
}

// isForeign reports whether a recording says that it was made elsewhere.
func (h *host) isForeign(o Origin) bool {
	here := h.names()
	return o.Host != "" && o.Host != here.Host || o.Arch != "" && o.Arch != here.Arch
}

// runsKernelOf goes by names, for a recording without build IDs.
func (h *host) runsKernelOf(o Origin) bool {
	here := h.names()
	return o.Release != "" && o.Release == here.Release && (o.Arch == "" || o.Arch == here.Arch)
}

func (h *host) kernelBuildID() string { return buildIDInFile(h.root + "/sys/kernel/notes") }

func (h *host) moduleBuildID(name string) string {
	if strings.Contains(name, "/") {
		return ""
	}
	return buildIDInFile(h.root + "/sys/module/" + name + "/notes/.note.gnu.build-id")
}

func buildIDInFile(path string) string {
	return buildIDInNotes([]byte(ReadSmallFile(path)), binary.NativeEndian)
}

// ownVDSO returns the vdso that the kernel gave this process, or nil.
func ownVDSO() *File {
	for line := range strings.Lines(ReadSmallFile("/proc/self/maps")) {
		var start, limit int64
		if !strings.HasSuffix(line, " "+perfpath.VDSO+"\n") {
			continue
		}
		if _, err := fmt.Sscanf(line, "%x-%x", &start, &limit); err != nil {
			return nil
		}
		memory, err := OpenRegular("/proc/self/mem")
		if err != nil {
			return nil
		}
		image := make([]byte, limit-start)
		n, _ := memory.ReadAt(image, start)
		_ = memory.Close()
		f, _ := fileInMemory(perfpath.VDSO, image[:n])
		return f
	}
	return nil
}
