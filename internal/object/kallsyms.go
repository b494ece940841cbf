package object

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/profpipe/profpipe/internal/span"
)

// kernelPage is the least page size of any kernel.
const kernelPage = 4096

const maxKallsyms = math.MaxInt32

var errHidden = errors.New("its addresses are all zero, as kernel.kptr_restrict shows them to most users")

// kallsyms is a kernel's list of symbols, as /proc/kallsyms or System.map gives it.
type kallsyms struct {
	text    []byte
	kernel  *SymbolTable
	modules map[string]*SymbolTable // by "[name]"
	anchors map[string]uint64
	lines   int
	hidden  bool // some address is zero
}

func newKallsyms(lines int) *kallsyms {
	k := &kallsyms{modules: map[string]*SymbolTable{}, anchors: map[string]uint64{}}
	k.kernel = &SymbolTable{name: k.name, entries: make(span.Index[entry], 0, lines)}
	return k
}

// parseKallsyms keeps text.
func parseKallsyms(text []byte) (*kallsyms, error) {
	if !bytes.Contains(text, []byte{'\n'}) {
		copy(text, bytes.ReplaceAll(text, []byte{'\r'}, []byte{'\n'}))
	}
	k := newKallsyms(min(bytes.Count(text, []byte{'\n'})+1, len(text)/16))
	if err := k.extend(text); err != nil {
		return nil, err
	}
	return k.complete()
}

// readKallsyms parses a list while it is being read, as the kernel takes long to write /proc/kallsyms.
func readKallsyms(path string) (*kallsyms, error) {
	disk, info, err := openRegular(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer func() { _ = disk.Close() }()
	const usualSize, usualLine, piece = 8 << 20, 40, 256 << 10 // /proc gives no size
	size := min(max(info.Size(), usualSize), 8*usualSize)
	k, texts, parsed := newKallsyms(int(size/usualLine)), make(chan []byte, size/piece), make(chan error)
	go func() {
		var err error
		for text := range texts {
			if err == nil {
				err = k.extend(text)
			}
		}
		parsed <- err
	}()
	text := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	for err == nil && text.Len() <= maxKallsyms {
		_, err = io.CopyN(text, disk, piece)
		texts <- text.Bytes()[:bytes.LastIndexByte(text.Bytes(), '\n')+1]
	}
	texts <- text.Bytes()
	close(texts)
	if parseErr := <-parsed; parseErr != nil {
		return nil, parseErr
	} else if !errors.Is(err, io.EOF) {
		return nil, withoutPath(err)
	}
	return k.complete()
}

// extend parses what text has beyond k.text. A line that it cannot read is an error, as the symbol before would take over its code.
func (k *kallsyms) extend(text []byte) error {
	if len(text) > maxKallsyms {
		return errors.New("it is over 2 GiB, too large for a list of kernel symbols")
	}
	at := len(k.text)
	for k.text = text; at < len(text); {
		line := text[at:]
		if end := bytes.IndexByte(line, '\n'); end >= 0 {
			line = line[:end]
		}
		address, kind, nameAt, ok := splitKallsymsLine(line)
		switch k.lines++; {
		case !ok && len(bytes.TrimSpace(line)) > 0:
			return fmt.Errorf("line %d: want an address, a type and a name, as in /proc/kallsyms, not %.60q", k.lines, line)
		case ok && address == 0:
			k.hidden = true
		case ok:
			k.add(address, kind, uint32(at+nameAt), line[nameAt:])
		}
		at += len(line) + 1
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
	for _, t := range k.modules {
		k.finish(t)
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

func (k *kallsyms) add(address uint64, kind byte, nameAt uint32, rest []byte) {
	for isBlank(rest[len(rest)-1]) {
		rest = rest[:len(rest)-1]
	}
	e := entry{name: nameAt, unsized: true}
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
		if e.name == 0 {
			return
		}
		if t = k.modules[string(rest[open:])]; t == nil {
			t = &SymbolTable{name: k.name}
			k.modules[string(rest[open:])] = t
		}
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
	for end < len(k.text) && !isBlank(k.text[end]) {
		end++
	}
	return string(k.text[offset:end])
}

// module returns a module's symbols and the address of its code, which starts a page, or nil.
func (k *kallsyms) module(name string) (*SymbolTable, uint64) {
	t := k.modules[name]
	if t == nil || len(t.entries) == 0 {
		return nil, 0
	}
	return t, t.entries[0].Start / kernelPage * kernelPage
}
