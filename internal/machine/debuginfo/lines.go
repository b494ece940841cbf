package debuginfo

import (
	"path"
	"sort"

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
	_, e.offsetSize = c.initialLength()
	if e.version = int(c.fixed(2)); e.version >= 5 {
		e.addressSize = int(c.byte())
		c.skip(1)
	}
	program := c.fixed(e.offsetSize)
	program += uint64(c.at)
	h := lineHeader{instructionSize: uint64(c.byte())}
	if e.version >= 4 {
		c.skip(1) // operations per instruction, which only VLIW machines have
	}
	c.skip(1) // default_is_stmt
	h.lineBase, h.lineRange, h.firstCode = int8(c.byte()), c.byte(), c.byte()
	for range int(h.firstCode) - 1 {
		h.operands = append(h.operands, c.byte())
	}
	if c.bad || e.version < 2 || e.version > 5 || h.lineRange == 0 {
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
	if c.bad {
		return nil
	}
	c.seek(program)
	if t.run(&c, &h, d); c.bad {
		return nil
	}
	t.sequences.Sort()
	return t
}

func (u *unit) readPaths(c *cursor, e encoding) (paths []sourceFile) {
	const contentPath, contentDirectory = 1, 2
	formats := make([]struct {
		content uint64
		form    form
	}, c.byte())
	for i := range formats {
		formats[i].content, formats[i].form = c.uleb(), form(c.uleb())
	}
	count := c.uleb()
	if count > uint64(len(c.data)-c.at) {
		c.fail()
	}
	for ; count > 0 && !c.bad; count-- {
		var file sourceFile
		for _, format := range formats {
			switch v := e.read(c, format.form); format.content {
			case contentPath:
				file.name = u.text(v, c.data)
			case contentDirectory:
				file.dir = v.number
			}
		}
		paths = append(paths, file)
	}
	return paths
}

// readOldPaths reads the lists of DWARF 4, and gives them the first items of DWARF 5.
func (t *lineTable) readOldPaths(c *cursor, compDir string) {
	t.dirs, t.files = []string{compDir}, []sourceFile{{}}
	for dir := c.text(); len(dir) > 0; dir = c.text() {
		t.dirs = append(t.dirs, string(dir))
	}
	for name := c.text(); len(name) > 0; name = c.text() {
		t.files = append(t.files, sourceFile{name: string(name), dir: c.uleb()})
		c.uleb() // time
		c.uleb() // size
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

func (t *lineTable) run(c *cursor, h *lineHeader, d *DWARF) {
	initial := row{place: place{file: 1, line: 1}}
	now, first := initial, 0
	t.rows = make([]row, 0, (len(c.data)-c.at)/8)
	emit := func() {
		// Of several rows for one address, the last describes the instruction.
		if last := len(t.rows) - 1; last >= first && t.rows[last].address == now.address {
			t.rows[last] = now
		} else {
			t.rows = append(t.rows, now)
		}
		now.discriminator = 0
	}
	for c.more() {
		switch op := c.byte(); {
		case op == opExtended:
			size := c.uleb()
			end := uint64(c.at) + size
			if size == 0 || size > uint64(len(c.data)-c.at) {
				c.skip(size)
				continue
			}
			switch c.byte() {
			case opEndSequence:
				if len(t.rows) > first && d.isCode(t.rows[first].address) {
					t.sequences.Add(t.rows[first].address, now.address, rowRange{first, len(t.rows)})
				} else {
					t.rows = t.rows[:first] // discarded by the linker
				}
				now, first = initial, len(t.rows)
			case opSetAddress:
				now.address = c.fixed(int(size - 1))
			case opSetDiscriminator:
				now.discriminator = uint32(c.uleb())
			}
			c.seek(end)
		case op >= h.firstCode:
			step := op - h.firstCode
			now.address += uint64(step/h.lineRange) * h.instructionSize
			now.line += uint32(int32(h.lineBase) + int32(step%h.lineRange))
			emit()
		case op == opCopy:
			emit()
		case op == opAdvancePC:
			now.address += c.uleb() * h.instructionSize
		case op == opAdvanceLine:
			now.line += uint32(c.sleb())
		case op == opSetFile:
			now.file = uint32(c.uleb())
		case op == opSetColumn:
			now.column = uint32(c.uleb())
		case op == opConstAddPC:
			now.address += uint64((255-h.firstCode)/h.lineRange) * h.instructionSize
		case op == opFixedAdvancePC:
			now.address += c.fixed(2)
		default:
			for range h.operands[op-1] {
				c.uleb()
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
