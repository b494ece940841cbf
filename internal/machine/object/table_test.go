package object

import (
	"debug/elf"
	"testing"
)

func TestChoiceOfSymbol(t *testing.T) {
	const local, global, weak = elf.STB_LOCAL, elf.STB_GLOBAL, elf.STB_WEAK
	symbols := []struct {
		Name          string
		Address, Size uint64
		Binding       elf.SymBind
	}{
		{Name: "weak_and_long", Address: 0x100, Size: 16, Binding: weak}, {Name: "_local", Address: 0x100, Size: 16, Binding: local},
		{Name: "local_and_long", Address: 0x200, Size: 16, Binding: local}, {Name: "_global", Address: 0x200, Size: 16, Binding: global},
		{Name: "__libc_malloc", Address: 0x300, Size: 16}, {Name: "malloc", Address: 0x300, Size: 16},
		{Name: "free", Address: 0x400, Size: 16}, {Name: "cfree", Address: 0x400, Size: 16}, {Name: "xfree", Address: 0x400, Size: 16},
		{Name: "outer", Address: 0x500, Size: 64}, {Name: "inner", Address: 0x510, Size: 8}, {Name: "label", Address: 0x520},
		{Name: "head", Address: 0x600, Size: 4, Binding: global}, {Name: "whole", Address: 0x600, Size: 16},
		{Name: "unsized", Address: 0x700}, {Name: "next", Address: 0x780, Size: 1},
	}
	table := &SymbolTable{name: func(i uint32) string { return symbols[i].Name }}
	for i, s := range symbols {
		limit := s.Address + s.Size
		if s.Size == 0 {
			limit = 0x1000
		}
		table.entries.Add(s.Address, limit, entry{name: uint32(i), binding: uint8(s.Binding), unsized: s.Size == 0})
	}
	table.finish()
	for range 20 { // in the map's changing order, so that no answer depends on an earlier one
		for address, want := range map[uint64]string{
			0xff: "", 0x100: "_local", 0x10f: "_local", 0x110: "", 0x200: "_global", 0x300: "malloc", 0x400: "cfree",
			0x500: "outer", 0x510: "inner", 0x518: "outer", 0x520: "outer", 0x540: "", 0x600: "head", 0x604: "whole",
			0x77f: "unsized", 0x780: "next", 0x781: "", 1 << 63: "",
		} {
			var got string
			if s := table.Lookup(address); s != nil {
				got = s.Name
			}
			if got != want {
				t.Fatalf("%#x is in %q, want %q", address, got, want)
			}
		}
	}
}
