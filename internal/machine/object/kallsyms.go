package object

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/profpipe/profpipe/internal/machine/span"
)

// kernelPage is the least page size of any kernel.
const kernelPage = 4096

var errHidden = errors.New("its addresses are all zero, as kernel.kptr_restrict shows them to most users")

// kallsyms is a kernel's list of symbols, as /proc/kallsyms or System.map gives it.
type kallsyms struct {
	names   []byte // of functions, each ended by a blank; offset 0 is no name
	kernel  *SymbolTable
	modules map[string]*moduleSymbols // by "[name]"
	current *moduleSymbols            // of the last line
	anchors map[string]uint64
	lines   int
	hidden  bool // some address is zero
}

func newKallsyms() *kallsyms {
	const usualSymbols, usualName = 1 << 17, 24
	k := &kallsyms{
		names: make([]byte, 1, usualSymbols*usualName), modules: map[string]*moduleSymbols{},
		anchors: map[string]uint64{},
	}
	k.kernel = &SymbolTable{name: k.name, entries: make(span.Index[entry], 0, usualSymbols)}
	return k
}

func parseKallsyms(text []byte) (*kallsyms, error) {
	k := newKallsyms()
	if err := k.parse(text); err != nil {
		return nil, err
	}
	return k.complete()
}

// readKallsyms parses each piece of a list while the next is read, as the kernel takes long to write /proc/kallsyms.
func readKallsyms(path string) (*kallsyms, error) {
	disk, err := OpenRegular(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer func() { _ = disk.Close() }()
	const pieceSize = 256 << 10
	k, parsed := newKallsyms(), make(chan error, 1)
	piece, spare := make([]byte, 0, pieceSize), make([]byte, 0, pieceSize)
	for parsed <- nil; err == nil; {
		var n int
		n, err = io.ReadFull(disk, piece[len(piece):pieceSize])
		lines := piece[:len(piece)+n]
		if parseErr := <-parsed; parseErr != nil {
			return nil, parseErr
		}
		if end := bytes.LastIndexByte(lines, '\n') + 1; err == nil && end > 0 {
			lines, spare = lines[:end], append(spare, lines[end:]...)
		}
		piece, spare = spare, piece[:0]
		go func() { parsed <- k.parse(lines) }()
	}
	if parseErr := <-parsed; parseErr != nil {
		return nil, parseErr
	} else if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, withoutPath(err)
	}
	k.readModules(path)
	return k.complete()
}

// parse adds some lines. One that it cannot read is an error, as the symbol before would take over its code.
func (k *kallsyms) parse(text []byte) error {
	if len(k.names)+len(text) > math.MaxInt32 {
		return errors.New("it is over 2 GiB, too large for a list of kernel symbols")
	}
	for line := range bytes.Lines(text) {
		line = bytes.TrimSuffix(line, []byte{'\n'})
		address, kind, nameAt, ok := splitKallsymsLine(line)
		k.lines++
		switch {
		case !ok && len(bytes.TrimSpace(line)) > 0:
			return fmt.Errorf("line %d: want an address, a type and a name, as in /proc/kallsyms, not %.60q", k.lines,
				line)
		case ok && address == 0:
			k.hidden = true
		case ok:
			k.add(address, kind, line[nameAt:])
		}
	}
	return nil
}

func (k *kallsyms) complete() (*kallsyms, error) {
	if len(k.kernel.entries) == 0 && len(k.modules) == 0 {
		if k.hidden {
			return nil, errHidden
		}
		return nil, errors.New("it lists no functions")
	}
	k.finish(k.kernel)
	for _, m := range k.modules {
		k.finish(m.table)
	}
	return k, nil
}

func isBlank(c byte) bool { return c <= ' ' }

func skipBlanks(line []byte, at int) int {
	for at < len(line) && isBlank(line[at]) {
		at++
	}
	return at
}

func splitKallsymsLine(line []byte) (address uint64, kind byte, nameAt int, ok bool) {
	start := skipBlanks(line, 0)
	at := start
	for ; at < len(line); at++ {
		if c := line[at]; c-'0' < 10 {
			address = address<<4 | uint64(c-'0')
		} else if c|0x20-'a' < 6 {
			address = address<<4 | uint64(c|0x20-'a'+10)
		} else {
			break
		}
	}
	kindAt := skipBlanks(line, at)
	nameAt = skipBlanks(line, kindAt+1)
	if at == start || at-start > 16 || kindAt == at || nameAt == kindAt+1 || nameAt >= len(line) {
		return 0, 0, 0, false
	}
	return address, line[kindAt], nameAt, true
}

func (k *kallsyms) add(address uint64, kind byte, rest []byte) {
	for isBlank(rest[len(rest)-1]) {
		rest = rest[:len(rest)-1]
	}
	e := entry{name: uint32(len(k.names)), unsized: true}
	switch kind {
	case 'T':
		e.binding = uint8(elf.STB_GLOBAL)
	case 'W', 'w':
		e.binding = uint8(elf.STB_WEAK)
	case 't':
	default:
		e.name = 0 // data only ends the function before it
	}
	t := k.kernel
	if open := moduleAt(rest); open > 0 {
		m := k.enterModule(rest[open:])
		if e.name == 0 || m.ended {
			return
		}
		t, m.listed = m.table, append(m.listed, address)
	} else {
		switch string(rest) {
		case "_text", "_stext":
			k.anchors[string(rest)] = address
		case "_etext", "_einittext":
			e.name = 0
		}
	}
	if last := len(t.entries) - 1; rest[0] == '$' || e.name == 0 && (last < 0 || t.entries[last].Start == address) {
		return
	}
	if e.name != 0 {
		k.names = append(append(k.names, rest...), ' ')
	}
	t.entries.Add(address, math.MaxUint64, e)
}

// moduleAt returns where the "[module]" after a name starts, or -1.
func moduleAt(rest []byte) int {
	if rest[len(rest)-1] != ']' {
		return -1
	}
	return bytes.LastIndexByte(rest, '[')
}

// finish ends a table's last symbol with its page, for nothing says how far it runs.
func (k *kallsyms) finish(t *SymbolTable) {
	t.finish()
	if n := len(t.entries); n > 0 {
		t.entries[n-1].Limit = alignUp(t.entries[n-1].Start+1, kernelPage)
	}
}

func (k *kallsyms) name(offset uint32) string {
	if offset == 0 {
		return ""
	}
	end := int(offset)
	for end < len(k.names) && !isBlank(k.names[end]) {
		end++
	}
	return string(k.names[offset:end])
}
