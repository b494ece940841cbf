// Package v8 reads the profiles of the V8 engine, as Node, Deno, Bun and Chrome save them: CPU profiles, sampled
// heap profiles, and the CPU profiles within a trace. The DevTools protocol defines them, and they have no version.
//
// All three hold a tree of calls, in a [nodeTable]. A CPU profile adds a list of nodes and one of times, which a
// trace divides among many events. [sampleWriter] puts those in order and gives each sample its length.
package v8

import (
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/jsonscan"
)

// wrapper is the key under which the protocol returns a profile. Programs often save the whole answer.
const wrapper = "profile"

// CPUProfile describes .cpuprofile files.
func CPUProfile() *codec.Format {
	return format("cpuprofile", readCPUProfile, []jsonscan.Key{
		{Under: "nodes", Name: "callFrame"}, {Name: "timeDeltas"}, {Under: "head", Name: "hitCount"},
		{Under: wrapper, Name: "hitCount"}, {Under: wrapper, Name: "timeDeltas"},
	})
}

// HeapProfile describes .heapprofile files.
func HeapProfile() *codec.Format {
	return format("heapprofile", readHeapProfile, []jsonscan.Key{
		{Under: "head", Name: "selfSize"}, {Under: wrapper, Name: "selfSize"},
	})
}

// Trace describes Chrome's traces in JSON.
func Trace() *codec.Format {
	return format("chrome-trace", readTrace, []jsonscan.Key{
		{Name: "traceEvents"}, {Under: jsonscan.TopArray, Name: "ph"},
		// DevTools may put megabytes of source maps before the events.
		{Under: "metadata", Name: "dataOrigin"}, {Under: "metadata", Name: "enhancedTraceVersion"},
	})
}

func format(name string, read func(*ingest.Job, *jsonscan.Scanner) error, keys []jsonscan.Key) *codec.Format {
	return &codec.Format{
		Name:   name,
		Detect: func(head []byte, _ bool) ingest.Confidence { return jsonscan.HasKey(head, keys...) },
		Read: func(j *ingest.Job) error {
			return jsonscan.EachDocument(j, func(s *jsonscan.Scanner) error { return read(j, s) })
		},
	}
}
