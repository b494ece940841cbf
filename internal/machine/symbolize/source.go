package symbolize

import (
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/machine/debuginfo"
	"github.com/profpipe/profpipe/internal/machine/mangled"
	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/wire"
)

func (o *Object) goTable() *debuginfo.GoTable {
	s, f := o.symbolizer, o.build.Binary()
	t, known := s.goTables[f]
	if !known {
		t = debuginfo.NewGoTable(f)
		s.goTables[f] = t
	}
	return t
}

func (o *Object) dwarf() *debuginfo.DWARF {
	s, f := o.symbolizer, o.build.Debug()
	if f == nil {
		f = o.build.Binary()
	}
	o.dwarfFile = f
	d, known := s.dwarfs[f]
	if !known {
		d = debuginfo.NewDWARF(f, func() *object.File {
			shared, name := o.build.Supplement(f)
			if shared == nil {
				s.log.Repeatf("%s: some inlined frames are missing, as dwz moved their names to %q, which was not found; give its folder with --debug-dir DIR", f.Path, name)
			}
			return shared
		})
		s.dwarfs[f] = d
	}
	return d
}

// locate returns the inline chain at an offset, which is good until the next call.
// Go's own tables come first: they need no decompression, and no debug file.
func (o *Object) locate(offset uint64) []debuginfo.Location {
	s := o.symbolizer
	address, ok := o.build.AddressOf(offset)
	if !ok || o.build.InPLT(address) {
		return nil
	}
	if s.chain = o.goTable().Append(s.chain[:0], address); len(s.chain) == 0 {
		s.chain = o.dwarf().Append(s.chain, address)
	}
	return s.chain
}

// sourceLines is [Object.Lines] with files, lines and inlined frames. known is the
// function that the frame has already, if any; it keeps its name.
func (o *Object) sourceLines(w *wire.Writer, offset uint64, known wire.Function) []wire.Line {
	s := o.symbolizer
	outer, chain := known, o.locate(offset)
	if !known.Start.Known || o.recorded.BuildID == "" { // or else the symbol tables need not even be read
		outer = o.function(offset)
	}
	if outer.Name == "" && len(chain) > 0 {
		outer = s.function(chain[len(chain)-1].Symbol())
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
	s.lines = s.lines[:0]
	// With a step unnamed, its line would be taken for its caller's.
	for i := len(chain) - 2; i >= 0; i-- {
		if chain[i].Symbol() == "" {
			chain = chain[i+1:]
			break
		}
	}
	for i, l := range chain {
		f := outer
		if i < len(chain)-1 {
			f = s.function(l.Symbol())
		}
		f.File, f.StartLine = l.File, l.StartLine
		s.lines = append(s.lines, wire.Line{Function: w.AddFunction(f), Line: l.Line, Column: l.Column, Discriminator: l.Discriminator})
	}
	if len(chain) == 0 {
		s.lines = append(s.lines, wire.Line{Function: w.AddFunction(outer)})
	}
	return s.lines
}

// agrees reports whether the file gives an offset the name that the recording does.
// Without a build ID, that is the only sign that it is the recorded file.
func (o *Object) agrees(offset uint64, recorded, found wire.Function) bool {
	wanted := symbolOf(recorded)
	if wanted == symbolOf(found) {
		return true
	}
	wanted = bareName(wanted)
	return slices.ContainsFunc(append(o.build.Aliases(offset), symbolOf(found)), func(alias string) bool {
		return bareName(alias) == wanted
	})
}

func symbolOf(f wire.Function) string {
	if f.LinkageName != "" {
		return f.LinkageName
	}
	return f.Name
}

// bareName drops what tools spell differently: versions, template arguments, parameters and spaces.
func bareName(symbol string) string {
	name, _, _ := strings.Cut(mangled.Short.Demangle(symbol), "@")
	var bare []byte
	depth := 0
	for _, c := range []byte(name) {
		switch {
		case c == '<' || c == '(':
			depth++
		case depth > 0 && (c == '>' || c == ')'):
			depth--
		case depth == 0 && c != ' ':
			bare = append(bare, c)
		}
	}
	if len(bare) == 0 {
		return name
	}
	return string(bare)
}
