package symbolize_test

import (
	"debug/elf"
	"encoding/json"
	"fmt"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/profpipe/profpipe/internal/machine/mangled"
	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/internal/machine/symbolize"
	"github.com/profpipe/profpipe/wire"
)

const llvmSymbolizer = "llvm-symbolizer-19"

type llvmStep struct {
	FunctionName, FileName                 string
	StartLine, Line, Column, Discriminator uint32
}

func askLLVM(binary string, addresses []uint64) (chains [][]llvmStep) {
	var input strings.Builder
	for _, address := range addresses {
		fmt.Fprintf(&input, "%#x\n", address)
	}
	cmd := exec.Command(llvmSymbolizer, "--output-style=JSON", "--no-demangle", "--no-debuginfod", "--obj", binary)
	cmd.Stdin = strings.NewReader(input.String())
	for line := range strings.Lines(string(must(cmd.Output()))) {
		var answer struct{ Symbol []llvmStep }
		must(0, json.Unmarshal([]byte(line), &answer))
		for i, s := range answer.Symbol {
			if s.FileName != "" {
				answer.Symbol[i].FileName = path.Clean(s.FileName)
			}
		}
		chains = append(chains, answer.Symbol)
	}
	return chains
}

// probe holds addresses spread evenly over a binary's functions.
type probe struct {
	addresses []uint64
	aliases   [][]string // of each address's function
	frames    []wire.Frame
}

func newProbe(binary string, count uint64) (p probe) {
	f := must(elf.Open(binary))
	defer func() { _ = f.Close() }()
	var functions []elf.Symbol
	var total uint64
	aliases := map[uint64][]string{}
	for _, s := range must(f.Symbols()) {
		if kind := elf.ST_TYPE(s.Info); (kind == elf.STT_FUNC || kind == elf.STT_GNU_IFUNC) && s.Size > 0 && s.Section != elf.SHN_UNDEF {
			if aliases[s.Value] == nil {
				functions, total = append(functions, s), total+s.Size
			}
			aliases[s.Value] = append(aliases[s.Value], s.Name)
		}
	}
	stride, at := total/count|1, uint64(0)
	for _, s := range functions {
		for ; at < s.Size; at += stride {
			p.addresses, p.aliases = append(p.addresses, s.Value+at), append(p.aliases, aliases[s.Value])
			p.frames = append(p.frames, wire.Frame{Offset: wire.Some(offset(f, s.Value+at))})
		}
		at -= s.Size
	}
	return p
}

// goSpelling hides that Go's symbols mark assembly with its ABI, and spell a middle dot as a full stop.
var goSpelling = strings.NewReplacer(".abi0", "", ".abiinternal", "", "·", ".")

// qualifies reports whether a name is a bare one with its scope, whatever the template arguments.
func qualifies(name, bare string) bool {
	bare, _, _ = strings.Cut(bare, "<")
	return strings.Contains("::"+mangled.Short.Demangle(name), "::"+bare)
}

// compare checks the chains against llvm-symbolizer's, and returns how many have lines and inlined frames.
func (p probe) compare(t *testing.T, got [][]step, want [][]llvmStep) (withLines, inlined int) {
	t.Helper()
	wrong := 0
	for i, chain := range got {
		var ours []llvmStep
		for _, s := range chain {
			file := strings.TrimPrefix(s.File, "./") // as go build -trimpath has it
			ours = append(ours, llvmStep{s.Name, file, s.StartLine, s.Line, s.Column, s.Discriminator})
		}
		theirs := slices.Clone(want[i])
		if last := len(ours) - 1; last >= 0 && last == len(theirs)-1 {
			isAlias := func(alias string) bool {
				return goSpelling.Replace(alias) == goSpelling.Replace(ours[last].FunctionName)
			}
			if slices.ContainsFunc(p.aliases[i], isAlias) && slices.Contains(p.aliases[i], theirs[last].FunctionName) {
				theirs[last].FunctionName = ours[last].FunctionName // we choose among aliases as perf does
			}
			if theirs[last].Line == 0 && ours[last].FileName == "" {
				theirs[last].FileName = "" // without a line, it falls back on the symbol table's file
			}
		}
		for j := range min(len(ours), len(theirs)) {
			if name := theirs[j].FunctionName; !mangled.Is(name) && qualifies(ours[j].FunctionName, name) {
				theirs[j].FunctionName = ours[j].FunctionName // without a linkage name, it gives the bare one
			}
		}
		if !slices.Equal(ours, theirs) {
			wrong++
			if wrong <= 3 {
				t.Errorf("%#x (-llvm +ours):\n%s", p.addresses[i], cmp.Diff(theirs, ours))
			}
		}
		if len(chain) > 0 && chain[len(chain)-1].Line > 0 {
			withLines++
		}
		if len(chain) > 1 {
			inlined++
		}
	}
	t.Logf("%d addresses, %d with lines, %d inlined, %d differ", len(got), withLines, inlined, wrong)
	return withLines, inlined
}

