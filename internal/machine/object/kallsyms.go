package object

import (
	"bufio"
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/profpipe/profpipe/internal/machine/cache"
)

// kernelPage is the least page size of any kernel.
const kernelPage = 4096

var errHidden = errors.New("its addresses are all zero, as kernel.kptr_restrict shows them to most users")

// kallsyms is a kernel's list of symbols, as /proc/kallsyms or System.map gives it.
//
// It cannot be read piece by piece as an ELF file can, so its functions are put on the cache's shelf, as records.
type kallsyms struct {
	kernel  listedTable
	modules map[string]*moduleSymbols // by "[name]"
	anchors map[string]uint64

	// These serve while the list is read.
	current *moduleSymbols // of the last line
	hidden  bool           // some address is zero
	records recordWriter
}

func readKallsyms(path string) (*kallsyms, error) {
	disk, err := OpenRegular(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer func() { _ = disk.Close() }()
	k, err := parseKallsyms(disk)
	if err != nil {
		return nil, withoutPath(err)
	}
	k.readModules(path)
	return k, nil
}

func parseKallsyms(text io.Reader) (*kallsyms, error) {
	k := &kallsyms{modules: map[string]*moduleSymbols{}, anchors: map[string]uint64{}}
	records, err := cache.ShelveBytes(func(w io.Writer) error {
		k.records = recordWriter{out: bufio.NewWriter(w)}
		if err := k.parse(text); err != nil {
			return err
		}
		return k.records.out.Flush()
	})
	switch {
	case err != nil:
		return nil, err
	case records.Size() == 0 && k.hidden:
		return nil, errHidden
	case records.Size() == 0:
		return nil, errors.New("it lists no functions")
	}
	k.kernel.open(records)
	for _, m := range k.modules {
		m.open(records)
	}
	return k, nil
}

// parse reads the lines. One that it cannot read is an error, as the symbol before would take over its code.
func (k *kallsyms) parse(text io.Reader) error {
	const longestLine = 64 << 10
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, longestLine), longestLine)
	for number := 1; lines.Scan(); number++ {
		line := lines.Bytes()
		address, kind, nameAt, ok := splitKallsymsLine(line)
		switch {
		case !ok && len(bytes.TrimSpace(line)) > 0:
			return fmt.Errorf("line %d: want an address, a type and a name, as in /proc/kallsyms, not %.60q", number,
				line)
		case ok && address == 0:
			k.hidden = true
		case ok:
			k.add(address, kind, line[nameAt:])
		}
		if k.records.size > math.MaxInt32 {
			return errors.New("it is over 2 GiB, too large for a list of kernel symbols")
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errors.New("it has a line of over 64 KiB, so it is no list of kernel symbols")
	}
	return lines.Err()
}

func (k *kallsyms) add(address uint64, kind byte, rest []byte) {
	for isBlank(rest[len(rest)-1]) {
		rest = rest[:len(rest)-1]
	}
	name := rest
	if end := bytes.IndexAny(rest, " \t"); end >= 0 {
		name = rest[:end]
	}
	binding := elf.STB_LOCAL
	switch kind {
	case 'T':
		binding = elf.STB_GLOBAL
	case 'W', 'w':
		binding = elf.STB_WEAK
	case 't':
	default:
		name = nil // data only ends the function before it
	}
	t := &k.kernel
	if open := moduleAt(rest); open > 0 {
		m := k.enterModule(rest[open:])
		if name == nil || m.ended {
			return
		}
		t, m.listed = &m.listedTable, append(m.listed, address)
	} else {
		switch string(rest) {
		case "_text", "_stext":
			k.anchors[string(rest)] = address
		case "_etext", "_einittext":
			name = nil
		}
	}
	if rest[0] == '$' || name == nil && (t.to == 0 || t.last == address) {
		return
	}
	k.records.add(t, address, binding, name)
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

// moduleAt returns where the "[module]" after a name starts, or -1.
func moduleAt(rest []byte) int {
	if rest[len(rest)-1] != ']' {
		return -1
	}
	return bytes.LastIndexByte(rest, '[')
}
