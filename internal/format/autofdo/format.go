package autofdo

import (
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/render"
)

// Format describes LLVM's sample profile.
func Format() *codec.Format {
	return &codec.Format{
		Name:   "autofdo",
		Write:  Write,
		Shared: render.EventFlag | render.BinaryFlags,
	}
}
