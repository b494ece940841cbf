package symbolize_test

import (
	"bufio"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/internal/machine/symbolize"
	"github.com/profpipe/profpipe/wire"
)

// spin builds spin.c as app/prog, and returns a recording of two of its functions.
func (w *workshop) spin(compiler string) recording {
	w.run("mkdir -p app; " + compiler + " -O2 -g -o app/prog spin.c")
	return recording{object: w.recorded("app/prog"), frames: []wire.Frame{w.frameAt("app/prog", "churn"), w.frameAt("app/prog", "exported")}}
}

const spinNames = "churn exported"

func (n named) hasLines(t *testing.T) {
	t.Helper()
	n.expect(t, spinNames)
	if chain := n.chains[1]; len(chain) != 1 || chain[0].Line != 20 {
		t.Errorf("exported is at %v, want line 20", chain)
	}
}

func TestRebuiltBinaryIsRefused(t *testing.T) {
	w := newWorkshop(t, "gcc")
	r := w.spin("gcc")
	w.run("mv app/prog saved; gcc -O2 -g -DSEED=2 -o app/prog spin.c")
	r.name(object.Options{}).expect(t, "? ?", "2 in "+r.object.Path+": different build ID", "--binary FILE")
	r.name(object.Options{Binaries: []string{w.path("app/prog")}}).expect(t, "? ?", "different build ID", "was not used")
	r.name(object.Options{Binaries: []string{w.path("saved")}}).hasLines(t)
	withNames := r
	withNames.names = strings.Fields(spinNames)
	withNames.name(object.Options{}).expect(t, spinNames, "no lines for 2 named frames", "different build ID")
	w.run("gcc -O2 -g -Wl,--build-id=none -o app/prog spin.c")
	r.name(object.Options{}).expect(t, "? ?", "has none")
}

func TestPlacesOfFiles(t *testing.T) {
	const split = "objcopy --only-keep-debug app/prog prog.dbg; strip app/prog; "
	const link = split + "objcopy --add-gnu-debuglink=prog.dbg app/prog; "
	for _, c := range []struct{ name, compiler, arrange, flag string }{
		{"binary by build ID", "gcc", "mv app/prog given", "binary"},
		{"binary by name", "gcc -Wl,--build-id=none", "mkdir given.d; mv app/prog given.d", "binary by name"},
		{"unstripped binary", "gcc", "cp app/prog given; strip app/prog", "binary"},
		{"debug file as binary", "gcc", split + "mv prog.dbg given", "binary"},
		{"debug file alone", "gcc", split + "mv prog.dbg given; rm app/prog", "binary"},
		{"debug file alone, fixed address", "gcc -no-pie", split + "mv prog.dbg given; rm app/prog", "binary"},
		{"debug file alone, lld", "clang-19 -fuse-ld=lld -Wl,--build-id", split + "mv prog.dbg given; rm app/prog", "binary"},
		{"symfs", "gcc", "mkdir -p given$PWD; mv app given$PWD", "symfs"},
		{"symfs without build ID", "gcc -Wl,--build-id=none", "mkdir -p given$PWD; mv app given$PWD", "symfs"},
		{"debug folder of symfs", "gcc", split + "install -D prog.dbg given/usr/lib/debug/.build-id/$ID.debug", "symfs"},
		{"debug-dir by build ID", "gcc", split + "install -D prog.dbg given/.build-id/$ID.debug", "debug-dir"},
		{"debug-dir by path", "gcc", split + "install -D prog.dbg given$PWD/app/prog.debug", "debug-dir"},
		{"debug-dir by content", "gcc", split + "install -D prog.dbg given/anything", "debug-dir"},
		{"debuglink", "gcc", link + "mv prog.dbg app", ""},
		{"debuglink by checksum", "gcc -Wl,--build-id=none", link + "install -D prog.dbg app/.debug/prog.dbg", ""},
		{"perf's cache", "gcc", "install -D app/prog cache/.build-id/$ID/elf; gcc -o app/prog spin.c", ""},
		{"perf's old cache", "gcc", "install -D app/prog cache/.build-id/$ID; rm app/prog", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorkshop(t, strings.Fields(c.compiler)[0], "objcopy", "strip")
			t.Setenv("PERF_BUILDID_DIR", w.path("cache"))
			r := w.spin(c.compiler)
			id := r.object.BuildID + "__"
			w.run("ID=" + id[:2] + "/" + strings.TrimSuffix(id[2:], "__") + "; " + c.arrange)
			given := w.path("given")
			r.name(map[string]object.Options{
				"binary": {Binaries: []string{given}}, "binary by name": {Binaries: []string{w.path("given.d/prog")}},
				"symfs": {Symfs: given}, "debug-dir": {DebugDirs: []string{given}},
			}[c.flag]).hasLines(t)
		})
	}
}