func rawNames(search object.Options) symbolize.Options {
	return symbolize.Options{Search: search, Demangle: mangled.None}
}

func TestChainsEqualLLVMs(t *testing.T) {
	const cxx = " -O2 -ffunction-sections -Wl,--gc-sections -o prog words.cc"
	const freestanding = " -O2 -g -nostdlib -shared -fPIC -fuse-ld=lld -o prog bare.c"
	for _, c := range []struct {
		name, needs, build string
		atLeast            int
	}{
		{"gcc DWARF 5", "g++", "g++ -gdwarf-5 -gz=zlib" + cxx, 2000},
		{"gcc DWARF 4 fixed address", "g++", "g++ -gdwarf-4 -no-pie" + cxx, 2000},
		{"gcc LTO 64-bit DWARF", "g++", "g++ -g -gdwarf64 -flto" + cxx, 2000},
		{"clang DWARF 5 lld", "clang++-19 ld.lld-19", "clang++-19 -gdwarf-5 -gz=zstd -fdebug-info-for-profiling -fuse-ld=lld" + cxx, 2000},
		{"clang DWARF 4", "clang++-19", "clang++-19 -gdwarf-4 -fdebug-types-section" + cxx, 2000},
		{"gcc arm64", "aarch64-linux-gnu-gcc", "aarch64-linux-gnu-gcc -O2 -g -o prog spin.c", 100},
		{"gcc i686 DWARF 3", "i686-linux-gnu-gcc", "i686-linux-gnu-gcc -O2 -gdwarf-3 -o prog spin.c", 100},
		{"clang big-endian", "clang-19 ld.lld-19", "clang-19 --target=aarch64_be-linux-gnu" + freestanding, 20},
		{"clang offset addresses", "clang-19 ld.lld-19", "clang-19 -mllvm -minimize-addr-in-v5=Form" + freestanding, 20},
		{"Rust", "rustc", "rustc -O -g -o prog words.rs", 2000},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := newWorkshop(t, append(strings.Fields(c.needs), llvmSymbolizer)...)
			w.run(c.build)
			p := newProbe(w.path("prog"), 5000)
			got := name(rawNames(object.Options{}), recording{object: w.recorded("prog"), frames: p.frames}.stream())
			got.says(t)
			if withLines, inlined := p.compare(t, got.chains, askLLVM(w.path("prog"), p.addresses)); withLines < c.atLeast || inlined < c.atLeast/10 {
				t.Errorf("only %d addresses have lines, and %d inlined frames", withLines, inlined)
			}
			if again := name(rawNames(object.Options{}), got.stream); !slices.EqualFunc(again.chains, got.chains, slices.Equal) {
				t.Error("a second run changed the frames")
			}
		})
	}
}

// Go's own tables, which a stripped program keeps, must say what its DWARF does.
func TestGoChainsEqualLLVMs(t *testing.T) {
	for _, c := range []struct{ name, needs, build string }{
		{"plain", "", "go build"},
		{"position-independent lld", "clang-19 ld.lld-19", "CGO_ENABLED=1 go build -buildmode=pie -ldflags='-linkmode=external -extld=clang-19 -extldflags=-fuse-ld=lld'"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := newWorkshop(t, append(strings.Fields(c.needs), "go", "strip", llvmSymbolizer)...)
			w.run(c.build + " -o prog goprog/main.go && strip -o stripped prog")
			checkGo(t, w)
		})
	}
}

func checkGo(t *testing.T, w *workshop) {
	p := newProbe(w.path("prog"), 5000)
	got := name(rawNames(object.Options{}), recording{object: w.recorded("prog"), frames: p.frames}.stream())
	got.says(t)
	want := askLLVM(w.path("prog"), p.addresses)
	for i, chain := range got.chains {
		for j := range min(len(chain), len(want[i])) {
			// The DWARF lacks the start lines of assembly and wrappers, and some lines of generated code.
			theirs, ours := &want[i][j], chain[j]
			if theirs.StartLine == 0 {
				theirs.StartLine = ours.StartLine
			}
			if theirs.Line == 0 && ours.File == "<autogenerated>" {
				theirs.FileName, theirs.Line = ours.File, ours.Line
			}
		}
	}
	if withLines, inlined := p.compare(t, got.chains, want); withLines < 4000 || inlined < 500 {
		t.Errorf("only %d addresses have lines, and %d inlined frames", withLines, inlined)
	}

	stripped := name(rawNames(object.Options{}), recording{object: w.recorded("stripped"), frames: p.frames}.stream())
	for i, chain := range got.chains {
		if len(chain) > 0 && chain[0].Line > 0 && !strings.Contains(chain[len(chain)-1].File, "/runtime/cgo/") && !slices.Equal(chain, stripped.chains[i]) {
			t.Fatalf("%#x: stripped, the chain is %v, want %v", p.addresses[i], stripped.chains[i], chain)
		}
	}
}
