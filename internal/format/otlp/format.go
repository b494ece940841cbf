// Package otlp reads and writes the profiles of the OpenTelemetry protocol, in its package v1development.
//
// One dictionary serves all the samples of a message, and usually follows them. So reading first sorts a
// message into spools (message.go), from protobuf (load.go) or JSON (json.go), and then turns its samples
// into rows (read.go). Writing numbers definitions as they come (dictionary.go), sorts the rows
// by resource and profile (gather.go), and nests them once their sizes are known (write.go).
package otlp

import (
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/render"
)

// Format describes OTLP profiles.
func Format() *codec.Format {
	return &codec.Format{
		Name:       "otlp",
		Binary:     true,
		AfterText:  true, // on a pipe, the first line of JSON may come alone, and look like any text
		Detect:     Detect,
		Read:       Read,
		Write:      Write,
		Extensions: []string{".otlp"},
		Shared:     render.EventFlag,
	}
}
