package symbolize_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/machine/mangled"
	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/internal/machine/symbolize"
	"github.com/profpipe/profpipe/wire"
)

func (w *workshop) nameAll(file string, frames []wire.Frame, search object.Options) named {
	return name(rawNames(search), recording{object: w.recorded(file), frames: frames}.stream())
}

func (n named) equals(t *testing.T, want named) {
	t.Helper()
	if len(n.chains) != len(want.chains) {
		t.Fatalf("%d frames, want %d", len(n.chains), len(want.chains))
	}
	for i := range n.chains {
		if !slices.Equal(want.chains[i], n.chains[i]) {
			t.Fatalf("frame %d (-want +got):\n%s%s", i, cmp.Diff(want.chains[i], n.chains[i]), n.messages)
		}
	}
}

func TestRepackedDWARF(t *testing.T) {
	w := newWorkshop(t, "g++", "objcopy", "dwz")
	w.run(`g++ -O2 -g -o prog words.cc
		objcopy --compress-debug-sections=zlib-gnu prog old-zlib
		cp prog shared; cp prog twin; mkdir elsewhere; dwz -m common.debug -r shared twin
		cp prog standard; cp prog twin; dwz --dwarf-5 -m common.sup -r standard twin`)
	frames := newProbe(w.path("prog"), 1000).frames
	want := w.nameAll("prog", frames, object.Options{})
	for _, file := range []string{"old-zlib", "shared", "standard"} {
		got := w.nameAll(file, frames, object.Options{})
		got.equals(t, want)
		got.says(t)
	}

	w.run("mv common.debug elsewhere")
	got := w.nameAll("shared", frames, object.Options{})
	got.says(t, "dwz", "common.debug", "--debug-dir")
	for i, chain := range got.chains {
		if ours, right := chain[len(chain)-1], want.chains[i][len(want.chains[i])-1]; ours.Name != right.Name || ours.Line != right.Line {
			t.Fatalf("without dwz's file, frame %d ends in %v, want %v", i, ours, right)
		}
	}
	w.nameAll("shared", frames, object.Options{DebugDirs: []string{w.path("elsewhere")}}).equals(t, want)
}

// llvm-symbolizer 19 gets this wrong: it takes the discarded function, now at address 0, for the code that it overlaps.
func TestDiscardedCodeIsIgnored(t *testing.T) {
	w := newWorkshop(t, "gcc")
	w.run(`echo 'void discarded(void) { __asm__(".skip 32768"); }' >>spin.c
		gcc -O2 -g -fPIE -pie -ffunction-sections -Wl,--gc-sections -o prog spin.c`)
	got := w.nameAll("prog", []wire.Frame{w.frameAt("prog", "_start"), w.frameAt("prog", "exported")}, object.Options{})
	if start, exported := got.chains[0][0], got.chains[1][0]; start.Line != 0 || exported.Line != 20 || exported.StartLine != 20 {
		t.Errorf("got %v and %v, want no line and line 20", start, exported)
	}
}

func TestASignalHandlerReturnsToATrampoline(t *testing.T) {
	w := newWorkshop(t, "gcc")
	w.run(`define() { printf '%s\n' ".type $1, %function" "$1: .zero 4" ".size $1, 4"; }
		{ echo .text; define calls_last; define adjacent; echo .zero 12; define trampoline; } >signal.s
		gcc -shared -nostdlib -Wl,--build-id -o signal.so signal.s`)
	frames := []wire.Frame{w.frameAt("signal.so", "adjacent"), w.frameAt("signal.so", "trampoline")}
	frames[0].Return, frames[1].Return = true, true
	recording{object: w.recorded("signal.so"), frames: frames}.name(object.Options{}).expect(t, "calls_last trampoline")
}

func TestReturnAddressBelongsToTheCall(t *testing.T) {
	w := newWorkshop(t, "gcc")
	w.run("gcc -O0 -g -o prog spin.c")
	next := w.frameAt("prog", "exported") // it follows churn with no gap
	returning := next
	returning.Return = true
	w.nameAll("prog", []wire.Frame{next, returning}, object.Options{}).expect(t, "exported churn")
}

func TestDemangling(t *testing.T) {
	names := []string{"_ZN5words7Counter3addEi", "_ZN5words7Counter3addEi.cold", "_Znwm@plt", "_ZN4core3fmt5write17h0123456789abcdefE", "_RNvCs1234_5words5count", "_Zebra"}
	stream := recording{frames: make([]wire.Frame, len(names)), names: names}.stream()
	const short = "words::Counter::add words::Counter::add operator new@plt core::fmt::write words::count _Zebra"
	for _, c := range []struct {
		style mangled.Style
		want  string
	}{
		{mangled.Short, short},
		{mangled.Full, "words::Counter::add(int) words::Counter::add(int) [clone .cold] operator new(unsigned long)@plt core::fmt::write words::count _Zebra"},
		{mangled.None, strings.Join(names, " ")},
		{mangled.Short, short},
	} {
		got := name(symbolize.Options{Demangle: c.style}, stream)
		got.expect(t, c.want)
		stream = got.stream // each style starts from the one before
	}
}

func TestBinary(t *testing.T) {
	w := newWorkshop(t, "gcc")
	w.run("gcc -O2 -g -o prog spin.c")
	b := must(symbolize.OpenBinary(w.path("prog"), diag.Discard()))
	defer b.Close()
	churn := w.symbol("prog", "churn")
	found := false
	for address := churn.Value; address < churn.Value+churn.Size; address++ {
		chain := b.Locate(address)
		found = found || len(chain) == 2 && chain[0].Symbol() == "mix" && chain[0].StartLine == 10 && chain[1].Symbol() == "churn" && chain[1].Line == 16
	}
	if !found || b.UnitName(churn.Value) != "spin.c" || b.Locate(w.symbol("prog", "_start").Value) != nil {
		t.Errorf("mix inlined at line 16: %t; unit %q; _start: %v", found, b.UnitName(churn.Value), b.Locate(w.symbol("prog", "_start").Value))
	}
}
