// Package jfr reads Java Flight Recorder files, from the JDK and from async-profiler.
//
// Package jfrfile decodes the container. Here, a [recording] gathers what the first events say of the JVM and of
// the profiler's settings, the table of [kinds] turns each type of event into one of ours, and [definitions]
// turns a chunk's threads, methods and stacks into those of the stream.
package jfr

import (
	"bytes"

	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/jfr/jfrfile"
)

// Format describes Java Flight Recorder files.
func Format() *codec.Format {
	return &codec.Format{Name: "jfr", Binary: true, Detect: detect, Read: Read}
}

func detect(head []byte, _ bool) ingest.Confidence {
	if bytes.HasPrefix(head, []byte(jfrfile.Magic)) {
		return ingest.Sure
	}
	return ingest.No
}
