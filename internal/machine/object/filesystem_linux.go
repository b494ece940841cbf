package object

import (
	"os"

	"golang.org/x/sys/unix"
)

func inodeGeneration(f *os.File) (generation uint32, known bool) {
	const getVersion = unix.FS_IOC_GETFLAGS&^0xff00 | 'v'<<8 // FS_IOC_GETVERSION differs only in this letter
	generation, err := unix.IoctlGetUint32(int(f.Fd()), getVersion)
	return generation, err == nil && generation != 0
}

// isLayered reports whether a file system shows stat other numbers than it shows perf:
// overlayfs gives the device of a layer, and btrfs and bcachefs that of a subvolume.
func isLayered(f *os.File) bool {
	var system unix.Statfs_t
	if unix.Fstatfs(int(f.Fd()), &system) != nil {
		return true
	}
	switch uint32(system.Type) {
	case unix.OVERLAYFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.BCACHEFS_SUPER_MAGIC:
		return true
	}
	return false
}
