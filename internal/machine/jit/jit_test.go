package jit_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/machine/jit"
	"github.com/profpipe/profpipe/wire"
)

// pid is above Linux's limit, so no file of this machine belongs to it.
const (
	pid      = 5000000
	mapName  = "perf-5000000.map"
	dumpName = "jit-5000000.dump"
)

// runtime is a process whose files lie beside the recording.
type runtime struct {
	*jit.Process
	t      testing.TB
	search jit.Search
	said   strings.Builder
}

func newRuntime(t testing.TB, monotonic bool) *runtime {
	r := &runtime{t: t}
	r.search = jit.Search{Beside: t.TempDir(), Monotonic: monotonic, Log: diag.New(&r.said, "test", false)}
	r.Process = jit.NewProcess(&r.search, pid, wire.Opt[wire.Nanos]{})
	return r
}

func (r *runtime) write(name, content string) *runtime {
	r.t.Helper()
	if err := os.WriteFile(filepath.Join(r.search.Beside, name), []byte(content), 0o666); err != nil {
		r.t.Fatal(err)
	}
	if jit.IsDump(name) {
		r.AddDump("/opt/demo/" + name)
	}
	return r
}

func (r *runtime) wantName(now wire.Nanos, address uint64, want string) {
	r.t.Helper()
	r.Advance(now)
	if got, ok := r.Lookup(address); got.Name != want || ok != (want != "") {
		r.t.Errorf("%#x at time %d is %q (%v), want %q", address, now, got.Name, ok, want)
	}
}

// wantWarning closes the process. "" wants silence.
func (r *runtime) wantWarning(phrase string) {
	r.t.Helper()
	r.Close()
	r.search.Log.Flush()
	if said := r.said.String(); !strings.Contains(said, phrase) || (phrase == "") != (said == "") {
		r.t.Errorf("said %q, want %q", said, phrase)
	}
}

// dump builds a jitdump.
type dump struct {
	order binary.ByteOrder
	data  []byte
}

func newDump(order binary.ByteOrder, padding uint32, flags uint64) *dump {
	d := &dump{order: order}
	d.data = slices.Concat(d.u32(0x4a695444, 1, 40, 62, padding, pid), d.u64(0, flags))
	return d
}

func (d *dump) String() string { return string(d.data) }

func (d *dump) u32(values ...uint32) []byte {
	data, _ := binary.Append(nil, d.order, values)
	return data
}

func (d *dump) u64(values ...uint64) []byte {
	data, _ := binary.Append(nil, d.order, values)
	return data
}

func (d *dump) record(kind uint32, now wire.Nanos, parts ...[]byte) *dump {
	body := slices.Concat(parts...)
	d.data = slices.Concat(d.data, d.u32(kind, uint32(16+len(body))), d.u64(uint64(now)), body)
	return d
}

// load gives the code its first address as its index.
func (d *dump) load(now wire.Nanos, start, size uint64, name string) *dump {
	return d.record(0, now, d.u32(pid, pid), d.u64(start, start, size, start), []byte(name+"\x00"), make([]byte, size))
}

func (d *dump) move(now wire.Nanos, from, to, size uint64) *dump {
	return d.record(1, now, d.u32(pid, pid), d.u64(to, from, to, size, from))
}

// lines gives every 16 bytes from first on a line, numbered from 1, in each of the files.
func (d *dump) lines(start, first uint64, files ...string) *dump {
	parts := [][]byte{d.u64(start, uint64(len(files)))}
	for i, file := range files {
		parts = append(parts, d.u64(first+16*uint64(i)), d.u32(uint32(i+1), 0), []byte(file+"\x00"))
	}
	return d.record(2, 0, parts...)
}

func TestIsDump(t *testing.T) {
	for path, want := range map[string]bool{"/a/jit-12.dump": true, "jit-7.dump": true, "/jit-.dump": false, "/jit-x.dump": false, "/jit-1.dump/a": false} {
		if jit.IsDump(path) != want {
			t.Errorf("IsDump(%q) is not %v", path, want)
		}
	}
}

