// Package callgrind writes the format that KCachegrind and callgrind_annotate read.
//
// That format has no stacks, only each line's own cost and the cost of each call. A gatherer
// sums those, and [Write] lists them function by function.
package callgrind

import (
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/render"
)

// Format describes callgrind's profile.
func Format() *codec.Format {
	return &codec.Format{
		Name:       "callgrind",
		Write:      Write,
		Extensions: []string{".callgrind"},
		FilePrefix: "callgrind.out",
		Shared:     render.EventFlag | render.WeightFlag,
	}
}
