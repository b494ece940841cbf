package propeller

import (
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/render"
)

// Clusters describes Propeller's profile for the compiler.
func Clusters() *codec.Format {
	return &codec.Format{
		Name:   "propeller-cc",
		Write:  WriteClusters,
		Shared: render.EventFlag | render.BinaryFlags,
	}
}

// SymbolOrder describes Propeller's profile for the linker.
func SymbolOrder() *codec.Format {
	return &codec.Format{
		Name:   "propeller-ld",
		Write:  WriteSymbolOrder,
		Shared: render.EventFlag | render.BinaryFlags,
	}
}

// Legacy describes the single file of Propeller's first version.
func Legacy() *codec.Format {
	return &codec.Format{
		Name:   "propeller-legacy",
		Write:  WriteLegacy,
		Shared: render.EventFlag | render.BinaryFlags,
	}
}
