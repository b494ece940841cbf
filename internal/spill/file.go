// Package spill keeps work within a memory budget by moving the excess to
// temporary files. [Tally] is the one mechanism by which every stage sums and sorts;
// package sortkey spells values for its paths, and package spool holds bytes that only have to wait.
package spill

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// Bytes is an amount of memory.
type Bytes int64

// Units of Bytes.
const (
	KiB Bytes = 1 << 10
	MiB Bytes = 1 << 20
	GiB Bytes = 1 << 30
)

// File is a temporary file with no name, so nothing is left of it however the
// process ends. Write appends, and ReadAt reads what was written.
type File struct {
	file *os.File
	size int64
}

// NewFile makes a File in TMPDIR.
func NewFile() (*File, error) {
	f, err := OpenUnnamed(os.TempDir(), 0o600)
	if err != nil {
		f, err = os.CreateTemp("", "profpipe-*")
		if err != nil {
			return nil, explain(err)
		}
		if err := os.Remove(f.Name()); err != nil {
			return nil, errors.Join(explain(err), f.Close())
		}
	}
	return &File{file: f}, nil
}

func explain(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot spill to %s: %w; set TMPDIR to a folder with room, or raise --memory", os.TempDir(), err)
}

func (f *File) Write(b []byte) (int, error) {
	n, err := f.file.Write(b)
	f.size += int64(n)
	if err != nil {
		err = explain(err)
	}
	return n, err
}

// ReadAt implements [io.ReaderAt].
func (f *File) ReadAt(b []byte, offset int64) (int, error) { return f.file.ReadAt(b, offset) }

// Size returns the number of bytes written.
func (f *File) Size() int64 { return f.size }

// Close frees the file's space. It does nothing on a nil File.
func (f *File) Close() {
	if f != nil {
		_ = f.file.Close() // nothing in it is wanted any more
	}
}
