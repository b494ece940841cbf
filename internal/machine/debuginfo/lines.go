package debuginfo

import (
	"path"
	"slices"

	"github.com/profpipe/profpipe/internal/machine/span"
)

// lineTable is the header of a unit's line number program (DWARF 5, section 6.2), and an index into the program.
// A nil lineTable is empty.
type lineTable struct {
	unit          *unit
	offset, limit uint64 // in .debug_line
	encoding
	programOffset uint64

	instructionSize      uint64
	lineBase             int8
	lineRange, firstCode byte   // firstCode is the first special opcode
	operands             []byte // the counts, by standard opcode less one

	folders, files pathList
	stretches      span.Index[stretch]
}

// pathList is a table of folders or files. Few of its items are ever needed, so it keeps only their places.
type pathList struct {
	columns []pathColumn
	items   []uint32 // from the table's offset; 0 for the first, which is implied before DWARF 5
}

type pathColumn struct {
	content uint64
	form    form
}

// The contents of a pathColumn.
const (
	contentPath     = 1
	contentFolder   = 2
	contentTime     = 3
	contentSize     = 4
	contentChecksum = 5
)

// pathItem is an item of a pathList, decoded.
type pathItem struct {
	name, checksum value
	folder         uint64
}

// lines returns the unit's line table, or nil.
func (u *unit) lines() *lineTable {
	offset := u.root[fieldLineTable]
	if !offset.present() {
		return nil
	}
	return u.dwarf.lineTables.Load(u.offset, func() (*lineTable, int) {
		const headerSize = 400
		t := u.readLineHeader(offset.number)
		if t == nil || !t.fetchIndex() && !t.index() {
			u.dwarf.damagedf("the table at %#x of .debug_line cannot be read", offset.number)
			return nil, 0
		}
		return t, headerSize + t.stretches.Size() + 4*(cap(t.folders.items)+cap(t.files.items))
	})
}

// readLineHeader returns nil if the header is damaged.
func (u *unit) readLineHeader(offset uint64) *lineTable {
	d := u.dwarf
	t := &lineTable{unit: u, offset: offset, limit: offset + d.extent(d.line, offset), encoding: u.encoding}
	w := d.window(d.line, offset, t.limit)
	if !w.decode(func() { t.readParameters(&w) }) || t.version < 2 || t.version > 5 || t.lineRange == 0 {
		return nil
	}
	if t.version >= 5 {
		t.folders = t.readPaths(&w)
		t.files = t.readPaths(&w)
	} else {
		name := pathColumn{contentPath, formString}
		t.folders = t.readOldPaths(&w, name)
		t.files = t.readOldPaths(&w, name, pathColumn{contentFolder, formUdata},
			pathColumn{contentTime, formUdata}, pathColumn{contentSize, formUdata})
	}
	if w.Failed || t.programOffset > t.limit {
		return nil
	}
	return t
}

func (t *lineTable) readParameters(w *window) {
	_, t.offsetSize = w.InitialLength()
	t.version = int(w.Unsigned(2))
	if t.version >= 5 {
		t.addressSize = int(w.Byte())
		w.Skip(1) // the size of a segment selector
	}
	t.programOffset = w.Unsigned(t.offsetSize)
	t.programOffset += w.position()
	t.instructionSize = uint64(w.Byte())
	if t.version >= 4 {
		w.Skip(1) // operations per instruction, which only VLIW machines have
	}
	w.Skip(1) // default_is_stmt
	t.lineBase = int8(w.Byte())
	t.lineRange = w.Byte()
	t.firstCode = w.Byte()
	t.operands = slices.Clone(w.Take(uint64(max(t.firstCode, 1) - 1)))
}

func (t *lineTable) readPaths(w *window) (list pathList) {
	var count uint64
	w.decode(func() {
		list.columns = make([]pathColumn, w.Byte())
		for i := range list.columns {
			list.columns[i].content = w.ULEB()
			list.columns[i].form = form(w.ULEB())
		}
		count = w.ULEB()
	})
	if count > t.limit-t.offset {
		w.Fail()
	}
	for ; count > 0 && !w.Failed; count-- {
		list.items = append(list.items, uint32(w.position()-t.offset))
		t.readPath(w, list.columns)
	}
	return list
}

// readOldPaths reads a list of DWARF 4, which an empty name ends.
func (t *lineTable) readOldPaths(w *window, columns ...pathColumn) pathList {
	list := pathList{columns: columns, items: []uint32{0}}
	var first byte
	for w.decode(func() { first = w.Byte() }) && first != 0 {
		w.At--
		list.items = append(list.items, uint32(w.position()-t.offset))
		t.readPath(w, columns)
	}
	return list
}

func (t *lineTable) readPath(w *window, columns []pathColumn) (item pathItem) {
	w.decode(func() {
		for _, column := range columns {
			v := t.read(w, column.form)
			switch column.content {
			case contentPath:
				item.name = v
			case contentFolder:
				item.folder = v.number
			case contentChecksum:
				item.checksum = v
			}
		}
	})
	return item
}

func (t *lineTable) item(list pathList, index uint64) pathItem {
	if index >= uint64(len(list.items)) || list.items[index] == 0 {
		return pathItem{}
	}
	d := t.unit.dwarf
	w := d.window(d.line, t.offset+uint64(list.items[index]), t.limit)
	return t.readPath(&w, list.columns)
}

func (t *lineTable) folder(index uint64) string {
	u := t.unit
	if index == 0 && t.version < 5 {
		return u.text(u.root[fieldCompDir])
	}
	return u.textFrom(u.dwarf.line, t.item(t.folders, index).name)
}

// fileKey is a file of the line table of a unit.
type fileKey struct{ unitOffset, index uint64 }

// path returns the whole path of a file, or "".
func (t *lineTable) path(index uint32) string {
	if t == nil {
		return ""
	}
	u := t.unit
	return u.dwarf.paths.Load(fileKey{u.offset, uint64(index)}, func() (string, int) {
		file := t.item(t.files, uint64(index))
		name := u.textFrom(u.dwarf.line, file.name)
		if name == "" {
			return "", 0
		}
		if !path.IsAbs(name) {
			name = path.Join(t.folder(file.folder), name)
		}
		if !path.IsAbs(name) && file.folder != 0 {
			name = path.Join(t.folder(0), name)
		}
		return path.Clean(name), len(name)
	})
}

// locate puts a function at a place.
func (t *lineTable) locate(l Location, at place) Location {
	l.File = t.path(at.file)
	l.Line, l.Column, l.Discriminator = at.line, at.column, at.discriminator
	return l
}

func (t *lineTable) checksum(file string) (sum [16]byte, found bool) {
	if t == nil {
		return sum, false
	}
	for index := range t.files.items {
		v := t.item(t.files, uint64(index)).checksum
		if v.form == formData16 && t.path(uint32(index)) == file {
			copy(sum[:], t.unit.dwarf.line.Bytes(v.number, uint64(len(sum))))
			return sum, sum != [16]byte{} // an assembler writes zeros for a file whose sum it was not told
		}
	}
	return sum, false
}
