package pprof

import (
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/render"
)

// Format describes pprof's profile.proto.
func Format() *codec.Format {
	return &codec.Format{
		Name:       "pprof",
		Binary:     true,
		Detect:     Detect,
		Read:       Read,
		Write:      Write,
		Extensions: []string{".pb.gz", ".pprof"},
		Shared:     render.EventFlag | render.WeightFlag,
	}
}

// Text describes the profiles that a Go program serves with ?debug=1.
func Text() *codec.Format {
	return &codec.Format{Name: "pprof-text", Detect: DetectText, Read: ReadText}
}

// GoPGO describes the pprof file that the Go compiler takes.
func GoPGO() *codec.Format {
	return &codec.Format{
		Name:       "go-pgo",
		Binary:     true,
		Write:      WriteForGo,
		Extensions: []string{".pgo"},
		Shared:     render.EventFlag | render.WeightFlag,
	}
}