func TestMapAsRuntimesAndEditorsWriteIt(t *testing.T) {
	const clean = "1000 10 JS:*sum /opt/démo/a.js:1:13\n0x0000000000002000 0x00000000000001A0 int Demo.run(int, int)\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		clean, utf16, strings.ReplaceAll(clean, "\n", "\r"), "\ufeff" + clean, strings.TrimSpace(clean), strings.ReplaceAll(clean, "\n", " \r\n\r\n"),
		strings.Replace(clean, " ", "\t", 2), clean + clean, clean + "1000 0 empty\n",
	} {
		r := newRuntime(t, false).write(mapName, text)
		r.wantName(1, 0x100f, "JS:*sum /opt/démo/a.js:1:13")
		r.wantName(1, 0x1010, "")
		r.wantName(1, 0x219f, "int Demo.run(int, int)")
		r.wantWarning("")
	}
}

func TestFlawsAreReported(t *testing.T) {
	good := func() *dump { return newDump(binary.LittleEndian, 0, 0).load(1, 0x1000, 16, "kept") }
	whole := good().load(2, 0x2000, 16, "lost").String()
	for _, c := range []struct{ name, content, says string }{
		{mapName, "1000 10 kept\nnonsense\n2000 zz x\n", "line 2: want START SIZE NAME, with numbers in hex (2 lines skipped)"},
		{mapName, "1000 10 kept\n2000 1", "line 2: want START"},
		{mapName, "1000 10 kept\n2000 10 " + strings.Repeat("x", 1<<20), "line 2: longer than the limit of 1 MiB"},
		{dumpName, whole[:len(whole)-1], "cut short in the record at byte 117"},
		{dumpName, good().record(0, 2).String(), "byte 117: a record of kind 0 has only 16 bytes"},
	} {
		r := newRuntime(t, true).write(c.name, c.content)
		r.wantName(5, 0x1000, "kept")
		r.wantName(5, 0x2000, "")
		r.wantWarning(c.says)
	}
	for _, c := range []struct{ name, content, says string }{
		{dumpName, strings.Repeat("text ", 20), "not a jitdump"},
		{mapName, "", "lists no code"},
	} {
		r := newRuntime(t, true).write(c.name, c.content)
		r.wantName(5, 0x1000, "")
		r.wantWarning(c.says)
	}
}

func TestOnlyRegularFilesAreOpened(t *testing.T) {
	r := newRuntime(t, true)
	if err := syscall.Mkfifo(filepath.Join(r.search.Beside, mapName), 0o666); err != nil {
		t.Fatal(err)
	}
	r.wantName(1, 0x1000, "")
	r.wantWarning("found no /tmp/" + mapName)
}

