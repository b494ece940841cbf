package spill

import (
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// OpenUnnamed makes a file in dir that has no name until [Link] gives it one.
// It fails on file systems that cannot do that.
func OpenUnnamed(dir string, mode fs.FileMode) (*os.File, error) {
	f, err := os.OpenFile(dir, os.O_RDWR|unix.O_TMPFILE, mode)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(procPath(f)); err != nil { // Link needs /proc
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

// Link gives a file from [OpenUnnamed] a name, which must not be in use.
func Link(f *os.File, path string) error {
	return unix.Linkat(unix.AT_FDCWD, procPath(f), unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW)
}

func procPath(f *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(f.Fd())) }
