package unwind

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

// mappings is an address space.
type mappings []Code

func (m mappings) Code(address uint64) Code {
	for _, c := range m {
		if c.holds(address) {
			return c
		}
	}
	return Code{}
}

// toolchain builds and runs programs of one architecture.
type toolchain struct {
	arch   *Arch
	mask   uint64
	gcc    string
	runner []string
}

var (
	hostAMD64  = toolchain{&amd64, 0xff01ff, "gcc", nil}
	crossARM64 = toolchain{&arm64, 1<<33 - 1, "aarch64-linux-gnu-gcc", []string{"qemu-aarch64", "-cpu", "max,pauth-impdef=on"}}
)

func output(t testing.TB, dir string, words ...string) []byte {
	t.Helper()
	testenv.Need(t, words[0])
	// A pipe would cost a switch of process for each of a capture's thousands of writes.
	stdout, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	if err != nil {
		t.Fatal(err)
	}
	var stderr bytes.Buffer
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, stdout, &stderr
	if err := errors.Join(cmd.Run(), stdout.Close()); err != nil {
		t.Fatalf("%v: %v\n%s", words, err, &stderr)
	}
	out, err := os.ReadFile(stdout.Name())
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func needAMD64(t testing.TB) {
	t.Helper()
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" || testing.Short() {
		t.Skip("compiles programs on x86-64 Linux, which -short leaves out")
	}
}

// compile builds testdata/capture.c with a command line, and returns the program's path.
func compile(t testing.TB, command string) string {
	t.Helper()
	needAMD64(t)
	program := filepath.Join(t.TempDir(), "capture")
	output(t, "", append(strings.Fields(command), "-o", program, "testdata/capture.c")...)
	return program
}

func (c toolchain) library(t testing.TB, name string) string {
	t.Helper()
	needAMD64(t)
	return strings.TrimSpace(string(output(t, "", c.gcc, "-print-file-name="+name)))
}

func openELF(t testing.TB, path string) *object.File {
	t.Helper()
	f, err := object.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.Close)
	return f
}

// capture is a run of testdata/capture.c.
type capture struct {
	samples []Sample
	active  [][]string // for each sample, the functions that had listed themselves, innermost first
	space   mappings
	own     *Code // the program's mapping
	binary  *object.File
	symbols []elf.Symbol
	names   map[uint64]string // the answers of function
}

func (c toolchain) capture(t testing.TB, program string) *capture {
	t.Helper()
	command := []string{program}
	if c.runner != nil {
		// Old and new qemu's ways to let a signal arrive at any instruction.
		t.Setenv("QEMU_SINGLESTEP", "1")
		t.Setenv("QEMU_ONE_INSN_PER_TB", "1")
		command = slices.Concat(c.runner, []string{"-L", filepath.Dir(filepath.Dir(c.library(t, "libc.so.6")))}, command)
	}
	samples := bytes.NewReader(output(t, filepath.Dir(program), command...))
	run := &capture{binary: openELF(t, program), names: map[uint64]string{}}
	run.readMaps(t, program)
	for samples.Len() > 0 {
		var head struct {
			Registers        [33 * wordSize]byte
			Active           [15]uint64
			Depth, StackSize uint64
		}
		if err := binary.Read(samples, binary.LittleEndian, &head); err != nil {
			t.Fatal(err)
		}
		stack := make([]byte, head.StackSize)
		if _, err := io.ReadFull(samples, stack); err != nil {
			t.Fatal(err)
		}
		var active []string
		for _, address := range slices.Backward(head.Active[:head.Depth]) {
			active = append(active, run.function(address))
		}
		run.active = append(run.active, active)
		run.samples = append(run.samples, Sample{Arch: c.arch, Mask: c.mask, Registers: head.Registers[:], Stack: stack, DumpSize: maxDump})
	}
	return run
}

