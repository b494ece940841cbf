package object

import (
	"bytes"
	"debug/elf"
	"fmt"
	"hash/crc32"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/wire"
)

const (
	systemDebugDir = "/usr/lib/debug"
	giveBinary     = "give the recorded file with --binary FILE or --symfs DIR"
)

// Binary returns the object's own file, or nil. If only a separate debug file was given, it may be that.
func (b *Build) Binary() *File {
	if !b.binarySought {
		b.binarySought = true
		if b.recorded.BuildID != "" {
			b.binary = b.findByBuildID()
		} else {
			b.binary = b.findByName()
		}
		b.finder.markUsed(b.binary)
		if b.binary != nil && !b.inKernel() { // a kernel may be refused for other reasons than its file
			b.refusal = Problem{}
		}
	}
	return b.binary
}

func (b *Build) path() string { return perfpath.Undeleted(b.recorded.Path) }

// refuse keeps the first reason, which is that of the likeliest file.
func (b *Build) refuse(cure, format string, args ...any) {
	if b.refusal.Cause == "" {
		b.refusal = Problem{fmt.Sprintf(format, args...), cure}
	}
}

// open opens a file that should be the object's, and notes why if that fails.
func (b *Build) open(path string) *File {
	file, err := b.finder.open(path)
	if err != nil && !isAbsent(err) {
		b.refuse(giveBinary, "%s cannot be used: %v", path, err)
	}
	return file
}

// hasBuildID notes why not, if a file that should be of the build is not.
func (b *Build) hasBuildID(file *File, id string) bool {
	switch {
	case file == nil:
	case SameBuild(id, file.BuildID):
		return true
	case file.BuildID == "":
		b.refuse(giveBinary, "different build ID: %s has none, and %.12s was recorded", file.Path, id)
	default:
		b.refuse(giveBinary, "different build ID: %s has %.12s, and %.12s was recorded", file.Path, file.BuildID, id)
	}
	return false
}

// given returns the files of the command line that have the object's build ID or name.
func (b *Build) given() (files []*File) {
	f := b.finder
	if b.recorded.Kind == wire.ObjectKernel && f.vmlinux != nil {
		files = append(files, f.vmlinux)
	}
	// A perf.data lists its mappings, so there an address without one is in no file.
	unsaid := b.recorded.Path == "" && b.recorded.Kind == wire.ObjectUser && !b.Origin.Vetted
	for _, file := range f.binaries {
		name, wanted := perfpath.FileName(file.Path), perfpath.FileName(b.recorded.Path)
		if b.recorded.Kind == wire.ObjectModule {
			name, wanted = perfpath.ModuleName(name), perfpath.ModuleName(wanted)
		}
		hasBuildID := b.recorded.BuildID != "" && SameBuild(b.recorded.BuildID, file.BuildID)
		if hasBuildID || name == wanted || unsaid && len(f.binaries) == 1 {
			files = append(files, file)
		}
	}
	return files
}

// findThroughProcess returns the file as a process that still runs has it, perhaps in a container, or nil.
func (b *Build) findThroughProcess() *File {
	id := b.recorded.BuildID
	if id == "" && b.recorded.File.Inode == 0 {
		return nil
	}
	return b.finder.first(pathsThroughProcess(b.Origin.PID, b.recorded), func(file *File) bool {
		if id == "" {
			return b.isMapped(file)
		}
		return SameBuild(id, file.BuildID) && file.hasCode()
	})
}

// isMapped reports whether a file has the recorded inode, and the content that a reader found in it.
func (b *Build) isMapped(file *File) bool {
	return file != nil && file.inode.is(b.recorded.File) && (file.BuildID == "" || !b.Origin.Vetted)
}

func (b *Build) processRoot() string { return fmt.Sprintf("/proc/%d/root", b.Origin.PID) }

