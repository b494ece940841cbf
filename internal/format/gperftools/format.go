package gperftools

import (
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/option"
	"github.com/profpipe/profpipe/internal/format/render"
)

// Options holds the choices that only this format has.
type Options struct {
	WordSize int // in bits, or 0 to choose
}

// Format describes the CPU profile of gperftools.
func Format() *codec.Format {
	var o Options
	return &codec.Format{
		Name:   "gperftools",
		Binary: true,
		Detect: Detect,
		Read:   Read,
		Write:  func(j *render.Job) error { return o.Write(j) },
		Shared: render.EventFlag | render.WeightFlag,
		WriteFlags: []option.Flag{
			option.Choice("word-size",
				"write a gperftools profile with slots of `32|64` bits (default: 32 if all addresses fit)",
				[]string{"32", "64"}, func(i int) { o.WordSize = 32 << i }),
		},
	}
}
