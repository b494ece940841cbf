package branches

import (
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/render"
)

// Format describes the table of hot branches.
func Format() *codec.Format {
	return &codec.Format{
		Name:   "branches",
		Write:  Write,
		Shared: render.EventFlag | render.BinaryFlags | render.TopFlag,
	}
}
