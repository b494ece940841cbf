package folded

import (
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/option"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/wire"
)

// Options holds the choices that only this format has.
type Options struct {
	Columns  int  // of weights in text that is read, or 0 to go by the text
	Annotate bool // add _[k], _[j] and _[i] to names
}

// Format describes folded stacks.
func Format() *codec.Format {
	var o Options
	return &codec.Format{
		Name:  "folded",
		Weigh: Weigh,
		Read:  func(j *ingest.Job) error { return o.Read(j) },
		ReadFlags: []option.Flag{
			option.Int("columns",
				"take `N` weights from each line of folded text, where that is in doubt", 1, 2, &o.Columns),
		},
		Traits:     wire.RootMayBeThread,
		Write:      func(j *render.Job) error { return o.Write(j) },
		Extensions: []string{".folded", ".collapsed"},
		Shared:     render.EventFlag | render.WeightFlag | render.RootFlag,
		WriteFlags: []option.Flag{
			option.Switch("annotate",
				"add _[k], _[j] and _[i] to the folded names of kernel, JIT and inlined frames", &o.Annotate),
		},
	}
}
