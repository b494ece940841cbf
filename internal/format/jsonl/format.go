package jsonl

import (
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/render"
)

// Format describes the rows as lines of JSON.
func Format() *codec.Format {
	return &codec.Format{
		Name:       "jsonl",
		Write:      Write,
		Extensions: []string{".jsonl", ".ndjson"},
		Shared:     render.EventFlag,
	}
}
