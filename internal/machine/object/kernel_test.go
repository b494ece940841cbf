package object

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/profpipe/profpipe/wire"
)

const list = "ffffffff9a000000 T _text\nffffffff9a000100 T schedule\nffffffff9a000200 T _etext\nffffffffc0402000 t nat_in\t[nf_nat]\n"

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func note(id string) string {
	var b []byte
	for _, field := range []uint32{4, uint32(len(id)), 3} {
		b = binary.NativeEndian.AppendUint32(b, field)
	}
	return string(b) + "GNU\x00" + id
}

func newFinder(t *testing.T, o Options) *Finder {
	t.Helper()
	t.Setenv("PERF_BUILDID_DIR", t.TempDir())
	f, err := NewFinder(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.Close)
	return f
}

func nameAt(b *Build, offset uint64) string {
	if s, _ := b.Symbol(offset); s != nil {
		return s.Name
	}
	return ""
}

func kernelWith(id string) wire.Object {
	return wire.Object{Path: wire.KernelPath, Kind: wire.ObjectKernel, Anchor: "_text", BuildID: id}
}

func TestLiveKernelIsUsedOnlyIfRecorded(t *testing.T) {
	here := hostNames().Release
	module := func(id string) wire.Object {
		return wire.Object{Path: "[nf_nat]", Kind: wire.ObjectModule, BuildID: id}
	}
	zeros := strings.NewReplacer("ffffffff9a000", "0000000000000", "ffffffffc0402", "0000000000000", "100", "000", "200", "000").Replace(list)
	for _, c := range []struct {
		name, kallsyms       string
		object               wire.Object
		origin               Origin
		symbol, id, complain string
	}{
		{"same build, moved", list, kernelWith("01020304"), Origin{Base: 0xffffffff81000000}, "schedule", "01020304", ""},
		{"other build", list, kernelWith("0a0b0c0d"), Origin{Release: here, Base: 0xffffffff9a000000}, "", "0a0b0c0d", "not the one"},
		{"same release and address", list, kernelWith(""), Origin{Release: here, Base: 0xffffffff9a000000}, "schedule", "01020304", ""},
		{"other address", list, kernelWith(""), Origin{Release: here, Base: 0xffffffff81000000}, "", "", "not the one"},
		{"other release", list, kernelWith(""), Origin{Release: "2.6.32", Base: 0xffffffff9a000000}, "", "", "not the one"},
		{"cut recording", list, kernelWith(""), Origin{Base: 0xffffffff9a000000}, "", "", "does not say which kernel"},
		{"hidden", zeros, kernelWith("01020304"), Origin{}, "", "01020304", "kptr_restrict"},
		{"hidden, no build ID", zeros, kernelWith(""), Origin{Release: here, Base: 0xffffffff9a000000}, "", "", "kptr_restrict"},
		{"same module, moved", list, module("05060708"), Origin{Base: 0xffffffffc0900000}, "nat_in", "05060708", ""},
		{"module at its address", list, module(""), Origin{Release: here, Base: 0xffffffffc0402000}, "nat_in", "05060708", ""},
		{"other module", list, module("0a0b0c0d"), Origin{}, "", "0a0b0c0d", "not loaded"},
	} {
		t.Run(c.name, func(t *testing.T) {
			root := t.TempDir()
			write(t, root+"/proc/kallsyms", c.kallsyms)
			write(t, root+"/sys/kernel/notes", note("\x01\x02\x03\x04"))
			write(t, root+"/sys/module/nf_nat/notes/.note.gnu.build-id", note("\x05\x06\x07\x08"))
			f := newFinder(t, Options{})
			f.host = newHost(root)
			b := f.Find(c.object, c.origin)
			symbol := nameAt(b, 0x110)
			if cause := b.Problem().Cause; symbol != c.symbol || b.BuildID() != c.id || !strings.Contains(cause, c.complain) || (cause == "") != (c.complain == "") {
				t.Errorf("got %q, build ID %q, problem %q; want %q, %q, %q", symbol, b.BuildID(), cause, c.symbol, c.id, c.complain)
			}
		})
	}
}

func TestKallsymsAsPeopleSaveIt(t *testing.T) {
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + list)) {
		wide = binary.LittleEndian.AppendUint16(wide, unit)
	}
	for name, text := range map[string]string{
		"CRLF": strings.ReplaceAll(list, "\n", "\r\n"), "CR": strings.ReplaceAll(list, "\n", "\r"), "BOM": "\ufeff" + list, "UTF-16": string(wide),
		"blanks": "\n " + strings.NewReplacer("\n", " \n\n  ", "\t", "    ").Replace(list), "no last newline": strings.TrimSpace(list),
	} {
		f := newFinder(t, Options{Kallsyms: write(t, t.TempDir()+"/k", text)})
		inKernel := nameAt(f.Find(kernelWith(""), Origin{}), 0x110)
		inModule := nameAt(f.Find(wire.Object{Path: "[nf_nat]", Kind: wire.ObjectModule}, Origin{}), 0)
		if inKernel != "schedule" || inModule != "nat_in" {
			t.Errorf("%s: got %q and %q", name, inKernel, inModule)
		}
	}
	for text, want := range map[string]string{
		"": "no functions", list + "ffffffff9a0 T\n": "line 5", "Last login: today\n" + list: "line 1", "0000000000000000 T _text\n": "kptr_restrict",
	} {
		if _, err := NewFinder(Options{Kallsyms: write(t, t.TempDir()+"/k", text)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error %v, want one with %q", text, err, want)
		}
	}
}

func TestVDSO(t *testing.T) {
	own := ownVDSO()
	if runtime.GOOS != "linux" || own == nil {
		t.Skip("needs a process with a vdso")
	}
	symbols, err := own.ELF.DynamicSymbols()
	function := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return elf.ST_TYPE(s.Info) == elf.STT_FUNC })
	if err != nil || function < 0 {
		t.Fatalf("symbols of the vdso: %v, %v", symbols, err)
	}
	offset, _ := own.OffsetOf(symbols[function].Value)
	here := hostNames().Release
	for _, c := range []struct {
		id     string
		origin Origin
		named  bool
	}{
		{own.BuildID, Origin{}, own.BuildID != ""},
		{"", Origin{Release: here}, true},
		{"", Origin{Release: here, Base: 0xf7f00000}, own.WordSize() == 4},
		{"", Origin{Release: "2.6.32"}, false},
		{"0a0b0c0d", Origin{Release: here}, false},
	} {
		if name := nameAt(newFinder(t, Options{}).Find(wire.Object{Path: "[vdso]", BuildID: c.id}, c.origin), offset); (name != "") != c.named {
			t.Errorf("%+v: got %q", c, name)
		}
	}
}

func FuzzKallsyms(f *testing.F) {
	f.Add([]byte(list), uint64(0xffffffff9a000110))
	f.Fuzz(func(t *testing.T, text []byte, address uint64) {
		if k, err := parseKallsyms(bytes.NewReader(text)); err == nil {
			if s := k.kernel.table.Lookup(address); s != nil && address-s.Address >= s.Size {
				t.Errorf("%+v does not hold %#x", s, address)
			}
		}
	})
}
