package prfpr

import (
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/option"
	"github.com/profpipe/profpipe/wire"
)

// Options holds the choices that only this format has.
type Options struct {
	Period wire.Nanos // of the timer, or 0 if it is not known
}

// Format describes the reports of IRIX's prfpr.
func Format() *codec.Format {
	var o Options
	return &codec.Format{
		Name:      "prfpr",
		Weigh:     Weigh,
		Read:      func(j *ingest.Job) error { return o.Read(j) },
		ReadFlags: []option.Flag{option.Period(&o.Period)},
		Traits:    wire.IRIXKernel,
	}
}