func TestStrippedBinary(t *testing.T) {
	w := newWorkshop(t, "gcc", "objcopy", "strip", "xz")
	for _, flags := range []string{"-rdynamic", "-rdynamic -Wl,--build-id=none"} {
		r := w.spin("gcc " + flags)
		w.run("objcopy --only-keep-debug app/prog app/prog.dbg; strip app/prog; objcopy --add-gnu-debuglink=app/prog.dbg app/prog; mv app/prog.dbg mini")
		r.name(object.Options{}).expect(t, "? exported", "1 in "+r.object.Path+": stripped", "--debug-dir DIR")

		w.run("gcc -O2 -g -DSEED=2 " + flags + " -o app/prog.dbg spin.c")
		r.name(object.Options{}).expect(t, "? exported", "prog.dbg is of a different build")

		w.run("objcopy --strip-all --keep-symbol churn mini; xz -f mini; objcopy --add-section .gnu_debugdata=mini.xz app/prog")
		r.name(object.Options{}).expect(t, spinNames)
	}
}

func TestStrippedOfLocalSymbols(t *testing.T) {
	w := newWorkshop(t, "gcc", "strip")
	r := w.spin("gcc")
	w.run("strip --discard-all app/prog")
	r.name(object.Options{}).expect(t, "? exported", "1 in "+r.object.Path+": stripped")
}

func TestMissingVDSO(t *testing.T) {
	r := recording{object: wire.Object{Path: "[vdso]"}, frames: []wire.Frame{{Offset: wire.Some[uint64](0xc00)}}}
	r.name(object.Options{}).expect(t, "?", "does not say which kernel ran")
	r.object.BuildID = "0a0b0c0d"
	r.name(object.Options{}).expect(t, "?", "another kernel's")
}

func TestPaddedBuildID(t *testing.T) {
	w := newWorkshop(t, "gcc")
	r := w.spin("gcc -Wl,--build-id=md5")
	r.object.BuildID += "00000000"
	r.name(object.Options{}).hasLines(t)
}

func TestWithoutBuildID(t *testing.T) {
	w := newWorkshop(t, "gcc")
	r := w.spin("gcc -fPIE -pie")
	r.object.BuildID = ""
	given := object.Options{Binaries: []string{r.object.Path}}
	r.name(object.Options{}).hasLines(t)

	elsewhere := r
	elsewhere.source.Host = "another.example"
	elsewhere.name(object.Options{}).expect(t, "? ?", "from another machine")
	elsewhere.name(given).hasLines(t)

	vetted := r
	vetted.source.Traits = wire.ObjectsChecked
	vetted.name(object.Options{}).expect(t, "? ?", "prof-read did not take the file")

	deleted := r
	deleted.object.Path += " (deleted)"
	deleted.name(object.Options{}).expect(t, "? ?", "has been replaced")

	withNames := r
	withNames.names = []string{"churn", "exported"}
	withNames.name(object.Options{}).hasLines(t)
	withNames.names = []string{"before_the_rebuild", "exported_but_weak"}
	got := withNames.name(object.Options{})
	got.expect(t, "before_the_rebuild exported_but_weak", "other names than the recording at 1 frame")
	if got.chains[0][0].Line != 0 || got.chains[1][0].Line != 20 {
		t.Errorf("got %v, want a line for the alias only", got.chains)
	}
}

