package stage

import (
	"github.com/profpipe/profpipe/internal/format/option"
	"github.com/profpipe/profpipe/internal/machine/object"
)

// SearchFlags returns the flags that say where a recording's objects are.
func SearchFlags(o *object.Options) []option.Flag {
	return []option.Flag{
		option.Texts("binary", "use `FILE` for the object with its build ID, or else its name; may be repeated", &o.Binaries),
		option.Text("symfs", "look for objects under `DIR`, a copy of the recorded machine's root", &o.Symfs),
		option.Texts("debug-dir", "look for separate debug files in `DIR`; may be repeated", &o.DebugDirs),
		option.Text("kallsyms", "name kernel frames from `FILE`, a copy of the recorded /proc/kallsyms", &o.Kallsyms),
		option.Text("vmlinux", "name kernel frames from the kernel image `FILE`", &o.Vmlinux),
	}
}
