package debuginfo

import (
	"debug/elf"
	"sort"

	"github.com/profpipe/profpipe/internal/machine/cache"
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

	names, functions, units, files, values *object.Section

	treeBase       uint64 // 0 if it was not found
	treeBaseSought bool

	// firsts has the entry of the first function of each group, and so narrows a search to one piece of the table.
	firsts  []uint32
	decoded *cache.Map[int, *goFunction]
	paths   *cache.Map[uint32, string]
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

const (
	// The table of functions starts with a pair for each: its entry, and the place of its _func.
	pairSize  = 8
	groupSize = 32
)

// NewGoTable returns a file's tables, or nil if it has none that can be read. f may be nil.
func NewGoTable(f *object.File) *GoTable {
	if f == nil {
		return nil
	}
	for m := range goModules(f) {
		t := &GoTable{file: f, module: *m}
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
		t.layout = &goLayout{
			startLine: 36, funcDataCount: 43, callSize: 16, callName: 4, callSite: 8, callStartLine: 12,
		}
	default:
		return false
	}
	t.functions = m.table(f, moduleFunctions, 1)
	count := f.Word(header[8:])
	if count >= t.functions.Size()/pairSize {
		return false
	}
	t.quantum, t.count = uint64(header[6]), int(count)
	// This fails for a program so large that the linker moved parts of its code.
	if t.entry(0) != m[moduleMinPC] || t.entry(t.count) != m[moduleMaxPC] {
		return false
	}
	t.names, t.files = m.table(f, moduleNames, 1), m.table(f, moduleFiles, 1)
	t.units, t.values = m.table(f, moduleUnits, 4), m.table(f, moduleValues, 1)
	t.decoded = cache.NewMap[int, *goFunction](cache.Details)
	t.paths = cache.NewMap[uint32, string](cache.Details)
	for i := 0; i < t.count; i += groupSize {
		t.firsts = append(t.firsts, t.word(t.functions, pairSize*uint64(i)))
	}
	return true
}

// uint32 gives 0 outside data.
func (t *GoTable) uint32(data []byte, offset uint64) uint32 {
	if offset > uint64(len(data)) || uint64(len(data))-offset < 4 {
		return 0
	}
	return t.file.ELF.ByteOrder.Uint32(data[offset:])
}

// word gives 0 outside the table.
func (t *GoTable) word(table *object.Section, offset uint64) uint32 {
	return t.uint32(table.Bytes(offset, 4), 0)
}

// goString returns the string that starts at an offset in a table of strings, or "" if none does.
func goString(table *object.Section, offset uint32) string {
	if offset > 0 && string(table.Bytes(uint64(offset)-1, 1)) != "\x00" {
		return ""
	}
	return table.String(uint64(offset))
}

func (t *GoTable) entry(i int) uint64 {
	return t.module[moduleText] + uint64(t.word(t.functions, pairSize*uint64(i)))
}

// field reads the _func of a function.
func (t *GoTable) field(i int, position uint64) uint32 {
	return t.word(t.functions, uint64(t.word(t.functions, pairSize*uint64(i)+4))+position)
}

// find returns the number of the function at an address, or -1.
func (t *GoTable) find(address uint64) int {
	if t == nil || address < t.module[moduleMinPC] || address >= t.module[moduleMaxPC] {
		return -1
	}
	offset := uint32(address - t.module[moduleText])
	group := sort.Search(len(t.firsts), func(i int) bool { return t.firsts[i] > offset }) - 1
	if group < 0 {
		return -1
	}
	first := group * groupSize
	size := min(groupSize, t.count-first)
	pairs := t.functions.Bytes(uint64(first)*pairSize, uint64(size)*pairSize)
	return first + sort.Search(size, func(i int) bool { return t.uint32(pairs, uint64(i)*pairSize) > offset }) - 1
}

// Function returns the name and address of the function at an address, or "". t may be nil.
func (t *GoTable) Function(address uint64) (name string, entry uint64) {
	i := t.find(address)
	if i < 0 || t.field(i, funcLines) == 0 { // a marker, or C code that the Go linker laid out
		return "", 0
	}
	return goString(t.names, t.field(i, funcName)), t.entry(i)
}

// Append appends the inline chain at an address, innermost first. t may be nil.
func (t *GoTable) Append(chain []Location, address uint64) []Location {
	i := t.find(address)
	if i < 0 {
		return chain
	}
	f := t.decoded.Load(i, func() (*goFunction, int) { return t.decode(i) })
	offset, start := uint32(address-f.entry), len(chain)
	for limit := int32(len(f.calls)); ; {
		file, line, index := f.files.at(offset), f.lines.at(offset), f.inlined.at(offset)
		// A caller precedes its callee in the tree, so a walk that does not descend has met damage.
		if file < 0 || line < 0 || index >= limit {
			return chain[:start]
		}
		call := f.own
		if index >= 0 {
			call = f.calls[index]
		}
		l := Location{Name: call.name, StartLine: call.startLine, File: f.paths[file], Line: uint32(line)}
		chain = append(chain, l)
		if index < 0 {
			return chain
		}
		offset, limit = call.site, index
	}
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
	calls := uint64(int64(inlined.highest()) + 1)
	if calls == 0 || base == 0 || calls*t.layout.callSize > maxItem {
		return inlined, nil
	}
	address := base + uint64(t.field(i, tables+4*(pcDataCount+funcDataInlineTree)))
	return inlined, t.file.BytesAt(address, calls*t.layout.callSize)
}

// findTreeBase picks the field of the module from which inline trees make sense, or returns 0.
func (t *GoTable) findTreeBase() uint64 {
	if !t.treeBaseSought {
		t.treeBaseSought = true
		for _, base := range t.module[moduleFirstTreeBase:] {
			if t.isTreeBase(base) {
				t.treeBase = base
				break
			}
		}
	}
	return t.treeBase
}

func (t *GoTable) isTreeBase(base uint64) bool {
	const enough = 32
	checked := 0
	for i := 0; i < t.count && checked < enough; i++ {
		inlined, tree := t.inlineTree(i, base)
		if inlined.highest() >= 0 && tree == nil {
			return false
		}
		for ; len(tree) > 0; tree, checked = tree[t.layout.callSize:], checked+1 {
			name, site := t.uint32(tree, t.layout.callName), t.uint32(tree, t.layout.callSite)
			if name == 0 || goString(t.names, name) == "" || site >= inlined[len(inlined)-1].limit {
				return false
			}
		}
	}
	return checked > 0
}
