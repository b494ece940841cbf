package flamegraph

import (
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/listing"
	"github.com/profpipe/profpipe/internal/format/option"
	"github.com/profpipe/profpipe/internal/format/render"
)

// Page describes the interactive flame graph.
func Page() *codec.Format {
	var source sourceOptions
	wanted := option.Switch("source", "put the annotated source of the hottest functions in a flame graph",
		&source.wanted)
	return &codec.Format{
		Name:       "flamegraph",
		Write:      source.writePage,
		WriteFlags: append([]option.Flag{wanted}, listing.Flags(&source.Options)...),
		Extensions: []string{".html", ".htm"},
		Shared:     render.EventFlag | render.WeightFlag | render.RootFlag | render.TreeFlags,
	}
}

// SVG describes the flame graph as a picture.
func SVG() *codec.Format {
	return &codec.Format{
		Name:       "svg",
		Write:      WriteSVG,
		Extensions: []string{".svg"},
		Shared:     render.EventFlag | render.WeightFlag | render.RootFlag | render.TreeFlags,
	}
}
