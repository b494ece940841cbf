// Package perfpath knows the names that Linux and perf give to mappings. It tells
// files from anonymous memory, and the kernel and its modules from user code, so
// that every reader makes the same object of the same name.
package perfpath

import (
	"path"
	"slices"
	"strings"
)

const (
	// Deleted is what the kernel appends to the path of a file that has been unlinked or replaced.
	Deleted = " (deleted)"
	// VDSO is the name of the library that the kernel maps into every process.
	VDSO = "[vdso]"

	memfdPrefix = "/memfd:"
)

// anonymousPrefixes begin the names of memory that has no file, though some look like paths.
var anonymousPrefixes = []string{
	"//anon", "/dev/zero", "/anon_hugepage", "/SYSV", "[stack", "[heap]", "[anon:", "[anon_shmem:",
}

// IsAnonymous reports whether a name is that of memory which has no file.
func IsAnonymous(name string) bool {
	return slices.ContainsFunc(anonymousPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// IsFile reports whether a name could be a file's, unlike [vdso], //anon or /dev/zero.
func IsFile(name string) bool {
	return name != "" && name[0] != '[' && !strings.HasPrefix(name, "//") && !IsAnonymous(name)
}

// IsMemfd reports whether a name is that of a file which lives only in memory.
func IsMemfd(name string) bool { return strings.HasPrefix(name, memfdPrefix) }

// IsVDSO reports whether a name is that of a vdso, of any word size.
func IsVDSO(name string) bool { return strings.HasPrefix(name, "[vdso") }

// Undeleted returns the path that a file had before it was unlinked.
func Undeleted(name string) string { return strings.TrimSuffix(name, Deleted) }

// FileName returns what a user calls a mapped file: "app" for "/opt/app (deleted)" and for "/memfd:app".
func FileName(name string) string { return path.Base(strings.TrimPrefix(Undeleted(name), memfdPrefix)) }

// IsLibrary reports whether a file is named as shared libraries are.
func IsLibrary(name string) bool { return strings.Contains(FileName(name)+".", ".so.") }

// IsProgram reports whether a name is that of a file, and neither a library's nor a perf map's.
func IsProgram(name string) bool {
	return IsFile(name) && !IsLibrary(name) && !strings.HasSuffix(FileName(name), ".map")
}

// IsInjected reports whether a file is one that perf inject --jit wrote for a compiled function.
func IsInjected(name string) bool {
	base := path.Base(name)
	return strings.HasPrefix(base, "jitted-") && strings.HasSuffix(base, ".so")
}

func isPerfMap(name string) bool {
	base := path.Base(name)
	return strings.HasPrefix(base, "perf-") && strings.HasSuffix(base, ".map") || strings.HasPrefix(name, "[JIT]")
}