func (c *capture) readMaps(t testing.TB, program string) {
	t.Helper()
	maps, err := os.ReadFile(filepath.Join(filepath.Dir(program), "maps"))
	if err != nil {
		t.Fatal(err)
	}
	own := -1
	for line := range strings.Lines(string(maps)) {
		var code Code
		var permissions string
		if _, err := fmt.Sscanf(line, "%x-%x %s %x", &code.Start, &code.Limit, &permissions, &code.Offset); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		if at := strings.IndexByte(line, '/'); at >= 0 && permissions[2] == 'x' {
			path := strings.TrimSpace(line[at:])
			code.Table = NewTable(openELF(t, path), nil)
			if path == program {
				own = len(c.space)
			}
			c.space = append(c.space, code)
		}
	}
	c.symbols, err = c.binary.ELF.Symbols()
	if err != nil || own < 0 {
		t.Fatalf("the program has no symbols (%v), or is not in:\n%s", err, maps)
	}
	c.own = &c.space[own]
}

// function names the program's own function at an address, or returns "".
func (c *capture) function(address uint64) string {
	if !c.own.holds(address) {
		return ""
	}
	name, known := c.names[address]
	if !known {
		name = c.symbolAt(address - c.own.Start + c.own.Offset)
		c.names[address] = name
	}
	return name
}

func (c *capture) symbolAt(offset uint64) string {
	segment := NewTable(c.binary, nil).code.segmentAt(offset)
	for _, s := range c.symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && offset-segment.Off+segment.Vaddr-s.Value < s.Size {
			name, _, _ := strings.Cut(s.Name, ".") // less a suffix such as .constprop.0
			return name
		}
	}
	return ""
}

// listed returns the frames' functions that list themselves.
func (c *capture) listed(frames []Frame) []string {
	var names []string
	for _, f := range frames {
		name := c.function(f.instruction())
		if slices.Contains([]string{"main", "recurse", "realigned", "sort", "compare", "leaf", "signalled", "handler"}, name) {
			names = append(names, name)
		}
	}
	return names
}

// check wants every stack to be whole and right.
func (c *capture) check(t *testing.T) {
	t.Helper()
	var u Unwinder
	var throughSignal int
	for i := range c.samples {
		frames, stop := u.Append(nil, &c.samples[i], c.space)
		got, want := c.listed(frames), c.active[i]
		if len(got) == len(want)+1 {
			got = got[1:] // it had not yet listed itself, or no longer did
		}
		if stop != Root || !slices.Equal(got, want) {
			t.Fatalf("sample %d: stop %d after %v\ngot  %v\nwant %v", i, stop, frames, got, want)
		}
		if slices.Contains(want, "handler") {
			throughSignal++
			if calls := slices.DeleteFunc(slices.Clone(frames), func(f Frame) bool { return !f.Return }); len(frames)-len(calls) != 3 {
				t.Fatalf("sample %d: want all but the leaf, the trampoline and the interrupted frame to be return addresses: %v", i, frames)
			}
		}
	}
	if len(c.samples) < 1000 || throughSignal == 0 {
		t.Errorf("only %d samples, %d of them in a signal handler", len(c.samples), throughSignal)
	}
}

const onlyDebugFrame = " -g -fno-asynchronous-unwind-tables -fno-unwind-tables"

func TestEveryInstructionOnAMD64(t *testing.T) {
	for _, command := range []string{
		"gcc -O2",
		"gcc -O0 -no-pie",
		"gcc -O2 -static",
		"gcc -O2 -fcf-protection -Wl,-z,ibtplt",
		"gcc -O2 -Wl,--no-ld-generated-unwind-info -Wl,-z,ibtplt",
		"gcc -O2 -gz" + onlyDebugFrame,
		"clang-19 -O2 -fuse-ld=lld",
		// LLVM leaves the mark of a signal frame out of .debug_frame.
		"clang-19 -O2 -gdwarf64 -Ddescribed_restorer=bare_restorer" + onlyDebugFrame,
	} {
		t.Run(command, func(t *testing.T) { hostAMD64.capture(t, compile(t, command)).check(t) })
	}
}

