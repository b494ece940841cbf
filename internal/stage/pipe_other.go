//go:build !linux

package stage

import "os"

// widenPipe does nothing: only Linux lets a pipe be resized.
func widenPipe(*os.File) {}