func (b *Build) findByBuildID() *File {
	f, id := b.finder, b.recorded.BuildID
	fits := func(file *File) bool { return b.hasBuildID(file, id) && (file.hasCode() || b.inKernel()) }
	for _, file := range b.given() {
		if fits(file) {
			return file
		}
	}
	if file := f.acceptedFor(b.recorded); file != nil && f.options.Symfs == "" { // --symfs may have an unstripped copy
		return file
	}
	if b.recorded.File.Inode != 0 || b.path() != b.recorded.Path { // what is at the path is at best a twin
		if file := b.findThroughProcess(); file != nil {
			return file
		}
	}
	var expected, possible []string
	switch {
	case b.recorded.Kind == wire.ObjectKernel:
		possible = b.vmlinuxPaths()
	case b.isVDSO():
		if own := f.host.vdso(); own != nil && SameBuild(id, own.BuildID) {
			return own
		}
	case perfpath.IsFile(b.path()):
		if f.options.Symfs != "" {
			expected = []string{under(f.options.Symfs, b.path())}
			possible = []string{under(f.options.Symfs, filepath.Base(b.path()))}
		}
		expected = append(expected, b.path())
	}
	for _, path := range expected {
		if file := b.open(path); fits(file) {
			return file
		}
	}
	if file := f.acceptedFor(b.recorded); file != nil {
		return file
	}
	if perfpath.IsFile(b.path()) {
		if file := b.findThroughProcess(); file != nil {
			return file
		}
	}
	possible = append(possible, f.inCache(id, "/elf", "/vdso", "")...)
	for _, dir := range b.debugDirs() {
		possible = append(possible, byBuildID(dir, id, "")...)
	}
	usable := func(file *File) bool { return SameBuild(id, file.BuildID) && (file.hasCode() || b.inKernel()) }
	if file := f.first(append(possible, f.loose(id)...), usable); file != nil || b.inKernel() {
		return file
	}
	return f.first(f.fetch(id, "executable"), usable)
}

// first returns the first of the files that exists and passes the test, or nil.
func (f *Finder) first(paths []string, test func(*File) bool) *File {
	for _, path := range paths {
		_, wasOpen := f.files.Get(path)
		file, _ := f.open(path)
		if file != nil && test(file) {
			return file
		}
		if file != nil && !wasOpen {
			file.Close()
			f.files.Delete(path)
		}
	}
	return nil
}

// findByName finds a file that has no recorded build ID. It trusts what the user gave, and a file
// at the recorded path unless the recording speaks against it.
func (b *Build) findByName() *File {
	f := b.finder
	if file := b.standIn(); file != nil {
		return file
	}
	switch {
	case b.recorded.Path == perfpath.VDSO:
		return b.ownVDSO()
	case b.inKernel() || !perfpath.IsFile(b.path()):
		return nil
	case f.acceptedFor(b.recorded) != nil:
		return f.acceptedFor(b.recorded)
	case f.options.Symfs != "" && b.recorded.File.Inode == 0:
		return nil
	}
	file := b.open(b.path())
	doubt := b.doubtOf(file)
	if file != nil && doubt == "" {
		return file
	}
	if doubt != "" {
		b.refuse(giveBinary, "no build ID was recorded for it, and %s", doubt)
	}
	return b.findThroughProcess()
}

// standIn returns the file that the user gave under the object's name or path, or nil.
func (b *Build) standIn() *File {
	files := b.given()
	if symfs := b.finder.options.Symfs; len(files) == 0 && symfs != "" && perfpath.IsFile(b.path()) {
		if file := b.open(under(symfs, b.path())); file != nil {
			files = append(files, file)
		}
	}
	if i := slices.IndexFunc(files, b.isMapped); i >= 0 {
		return files[i]
	}
	if b.Origin.Shared {
		b.refuse("record with --buildid-mmap",
			"several files had this path, and the recording does not say which build each was")
		return nil
	}
	files = slices.DeleteFunc(files, func(file *File) bool {
		return file.BuildID != "" && file.BuildID == b.Origin.Rival
	})
	if len(files) == 0 {
		return nil
	}
	return files[max(0, slices.IndexFunc(files, (*File).hasCode))]
}

// doubtOf says why the file at the recorded path, which may be nil, is not known to be the mapped one, or returns "".
func (b *Build) doubtOf(file *File) string {
	switch {
	case file == nil && b.recorded.Displaced:
		return "another file took its path while perf recorded"
	case file == nil:
		return ""
	case b.recorded.Displaced, b.recorded.File.Inode != 0 && !b.isMapped(file):
		return "the file here is not the one that was mapped, or has been written since"
	case b.recorded.File.Inode != 0:
		return ""
	case b.path() != b.recorded.Path:
		return "the file that was mapped has been replaced"
	case b.finder.host.isForeign(b.Origin):
		return "the recording is from another machine"
	case b.Origin.Vetted && file.BuildID != "":
		return "prof-read did not take the file here for the one that was mapped"
	}
	return ""
}