func TestFramesWithOnlyAddresses(t *testing.T) {
	w := newWorkshop(t, "gcc")
	r := w.spin("gcc -fPIE -pie")
	for i, f := range r.frames {
		r.frames[i] = wire.Frame{Address: wire.Some(0x5500000000 + f.Offset.Value)}
	}
	r.name(object.Options{}).expect(t, "? ?", "does not say where it was loaded")
	r.mapping = wire.Mapping{Start: 0x5500000400, Limit: 0x5500100000, Offset: 0x400}
	r.name(object.Options{}).hasLines(t)

	r = w.spin("gcc -no-pie")
	for i, function := range strings.Fields(spinNames) {
		r.frames[i] = wire.Frame{Address: wire.Some(w.symbol("app/prog", function).Value)}
	}
	r.name(object.Options{}).hasLines(t)
	r.object = wire.Object{}
	given := object.Options{Binaries: []string{w.path("app/prog")}}
	r.name(given).hasLines(t)
	r.source.Traits = wire.ObjectsChecked // which would have listed the mapping
	r.name(given).expect(t, "? ?", "was not used")
}

func identify(o wire.Object, origin object.Origin) string {
	s := must(symbolize.New(symbolize.Options{}, diag.Discard()))
	defer s.Close()
	return s.Object(o, origin).Identified().BuildID
}

// A process's own view of the files, through /proc, is also how those of a container are reached.
func TestFileOfLiveProcess(t *testing.T) {
	w := newWorkshop(t, "gcc")
	w.run(`sed -i 's/unsigned sum = 0;/& puts("up"); fflush(stdout); getchar();/' spin.c`)
	r := w.spin("gcc")
	inode := must(os.Stat(r.object.Path)).Sys().(*syscall.Stat_t).Ino
	unknown := wire.Object{Path: r.object.Path, File: wire.FileID{Inode: inode}}
	if id := identify(unknown, object.Origin{}); id != r.object.BuildID {
		t.Errorf("with its inode, the file has build ID %q, want %s", id, r.object.BuildID)
	}

	cmd := exec.CommandContext(t.Context(), r.object.Path)
	input, output := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	must(0, cmd.Start())
	defer func() { _, _ = input.Close(), cmd.Wait() }()
	must(bufio.NewReader(output).ReadString('\n'))
	w.run("gcc -O2 -DSEED=2 -o new spin.c; mv new app/prog")
	if id := identify(unknown, object.Origin{}); id != "" {
		t.Errorf("a file with another inode gave build ID %s", id)
	}
	r.pid = wire.PID(cmd.Process.Pid)
	if id := identify(unknown, object.Origin{PID: r.pid}); id != r.object.BuildID {
		t.Errorf("through the process, the file has build ID %q, want %s", id, r.object.BuildID)
	}
	r.name(object.Options{}).hasLines(t)
}

func TestRebuildDuringALiveRecording(t *testing.T) {
	w := newWorkshop(t, "gcc")
	s := must(symbolize.New(symbolize.Options{}, diag.Discard()))
	defer s.Close()
	out := must(wire.NewWriter(io.Discard))
	defer func() { _ = out.Close() }()
	nameOf := func(o *symbolize.Object, f wire.Frame) string {
		for _, l := range o.Lines(out, f.Offset.Value, false) {
			return out.Tables().Function(l.Function).Name
		}
		return "?"
	}
	first := w.spin("gcc")
	old := s.Object(first.object, object.Origin{})
	if old.Build().Binary() == nil {
		t.Fatal("the first build was not found")
	}
	w.run("gcc -O2 -g -Dchurn=stirs -o new spin.c; cat new >app/prog")
	rebuilt := s.Object(w.recorded("app/prog"), object.Origin{})
	if got := nameOf(old, first.frames[0]) + " " + nameOf(rebuilt, w.frameAt("new", "stirs")); got != "? stirs" {
		t.Errorf("the overwritten build and the new one give %q", got)
	}
}

