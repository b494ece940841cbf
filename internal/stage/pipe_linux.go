package stage

import (
	"os"

	"golang.org/x/sys/unix"
)

// widenPipe lets a pipe hold a whole block, so that its writer seldom waits for its reader.
func widenPipe(f *os.File) {
	if raw, err := f.SyscallConn(); err == nil {
		// It fails, harmlessly, on other files and past the user's quota.
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 1<<20) })
	}
}
