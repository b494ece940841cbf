//go:build !linux

package spill

import (
	"errors"
	"io/fs"
	"os"
)

// OpenUnnamed fails: only Linux has files that are born without a name.
func OpenUnnamed(string, fs.FileMode) (*os.File, error) { return nil, errors.ErrUnsupported }

// Link fails, like [OpenUnnamed].
func Link(*os.File, string) error { return errors.ErrUnsupported }