func TestStubsAreNamedAsObjdumpDoes(t *testing.T) {
	const bare = " -nostdlib -shared -fPIC -fuse-ld=lld bare.c"
	for _, build := range []string{
		"gcc spin.c", "gcc -no-pie spin.c", "gcc -fcf-protection -Wl,-z,ibtplt spin.c", "clang-19 -fuse-ld=lld spin.c",
		"i686-linux-gnu-gcc spin.c", "i686-linux-gnu-gcc -no-pie spin.c",
		"aarch64-linux-gnu-gcc spin.c", "aarch64-linux-gnu-gcc -no-pie -Wl,-z,force-bti,-z,pac-plt spin.c", "clang-19 --target=aarch64-linux-gnu" + bare,
	} {
		t.Run(build, func(t *testing.T) {
			objdump := "objdump"
			if prefix := regexp.MustCompile(`\w+-linux-gnu`).FindString(build); prefix != "" {
				objdump = prefix + "-objdump"
			}
			w := newWorkshop(t, strings.Fields(build)[0], objdump)
			listing := w.run(build + " -O2 -o prog; " + objdump + " -d prog")
			f := must(elf.Open(w.path("prog")))
			defer func() { _ = f.Close() }()
			r := recording{object: w.recorded("prog")}
			var want []string
			for _, m := range regexp.MustCompile(`(?m)^([0-9a-f]+) <(\w+@plt)>:`).FindAllStringSubmatch(listing, -1) {
				start := offset(f, must(strconv.ParseUint(m[1], 16, 64)))
				r.frames, want = append(r.frames, wire.Frame{Offset: wire.Some(start)}, wire.Frame{Offset: wire.Some(start + 4)}), append(want, m[2], m[2])
			}
			if len(want) < 4 {
				t.Fatalf("objdump shows only %v", want)
			}
			r.name(object.Options{}).expect(t, strings.Join(want, " "))
		})
	}
}

// On these architectures lld puts 16-byte stubs after a 32-byte header, in the order of their relocations.
func TestStubsInOrder(t *testing.T) {
	w := newWorkshop(t, "clang-19", "ld.lld-19", "llvm-readelf-19")
	for _, target := range []string{"riscv64-linux-gnu", "armv7-linux-gnueabihf"} {
		slots := w.run("clang-19 --target=" + target + " -O2 -nostdlib -shared -fPIC -fuse-ld=lld -o prog bare.c; llvm-readelf-19 -r prog | awk '/JUMP_SLOT/ { print $5 \"@plt\" }'")
		f := must(elf.Open(w.path("prog")))
		plt := f.Section(".plt").Offset
		must(0, f.Close())
		r := recording{object: w.recorded("prog"), frames: []wire.Frame{{Offset: wire.Some(plt + 31)}, {Offset: wire.Some(plt + 32)}, {Offset: wire.Some(plt + 63)}}}
		r.name(object.Options{}).expect(t, "? "+strings.Join(strings.Fields(slots), " "))
	}
}

func TestHostilePathsCostOnlyTheirNames(t *testing.T) {
	w := &workshop{t, t.TempDir()}
	must(0, syscall.Mkfifo(w.path("fifo"), 0o666))
	must(0, os.Symlink("loop", w.path("loop")))
	must(0, os.WriteFile(w.path("script"), []byte("#!/bin/sh\n"), 0o666))
	must(0, os.WriteFile(w.path("cut"), []byte("\x7fELF\x02\x01\x01"), 0o666))
	for path, cause := range map[string]string{
		w.path("fifo"): "not a regular file", os.DevNull: "not a regular file", w.dir: "not a regular file",
		w.path("loop"): "symbolic links", w.path("script"): "not an ELF file", w.path("cut"): "cut short",
		w.path("a\x00b\x1b[2J"): "cannot be used", w.path(strings.Repeat("long", 2000)): "missing",
	} {
		for _, id := range []string{"", "0123456789abcdef", "../../../fifo"} {
			got := recording{object: wire.Object{Path: path, BuildID: id}, frames: []wire.Frame{{Offset: wire.Some[uint64](64)}}}.name(object.Options{})
			got.expect(t, "?", cause)
			if strings.ContainsAny(got.messages, "\x00\x1b") {
				t.Errorf("control characters in %q", got.messages)
			}
		}
	}
}

func TestSummaryNamesTheCostliestObjects(t *testing.T) {
	var streams []byte
	for i := range 7 {
		r := recording{object: wire.Object{Path: fmt.Sprintf("/opt/demo/absent%d", i)}}
		for offset := range uint64(i + 1) {
			r.frames = append(r.frames, wire.Frame{Offset: wire.Some(offset)})
		}
		streams = append(streams, r.stream()...)
	}
	lines := strings.Split(name(symbolize.Options{}, streams).messages, "\n")
	if len(lines) != 8 || !strings.Contains(lines[0], "28 frames") ||
		!strings.Contains(lines[1], "7 in /opt/demo/absent6: missing; give") || !strings.Contains(lines[6], "3 in 2 other objects") {
		t.Errorf("summary:\n%s", strings.Join(lines, "\n"))
	}
}
