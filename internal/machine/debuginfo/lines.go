package debuginfo

import (
	"path"
	"sort"

	"github.com/profpipe/profpipe/internal/machine/cursor"
	"github.com/profpipe/profpipe/internal/machine/span"
)

// lineTable is a unit's line number program, run (DWARF 5, section 6.2).
type lineTable struct {
	dirs      []string
	files     []sourceFile
	rows      []row
	sequences span.Index[rowRange]
}

type sourceFile struct {
	name   string
	dir    uint64
	joined bool // name has become the whole path
}

type row struct {
	address uint64
	place
}

type rowRange struct{ first, end int }

// lineHeader holds the parameters of a line number program.
type lineHeader struct {
	instructionSize      uint64
	lineBase             int8
	lineRange, firstCode byte   // firstCode is the first special opcode
	operands             []byte // the counts, by standard opcode less one
}

// readLines returns nil if the table is damaged.
func (u *unit) readLines(offset uint64) *lineTable {
	d := u.dwarf
	c := d.cursor(d.line.Bytes(offset, d.unitSize(d.line, offset)))
	e := u.encoding
	_, e.offsetSize = c.InitialLength()
	if e.version = int(c.Unsigned(2)); e.version >= 5 {
		e.addressSize = int(c.Byte())
		c.Skip(1)
	}
	program := c.Unsigned(e.offsetSize)
	program += uint64(c.At)
	h := lineHeader{instructionSize: uint64(c.Byte())}
	if e.version >= 4 {
		c.Skip(1) // operations per instruction, which only VLIW machines have
	}
	c.Skip(1) // default_is_stmt
	h.lineBase, h.lineRange, h.firstCode = int8(c.Byte()), c.Byte(), c.Byte()
	for range int(h.firstCode) - 1 {
		h.operands = append(h.operands, c.Byte())
	}
	if c.Failed || e.version < 2 || e.version > 5 || h.lineRange == 0 {
		return nil
	}
	t := &lineTable{}
	if e.version >= 5 {
		for _, dir := range u.readPaths(&c, e) {
			t.dirs = append(t.dirs, dir.name)
		}
		t.files = u.readPaths(&c, e)
	} else {
		t.readOldPaths(&c, u.text(u.root[fieldCompDir], u.data))
	}
	if c.Failed {
		return nil
	}
	c.MoveTo(program)
	if t.run(&c, &h, d); c.Failed {
		return nil
	}
	t.sequences.Sort()
	return t
}

func (u *unit) readPaths(c *cursor.Cursor, e encoding) (paths []sourceFile) {
	const contentPath, contentDirectory = 1, 2
	formats := make([]struct {
		content uint64
		form    form
	}, c.Byte())
	for i := range formats {
		formats[i].content, formats[i].form = c.ULEB(), form(c.ULEB())
	}
	count := c.ULEB()
	if count > uint64(len(c.Data)-c.At) {
		c.Fail()
	}
	for ; count > 0 && !c.Failed; count-- {
		var file sourceFile
		for _, format := range formats {
			switch v := e.read(c, format.form); format.content {
			case contentPath:
				file.name = u.text(v, c.Data)
			case contentDirectory:
				file.dir = v.number
			}
		}
		paths = append(paths, file)
	}
	return paths
}

// readOldPaths reads the lists of DWARF 4, and gives them the first items of DWARF 5.
func (t *lineTable) readOldPaths(c *cursor.Cursor, compDir string) {
	t.dirs, t.files = []string{compDir}, []sourceFile{{}}
	for dir := c.Text(); len(dir) > 0; dir = c.Text() {
		t.dirs = append(t.dirs, string(dir))
	}
	for name := c.Text(); len(name) > 0; name = c.Text() {
		t.files = append(t.files, sourceFile{name: string(name), dir: c.ULEB()})
		c.ULEB() // time
		c.ULEB() // size
	}
}

