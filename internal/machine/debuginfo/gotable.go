package debuginfo

import (
	"debug/elf"
	"sort"

	"github.com/profpipe/profpipe/internal/machine/cursor"
	"github.com/profpipe/profpipe/internal/machine/object"
)

// GoTable reads the tables with which a Go program, from version 1.18 on,
// describes its own stacks (runtime/symtab.go). Stripping leaves them in place.
type GoTable struct {
	file    *object.File
	module  goModule
	layout  *goLayout
	quantum uint64 // the least size of an instruction
	count   int    // of functions

	names, functions     []byte
	units, files, values []byte // read with the first line
	treeBase             uint64 // 0 if it was not found

	decoded map[int]*goFunction
	strings map[*byte]string
}

// goLayout gives the positions of fields, in the runtime's _func and inlinedCall.
type goLayout struct {
	startLine, funcDataCount                    uint64 // startLine is 0 if there is none
	callSize, callName, callSite, callStartLine uint64
}

// The fields of _func that have not moved, and the numbers of its inline tables.
const (
	funcName, funcFiles, funcLines, funcPCDataCount, funcUnit = 4, 20, 24, 28, 32

	pcDataInlineIndex, funcDataInlineTree = 2, 3
)

// goFunction holds a function's tables, decoded.
type goFunction struct {
	files, lines, inlined steps
	tree                  []byte
}

// steps gives a value to each offset in a function.
type steps []step

type step struct {
	limit uint32
	value int32
}

// at returns -1 where there is no value.
func (s steps) at(offset uint32) int32 {
	if i := sort.Search(len(s), func(i int) bool { return s[i].limit > offset }); i < len(s) {
		return s[i].value
	}
	return -1
}

// NewGoTable returns a file's tables, or nil if it has none that can be read. f may be nil.
func NewGoTable(f *object.File) *GoTable {
	if f == nil {
		return nil
	}
	for m := range goModules(f) {
		t := &GoTable{file: f, module: *m, decoded: map[int]*goFunction{}, strings: map[*byte]string{}}
		if t.open() {
			return t
		}
	}
	return nil
}

func (t *GoTable) open() bool {
	const go118, go120 = 0xfffffff0, 0xfffffff1
	f, m := t.file, &t.module
	header := f.BytesAt(m[moduleHeader], 16)
	switch t.uint32(header, 0) {
	case go118:
		t.layout = &goLayout{funcDataCount: 39, callSize: 20, callName: 12, callSite: 16}
	case go120:
		t.layout = &goLayout{startLine: 36, funcDataCount: 43, callSize: 16, callName: 4, callSite: 8, callStartLine: 12}
	default:
		return false
	}
	t.names, t.functions = m.table(f, moduleNames, 1), m.table(f, moduleFunctions, 1)
	count := f.Word(header[8:])
	if count >= uint64(len(t.functions)/8) {
		return false
	}
	t.quantum, t.count = uint64(header[6]), int(count)
	// This fails for a program so large that the linker moved parts of its code.
	return t.entry(0) == m[moduleMinPC] && t.entry(t.count) == m[moduleMaxPC]
}

// uint32 gives 0 outside data.
func (t *GoTable) uint32(data []byte, offset uint64) uint32 {
	if offset > uint64(len(data)) || uint64(len(data))-offset < 4 {
		return 0
	}
	return t.file.ELF.ByteOrder.Uint32(data[offset:])
}

// text returns the string that starts at an offset in a table of strings, or "".
func (t *GoTable) text(table []byte, offset uint32) string {
	if int(offset) >= len(table) || offset > 0 && table[offset-1] != 0 {
		return ""
	}
	text, known := t.strings[&table[offset]]
	if !known {
		text = string((&cursor.Cursor{Data: table, At: int(offset)}).Text())
		t.strings[&table[offset]] = text
	}
	return text
}

func (t *GoTable) entry(i int) uint64 {
	return t.module[moduleText] + uint64(t.uint32(t.functions, 8*uint64(i)))
}

// field reads the _func of a function.
func (t *GoTable) field(i int, position uint64) uint32 {
	return t.uint32(t.functions, uint64(t.uint32(t.functions, 8*uint64(i)+4))+position)
}

// find returns the number of the function at an address, or -1.
func (t *GoTable) find(address uint64) int {
	if t == nil || address < t.module[moduleMinPC] || address >= t.module[moduleMaxPC] {
		return -1
	}
	i := sort.Search(t.count, func(i int) bool { return t.entry(i) > address }) - 1
	if t.field(i, funcLines) == 0 { // a marker, or C code that the Go linker laid out
		return -1
	}
	return i
}