func TestSymfsComesFirstAndCannotBeLeft(t *testing.T) {
	r := newRuntime(t, true).write(mapName, "1000 10 beside\n")
	r.search.Symfs = filepath.Join(r.search.Beside, "root")
	for _, folder := range []string{"root/tmp", "outside"} {
		if err := os.MkdirAll(filepath.Join(r.search.Beside, folder), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	r.write("root/tmp/"+mapName, "1000 10 symfs\n")
	r.write("outside/"+dumpName, newDump(binary.LittleEndian, 0, 0).load(0, 0x1000, 16, "outside").String())
	r.AddDump("/../outside/" + dumpName)
	r.wantName(1, 0x1000, "symfs")
}

func TestLiveFilesAreReadAsTheyGrow(t *testing.T) {
	const later = wire.Nanos(time.Second)
	r := newRuntime(t, true)
	r.wantName(1, 0x1000, "")
	r.write(mapName, "1000 10 first\n2000 10 sec")
	if !r.Advance(later) || r.Advance(2*later) {
		t.Error("want a change when the map appears, and then none")
	}
	r.wantName(2*later, 0x1000, "first")
	r.write(mapName, "1000 10 first\n2000 10 second\n3000 10 third\n")
	r.wantName(2*later+1, 0x3000, "third")
	r.wantName(2*later+1, 0x2000, "second")
	r.write(mapName, "4000 10 written anew, and at greater length than it was before\n")
	r.wantName(3*later, 0x1000, "")

	whole := newDump(binary.LittleEndian, 0, 0).load(1, 0x5000, 16, "dumped").String()
	for size := range len(whole) {
		r.write(dumpName, whole[:size]).wantName(4*later+wire.Nanos(size), 0x5000, "")
	}
	r.write(dumpName, whole).wantName(5*later, 0x5000, "dumped")
	r.wantWarning("")
}

func TestDumpFollowsTime(t *testing.T) {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		d := newDump(order, 0, 0).load(10, 0x1000, 0x40, "old").record(4, 11, make([]byte, 24)).
			load(20, 0x1000, 0x10, "new").move(30, 0x1000, 0x2000, 0x10)
		r := newRuntime(t, true).write(dumpName, d.String())
		r.wantName(9, 0x1000, "")
		r.wantName(19, 0x1000, "old")
		r.wantName(20, 0x1000, "new")
		r.wantName(29, 0x2000, "")
		r.wantName(30, 0x1000, "")
		r.wantName(30, 0x200f, "new")
		r.wantName(10, 0x1000, "old")
		r.wantWarning("")
	}
}

func TestDumpOnAnotherClock(t *testing.T) {
	for monotonic, flags := range map[bool]uint64{false: 0, true: 1} {
		d := newDump(binary.LittleEndian, 0, flags).load(10, 0x1000, 16, "old").load(20, 0x1000, 16, "new")
		r := newRuntime(t, monotonic).write(dumpName, d.String())
		r.wantName(5, 0x1000, "")
		r.wantWarning("-k mono")
	}
}

func TestReusedAddressOfAMapHasNoName(t *testing.T) {
	r := newRuntime(t, false).write(mapName, "1000 20 parse\n1000 10 parseAll\n"+
		"2000 10 JS:^sum a.js:1\n2000 10 JS:*sum a.js:1\n3000 10 one\n3000 10 other\n3000 10 other\n")
	r.wantName(1, 0x1000, "")
	r.wantName(1, 0x1010, "parse")
	r.wantName(1, 0x2000, "JS:*sum a.js:1")
	r.wantName(1, 0x3000, "")
	r.wantWarning("several functions in turn")
}

// writtenAt makes the recording's clock the wall clock, and dates the map by it.
func (r *runtime) writtenAt(when wire.Nanos) {
	r.search.Earliest = wire.Some[wire.Nanos]
	if err := os.Chtimes(filepath.Join(r.search.Beside, mapName), time.Time{}, time.Unix(0, int64(when))); err != nil {
		r.t.Fatal(err)
	}
}

func TestSampleAfterTheLastEntryHasTheLastName(t *testing.T) {
	const written = wire.Nanos(time.Hour)
	r := newRuntime(t, false).write(mapName, "1000 10 old\n1000 10 new\n")
	r.writtenAt(written)
	r.wantName(written-1, 0x1000, "")
	if r.Advance(written) || !r.Advance(written+1) {
		t.Error("want the answer to change just after the map was written")
	}
	r.wantName(written+1, 0x1000, "new")
}

func TestMapOfAnEarlierProcessIsNotUsed(t *testing.T) {
	const written = wire.Nanos(time.Hour)
	for started, want := range map[wire.Nanos][2]string{written - 1: {"f", ""}, written + 1: {"", "before its process began"}} {
		r := newRuntime(t, false).write(mapName, "1000 10 f\n")
		r.writtenAt(written)
		r.Process = jit.NewProcess(&r.search, pid, wire.Some(started))
		r.wantName(2*written, 0x1000, want[0])
		r.wantWarning(want[1])
	}
}

func TestDumpLines(t *testing.T) {
	const v8 = 0xdeadbeef
	for _, c := range []struct {
		dump *dump
		file string
		line uint32
	}{
		{newDump(binary.BigEndian, 0, 0).lines(0x1000, 0x1000, "a.js", "\xff", "b.js"), "a.js", 2},
		{newDump(binary.LittleEndian, v8, 0).lines(0x1000, 0x1040, "a.js", "b.js", "c.js"), "b.js", 2},
		{newDump(binary.LittleEndian, 0, 0).lines(0x9000, 0x9000, "other.js"), "", 0},
		// Node.js 20 writes freed memory for the file's name.
		{newDump(binary.LittleEndian, v8, 0).lines(0x1000, 0x1040, "AI\x00\x00\x00\x00\x00\x008\x99\xa4o\x1b"), "", 0},
		{newDump(binary.LittleEndian, v8, 0).lines(0x1000, 0x1040, "\x92]\x02 X\x7f"), "", 0},
	} {
		r := newRuntime(t, true).write(dumpName, c.dump.load(0, 0x1000, 0x40, "f").String())
		if got, _ := r.Lookup(0x101f); got != (jit.Symbol{Name: "f", Start: 0x1000, Size: 0x40, File: c.file, Line: c.line}) {
			t.Errorf("got %+v, want %s:%d", got, c.file, c.line)
		}
	}
}

// A caller that keeps each answer until Advance reports a change gets what a search of all loads gives.
func TestCachedAnswersStayRight(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	type load struct{ start, size uint64 }
	loads := make([]load, 300)
	d := newDump(binary.LittleEndian, 0, 0)
	for i := range loads {
		loads[i] = load{0x1000 + random.Uint64N(0x1000), 1 + random.Uint64N(1<<random.IntN(9))}
		d.load(wire.Nanos(100*i), loads[i].start, loads[i].size, fmt.Sprint(i))
	}
	r := newRuntime(t, true).write(dumpName, d.String())
	cache, changes := map[uint64]string{}, 0
	for step := range 30000 {
		now, address := wire.Nanos(step-random.IntN(5)), 0x1000+random.Uint64N(64)*61
		if r.Advance(now) {
			clear(cache)
			changes++
		}
		if _, ok := cache[address]; !ok {
			symbol, _ := r.Lookup(address)
			cache[address] = symbol.Name
		}
		want := ""
		for i, l := range loads {
			if wire.Nanos(100*i) <= now && address-l.start < l.size {
				want = fmt.Sprint(i)
			}
		}
		if cache[address] != want {
			t.Fatalf("%#x at time %d is %q, want %q", address, now, cache[address], want)
		}
	}
	if changes >= len(loads) {
		t.Errorf("%d changes, though most of the %d loads cover no address that was asked about", changes, len(loads))
	}
}

// FuzzFiles reads any bytes as a map and as a jitdump, in two helpings.
func FuzzFiles(f *testing.F) {
	f.Add("1000 10 a\n0x1008 0x20 b c\r\n", uint8(7))
	f.Add(newDump(binary.LittleEndian, 0, 0).lines(0x1000, 0x1000, "a", "\xff").load(1, 0x1000, 32, "f").move(2, 0x1000, 0x1010, 32).String(), uint8(60))
	r := newRuntime(f, true)
	f.Fuzz(func(t *testing.T, content string, split uint8) {
		r.t, r.Process = t, jit.NewProcess(&r.search, pid, wire.Opt[wire.Nanos]{})
		defer r.Close()
		for i, part := range []string{content[:min(int(split), len(content))], content} {
			r.write(mapName, part).write(dumpName, part).Advance(wire.Nanos(i+1) * wire.Nanos(time.Second))
			for address := uint64(0xff8); address < 0x1040; address += 8 {
				if symbol, ok := r.Lookup(address); ok && (symbol.Name == "" || symbol.Start > address) {
					t.Errorf("%#x is %+v", address, symbol)
				}
			}
		}
	})
}
