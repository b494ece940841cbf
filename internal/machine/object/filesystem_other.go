//go:build !linux

package object

import "os"

func inodeGeneration(*os.File) (generation uint32, known bool) { return 0, false }

func isLayered(*os.File) bool { return false }
