// Package firefox writes the processed format of the Firefox Profiler.
//
// That format is JSON in which every table is an object of columns. A tables value numbers the functions,
// frames and stacks that all threads share. A sorter orders the rows by thread and time, and a
// threadWriter turns those of one thread into samples and markers.
package firefox

import (
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/render"
)

// Format describes the Firefox Profiler's JSON.
func Format() *codec.Format {
	return &codec.Format{
		Name:       "firefox",
		Write:      Write,
		Extensions: []string{".firefox.json", ".firefox.json.gz"},
		Shared:     render.EventFlag | render.WeightFlag,
	}
}
