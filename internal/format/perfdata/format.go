package perfdata

import (
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/wire"
)

// Format describes perf.data.
func Format() *codec.Format {
	return &codec.Format{
		Name:         "perf.data",
		Binary:       true,
		Detect:       Detect,
		Read:         Read,
		Traits:       wire.HasAncestors | wire.ObjectsChecked,
		ReadsFolders: true,
		AfterText:    true,
		Dump:         Dump,
	}
}
