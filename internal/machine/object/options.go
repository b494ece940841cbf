package object

import "github.com/profpipe/profpipe/wire"

// Options says where to look for the objects of a recording, beside their recorded paths.
type Options struct {
	Binaries  []string // files that stand in for objects: by build ID, else by name
	Symfs     string   // a copy of the recorded machine's root
	DebugDirs []string // folders of separate debug files
	Kallsyms  string   // a copy of the recorded kernel's /proc/kallsyms
	Vmlinux   string
	// Fetch, if set, is the last resort. It returns the path of a local copy of
	// a build's "debuginfo" or "executable", or "".
	Fetch func(buildID, artifact string) string
}

// Origin is what a recording says of an object beside its path and build ID.
// Zero values are unknown.
type Origin struct {
	// PID is a process that mapped the file. If it still runs, the file is also sought under its root.
	PID wire.PID
	// Shared says that the recording has several unknown files at the path, so no one file can stand in by its name.
	Shared bool
	// Rival is the build ID of another file that the recording has at the path.
	Rival string
	// Vetted says that a reader has looked for the file, and would have
	// recorded its build ID had it been the right one.
	Vetted bool
	// Arch, Release and Host are those of [wire.Source]. With no build ID, they tell whether
	// the kernel, modules and vdso here are the recorded ones.
	Arch, Release, Host string
	// Base is the address that offset 0 of the kernel (its anchor) or of a module or the vdso had.
	// If the kernel has no Anchor, its offsets are taken as addresses.
	Base uint64
	// Size is the length of a module's mapping, and KernelBase the Base of the kernel that loaded it.
	Size, KernelBase uint64
	// Kallsyms is the path of a list of kernel symbols that may have been saved with the recording.
	Kallsyms string
}
