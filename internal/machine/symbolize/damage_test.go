package symbolize_test

import (
	"bytes"
	"debug/elf"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/profpipe/profpipe/internal/machine/debuginfo"
	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/wire"
)

// nameAnyFile names offsets all over a file, as each kind of object, and fails only by a panic or a lost frame.
func nameAnyFile(t *testing.T, path string, content []byte) {
	must(0, os.WriteFile(path, content, 0o666))
	r := recording{object: wire.Object{Path: path}}
	for offset := 0; offset < len(content); offset += len(content)/300 + 1 {
		r.frames = append(r.frames, wire.Frame{Offset: wire.Some(uint64(offset))})
	}
	var search object.Options
	if f, err := object.Open(path); err == nil {
		if f.ELF.Type == elf.ET_REL {
			r.object.Kind, search.Binaries = wire.ObjectModule, []string{path}
		}
		f.Close()
	}
	if got := r.name(search); len(got.chains) != len(r.frames) {
		t.Errorf("%d frames came out of %d", len(got.chains), len(r.frames))
	}
}

// smallBinaries returns files with little in them but what is read here.
func smallBinaries(t testing.TB) (files [][]byte) {
	w := newWorkshop(t, "gcc", "clang-19", "ld.lld-19")
	const small = " -O2 -g -nostdlib -shared -fPIC -Wl,--build-id,-z,noseparate-code,-z,norelro,-z,max-page-size=4096 bare.c"
	for _, build := range []string{
		"gcc" + small, "gcc -gdwarf-4 -m32" + small, "gcc -gz" + small,
		"clang-19 -fuse-ld=lld -ffunction-sections --target=aarch64-linux-gnu" + small, "gcc -c kernel.c",
	} {
		w.run(build + " -o small")
		files = append(files, must(os.ReadFile(w.path("small"))))
	}
	return files
}

func FuzzELF(f *testing.F) {
	for _, seed := range smallBinaries(f) {
		f.Add(seed)
	}
	finder := must(object.NewFinder(object.Options{}))
	f.Fuzz(func(t *testing.T, content []byte) { // in memory and without streams, for speed
		file, err := object.NewFile("[fuzzed]", io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))))
		if err != nil {
			return
		}
		build, goTable := finder.Of(file), debuginfo.NewGoTable(file)
		dwarf := debuginfo.NewDWARF(file, debuginfo.Links{
			Supplement: func() *object.File { return file },
			Packages:   slices.Values([]*object.File{file}),
		})
		for offset := uint64(0); offset < uint64(len(content)); offset += 16 {
			if s, start := build.Symbol(offset); s != nil && offset-start >= s.Size {
				t.Errorf("%+v, from offset %#x, does not hold %#x", s, start, offset)
			}
			if address, ok := build.AddressOf(offset); ok {
				for _, l := range dwarf.Append(goTable.Append(nil, address), address) {
					if l.IsScoped() {
						l.Qualified()
					}
				}
			}
		}
	})
}

func TestDamagedFilesCostOnlyTheirNames(t *testing.T) {
	random, path := rand.New(rand.NewPCG(4, 4)), t.TempDir()+"/object"
	for _, whole := range smallBinaries(t) {
		for range 100 {
			damaged := slices.Clone(whole)
			for range 1 + random.IntN(30) {
				damaged[random.IntN(len(damaged))] = [...]byte{0, 1, 0x7f, 0xff, byte(random.Uint32())}[random.IntN(5)]
			}
			nameAnyFile(t, path, damaged)
		}
		nameAnyFile(t, path, whole[:random.IntN(len(whole))])
	}
}

func TestDamagedGoTables(t *testing.T) {
	w := newWorkshop(t, "go")
	w.run("go build -ldflags=-s -o prog goprog/main.go")
	whole := must(os.ReadFile(w.path("prog")))
	f, random := must(elf.NewFile(bytes.NewReader(whole))), rand.New(rand.NewPCG(5, 5))
	for round := range 30 {
		damaged, s, count := slices.Clone(whole), f.Section(".gopclntab"), 5000
		if module := f.Section(".go.module"); round%2 == 0 && module != nil {
			s, count = module, 8
		}
		for range count {
			damaged[s.Offset+random.Uint64N(s.Size)] = byte(random.Uint32())
		}
		nameAnyFile(t, w.path("object"), damaged)
	}
}

func TestDamageIsReported(t *testing.T) {
	w := newWorkshop(t, "gcc")
	for _, c := range []struct{ flags, section, message string }{
		{"", ".debug_info", "some lines and inlined frames are missing"},
		{"", ".debug_line", ".debug_line cannot be read"},
		{"-gz", ".debug_abbrev", "is damaged"},
	} {
		r := w.spin("gcc " + c.flags)
		content := must(os.ReadFile(r.object.Path))
		s := must(elf.NewFile(bytes.NewReader(content))).Section(c.section)
		copy(content[s.Offset+4:], bytes.Repeat([]byte{0xee}, int(s.FileSize)-4))
		must(0, os.WriteFile(r.object.Path, content, 0o666))
		r.name(object.Options{}).expect(t, spinNames, c.message)
	}
}
