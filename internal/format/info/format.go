package info

import "github.com/profpipe/profpipe/internal/format/codec"

// Format describes the summary of a stream.
func Format() *codec.Format {
	return &codec.Format{
		Name:  "info",
		Write: Write,
	}
}