// ownVDSO returns this process's vdso if the recorded process had the same, or nil.
func (b *Build) ownVDSO() *File {
	const low32 = 1 << 32 // a 32-bit process has another vdso
	host, origin := b.finder.host, b.Origin
	own := host.vdso()
	if own == nil || !host.runsKernelOf(origin) || origin.Vetted {
		return nil
	}
	if origin.Base != 0 && origin.Base < low32 && own.ELF.Class != elf.ELFCLASS32 {
		return nil
	}
	return own
}

func (b *Build) debugDirs() []string {
	dirs := slices.Clone(b.finder.options.DebugDirs)
	if symfs := b.finder.options.Symfs; symfs != "" {
		dirs = append(dirs, under(symfs, systemDebugDir))
	}
	dirs = append(dirs, systemDebugDir)
	if b.Origin.PID > 0 {
		dirs = append(dirs, under(b.processRoot(), systemDebugDir))
	}
	return dirs
}

// HasDWARF reports whether the file has debug information. f may be nil.
func (f *File) HasDWARF() bool { return f != nil && f.Section(".debug_info") != nil }

// Debug returns the separate debug file, or nil if there is none or the binary has its own DWARF.
func (b *Build) Debug() *File {
	if !b.debugSought {
		b.debugSought = true
		if !b.Binary().HasDWARF() {
			b.findDebug()
		}
	}
	return b.debug
}

// findDebug looks for a file with DWARF, and makes do with one that has only symbols.
func (b *Build) findDebug() {
	f, id := b.finder, b.BuildID()
	link, checksum := b.binary.debugLink()
	if b.binary != nil {
		id = b.binary.BuildID
	}
	if id == "" && link == "" {
		return
	}
	// take reports whether the search is over.
	take := func(file *File) bool {
		switch {
		case file == nil || file == b.binary:
			return false
		case id != "" && !SameBuild(id, file.BuildID), id == "" && file.checksum() != checksum:
			if b.binary != nil && filepath.Base(file.Path) == link {
				b.refuse("", "%s is of a different build", file.Path)
			}
			return false
		case file.HasDWARF(), b.debug == nil && file.ELF.SectionByType(elf.SHT_SYMTAB) != nil:
			b.debug = file
		}
		return b.debug.HasDWARF()
	}
	takeAny := func(paths []string) bool {
		return slices.ContainsFunc(paths, func(path string) bool {
			file, _ := f.open(path)
			return take(file)
		})
	}
	_ = slices.ContainsFunc(f.binaries, take) || takeAny(b.debugPaths(id, link)) || takeAny(f.loose(id)) ||
		takeAny(f.fetch(id, "debuginfo"))
	if b.debug != nil {
		f.markUsed(b.debug)
	}
}

func (b *Build) debugPaths(id, link string) (paths []string) {
	var relative []string // to a debug folder
	if path := b.path(); perfpath.IsFile(path) {
		relative = []string{path + ".debug", path, strings.TrimPrefix(path, "/usr")}
		if link != "" {
			relative = append(relative, filepath.Join(filepath.Dir(path), link), link)
		}
	}
	for _, dir := range b.debugDirs() {
		paths = append(paths, byBuildID(dir, id, ".debug")...)
		for _, path := range relative {
			paths = append(paths, under(dir, path))
		}
	}
	if link != "" {
		for _, dir := range []string{filepath.Dir(b.binary.Path), filepath.Dir(b.path())} {
			paths = append(paths, filepath.Join(dir, link), filepath.Join(dir, ".debug", link))
		}
	}
	if b.binary != nil && perfpath.IsFile(b.path()) {
		paths = append(paths, b.path()) // it may be richer than a --binary
	}
	return append(paths, b.finder.inCache(id, "/debug", "/elf")...)
}

// debugLink returns the name and checksum of the debug file that .gnu_debuglink gives, or "". f may be nil.
func (f *File) debugLink() (name string, checksum uint32) {
	if f == nil {
		return "", 0
	}
	data := f.Section(".gnu_debuglink").All()
	text, _, _ := bytes.Cut(data, []byte{0})
	at := alignUp(uint64(len(text))+1, 4)
	if len(text) == 0 || at+4 > uint64(len(data)) {
		return "", 0
	}
	return filepath.Base(string(text)), f.ELF.ByteOrder.Uint32(data[at:])
}

func (f *File) checksum() uint32 {
	sum := crc32.NewIEEE()
	// a short read gives a sum that does not match
	_, _ = io.Copy(sum, io.NewSectionReader(f.content, 0, f.content.Size()))
	return sum.Sum32()
}
