package perfscript

import (
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/render"
)

// Format describes the text of perf script.
func Format() *codec.Format {
	return &codec.Format{
		Name:       "perf-script",
		Weigh:      Weigh,
		Read:       Read,
		Write:      Write,
		Extensions: []string{".perf"},
		Shared:     render.EventFlag,
	}
}
