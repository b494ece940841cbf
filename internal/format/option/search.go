package option

import (
	"github.com/profpipe/profpipe/internal/machine/object"
)

// Search returns the flags that say where a recording's objects are.
func Search(o *object.Options) []Flag {
	return Grouped("Finding binaries and symbols",
		Texts("binary", "use `FILE` for the object with its build ID, or else its name; may be repeated", &o.Binaries),
		Text("symfs", "look for objects under `DIR`, a copy of the recorded machine's root", &o.Symfs),
		Texts("debug-dir", "look for separate debug files in `DIR`; may be repeated", &o.DebugDirs),
		Text("kallsyms", "name kernel frames from `FILE`, a copy of the recorded /proc/kallsyms", &o.Kallsyms),
		Text("vmlinux", "name kernel frames from the kernel image `FILE`", &o.Vmlinux),
	)
}
