package object

// Options says where to look for the objects of a recording, beside their recorded paths.
type Options struct {
	Binaries  []string // files that stand in for objects: by build ID, else by name
	Symfs     string   // a copy of the recorded machine's root
	DebugDirs []string // folders of separate debug files
	Kallsyms  string   // a copy of the recorded kernel's /proc/kallsyms
	Vmlinux   string
	// Debuginfod lets the search ask the servers in DEBUGINFOD_URLS.
	Debuginfod bool
}
