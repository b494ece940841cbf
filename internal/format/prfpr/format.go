package prfpr

import (
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/wire"
)

// Format describes the reports of IRIX's prfpr.
func Format() *codec.Format {
	return &codec.Format{
		Name:   "prfpr",
		Weigh:  Weigh,
		Read:   Read,
		Traits: wire.IRIXKernel,
	}
}
