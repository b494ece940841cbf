package perfscript

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/internal/format/waits"
	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// speller keeps the text of each definition. It spells names as perf would, reads
// the result back, and escapes them only if they came out changed.
type speller struct {
	tables  *wire.Tables
	threads *wire.Cache[wire.ThreadID, threadText]
	events  *wire.Cache[wire.EventID, eventText]
	frames  *wire.Cache[wire.FrameID, string]
	ends    *wire.Cache[wire.FrameID, string]
	escaped bool // some name has needed it

	// Frames repeat the text of their functions and objects, which can outgrow the tables.
	budget, cached spill.Bytes
}

type threadText struct {
	text      string
	madeUp    fields
	emptyComm bool
}

type eventText struct {
	// isThreadTime is set for off-cpu and on-cpu.
	derived, isSwitch, isThreadTime bool
	text                            string
	madeUp                          fields
	unit, impliedUnit               string
}

func newSpeller(t *wire.Tables, budget spill.Bytes) *speller {
	s := &speller{tables: t, budget: budget}
	s.threads = wire.NewCache(t, func(id wire.ThreadID) threadText { return s.thread(t.Thread(id)) })
	s.events = wire.NewCache(t, func(id wire.EventID) eventText { return s.event(t.Event(id)) })
	s.frames = wire.NewCache(t, func(id wire.FrameID) string { return s.count(s.frame(t.Frame(id))) })
	s.ends = wire.NewCache(t, func(id wire.FrameID) string { return s.count(s.branchEnd(t.Frame(id))) })
	return s
}

func (s *speller) count(text []byte) string {
	s.cached += spill.Bytes(len(text))
	return string(text)
}

func (s *speller) escape(name, also string) string {
	text := escape(name, also)
	s.escaped = s.escaped || text != name
	return text
}

func (s *speller) thread(t wire.Thread) (v threadText) {
	ids := fmt.Sprintf("%5d ", t.TID.Value)
	switch {
	case t.PID.Known && t.TID.Known:
		ids = fmt.Sprintf("%5d/%-5d ", t.PID.Value, t.TID.Value)
	case t.PID.Known:
		ids, v.madeUp = fmt.Sprintf("%5d/%-5[1]d ", t.PID.Value), hasTID
	case !t.TID.Known:
		v.madeUp = hasTID
	}
	comm := s.escape(t.Comm.Value, "\t")
	v.emptyComm = t.Comm.Known && comm == ""
	switch {
	case !t.Comm.Known:
		comm, v.madeUp = unknown, v.madeUp|hasComm
	case v.emptyComm:
		comm = unknown
	case comm[0] == '#' || !readsAsComm(comm, ids):
		comm = s.escape(t.Comm.Value, " #:/")
		if isDigit(comm[0]) || comm[0] == 'P' { // it could be a number, or a record
			comm, s.escaped = escapeFirst(comm), true
		}
	}
	v.text = comm + " " + ids
	return v
}

func readsAsComm(comm, ids string) bool {
	for _, rest := range [...]string{"    1.000000000: e: ", "[000]     1.000000000:          1 e: "} {
		if h := parseHeader([]byte(comm+" "+ids+rest), 0); string(h.comm) != comm || string(h.event) != "e" ||
			h.trust != certain {
			return false
		}
	}
	return true
}

func (s *speller) event(e wire.Event) eventText {
	v := eventText{unit: e.Unit, impliedUnit: unitOf(e.Name, true)}
	name := s.escape(e.Name, " ")
	if e.Name == "" {
		name, v.madeUp = unknown, hasEvent
	} else if !isEvent([]byte(name+":")) || strings.HasPrefix(name, recordPrefix) {
		name, s.escaped = escapeFirst(name), true
	}
	v.text = name + ": "
	v.derived, v.isSwitch = e.Derived, waits.IsSwitch(e.Name)
	_, v.isThreadTime = waits.Event(e.Name)
	return v
}

// appendBody appends all of a sample that follows its event.
func (s *speller) appendBody(b []byte, row *wire.Sample) []byte {
	if s.cached > s.budget/2 {
		s.frames.Reset()
		s.ends.Reset()
		s.cached = 0
	}
	b = append(s.appendFields(b, row.Fields), '\n')
	for id := range s.tables.Frames(row.Stack) {
		b = append(b, s.frames.Get(id)...)
	}
	for _, branch := range row.Branches {
		b = append(append(append(append(b, ' '), s.ends.Get(branch.From)...), '/'), s.ends.Get(branch.To)...)
		flags := []byte("/-/-/-/")
		for i, letter := range "MPXA" { // in the order of their bits
			if branch.Flags&(1<<i) != 0 {
				flags[max(2*i-1, 1)] = byte(letter)
			}
		}
		b = append(strconv.AppendUint(append(b, flags...), uint64(branch.Cycles), 10), ' ')
	}
	if len(row.Branches) > 0 {
		b = append(b, '\n')
	}
	return append(b, '\n')
}

