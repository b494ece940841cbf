package asm

import (
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/listing"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/annotate"
)

// Format describes annotated machine code.
func Format() *codec.Format {
	var options annotate.Options
	return &codec.Format{
		Name:       "asm",
		Write:      func(j *render.Job) error { return listing.Write(j, options, annotate.ByInstruction, list) },
		Shared:     listing.Shared,
		WriteFlags: listing.Flags(&options),
	}
}
