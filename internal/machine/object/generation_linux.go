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
