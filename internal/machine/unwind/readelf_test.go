package unwind

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/machine/object"
)

func registerNames(arch *Arch) []string {
	if arch == &amd64 {
		return strings.Fields("rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip")
	}
	var names []string
	for i := range 31 {
		names = append(names, fmt.Sprint("x", i))
	}
	return append(names, "sp")
}

// asReadelf spells a rule as readelf does, which has one letter for "no rule" and "undefined".
func (r rule) asReadelf() string {
	switch r.kind {
	case savedAtExpression:
		return "exp"
	case valueOfExpression:
		return "vexp"
	case savedAtOffset:
		return fmt.Sprintf("c%+d", r.offset)
	case valueAtOffset:
		return fmt.Sprintf("v%+d", r.offset)
	case inRegister:
		return fmt.Sprint("r", r.register)
	default:
		return "u"
	}
}

// checkAgainstReadelf compares each row that readelf prints, at its first and last address.
func checkAgainstReadelf(t *testing.T, path string, leastRows int) {
	t.Helper()
	f := openELF(t, path)
	names := registerNames(archOf(f.ELF))
	var (
		current     *section
		columns     []string
		previous    []string // the row before, which holds up to the next
		from, limit uint64
		rows        int
	)
	finish := func(until uint64) {
		if previous != nil && from < until {
			rows++
			compareRow(t, current, from, names, columns, previous)
			compareRow(t, current, until-1, names, columns, previous)
		}
		previous = nil
	}
	registerName := regexp.MustCompile(` \(\w+\)`)
	text := output(t, "", "readelf", "--wide", "--debug-dump=frames-interp,no-follow-links", path)
	for line := range strings.Lines(string(registerName.ReplaceAll(text, nil))) {
		switch fields := strings.Fields(line); {
		case len(fields) == 0:
			finish(limit)
			limit = 0
		case fields[0] == "Contents":
			current = map[string]func(*object.File) *section{".eh_frame": ehFrame, ".debug_frame": debugFrame}[fields[3]](f)
		case len(fields) > 5 && fields[3] == "FDE":
			if _, err := fmt.Sscanf(fields[5], "pc=%x..%x", &from, &limit); err != nil {
				t.Fatalf("%q: %v", line, err)
			}
		case fields[0] == "LOC":
			columns = fields[2:]
		case limit != 0:
			address, err := strconv.ParseUint(fields[0], 16, 64)
			if err != nil {
				t.Fatalf("%q: %v", line, err)
			}
			finish(min(address, limit))
			from, previous = address, fields[1:]
		}
	}
	t.Logf("%d rows", rows)
	if rows < leastRows {
		t.Errorf("want at least %d rows", leastRows)
	}
}

func compareRow(t *testing.T, s *section, address uint64, names, columns, want []string) {
	t.Helper()
	got, ok := s.rowAt(address)
	cfa := "exp"
	if got.cfa.kind == inRegister {
		cfa = fmt.Sprintf("%s%+d", names[got.cfa.register], got.cfa.offset)
	}
	if !ok || cfa != want[0] {
		t.Fatalf("at %#x: found %v, CFA %s, want %s", address, ok, cfa, want[0])
	}
	for reg, name := range names {
		if register(reg) == got.returnColumn {
			name = "ra"
		}
		rule := "u"
		if column := slices.Index(columns, name); column >= 0 && want[1+column] != "s" {
			rule = want[1+column]
		}
		if got.regs[reg].asReadelf() != rule {
			t.Fatalf("at %#x: %s is %s, want %s", address, name, got.regs[reg].asReadelf(), rule)
		}
	}
}

func TestRulesEqualReadelf(t *testing.T) {
	for _, c := range []toolchain{hostAMD64, crossARM64} {
		t.Run(c.gcc+" libc", func(t *testing.T) { checkAgainstReadelf(t, c.library(t, "libc.so.6"), 10000) })
	}
	t.Run("libstdc++", func(t *testing.T) { checkAgainstReadelf(t, hostAMD64.library(t, "libstdc++.so.6"), 10000) })
	for _, command := range []string{
		"gcc -O2" + onlyDebugFrame,
		"clang-19 -O2 -gdwarf64" + onlyDebugFrame,
		crossARM64.gcc + " -O2 -mbranch-protection=standard",
		crossARM64.gcc + " -O2 -fomit-frame-pointer" + onlyDebugFrame,
	} {
		t.Run(command, func(t *testing.T) { checkAgainstReadelf(t, compile(t, command), 30) })
	}
	t.Run("go", func(t *testing.T) {
		needAMD64(t)
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "main.go"), []byte("package main\nfunc main() {}\n"), 0o666); err != nil {
			t.Fatal(err)
		}
		output(t, dir, "go", "build", "main.go")
		checkAgainstReadelf(t, filepath.Join(dir, "main"), 3000)
	})
}
