package object

import (
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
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
	return Origin{Arch: unix.ByteSliceToString(u.Machine[:]), Release: unix.ByteSliceToString(u.Release[:]), Host: unix.ByteSliceToString(u.Nodename[:])}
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
	notes, _ := os.ReadFile(path)
	return buildIDInNotes(notes, binary.NativeEndian)
}

// ownVDSO returns the vdso that the kernel gave this process, or nil.
func ownVDSO() *File {
	maps, _ := os.ReadFile("/proc/self/maps")
	for line := range strings.Lines(string(maps)) {
		var start, limit int64
		if !strings.HasSuffix(line, " "+vdsoPath+"\n") {
			continue
		}
		if _, err := fmt.Sscanf(line, "%x-%x", &start, &limit); err != nil {
			return nil
		}
		memory, err := os.Open("/proc/self/mem")
		if err != nil {
			return nil
		}
		image := make([]byte, limit-start)
		n, _ := memory.ReadAt(image, start)
		_ = memory.Close()
		f, _ := fileInMemory(vdsoPath, image[:n])
		return f
	}
	return nil
}

// isNewer reports whether f was written after the recording.
func (f *File) isNewer(o Origin) bool {
	return o.Ended != 0 && f.opened.ModTime().UnixNano() > int64(o.Ended)
}

// isInode reports whether f is the very file that was mapped.
func (f *File) isInode(o Origin) bool {
	var status unix.Stat_t
	// overlayfs may put a layer's number in the high bits.
	if f.disk == nil || unix.Fstat(int(f.disk.Fd()), &status) != nil || uint32(status.Ino) != uint32(o.Inode) {
		return false
	}
	generation, known := inodeGeneration(f.disk)
	return o.InodeGeneration == 0 || !known || generation == uint32(o.InodeGeneration)
}
