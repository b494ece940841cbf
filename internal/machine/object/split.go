package object

import (
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/machine/perfpath"
)

// Files of split DWARF have no build ID, so these searches yield whatever they find,
// and the reader of DWARF tells the right file by the IDs of its units.

// SplitPackages yields the files that may be the .dwp of a debug file, or of a binary with its own DWARF.
func (b *Build) SplitPackages(debug *File) iter.Seq[*File] {
	return func(yield func(*File) bool) {
		var paths []string
		for _, owner := range b.ownPaths(debug) {
			for _, path := range []string{owner + ".dwp", strings.TrimSuffix(owner, ".debug") + ".dwp"} {
				paths = append(paths, b.placesFor(path)...)
			}
		}
		for _, dir := range b.debugDirs() {
			paths = append(paths, byBuildID(dir, debug.BuildID, ".dwp")...)
		}
		openEach(paths, yield)
	}
}

// SplitFiles yields the files that may be a .dwo, which was written under a name in the compiler's folder.
// Where the build tree has moved, it may lie in the same place relative to the binary or to a folder above that.
func (b *Build) SplitFiles(debug *File, name, folder string) iter.Seq[*File] {
	return func(yield func(*File) bool) {
		written := name
		if !filepath.IsAbs(name) {
			written = filepath.Join(folder, name)
		}
		paths := b.placesFor(written)
		folders := b.debugDirs()
		for _, owner := range b.ownPaths(debug) {
			beside := filepath.Dir(owner)
			folders = append(folders, beside, filepath.Dir(beside), filepath.Dir(filepath.Dir(beside)))
		}
		steps := strings.Split(filepath.Clean("/"+written), "/")
		for first := 1; first < len(steps); first++ {
			for _, dir := range folders {
				paths = append(paths, filepath.Join(dir, filepath.Join(steps[first:]...)))
			}
		}
		openEach(paths, yield)
	}
}

// ownPaths returns the paths of the build's files, here and as recorded.
func (b *Build) ownPaths(debug *File) []string {
	paths := []string{debug.Path}
	if b.binary != nil {
		paths = append(paths, b.binary.Path)
	}
	if perfpath.IsFile(b.path()) {
		paths = append(paths, b.path())
	}
	for _, path := range paths {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			paths = append(paths, resolved)
		}
	}
	return slices.Compact(paths)
}

// placesFor returns where a file of the recorded machine may be.
func (b *Build) placesFor(path string) []string {
	paths := []string{path}
	if symfs := b.finder.options.Symfs; symfs != "" {
		paths = append(paths, under(symfs, path))
	}
	if b.Origin.PID > 0 {
		paths = append(paths, under(b.processRoot(), path))
	}
	for _, dir := range b.debugDirs() {
		paths = append(paths, under(dir, path), under(dir, filepath.Base(path)))
	}
	return paths
}

// openEach yields each ELF file among the paths once.
func openEach(paths []string, yield func(*File) bool) {
	tried := map[string]bool{}
	for _, path := range paths {
		if tried[path] {
			continue
		}
		tried[path] = true
		if file, err := Open(path); err == nil && !yield(file) {
			return
		}
	}
}
