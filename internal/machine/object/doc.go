// Package object finds and opens the ELF files of a recording, and makes sure that
// each is the file that ran.
//
// An [Identifier] weighs what perf.data says of a mapping, and gives it a build ID
// where that can be known. A [Finder] turns the recorded object into a [Build], which
// searches for the binary, its debug file or a list of kernel symbols when they are
// first needed. A [File] reads one ELF file piece by piece, and holds no descriptor
// that it could not give up.
package object
