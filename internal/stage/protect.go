package stage

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/option"
)

// inputFile is a file that the command reads. No output may replace it, or show its content to more people.
type inputFile struct {
	fs.FileInfo
	name string
}

// inputFiles knows the files that a command was given, as arguments, as stdin or with flags.
type inputFiles struct {
	ofFlags []string
	found   []inputFile
	listed  bool

	readsPrograms bool
}

// watch returns the flags, changed so that those whose value is a FILE note it as an input.
func (f *inputFiles) watch(flags []option.Flag) []option.Flag {
	flags = slices.Clone(flags)
	for i, flag := range flags {
		f.readsPrograms = f.readsPrograms || flag.Name() == "binary"
		if strings.Contains(flag.Usage, "`FILE`") {
			flags[i].Set = func(path string) error {
				f.ofFlags = append(f.ofFlags, path)
				return flag.Set(path)
			}
		}
	}
	return flags
}

// maxFolderEntries bounds the walk of a folder that was given by mistake. One that perf made has a file for each CPU.
const maxFolderEntries = 10_000

// inputFiles lists the regular files and folders among the inputs. Whoever opens one that is missing reports that.
func (s *Stage) inputFiles() []inputFile {
	f := &s.files
	if !f.listed {
		f.listed = true
		for _, path := range s.Inputs() {
			f.addArgument(path)
		}
		for _, path := range f.ofFlags {
			f.add(path)
		}
	}
	return f.found
}

func (f *inputFiles) addArgument(path string) {
	if path == "-" {
		info, err := os.Stdin.Stat()
		if err == nil && info.Mode().IsRegular() {
			f.found = append(f.found, inputFile{info, "stdin"})
		}
		return
	}
	f.add(path)
	entries := 0
	// The final separator follows a link to a folder, and makes the walk of a file fail at once.
	_ = filepath.WalkDir(path+string(filepath.Separator), func(inner string, _ fs.DirEntry, err error) error {
		entries++
		if err != nil || entries > maxFolderEntries {
			return fs.SkipAll
		}
		f.add(inner)
		return nil
	})
}

func (f *inputFiles) add(path string) {
	info, err := os.Stat(path)
	if err == nil && (info.Mode().IsRegular() || info.IsDir()) {
		f.found = append(f.found, inputFile{info, path})
	}
}

// CheckOutput refuses an output that is also an input, by whatever name. A path of "" is stdout.
// Writing an output checks it too; this is for a command that has several.
func (s *Stage) CheckOutput(path string) error {
	output, err := os.Stat(path)
	name := path
	if path == "" {
		output, err = os.Stdout.Stat()
		name = "stdout"
	}
	if err != nil || !output.Mode().IsRegular() {
		return nil // nothing there could be harmed
	}
	for _, input := range s.inputFiles() {
		if os.SameFile(input.FileInfo, output) {
			return diag.Usagef("the output, %s, is also the input %s; write to another file", name, input.name)
		}
	}
	// A recording names its programs itself, so which of them are inputs shows only once it is read.
	if path != "" && s.files.readsPrograms && startsWith(path, elfMagic) {
		return diag.Usagef("the output, %s, is a program or library, which may be an input too; "+
			"write to another file, or remove it first", name)
	}
	return nil
}

const elfMagic = "\x7fELF"

// isOnlyInputStream reports whether path is a saved stream and the command's only input. A new
// stream may replace that, as `sort -o` allows, since it is moved there only when it is whole.
func (s *Stage) isOnlyInputStream(path string) bool {
	output, err := os.Stat(path)
	if err != nil || len(s.Inputs()) != 1 || isStdout(output) {
		return false
	}
	inputs := s.inputFiles()
	isOutput := func(input inputFile) bool { return os.SameFile(input.FileInfo, output) }
	if len(inputs) == 0 || !isOutput(inputs[0]) || slices.ContainsFunc(inputs[1:], isOutput) {
		return false
	}
	return startsWith(path, streamMagic)
}

func startsWith(path, magic string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	head := make([]byte, len(magic))
	_, err = file.ReadAt(head, 0)
	return err == nil && bytes.Equal(head, []byte(magic))
}

func isStdout(file fs.FileInfo) bool {
	stdout, err := os.Stdout.Stat()
	return err == nil && os.SameFile(file, stdout)
}

// The permissions of a file's group, and of everyone else.
const (
	groupMayRead, groupAccess   fs.FileMode = 0o040, 0o070
	othersMayRead, othersAccess fs.FileMode = 0o004, 0o007
)

// keepPrivate takes from a new file the permissions of all who may not read every input.
func (s *Stage) keepPrivate(file *os.File) error {
	created, err := file.Stat()
	if err != nil {
		return err
	}
	mode := created.Mode().Perm()
	for _, input := range s.inputFiles() {
		ofGroup, ofOthers := input.Mode()&groupMayRead != 0, input.Mode()&othersMayRead != 0
		if groupOf(input) != groupOf(created) {
			// The members of either group may be among the other file's others.
			ofGroup = ofGroup && ofOthers
			ofOthers = ofGroup
		}
		if !ofGroup {
			mode &^= groupAccess
		}
		if !ofOthers {
			mode &^= othersAccess
		}
	}
	if mode != created.Mode().Perm() {
		_ = file.Chmod(mode) // some file systems have no modes
	}
	return nil
}

func groupOf(file fs.FileInfo) uint32 {
	if stat, ok := file.Sys().(*syscall.Stat_t); ok {
		return stat.Gid
	}
	return 0
}
