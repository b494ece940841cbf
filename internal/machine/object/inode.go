package object

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/profpipe/profpipe/wire"
)

// Device joins the two numbers of a device, for [wire.FileID].
func Device(major, minor uint32) uint64 { return uint64(major)<<32 | uint64(minor) }

// inode is what the file system says of a file here.
type inode struct {
	wire.FileID
	// changed is the last time at which the content may have been written, or the file moved to its path.
	changed wire.Nanos
	layered bool // see isLayered
}

func inodeOf(handle *os.File) (inode, error) {
	var status unix.Stat_t
	if err := unix.Fstat(int(handle.Fd()), &status); err != nil {
		return inode{}, err
	}
	device := uint64(status.Dev) //nolint:unconvert // its type differs between systems
	n := inode{layered: isLayered(handle), changed: wire.Nanos(status.Mtim.Nano())}
	n.Device, n.Inode, n.Modified = Device(unix.Major(device), unix.Minor(device)), status.Ino, n.changed
	if generation, known := inodeGeneration(handle); known {
		n.Generation = uint64(generation)
	}
	// cp -p sets the time of modification back, but not that of the inode.
	// That also moves when links come and go, so it counts only for a file with one.
	if status.Nlink == 1 {
		n.changed = wire.Nanos(status.Ctim.Nano())
	}
	return n, nil
}

// is reports whether this is the very file that a recording describes.
func (n inode) is(recorded wire.FileID) bool {
	switch {
	case recorded.Inode == 0 || uint32(n.Inode) != uint32(recorded.Inode): // overlayfs may use the high bits
		return false
	case recorded.Modified != 0 && recorded.Modified != n.Modified:
		return false
	case recorded.Generation != 0 && n.Generation != 0:
		// This tells a new file that got its predecessor's inode, and holds if a reboot renumbers the device.
		return uint32(recorded.Generation) == uint32(n.Generation)
	}
	return recorded.Device == 0 || n.layered || recorded.Device == n.Device
}

// MayBeSameFile reports whether two mappings of a recording could be of one file. The containers
// of one image each have a device of their own, with major number 0, and the same inodes.
func MayBeSameFile(a, b wire.FileID) bool {
	sameGeneration := a.Generation == b.Generation || a.Generation == 0 || b.Generation == 0
	sameDevice := a.Device == b.Device || (a.Device|b.Device)>>32 == 0
	return a.Inode == b.Inode && sameGeneration && sameDevice
}