// Function returns the name and address of the function at an address, or "". t may be nil.
func (t *GoTable) Function(address uint64) (name string, entry uint64) {
	i := t.find(address)
	if i < 0 {
		return "", 0
	}
	return t.text(t.names, t.field(i, funcName)), t.entry(i)
}

// Append appends the inline chain at an address, innermost first. t may be nil.
func (t *GoTable) Append(chain []Location, address uint64) []Location {
	i := t.find(address)
	if i < 0 {
		return chain
	}
	f, layout := t.decode(i), t.layout
	offset, unit, start := uint32(address-t.entry(i)), uint64(t.field(i, funcUnit)), len(chain)
	for limit := int32(uint64(len(f.tree)) / layout.callSize); ; {
		file, line, index := f.files.at(offset), f.lines.at(offset), f.inlined.at(offset)
		// A caller precedes its callee in the tree, so a walk that does not descend has met damage.
		if file < 0 || line < 0 || index >= limit {
			return chain[:start]
		}
		l := Location{File: t.text(t.files, t.uint32(t.units, 4*(unit+uint64(file)))), Line: uint32(line)}
		if index < 0 {
			l.Name = t.text(t.names, t.field(i, funcName))
			if layout.startLine != 0 {
				l.StartLine = t.field(i, layout.startLine)
			}
			return append(chain, l)
		}
		call := f.tree[uint64(index)*layout.callSize:]
		l.Name = t.text(t.names, t.uint32(call, layout.callName))
		if layout.callStartLine != 0 {
			l.StartLine = t.uint32(call, layout.callStartLine)
		}
		chain, offset, limit = append(chain, l), t.uint32(call, layout.callSite), index
	}
}

func (t *GoTable) decode(i int) *goFunction {
	f := t.decoded[i]
	if f != nil {
		return f
	}
	if len(t.decoded) == 0 {
		m := &t.module
		t.units, t.files, t.values = m.table(t.file, moduleUnits, 4), m.table(t.file, moduleFiles, 1), m.table(t.file, moduleValues, 1)
		t.treeBase = t.findTreeBase()
	}
	f = &goFunction{files: t.steps(t.field(i, funcFiles)), lines: t.steps(t.field(i, funcLines))}
	f.inlined, f.tree = t.inlineTree(i, t.treeBase)
	t.decoded[i] = f
	return f
}

// steps decodes a table of changes in a value, each with the length of code that it holds for.
func (t *GoTable) steps(offset uint32) (s steps) {
	c := cursor.Cursor{Data: t.values}
	c.MoveTo(uint64(offset))
	for now := (step{value: -1}); offset != 0; s = append(s, now) {
		change := uint32(c.ULEB())
		if c.Failed || change == 0 && len(s) > 0 {
			break
		}
		now.value += int32(-(change & 1) ^ change>>1)
		now.limit += uint32(c.ULEB() * t.quantum)
	}
	return s
}

// inlineTree returns which inlined call each offset of a function is in, and the calls.
func (t *GoTable) inlineTree(i int, base uint64) (inlined steps, tree []byte) {
	tables, pcDataCount := t.layout.funcDataCount+1, uint64(t.field(i, funcPCDataCount))
	funcDataCount := t.field(i, tables-4)
	if t.file.ELF.Data == elf.ELFDATA2LSB {
		funcDataCount >>= 24
	}
	if pcDataCount <= pcDataInlineIndex || byte(funcDataCount) <= funcDataInlineTree {
		return nil, nil
	}
	inlined = t.steps(t.field(i, tables+4*pcDataInlineIndex))
	var calls uint64
	for _, s := range inlined {
		calls = max(calls, uint64(max(int64(s.value)+1, 0)))
	}
	if calls == 0 || base == 0 {
		return inlined, nil
	}
	return inlined, t.file.BytesAt(base+uint64(t.field(i, tables+4*(pcDataCount+funcDataInlineTree))), calls*t.layout.callSize)
}

// findTreeBase picks the field of the module from which inline trees make sense, or returns 0.
func (t *GoTable) findTreeBase() uint64 {
	for _, base := range t.module[moduleFirstTreeBase:] {
		if t.isTreeBase(base) {
			return base
		}
	}
	return 0
}

func (t *GoTable) isTreeBase(base uint64) bool {
	const enough = 32
	checked := 0
	for i := 0; i < t.count && checked < enough; i++ {
		inlined, tree := t.inlineTree(i, base)
		for ; len(tree) > 0; tree, checked = tree[t.layout.callSize:], checked+1 {
			name, site := t.uint32(tree, t.layout.callName), t.uint32(tree, t.layout.callSite)
			if name == 0 || t.text(t.names, name) == "" || site >= inlined[len(inlined)-1].limit {
				return false
			}
		}
	}
	return checked > 0
}
