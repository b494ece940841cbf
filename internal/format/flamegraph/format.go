package flamegraph

import (
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/render"
)

// Page describes the interactive flame graph.
func Page() *codec.Format {
	return &codec.Format{
		Name:       "flamegraph",
		Write:      WritePage,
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
