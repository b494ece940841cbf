// Package aggregate merges equal rows.
//
// [Run] spells each row as a path of strings, one for each part of its key and
// one for each frame, and sums the paths in a [spill.Tally]. The strings hold
// definitions by value, not by ID. They thus outlast the input's generations, and
// their order, which is the output's, depends on neither the input's order nor
// the memory budget.
package aggregate
