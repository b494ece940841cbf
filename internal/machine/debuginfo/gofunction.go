package debuginfo

import (
	"slices"
	"sort"
	"unsafe"
)

// goFunction holds a function's tables, decoded.
type goFunction struct {
	entry                 uint64
	own                   goCall
	files, lines, inlined steps // files indexes paths, and inlined indexes calls
	paths                 []string
	calls                 []goCall
}

// goCall is a function, and the offset of an instruction that has the file and line of its inlined call.
type goCall struct {
	name            string
	startLine, site uint32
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

func (s steps) highest() int32 {
	highest := int32(-1)
	for _, one := range s {
		highest = max(highest, one.value)
	}
	return highest
}

// steps decodes a table of changes in a value, each with the length of code that it holds for.
func (t *GoTable) steps(offset uint32) (s steps) {
	if offset == 0 {
		return nil
	}
	w := newWindow(t.values, uint64(offset), t.values.Size())
	var change, length uint32
	readStep := func() {
		change = uint32(w.ULEB())
		if change != 0 || len(s) == 0 {
			length = uint32(w.ULEB() * t.quantum)
		}
	}
	now := step{value: -1}
	for w.decode(readStep) && (change != 0 || len(s) == 0) {
		now.value += int32(-(change & 1) ^ change>>1) // zig-zag
		now.limit += length
		s = append(s, now)
	}
	return s
}

// decode reads the tables of a function, and returns their size in bytes.
func (t *GoTable) decode(i int) (f *goFunction, size int) {
	layout := t.layout
	f = &goFunction{entry: t.entry(i), files: t.steps(t.field(i, funcFiles)), lines: t.steps(t.field(i, funcLines))}
	f.own.name = goString(t.names, t.field(i, funcName))
	if layout.startLine != 0 {
		f.own.startLine = t.field(i, layout.startLine)
	}
	t.decodePaths(f, uint64(t.field(i, funcUnit)))
	var tree []byte
	f.inlined, tree = t.inlineTree(i, t.findTreeBase())
	f.calls = make([]goCall, 0, len(tree)/int(layout.callSize))
	for record := range slices.Chunk(tree, int(layout.callSize)) {
		call := goCall{site: t.uint32(record, layout.callSite)}
		call.name = goString(t.names, t.uint32(record, layout.callName))
		if layout.callStartLine != 0 {
			call.startLine = t.uint32(record, layout.callStartLine)
		}
		f.calls = append(f.calls, call)
		size += int(unsafe.Sizeof(call)) + len(call.name)
	}
	size += int(unsafe.Sizeof(step{})) * (cap(f.files) + cap(f.lines) + cap(f.inlined))
	return f, size + int(unsafe.Sizeof(*f)) + len(f.own.name) + cap(f.paths)*int(unsafe.Sizeof(""))
}

// decodePaths turns the values of f.files, which count among the files of a unit, into indexes of f.paths.
func (t *GoTable) decodePaths(f *goFunction, unit uint64) {
	var files []int32
	for i, s := range f.files {
		if s.value < 0 {
			continue
		}
		index := slices.Index(files, s.value)
		if index < 0 {
			index = len(files)
			files = append(files, s.value)
			f.paths = append(f.paths, t.path(t.word(t.units, 4*(unit+uint64(s.value)))))
		}
		f.files[i].value = int32(index)
	}
}

func (t *GoTable) path(offset uint32) string {
	return t.paths.Load(offset, func() (string, int) {
		path := goString(t.files, offset)
		return path, len(path)
	})
}
