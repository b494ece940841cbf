package object

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/profpipe/profpipe/internal/diag/plaintext"
	"github.com/profpipe/profpipe/internal/machine/cache"
	"github.com/profpipe/profpipe/wire"
)

// Finder searches for the files of recorded objects, and keeps those that were used of late.
type Finder struct {
	options  Options
	host     *host
	cacheDir string // perf's build-ID cache, or ""

	binaries []*File
	used     map[*File]bool // of binaries
	vmlinux  *File
	kallsyms *kallsyms
	// kallsymsBuild is the kernel that kallsyms has named; the list itself does not say whose it is.
	kallsymsBuild string

	files     *cache.Map[string, opened]
	accepted  *cache.Map[wire.Object, *File] // by an Identifier
	lists     map[string]*kallsyms           // that perf saved, by path
	looseByID map[string][]string            // the files at the top of the debug folders
}

type opened struct {
	file *File
	err  error
}

// NewFinder returns a Finder, or an error if a file or folder named in the options cannot be used.
func NewFinder(o Options) (*Finder, error) {
	f := &Finder{
		options: o, host: newHost(""), cacheDir: os.Getenv("PERF_BUILDID_DIR"),
		used: map[*File]bool{}, lists: map[string]*kallsyms{},
		files: cache.NewMap[string, opened](cache.Objects), accepted: cache.NewMap[wire.Object, *File](cache.Objects),
	}
	if f.cacheDir == "" {
		if home, err := os.UserHomeDir(); err == nil {
			f.cacheDir = filepath.Join(home, ".debug")
		}
	}
	if err := f.openOptions(); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *Finder) openOptions() (err error) {
	o := f.options
	for _, path := range o.Binaries {
		file, err := f.open(path)
		if err != nil {
			return fmt.Errorf("--binary %s: %w", path, err)
		}
		f.binaries = append(f.binaries, file)
	}
	if err := checkFolder("--symfs", o.Symfs); err != nil {
		return err
	}
	for _, dir := range o.DebugDirs {
		if err := checkFolder("--debug-dir", dir); err != nil {
			return err
		}
	}
	if o.Vmlinux != "" {
		f.vmlinux, err = f.open(o.Vmlinux)
		if errors.Is(err, errNotELF) {
			return fmt.Errorf("--vmlinux %s: %w; a compressed vmlinuz has no symbols, "+
				"so use the kernel's debug package or --kallsyms", o.Vmlinux, err)
		} else if err != nil {
			return fmt.Errorf("--vmlinux %s: %w", o.Vmlinux, err)
		}
	}
	if o.Kallsyms != "" {
		text, err := os.Open(o.Kallsyms) // it may be a pipe
		if err == nil {
			f.kallsyms, err = parseKallsyms(plaintext.NewReader(text))
			_ = text.Close()
		}
		if err != nil {
			return fmt.Errorf("--kallsyms %s: %w", o.Kallsyms, withoutPath(err))
		}
		f.kallsyms.readModules(o.Kallsyms)
	}
	return nil
}

func checkFolder(flag, path string) error {
	if path == "" {
		return nil
	}
	info, err := os.Stat(path)
	if err == nil && !info.IsDir() {
		err = syscall.ENOTDIR
	}
	if err != nil {
		return fmt.Errorf("%s %s: %w", flag, path, withoutPath(err))
	}
	return nil
}

// Close closes the files that it keeps. The others close as their descriptors are needed.
func (f *Finder) Close() {
	f.accepted.Drain()
	for _, file := range f.binaries {
		file.Close()
	}
	for _, o := range f.files.Drain() {
		if o.file != nil {
			o.file.Close()
		}
	}
}

// UnusedBinaries returns the paths in [Options.Binaries] that stood in for no object.
func (f *Finder) UnusedBinaries() (paths []string) {
	for _, file := range f.binaries {
		if !f.used[file] {
			paths = append(paths, file.Path)
		}
	}
	return paths
}

func (f *Finder) open(path string) (*File, error) {
	o, known := f.files.Get(path)
	if i := slices.IndexFunc(f.binaries, func(given *File) bool { return given.Path == path }); i >= 0 && !known {
		o, known = opened{file: f.binaries[i]}, true
	}
	// A file changes when a live recording spans a rebuild.
	if known && (o.file == nil || o.file.disk.isUnchanged(os.Stat(path))) {
		return o.file, o.err
	}
	o.file, o.err = open(path)
	if isAbsent(o.err) {
		f.files.Delete(path)
	} else {
		f.files.Put(path, o, len(path)+o.file.HeldSize())
	}
	return o.file, o.err
}

// markUsed notes that a file stood in for an object. file may be nil.
func (f *Finder) markUsed(file *File) {
	if slices.Contains(f.binaries, file) {
		f.used[file] = true
	}
}

// acceptedFor returns the file that an Identifier has just taken for an object, or nil.
func (f *Finder) acceptedFor(o wire.Object) *File {
	file, _ := f.accepted.Get(o)
	return file
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
}

// under joins a root and a recorded path, which cannot climb out of it.
func under(root, path string) string { return filepath.Join(root, filepath.Clean("/"+path)) }

// perfIDLength is the number of digits to which perf cuts, or older versions pad, a build ID.
const perfIDLength = 40

// SameBuild reports whether a file's build ID is the recorded one.
func SameBuild(recorded, actual string) bool {
	if len(recorded) == perfIDLength && actual != "" {
		actual = (actual + strings.Repeat("0", perfIDLength))[:perfIDLength]
	}
	return recorded == actual
}

// spellings returns the names under which a build may be filed: none if the ID
// is not fit for a path, and also the shorter one if it may have been padded.
func spellings(id string) []string {
	if len(id) < 4 || len(id) > 128 || strings.Trim(id, "0123456789abcdef") != "" {
		return nil
	}
	for _, length := range []int{16, 32} {
		if len(id) == perfIDLength && strings.Trim(id[length:], "0") == "" {
			return []string{id[:length], id}
		}
	}
	return []string{id}
}

// byBuildID returns where a tree such as /usr/lib/debug files a build, once for each suffix.
func byBuildID(root, id string, suffixes ...string) (paths []string) {
	for _, id := range spellings(id) {
		for _, suffix := range suffixes {
			paths = append(paths, filepath.Join(root, ".build-id", id[:2], id[2:]+suffix))
		}
	}
	return paths
}

func (f *Finder) inCache(id string, suffixes ...string) []string {
	if f.cacheDir == "" {
		return nil
	}
	return byBuildID(f.cacheDir, id, suffixes...)
}

// loose returns the files of a build that lie, under any name, at the top of a debug folder.
func (f *Finder) loose(id string) (paths []string) {
	if f.looseByID == nil {
		f.looseByID = map[string][]string{}
		for _, dir := range f.options.DebugDirs {
			entries, _ := os.ReadDir(dir)
			for _, e := range entries {
				if file, err := open(filepath.Join(dir, e.Name())); err == nil {
					key := file.BuildID[:min(len(file.BuildID), perfIDLength)]
					f.looseByID[key] = append(f.looseByID[key], file.Path)
					file.Close()
				}
			}
		}
	}
	for _, id := range spellings(id[:min(len(id), perfIDLength)]) {
		paths = slices.Concat(paths, f.looseByID[id])
	}
	return paths
}

// fetch asks the last resort for an artifact of a build.
func (f *Finder) fetch(id, artifact string) []string {
	if ids := spellings(id); f.options.Fetch != nil && ids != nil {
		if path := f.options.Fetch(ids[0], artifact); path != "" {
			return []string{path}
		}
	}
	return nil
}
