//go:build !linux

package stage

import "github.com/profpipe/profpipe/internal/spill"

func useHugePages(spill.Bytes) {}
