// Package aggregate merges equal rows.
//
// [Run] has a rowEncoder turn each row into a path in a [spill.Tally], with one key
// for each of its fields and one for each frame, and a rowDecoder turn the sums back
// into rows. Keys hold definitions by value, not by ID. They thus outlast the input's
// generations, and their order, which is the output's, depends on neither the input's
// order nor the memory budget. Each is spelt once for a definition; rows merge on integers.
package aggregate
