package ingest

import (
	"cmp"
	"math"

	"github.com/profpipe/profpipe/internal/machine/mangled"
	"github.com/profpipe/profpipe/wire"
)

// FunctionOf returns the function that pprof and OTLP describe by a name and a system name, either of which
// may be empty. A name that is only the symbol is demangled.
func FunctionOf(name, systemName, file string, startLine uint64) wire.Function {
	f := wire.Function{
		Name: cmp.Or(name, systemName), LinkageName: cmp.Or(systemName, name),
		File: file, StartLine: Position(startLine),
	}
	if f.Name == f.LinkageName {
		f.Name = mangled.Short.Demangle(f.Name)
	}
	if f.Name == f.LinkageName {
		f.LinkageName = ""
	}
	return f
}

// Position returns a line or column. It is 0, for unknown, where Java gives a negative number.
func Position(n uint64) uint32 {
	if n > math.MaxUint32 {
		return 0
	}
	return uint32(n)
}
