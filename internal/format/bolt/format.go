package bolt

import (
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/render"
)

// Format describes BOLT's profile.
func Format() *codec.Format {
	return &codec.Format{
		Name:   "bolt",
		Write:  Write,
		Shared: render.EventFlag | render.BinaryFlags,
	}
}
