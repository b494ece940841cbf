// Package pprof reads and writes the protocol buffers of pprof, and reads the text
// that a Go program serves in their place with ?debug=1.
//
// The pprof library holds a profile whole, at over ten times its size, so this package
// does its own encoding, within the memory budget. Reading, a [file] spools the samples and
// each table, and a [reader] decodes a definition when a sample first uses it. Writing,
// a [catalog] encodes and spools each definition when it is first used, and a [gatherer]
// sums the samples. [seriesOf] and [layOut] turn sample types into events and back.
package pprof
