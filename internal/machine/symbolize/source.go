package symbolize

import (
	"cmp"
	"iter"
	"slices"

	"github.com/profpipe/profpipe/internal/machine/debuginfo"
	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/wire"
)

// readerSize is about what a reader of debug information takes, beside what it puts in the cache itself.
const readerSize = 4 << 10

// goTable returns nil for a program that is not Go's. Objects of one file share it.
func (o *Object) goTable() *debuginfo.GoTable {
	if f := o.build.Binary(); !o.goTables.Known && f != nil {
		o.goTables = wire.Some(o.symbolizer.goTables.Load(f, func() (*debuginfo.GoTable, int) {
			return debuginfo.NewGoTable(f), 0
		}))
	}
	return o.goTables.Value
}

// dwarf returns nil if there is none. Objects of one file share it.
func (o *Object) dwarf() *debuginfo.DWARF {
	if f := cmp.Or(o.build.Debug(), o.build.Binary()); f != o.dwarfFile {
		o.dwarfFile = f
		o.dwarfTables = o.symbolizer.dwarfs.Load(f, func() (*debuginfo.DWARF, int) {
			return debuginfo.NewDWARF(f, o.links(f)), readerSize
		})
	}
	return o.dwarfTables
}

// links finds the files that a debug file's DWARF refers to.
func (o *Object) links(f *object.File) debuginfo.Links {
	return debuginfo.Links{
		Packages: o.build.SplitPackages(f),
		Split:    func(name, folder string) iter.Seq[*object.File] { return o.build.SplitFiles(f, name, folder) },
		Supplement: func() *object.File {
			shared, name := o.build.Supplement(f)
			if shared == nil {
				o.symbolizer.log.Repeatf("%s: some inlined frames are missing, as dwz moved their names to %q, "+
					"which was not found; give its folder with --debug-dir DIR", f.Path, name)
			}
			return shared
		},
	}
}

// Locate returns the inline chain at an offset, innermost first. It is good until the Symbolizer's next call.
func (o *Object) Locate(offset uint64) []debuginfo.Location {
	return o.locate(offset, symbolOf(o.FunctionAt(offset)))
}

// locate is Locate for code that is known by a symbol, which chooses among folded functions.
// Go's own tables come first: they need no decompression, and no debug file.
func (o *Object) locate(offset uint64, symbol string) []debuginfo.Location {
	s := o.symbolizer
	o.markUsed()
	address, ok := o.build.AddressOf(offset)
	if !ok || o.build.InPLT(address) {
		return nil
	}
	s.chain = o.goTable().Append(s.chain[:0], address)
	if len(s.chain) == 0 {
		isWanted := func(l *debuginfo.Location) bool { return symbol == "" || isSymbolOf(symbol, l) }
		s.chain = o.dwarf().AppendWanted(s.chain, address, isWanted)
	}
	return s.chain
}

// SourceChecksum returns the MD5 sum that DWARF 5 may have for a source file of the code at an offset.
// file is a [debuginfo.Location.File]. clang and rustc write such sums, and gcc does not.
func (o *Object) SourceChecksum(offset uint64, file string) (sum [16]byte, found bool) {
	address, ok := o.build.AddressOf(offset)
	if !ok {
		return sum, false
	}
	return o.dwarf().Checksum(address, file)
}

// sourceLines is [Object.Lines] with files, lines and inlined frames.
// known is the function that the frame has already, if any.
func (o *Object) sourceLines(w *wire.Writer, offset uint64, known wire.Function) []wire.Line {
	s := o.symbolizer
	outer := known
	if !known.Start.Known || o.recorded.BuildID == "" { // or else the symbol tables need not even be read
		outer = o.FunctionAt(offset)
	}
	chain := o.locate(offset, cmp.Or(symbolOf(known), symbolOf(outer)))
	if outer.Name == "" && len(chain) > 0 {
		outer = o.describedBy(&chain[len(chain)-1])
	}
	switch {
	case known.Name == "" && outer.Name == "":
		o.nameless++
		return nil
	case known.Name == "":
	case len(chain) == 0:
		o.lineless++
		return nil
	case o.recorded.BuildID == "" && !o.agrees(offset, known, outer):
		o.contradicted++
		return nil
	default:
		outer.Name, outer.LinkageName = known.Name, known.LinkageName
		if known.Start.Known {
			outer.Start = known.Start
		}
	}
	if len(chain) == 0 {
		s.lines = append(s.lines[:0], wire.Line{Function: w.AddFunction(outer)})
		return s.lines
	}
	return o.linesOf(w, chain, o.owner(outer, &chain[len(chain)-1]))
}

// linesOf adds the functions of an inline chain to w. outer is the last one.
func (o *Object) linesOf(w *wire.Writer, chain []debuginfo.Location, outer wire.Function) []wire.Line {
	s := o.symbolizer
	// With a step unnamed, its line would be taken for its caller's.
	for i := len(chain) - 2; i >= 0; i-- {
		if chain[i].Symbol() == "" {
			chain = chain[i+1:]
			break
		}
	}
	s.lines = s.lines[:0]
	for i := range chain {
		l, f := &chain[i], outer
		if i < len(chain)-1 {
			f = o.describedBy(l)
		}
		f.File, f.StartLine = l.File, l.StartLine
		line := wire.Line{Function: w.AddFunction(f), Line: l.Line, Column: l.Column, Discriminator: l.Discriminator}
		s.lines = append(s.lines, line)
	}
	return s.lines
}

// agrees reports whether the file gives an offset the name that the recording does.
// Without a build ID, that is the only sign that it is the recorded file.
func (o *Object) agrees(offset uint64, recorded, found wire.Function) bool {
	wanted := symbolOf(recorded)
	if wanted == symbolOf(found) || isGoSymbolOf(wanted, found.Name) {
		return true
	}
	wanted = bareName(wanted)
	return slices.ContainsFunc(append(o.build.Aliases(offset), symbolOf(found)), func(alias string) bool {
		return bareName(alias) == wanted
	})
}
