package perffile

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/internal/machine/span"
	"github.com/profpipe/profpipe/wire"
)

// Android's simpleperf stores the symbols that were sampled in the recording itself, in the feature
// FILE or, as protocol buffers, in FILE2. Its record_file_reader.cpp has the layouts, and its dso.cpp
// the rules by which an address finds its symbol.

// storedKind is simpleperf's DsoType.
type storedKind uint64

const (
	storedKernel storedKind = iota
	storedModule
	storedELF
	storedDex
	storedByAddress // a symbol map, and all later kinds
)

// noOffset marks a file of an old simpleperf, whose code is taken to begin with its mapping.
const noOffset = math.MaxUint64

// storedFile is the symbols of one object.
type storedFile struct {
	path string
	kind storedKind
	// The lowest executable address, as linked, and its offset in the file or in the module's memory.
	codeAddress, codeOffset uint64
	symbols                 span.Index[string]
}

// readStoredFiles takes in a run of entries that each follow their size.
func (r *Recording) readStoredFiles(c *cursor, decode func(*Recording, []byte) (*storedFile, bool)) bool {
	for len(c.rest) > 0 {
		entry := c.bytes(uint64(c.u32()))
		f, whole := decode(r, entry)
		if c.short || !whole {
			return false
		}
		if f.kind == storedKernel || f.kind == storedModule {
			f.path = perfpath.KernelObject(f.path).Path
		}
		f.symbols.Sort()
		r.stored[f.path] = f
	}
	return true
}

func (f *storedFile) add(start, size uint64, name string) {
	f.symbols.Add(start, start+min(size, math.MaxUint64-start), name)
}

// decodeFile reads an entry of FILE.
func (r *Recording) decodeFile(entry []byte) (*storedFile, bool) {
	c := r.cursor(entry)
	f := &storedFile{
		path: string(c.terminated()), kind: storedKind(c.u32()), codeAddress: c.u64(), codeOffset: noOffset,
	}
	for n := c.u32(); n > 0 && !c.short; n-- {
		f.add(c.u64(), uint64(c.u32()), string(c.terminated()))
	}
	if len(c.rest) > 0 && (f.kind == storedELF || f.kind == storedModule) {
		f.codeOffset = c.u64()
	}
	return f, !c.short
}

// decodeFile2 reads an entry of FILE2.
func (*Recording) decodeFile2(entry []byte) (*storedFile, bool) {
	const path, kind, codeAddress, symbol, elfFile, module = 1, 2, 3, 4, 6, 7
	f := &storedFile{}
	whole := eachField(entry, func(field, number uint64, body []byte) bool {
		switch field {
		case path:
			f.path = string(body)
		case kind:
			f.kind = storedKind(number)
		case codeAddress:
			f.codeAddress = number
		case symbol:
			return f.decodeSymbol(body)
		case elfFile, module:
			return eachField(body, func(field, number uint64, _ []byte) bool {
				if field == 1 {
					f.codeOffset = number
				}
				return true
			})
		}
		return true
	})
	return f, whole
}

func (f *storedFile) decodeSymbol(message []byte) bool {
	var start, size uint64
	var name string
	whole := eachField(message, func(field, number uint64, body []byte) bool {
		switch field {
		case 1:
			start = number
		case 2:
			size = number
		case 3:
			name = string(body)
		}
		return true
	})
	f.add(start, size, name)
	return whole
}

// eachField visits the fields of a protocol buffer, and reports whether it and all the visits were sound.
func eachField(message []byte, visit func(field, number uint64, body []byte) bool) bool {
	const varint, fixed64, sized, fixed32 = 0, 1, 2, 5
	c := cursor{rest: message}
	for len(c.rest) > 0 {
		var number uint64
		var body []byte
		tag := c.varint()
		switch tag & 7 {
		case varint:
			number = c.varint()
		case sized:
			body = c.bytes(c.varint())
		case fixed64:
			c.u64()
		case fixed32:
			c.u32()
		default:
			return false
		}
		if c.short || !visit(tag>>3, number, body) {
			return false
		}
	}
	return true
}

func (c *cursor) varint() uint64 {
	value, size := binary.Uvarint(c.rest)
	if size <= 0 {
		c.rest, c.short = nil, true
		return 0
	}
	c.rest = c.rest[size:]
	return value
}

// protectionJITSymbols is simpleperf's mark on a mapping of code that Android's runtime compiled.
const protectionJITSymbols = 0x4000

// markCompiled notes that the symbols of a path have their addresses in the process.
func (r *Recording) markCompiled(path []byte) {
	if f := r.stored[string(path)]; f != nil {
		f.kind = storedByAddress
	}
}

// HasStoredSymbols reports whether [Recording.StoredSymbol] can find any.
func (r *Recording) HasStoredSymbols() bool { return len(r.stored) > 0 }

// StoredSymbol returns the symbol that the recording has for an address, or "", and the address at
// which it starts. The address lies in a mapping of path, from an offset at start.
func (r *Recording) StoredSymbol(path string, address, start, offset uint64) (string, uint64) {
	name, entry := r.stored[path].find(address, start, offset)
	if name == "" && perfpath.IsKernelAddress(address) {
		// A module whose file simpleperf did not find has its symbols among the kernel's, as "name [module]".
		name, entry = r.stored[wire.KernelPath].find(address, start, offset)
		name = strings.TrimSuffix(name, " "+path)
	}
	return name, entry
}

// find is StoredSymbol for one file, which may be nil.
func (f *storedFile) find(address, start, offset uint64) (string, uint64) {
	if f == nil {
		return "", 0
	}
	linked := address
	switch {
	case f.kind == storedDex:
		linked += offset - start
	case f.kind != storedELF && f.kind != storedModule:
	case f.codeOffset == noOffset:
		linked += f.codeAddress - start
	default:
		linked += offset - start + f.codeAddress - f.codeOffset
	}
	symbol := f.symbols.Find(linked)
	if symbol == nil {
		return "", 0
	}
	return symbol.Value, address - (linked - symbol.Start)
}