// The opcodes that change a register that matters here.
const (
	opExtended       = 0
	opCopy           = 1
	opAdvancePC      = 2
	opAdvanceLine    = 3
	opSetFile        = 4
	opSetColumn      = 5
	opConstAddPC     = 8
	opFixedAdvancePC = 9

	opEndSequence      = 1
	opSetAddress       = 2
	opSetDiscriminator = 4
)

func (t *lineTable) run(c *cursor.Cursor, h *lineHeader, d *DWARF) {
	initial := row{place: place{file: 1, line: 1}}
	now, first := initial, 0
	t.rows = make([]row, 0, (len(c.Data)-c.At)/8)
	emit := func() {
		// Of several rows for one address, the last describes the instruction.
		if last := len(t.rows) - 1; last >= first && t.rows[last].address == now.address {
			t.rows[last] = now
		} else {
			t.rows = append(t.rows, now)
		}
		now.discriminator = 0
	}
	for c.More() {
		switch op := c.Byte(); {
		case op == opExtended:
			size := c.ULEB()
			end := uint64(c.At) + size
			if size == 0 || size > uint64(len(c.Data)-c.At) {
				c.Skip(size)
				continue
			}
			switch c.Byte() {
			case opEndSequence:
				if len(t.rows) > first && d.isCode(t.rows[first].address) {
					t.sequences.Add(t.rows[first].address, now.address, rowRange{first, len(t.rows)})
				} else {
					t.rows = t.rows[:first] // discarded by the linker
				}
				now, first = initial, len(t.rows)
			case opSetAddress:
				now.address = c.Unsigned(int(size - 1))
			case opSetDiscriminator:
				now.discriminator = uint32(c.ULEB())
			}
			c.MoveTo(end)
		case op >= h.firstCode:
			step := op - h.firstCode
			now.address += uint64(step/h.lineRange) * h.instructionSize
			now.line += uint32(int32(h.lineBase) + int32(step%h.lineRange))
			emit()
		case op == opCopy:
			emit()
		case op == opAdvancePC:
			now.address += c.ULEB() * h.instructionSize
		case op == opAdvanceLine:
			now.line += uint32(c.SLEB())
		case op == opSetFile:
			now.file = uint32(c.ULEB())
		case op == opSetColumn:
			now.column = uint32(c.ULEB())
		case op == opConstAddPC:
			now.address += uint64((255-h.firstCode)/h.lineRange) * h.instructionSize
		case op == opFixedAdvancePC:
			now.address += c.Unsigned(2)
		default:
			for range h.operands[op-1] {
				c.ULEB()
			}
		}
	}
}

// find returns the place of the instruction at an address. t may be nil.
func (t *lineTable) find(address uint64) (place, bool) {
	if t == nil {
		return place{}, false
	}
	var sequence *span.Span[rowRange]
	for i := range t.sequences.Holding(address) {
		// Of identical functions that it folds into one, a linker keeps the first, but the lines of all.
		if sequence == nil || t.sequences[i].Start == sequence.Start {
			sequence = &t.sequences[i]
		}
	}
	if sequence == nil {
		return place{}, false
	}
	rows := t.rows[sequence.Value.first:sequence.Value.end]
	return rows[sort.Search(len(rows)-1, func(i int) bool { return rows[i+1].address > address })].place, true
}

// path returns the whole path of a file, or "". t may be nil.
func (t *lineTable) path(index uint32) string {
	if t == nil || int(index) >= len(t.files) {
		return ""
	}
	file := &t.files[index]
	if !file.joined && file.name != "" {
		if !path.IsAbs(file.name) && file.dir < uint64(len(t.dirs)) {
			file.name = path.Join(t.dirs[file.dir], file.name)
			if !path.IsAbs(file.name) && file.dir != 0 {
				file.name = path.Join(t.dirs[0], file.name)
			}
		}
		file.name, file.joined = path.Clean(file.name), true
	}
	return file.name
}
