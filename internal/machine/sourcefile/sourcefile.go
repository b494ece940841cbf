// Package sourcefile finds and reads the source files that a profile names.
//
// A path in a profile is untrusted, so only regular text files of a bounded size
// are read. A file that is known to differ from the one compiled is refused.
package sourcefile

import (
	"bytes"
	"crypto/md5"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/profpipe/profpipe/internal/diag/plaintext"
	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/wire"
)

// largest leaves room for an amalgamation such as SQLite's, which has 9 MB.
const largest = 16 << 20

// Search says where to look for a file, beside its recorded path.
type Search struct {
	Maps []Map
	Dirs []string // under which any tail of the path is tried, the longest first
	// Fetch, if set, is the last resort. It returns the path of a local copy of a build's file, or "".
	Fetch func(buildID, path string) string
}

// Map replaces the folder at the start of a path.
type Map struct{ Old, New string }

// Wanted is what is known of the file that was compiled.
type Wanted struct {
	Path     string
	BuildID  string
	Checksum wire.Opt[[md5.Size]byte] // from DWARF 5
	LastLine uint32                   // the file has at least so many
}

// File is a text file.
type File struct {
	Path  string // at which it was found
	lines [][]byte
}

// Line returns the text of a line, counted from 1, or false if the file has no such line. f may be nil.
func (f *File) Line(number uint32) (string, bool) {
	if f == nil || number == 0 || int(number) > len(f.lines) {
		return "", false
	}
	return string(f.lines[number-1]), true
}

// ErrNotFound is the error for a file that is at none of the places where it was sought.
var ErrNotFound = errors.New("not found; give its folder with --source-dir DIR or --source-map OLD=NEW")

// Find returns the first file that may be the wanted one. Failing that, it says why the first that exists is not.
func (s *Search) Find(wanted Wanted) (*File, error) {
	refusal := ErrNotFound
	try := func(path string) *File {
		file, err := read(path, wanted)
		isAbsent := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
		if err != nil && !isAbsent && errors.Is(refusal, ErrNotFound) {
			refusal = err
			if path != wanted.Path {
				refusal = fmt.Errorf("%s: %w", path, err)
			}
		}
		return file
	}
	for _, path := range s.candidates(wanted.Path) {
		if file := try(path); file != nil {
			return file, nil
		}
	}
	if s.Fetch != nil && wanted.BuildID != "" {
		if file := try(s.Fetch(wanted.BuildID, wanted.Path)); file != nil {
			return file, nil
		}
	}
	return nil, refusal
}

// candidates puts the whole recorded path before a mere tail of it, which may be that of another file.
func (s *Search) candidates(recorded string) []string {
	var paths []string
	recorded = filepath.Clean(recorded)
	for _, m := range s.Maps {
		if rest, err := filepath.Rel(m.Old, recorded); err == nil && filepath.IsLocal(rest) {
			paths = append(paths, filepath.Join(m.New, rest))
		}
	}
	paths = append(paths, recorded)
	// With a root before it, no ".." is left to climb out of a folder.
	for tail := filepath.Clean("/" + recorded)[1:]; tail != ""; _, tail, _ = strings.Cut(tail, "/") {
		for _, dir := range s.Dirs {
			paths = append(paths, filepath.Join(dir, tail))
		}
	}
	return paths
}

func read(path string, wanted Wanted) (*File, error) {
	content, err := readRegular(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, pathErr.Err
	} else if err != nil {
		return nil, err
	}
	if wanted.Checksum.Known && md5.Sum(content) != wanted.Checksum.Value {
		return nil, errors.New("differs from the file that was compiled, by its checksum")
	}
	text := plaintext.Bytes(content)
	if len(text) == 0 || bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("not a text file")
	}
	lines := bytes.Split(bytes.TrimSuffix(text, []byte("\n")), []byte("\n"))
	if len(lines) < int(wanted.LastLine) && !wanted.Checksum.Known {
		return nil, fmt.Errorf("differs from the file that was compiled, as it has no line %d", wanted.LastLine)
	}
	return &File{Path: path, lines: lines}, nil
}

// readRegular reads no more than the file's stated size. The files of /proc pass for regular ones, but state none.
func readRegular(path string) ([]byte, error) {
	file, err := object.OpenRegular(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > largest {
		return nil, fmt.Errorf("larger than %d MiB", largest>>20)
	}
	content := make([]byte, info.Size())
	_, err = io.ReadFull(file, content)
	return content, err
}
