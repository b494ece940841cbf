package autofdo

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/profpipe/profpipe/internal/profile/branch"
)

// instruction is an instruction and the times that it ran.
type instruction struct {
	address branch.Address
	count   uint64
	size    uint32
	// run is the same for instructions that can follow each other without a taken branch.
	run uint32
}

// disassembler lists the instructions of functions.
type disassembler struct {
	binary *branch.Binary
	decode decoder
	// undecoded counts the places where an instruction was unknown.
	undecoded int
}

// instructions returns those of f, with the counts of its ranges, which are
// sorted. It also returns the total count of the ranges that cannot have run.
func (d *disassembler) instructions(
	f *branch.Function, ranges []branch.Range,
) (list []instruction, impossible uint64, err error) {
	code := d.binary.BytesAt(uint64(f.Start), f.Size)
	if uint64(len(code)) != f.Size {
		return nil, 0, fmt.Errorf("%s is damaged: it lacks the code of %s", d.binary.Path, f.Names[0])
	}
	var ends []branch.Address
	for _, r := range ranges {
		ends = append(ends, r.From, r.To)
	}
	slices.Sort(ends)
	for address, run := f.Start, uint32(0); address < f.End(); {
		size, branches := d.decode(code[address-f.Start:])
		if size == 0 {
			// The next address that the processor recorded is where an instruction is sure to start.
			size = int(f.End() - address)
			if i, _ := slices.BinarySearch(ends, address+1); i < len(ends) {
				size = min(size, int(min(ends[i], f.End())-address))
			}
			d.undecoded++
		}
		list = append(list, instruction{address: address, size: uint32(size), run: run})
		address += branch.Address(size)
		if branches {
			run++
		}
	}

	find := func(a branch.Address) (int, bool) {
		return slices.BinarySearchFunc(list, a,
			func(i instruction, a branch.Address) int { return cmp.Compare(i.address, a) })
	}
	// Counts are first held as differences, so that a long range costs no more than a short one.
	for _, r := range ranges {
		first, firstFound := find(r.From)
		last, lastFound := find(r.To)
		if !firstFound || !lastFound || list[first].run != list[last].run {
			impossible += r.Count
			continue
		}
		list[first].count += r.Count
		if last+1 < len(list) {
			list[last+1].count -= r.Count
		}
	}
	for i := 1; i < len(list); i++ {
		list[i].count += list[i-1].count
	}
	return list, impossible, nil
}
