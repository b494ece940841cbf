package speedscope

import (
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/render"
)

// Format describes speedscope's JSON.
func Format() *codec.Format {
	return &codec.Format{
		Name:       "speedscope",
		Detect:     detect,
		Read:       Read,
		Write:      Write,
		Extensions: []string{".speedscope.json"},
		Shared:     render.EventFlag | render.WeightFlag,
	}
}
