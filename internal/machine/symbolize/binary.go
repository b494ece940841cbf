package symbolize

import (
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/machine/debuginfo"
	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/wire"
)

// Binary is one file that the user named, with its separate debug file if it has
// one. Its addresses are virtual addresses, as linked.
type Binary struct {
	*object.File
	object *Object
	chain  []debuginfo.Location
}

// OpenBinary opens an ELF file. Close it when done.
func OpenBinary(path string, log *diag.Log) (*Binary, error) {
	s, err := New(Options{}, log)
	if err != nil {
		return nil, err
	}
	f, err := object.Open(path)
	if err != nil {
		return nil, err
	}
	o := &Object{symbolizer: s, recorded: wire.Object{Path: path, BuildID: f.BuildID}, build: s.finder.Of(f)}
	o.markUsed()
	return &Binary{File: f, object: o}, nil
}

// Close closes the files, and warns of debug information that was damaged or elsewhere.
func (b *Binary) Close() {
	b.object.symbolizer.Close()
	b.File.Close()
}

// HasDWARF reports whether Locate has anything to go by.
func (b *Binary) HasDWARF() bool { return b.object.dwarf() != nil }

// Locate returns the inline chain of an address, innermost first, or nothing if
// no function of the DWARF covers it. The result is good until the next call.
func (b *Binary) Locate(address uint64) []debuginfo.Location {
	b.chain = b.object.dwarf().Append(b.chain[:0], address)
	if len(b.chain) == 0 || len(b.chain) == 1 && b.chain[0].Symbol() == "" {
		return nil
	}
	return b.chain
}

// UnitName returns the name of the compilation unit that covers an address, or "".
func (b *Binary) UnitName(address uint64) string { return b.object.dwarf().UnitName(address) }