// frame returns a line for each function of a frame.
func (s *speller) frame(f wire.Frame) (b []byte) {
	object := s.tables.MappedObject(f.Mapping)
	number, suffix := frameNumber(f, object)
	lines := f.Lines
	if len(lines) == 0 {
		lines = []wire.Line{{}}
	}
	for i, l := range lines {
		function := s.tables.Function(l.Function)
		offset := ""
		if start := function.Start; start.Known && f.Offset.Known && start.Value <= f.Offset.Value {
			offset = "+0x" + strconv.FormatUint(f.Offset.Value-start.Value, 16)
		}
		name, path := s.escape(function.Name, "\t"), s.escape(object.Path, "\t")
		inlined := i < len(lines)-1
		text := siteText(number, name, offset, path, suffix, inlined)
		if back, _ := parseSite([]byte(text), true); string(back.name) != name && name != unknown || !inlined &&
			string(back.object) != path && path != unknown {
			name, path = s.escapeFully(function.Name), s.escapeFully(object.Path)
			text = siteText(number, name, offset, path, suffix, inlined)
		}
		b = append(append(b, text...), '\n')
		if function.File != "" || l.Line != 0 {
			b = s.appendSource(b, function.File, l)
		}
	}
	return b
}

// escapeFully leaves nothing in a name that the reader gives a meaning to.
func (s *speller) escapeFully(name string) string {
	if name == "inlined" || name == "unknown" {
		return s.escape(name, "n")
	}
	return s.escape(name, " ()[+")
}

// frameNumber returns the number that opens a frame's lines: as in perf, an
// offset in a file where there is one. Suffix goes after the object.
func frameNumber(f wire.Frame, object wire.Object) (number, suffix string) {
	object, _ = classifyObject(object.Path, perfpath.IsKernelAddress(f.Address.Value))
	n, pad := f.Address.Value, byte(' ')
	switch {
	case f.Offset.Known && perfpath.HasFileOffsets(object):
		n = f.Offset.Value
		if n == 0 || !couldBeOffset(object, n) {
			suffix = "+0x" + strconv.FormatUint(n, 16)
		}
	case !f.Address.Known:
	case n == 0 || perfpath.HasFileOffsets(object):
		pad = '0'
	}
	return string(appendPadded([]byte("\t"), n, 16, addressWidth, pad)), suffix
}

func siteText(number, name, offset, path, suffix string, inlined bool) string {
	if name == "" {
		name, offset = unknown, ""
	}
	if inlined {
		return number + " " + name + offset + inlinedSuffix
	}
	if path == "" {
		path = unknown
	}
	return number + " " + name + offset + " (" + path + suffix + ")"
}

// appendSource writes a source line as a comment, since other tools take perf's own form for a damaged frame.
func (s *speller) appendSource(b []byte, file string, l wire.Line) []byte {
	text := s.escape(file, "\t")
	if file == "??" || strings.ContainsAny(file, " :") || hasBranches([]byte(file)) {
		text = s.escape(file, " :?-")
	}
	b = fmt.Appendf(b, "%s%s:%d", sourcePrefix, text, l.Line)
	if l.Discriminator != 0 {
		b = fmt.Appendf(b, " (discriminator %d)", l.Discriminator)
	}
	return append(b, '\n')
}

func (s *speller) branchEnd(f wire.Frame) []byte {
	object := s.tables.MappedObject(f.Mapping)
	path := s.escape(object.Path, " ()+")
	if hasBranches([]byte(path)) || strings.Contains(path, "/0x") || path == "unknown" {
		path = s.escape(object.Path, " ()+/n")
	}
	var b []byte
	if len(f.Lines) > 0 && !f.Address.Known && !f.Offset.Known {
		b = append(b, s.escape(s.tables.Function(f.Lines[len(f.Lines)-1].Function).Name, " ()+/[0")+"+0x0"...)
	} else if f.Address.Known {
		b = fmt.Appendf(b, "%#x", f.Address.Value)
	} else {
		b = fmt.Appendf(b, "%#x", f.Offset.Value)
	}
	switch {
	case path == "":
		return append(b, "("+unknown+")"...)
	case f.Offset.Known && perfpath.HasFileOffsets(object):
		return fmt.Appendf(b, "(%s+%#x)", path, f.Offset.Value)
	}
	return fmt.Appendf(b, "(%s)", path)
}
