package symbolize_test

import (
	"crypto/md5"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/internal/machine/symbolize"
)

func TestSplitDWARFSaysWhatWholeDWARFDoes(t *testing.T) {
	for _, c := range []struct{ compiler, packer string }{
		{"g++ -gdwarf-4", "dwp"},
		{"g++ -gdwarf-5 -fdebug-types-section -gz", ""},
		{"g++ -gdwarf-5 -gdwarf64", ""},
		{"clang++-19 -gdwarf-4 -fsplit-dwarf-inlining", "llvm-dwp-19"},
		{"clang++-19 -gdwarf-5 -ffunction-sections", "llvm-dwp-19"},
	} {
		t.Run(c.compiler, func(t *testing.T) {
			t.Parallel()
			w := newWorkshop(t, append(strings.Fields(c.packer), strings.Fields(c.compiler)[0])...)
			build := c.compiler + " -O2 -DINLINE=inline -DLAMBDA= -c scopes.cc $1; " +
				c.compiler + " -O2 -c $1 -Dmain=other -x c spin.c; " + c.compiler + " scopes.o spin.o -o $2"
			w.run("build() { " + build + "; }; build -g whole; build -gsplit-dwarf prog")
			want := w.everyByte("whole").name(object.Options{})
			if !slices.ContainsFunc(want.chains, func(chain []step) bool { return len(chain) > 2 }) {
				t.Fatal("nothing was inlined")
			}
			check := func(search object.Options) {
				t.Helper()
				got := w.everyByte("prog").name(search)
				got.equals(t, want)
				got.says(t)
			}
			check(object.Options{})
			if c.packer != "" {
				w.run(c.packer + " -e prog -o packed")
			}
			w.run("mkdir moved; mv *.dwo moved")
			check(object.Options{DebugDirs: []string{w.path("moved")}})
			if c.packer != "" {
				w.run("mv packed prog.dwp")
				check(object.Options{})
			}
		})
	}
}

func TestRustsSplitDWARF(t *testing.T) {
	w := newWorkshop(t, "rustc", llvmSymbolizer)
	for _, form := range []string{"unpacked", "packed"} {
		w.run("rm -f *.dwo; rustc -O -g -C split-debuginfo=" + form + " -o prog words.rs")
		p := newProbe(w.path("prog"), 3000)
		got := w.nameAll("prog", p.frames, object.Options{})
		got.says(t)
		p.compare(t, got.chains, askLLVM(w.path("prog"), p.addresses))
		isOurs := func(s step) bool { return strings.HasSuffix(s.File, "words.rs") }
		if !slices.ContainsFunc(got.chains, func(chain []step) bool { return len(chain) > 1 && slices.ContainsFunc(chain, isOurs) }) {
			t.Errorf("%s: nothing is inlined into the program's own functions", form)
		}
	}
}

func TestASplitFileOfAnotherBuildIsNotUsed(t *testing.T) {
	w := newWorkshop(t, "gcc")
	w.run(`gcc -O2 -g -gsplit-dwarf -c spin.c; gcc -o prog spin.o
		sed -i s/mix/stir/ spin.c; gcc -O2 -g -gsplit-dwarf -c spin.c`)
	got := w.everyByte("prog").name(object.Options{})
	got.says(t, "spin.dwo", "another build")
	if names := got.functions(); slices.Contains(names, "stir") || !slices.Contains(names, "churn") {
		t.Errorf("functions with lines: %q", names)
	}
}

func TestSourceChecksums(t *testing.T) {
	w := newWorkshop(t, "clang-19")
	want := md5.Sum(must(os.ReadFile(w.path("spin.c"))))
	for flags, hasSum := range map[string]bool{"-gdwarf-5": true, "-gdwarf-5 -gsplit-dwarf": true, "-gdwarf-4": false} {
		w.run("clang-19 -O2 -o prog spin.c " + flags)
		s := must(symbolize.New(symbolize.Options{}, diag.Discard()))
		o := s.Object(w.recorded("prog"), object.Origin{})
		offset := w.frameAt("prog", "exported").Offset.Value
		if sum, found := o.SourceChecksum(offset, o.Locate(offset)[0].File); found != hasSum || found && sum != want {
			t.Errorf("%s: got %x, %t", flags, sum, found)
		}
		s.Close()
	}
}