func TestEmulatedARM64(t *testing.T) {
	for _, flags := range []string{
		"-O2",
		"-O2 -fomit-frame-pointer -static",
		"-O2 -mbranch-protection=pac-ret+leaf",
		"-O2 -mbranch-protection=pac-ret+b-key -fomit-frame-pointer" + onlyDebugFrame,
	} {
		t.Run(flags, func(t *testing.T) { crossARM64.capture(t, compile(t, crossARM64.gcc+" "+flags)).check(t) })
	}
}

func TestRulesInSeparateDebugFile(t *testing.T) {
	program := compile(t, "gcc -O2"+onlyDebugFrame)
	run := hostAMD64.capture(t, program)
	output(t, "", "objcopy", "--only-keep-debug", program, program+".debug")
	output(t, "", "objcopy", "--strip-all", program, program+".stripped")
	run.own.Table = NewTable(openELF(t, program+".stripped"), func() *object.File { return openELF(t, program+".debug") })
	run.check(t)
}

func TestNoSectionHeaders(t *testing.T) {
	run := hostAMD64.capture(t, compile(t, "gcc -O2"))
	for _, code := range run.space {
		code.Table.binary.Sections = nil
	}
	run.check(t)
}

// Frame pointers lead through a program that was not found, and on into a C library that has none.
func TestFramePointersThroughMissingFile(t *testing.T) {
	for _, c := range []toolchain{hostAMD64, crossARM64} {
		t.Run(c.gcc, func(t *testing.T) {
			run := c.capture(t, compile(t, c.gcc+" -O0 -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer"))
			known := run.own.Table
			checked := 0
			for i := range run.samples {
				var u Unwinder
				run.own.Table = known
				want, _ := u.Append(nil, &run.samples[i], run.space)
				// A function that is listed has set up its frame, unless it recurses. A signal frame has no record.
				if name := run.active[i][0]; name != run.function(want[0].Address) || name == "recurse" || slices.Contains(run.active[i], "handler") {
					continue
				}
				run.own.Table = nil
				// The walk ends in _start, which cannot be known as the root.
				if got, stop := u.Append(nil, &run.samples[i], run.space); !slices.Equal(got, want) || stop != BinaryMissing || u.guessed != 1 {
					t.Fatalf("sample %d: stop %d, %d guessed\ngot  %v\nwant %v", i, stop, u.guessed, got, want)
				}
				checked++
			}
			if checked == 0 {
				t.Error("no sample fell in the program")
			}
		})
	}
}

// A stack that is cut has the same frames as far as it goes, and the right cause.
func TestShortDumps(t *testing.T) {
	run := hostAMD64.capture(t, compile(t, "gcc -O2"))
	var u Unwinder
	for i, s := range run.samples {
		whole, _ := u.Append(nil, &s, run.space)
		s.Stack = s.Stack[:i*wordSize%(len(s.Stack)/2)]
		for size, want := range map[int]Stop{len(s.Stack): DumpTooSmall, maxDump: StackUnread} {
			s.DumpSize = size
			if got, stop := u.Append(nil, &s, run.space); stop != want || len(got) >= len(whole) || !slices.Equal(got, whole[:len(got)]) {
				t.Fatalf("sample %d cut to %d bytes: stop %d, want %d\ngot   %v\nwhole %v", i, len(s.Stack), stop, want, got, whole)
			}
		}
	}
}

func TestNoAllocationOnceCompiled(t *testing.T) {
	run := hostAMD64.capture(t, compile(t, "gcc -O2"))
	var u Unwinder
	var frames []Frame
	var space Space = run.space
	if n := testing.AllocsPerRun(1, func() {
		for i := range run.samples {
			frames, _ = u.Append(frames[:0], &run.samples[i], space)
		}
	}); n != 0 {
		t.Errorf("%v allocations for %d samples", n, len(run.samples))
	}
}

func (f Frame) String() string {
	return fmt.Sprintf("%#x%s", f.Address, map[bool]string{false: "!"}[f.Return])
}
