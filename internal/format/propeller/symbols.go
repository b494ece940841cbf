package propeller

import (
	"cmp"
	"debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/profile/branch"
	"github.com/profpipe/profpipe/internal/profile/branch/blockmap"
)

// symbolNumber is a line's position in the legacy profile's symbols, from 1.
type symbolNumber uint32

// namedSymbol is a function, a section of code, or both.
type namedSymbol struct {
	branch.Function
	index blockmap.FunctionIndex // or noFunction
}

const noFunction blockmap.FunctionIndex = -1

// namedSymbols returns the functions and the sections, merged by address.
func (p *profile) namedSymbols() []namedSymbol {
	var all, merged []namedSymbol
	for _, s := range p.binary.ELF.Sections {
		if s.Flags&elf.SHF_EXECINSTR != 0 {
			all = append(all, namedSymbol{
				branch.Function{Names: []string{s.Name}, Start: branch.Address(s.Addr)}, noFunction,
			})
		}
	}
	for i, f := range p.Functions {
		if !f.Part {
			all = append(all, namedSymbol{f.Function, blockmap.FunctionIndex(i)})
		}
	}
	slices.SortStableFunc(all, func(a, b namedSymbol) int { return cmp.Compare(a.Start, b.Start) })
	for _, s := range all {
		if n := len(merged); n > 0 && merged[n-1].Start == s.Start {
			// A reader knows a function with blocks by its first name.
			if s.index != noFunction && p.Functions[s.index].Blocks > 0 {
				s.Names = slices.Concat(s.Names, merged[n-1].Names)
			} else {
				s.Names = slices.Concat(merged[n-1].Names, s.Names)
			}
			merged = merged[:n-1]
		}
		merged = append(merged, s)
	}
	return merged
}

// writeSymbols writes the symbols, and returns each block's number and how many there were.
func (p *profile) writeSymbols() (numbers []symbolNumber, count int) {
	named := p.namedSymbols()
	each := func(visitNamed func(*namedSymbol, symbolNumber), visitBlock func(int, symbolNumber)) {
		rest, number := named, symbolNumber(1)
		for i := 0; i <= len(p.Blocks); i++ {
			for ; len(rest) > 0 && (i == len(p.Blocks) || rest[0].Start <= p.Blocks[i].Start); rest = rest[1:] {
				visitNamed(&rest[0], number)
				number++
			}
			if i < len(p.Blocks) && !p.Blocks[i].Entry {
				visitBlock(i, number)
				number++
			}
		}
		count = int(number) - 1
	}

	// Numbering takes a pass of its own, as a cold block can come before its function.
	functions, numbers := make([]symbolNumber, len(p.Functions)), make([]symbolNumber, len(p.Blocks))
	each(func(s *namedSymbol, number symbolNumber) {
		if s.index != noFunction {
			functions[s.index] = number
		}
	}, func(i int, number symbolNumber) { numbers[i] = number })
	for i, b := range p.Blocks {
		if b.Entry {
			numbers[i] = functions[b.Function]
		}
	}

	p.Out.WriteString("symbols\n")
	each(func(s *namedSymbol, number symbolNumber) {
		fmt.Fprintf(p.Out, "%d %x N%s\n", number, s.Size, strings.Join(words(s.Names), "/"))
	}, func(i int, number symbolNumber) {
		b := &p.Blocks[i]
		fmt.Fprintf(p.Out, "%d %x %d.%d\n", number, b.Size, functions[b.Function], b.ID)
	})
	return numbers, count
}
