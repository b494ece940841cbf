package dprof

import "github.com/profpipe/profpipe/internal/format/codec"

// Format describes the text of Elbrus's dprof.
func Format() *codec.Format {
	return &codec.Format{
		Name:  "dprof",
		Weigh: Weigh,
		Read:  Read,
	}
}
