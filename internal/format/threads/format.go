package threads

import (
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/render"
)

// Format describes the table of processes and threads.
func Format() *codec.Format {
	return &codec.Format{
		Name:   "threads",
		Write:  Write,
		Shared: render.EventFlag | render.WeightFlag | render.TopFlag,
	}
}
