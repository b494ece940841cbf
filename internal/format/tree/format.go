package tree

import (
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/render"
)

// Format describes the call tree as text.
func Format() *codec.Format {
	return &codec.Format{
		Name:   "tree",
		Write:  Write,
		Shared: render.EventFlag | render.WeightFlag | render.RootFlag | render.TreeFlags,
	}
}
