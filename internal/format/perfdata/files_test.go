package perfdata_test

import (
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/internal/testkit/perfdatatest"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

// scene builds real programs, and a recording of them by hand, so that files can change between its records.
type scene struct {
	*testenv.Shell
	*perfdatatest.Builder
	t    *testing.T
	pid  int32
	time uint64
}

const loadAddress = 0x5500_0000_0000

// newScene makes the programs "one" and "two", each with a function of its name at the same offset.
func newScene(t *testing.T, flags string) *scene {
	testenv.Need(t, "gcc")
	s := &scene{Shell: testenv.NewShell(t), Builder: perfdatatest.New(cycles(0)), t: t}
	s.pid, s.time = 1<<22, 1e9 // no real process has such an ID
	s.Host, _ = os.Hostname()
	s.Arch = ""
	s.OK(`for n in one two; do echo ".text; .globl $n; .type $n,%function; $n: .skip 64; .size $n,64; .ascii \"$n\"" |
		gcc -nostdlib -shared ` + flags + ` -xassembler - -o $n; done; cp one app`)
	return s
}

func (s *scene) path(name string) string { return filepath.Join(s.Dir, name) }

func (s *scene) codeOffset(name string) uint64 {
	f, err := elf.Open(s.path(name))
	streamtest.Must(s.t, err)
	defer func() { _ = f.Close() }()
	return f.Section(".text").Offset
}

// mapping starts a process, and returns its mapping of a file as if that were at path.
func (s *scene) mapping(name, path string) perfdatatest.Mmap {
	var status unix.Stat_t
	streamtest.Must(s.t, unix.Stat(s.path(name), &status))
	s.pid++
	device := uint64(status.Dev) //nolint:unconvert // its type differs between systems
	return perfdatatest.Mmap{
		Task: perfdatatest.Task{PID: s.pid, TID: s.pid}, Start: loadAddress, Length: 2 << 20, Path: path,
		Inode: status.Ino, Major: unix.Major(device), Minor: unix.Minor(device),
	}
}

// sample adds mappings, and a sample at the function of the programs.
func (s *scene) sample(mappings ...perfdatatest.Mmap) {
	for _, m := range mappings {
		s.time++
		s.Mmap(s.time, m)
	}
	s.time++
	s.Sample(perfdatatest.Sample{Task: mappings[0].Task, Time: s.time, IP: loadAddress + s.codeOffset("one") + 8, Period: 1})
}

// list puts a file's build ID in the header, for a path.
func (s *scene) list(name, path string) {
	f, err := object.Open(s.path(name))
	streamtest.Must(s.t, err)
	defer f.Close()
	id, err := hex.DecodeString(f.BuildID)
	streamtest.Must(s.t, err)
	s.BuildIDs = append(s.BuildIDs, perfdatatest.BuildID{Path: path, ID: id})
}

func (s *scene) save() { s.Write("perf.data", string(s.File())) }

// names checks the leaves of a pipeline's rows, with "?" for no name.
func (s *scene) names(pipeline, want string) {
	s.t.Helper()
	var got []string
	for _, row := range s.Rows(pipeline) {
		got = append(got, or(row.Stack[0].Function, "?"))
	}
	if strings.Contains(pipeline, "prof-agg") {
		slices.Sort(got)
	}
	if got := strings.Join(got, " "); got != want {
		s.t.Errorf("%s: got %q, want %q", pipeline, got, want)
	}
}

// namesEverywhere checks prof-read, and prof-sym after it.
func (s *scene) namesEverywhere(flags, want string) {
	s.t.Helper()
	s.names("prof-read -q "+flags+" perf.data", want)
	s.names("prof-read -q --no-symbols perf.data | prof-sym -q "+flags, want)
}

func TestTwoFilesAtOnePathKeepTheirOwnNames(t *testing.T) {
	for _, flags := range []string{"-Wl,--build-id", "-Wl,--build-id=none"} {
		s := newScene(t, flags)
		app := s.path("app")
		s.sample(s.mapping("app", app))
		s.Round() // so that the first sample is written before the second file is seen
		s.Round()
		s.sample(s.mapping("two", app))
		s.list("one", app)
		s.save()
		s.namesEverywhere("", "one ?")
		s.names("prof-read -q --no-symbols perf.data | prof-agg | prof-sym -q", "? one")
		s.OK("mkdir image; cp two image/app")
		if flags == "-Wl,--build-id" {
			s.namesEverywhere("--binary image/app", "one two")
			s.namesEverywhere("--binary app", "one ?")
			s.OK("rm app; mkdir elsewhere; mv one elsewhere/app")
			s.names("prof-read -q --binary elsewhere/app perf.data", "? ?")
		}
	}
}

func TestHeaderServesOnlyForTheFileThatRan(t *testing.T) {
	s := newScene(t, "-Wl,--build-id")
	app := s.path("app")
	s.sample(s.mapping("app", app))
	s.time += uint64(time.Hour)
	s.sample(s.mapping("two", s.path("two")))
	s.list("two", s.path("two"))
	s.list("two", app)
	s.OK("cat two >app")
	s.save()
	s.namesEverywhere("", "? two") // overwritten during the recording
	s.OK("cp two new; mv new app")
	s.save()
	s.namesEverywhere("", "? two") // replaced during the recording
}

func TestReinstalledFileKeepsItsNames(t *testing.T) {
	s := newScene(t, "-Wl,--build-id")
	s.sample(s.mapping("app", s.path("app")))
	s.list("one", s.path("app"))
	s.save()
	s.OK("touch -d '1 minute ago' perf.data; cp one new; mv new app")
	s.namesEverywhere("", "one")
}

func TestOverwriteAfterReadingIsSeen(t *testing.T) {
	s := newScene(t, "-Wl,--build-id=none")
	s.sample(s.mapping("app", s.path("app")))
	s.save()
	s.OK("prof-read -q --no-symbols perf.data -o saved.prof")
	s.names("prof-sym -q saved.prof", "one")
	s.OK("cat two >app; touch -d '1 hour ago' app")
	s.names("prof-sym -q saved.prof", "?")
}

func TestDeletedFileOfALiveProcess(t *testing.T) {
	s := newScene(t, "-Wl,--build-id")
	m := s.mapping("app", s.path("app")+" (deleted)")
	held, err := os.Open(s.path("app"))
	streamtest.Must(t, err)
	defer func() { _ = held.Close() }()
	m.PID, m.TID = int32(os.Getpid()), int32(os.Getpid())
	s.sample(m)
	s.save()
	s.OK("mv two app")
	s.namesEverywhere("", "one")
}

func TestMemfdIsMatchedByItsName(t *testing.T) {
	s := newScene(t, "-Wl,--build-id")
	s.sample(s.mapping("two", "/memfd:app (deleted)"))
	s.save()
	s.namesEverywhere("--binary app", "one")
}

func TestTextOnHugePagesAndJITCodeAnywhere(t *testing.T) {
	s := newScene(t, "-Wl,--build-id")
	over := func(m perfdatatest.Mmap, length uint64, isData bool) perfdatatest.Mmap {
		return perfdatatest.Mmap{Task: m.Task, Start: m.Start, Length: length, Path: "//anon", Data: isData}
	}
	for _, length := range []uint64{2 << 20, 1 << 20} { // only whole huge pages are a library's moved text
		library := s.mapping("app", s.path("app"))
		program := perfdatatest.Mmap{Task: library.Task, Start: 0x400000, Length: 4096, Path: "/opt/demo/server"}
		s.sample(program, library, over(library, length, true), over(library, length, false))
	}
	for _, path := range []string{"/dev/hugepages/code", "/dev/shm/code (deleted)"} {
		s.sample(s.mapping("two", path))
		s.Write(fmt.Sprintf("perf-%d.map", s.pid), fmt.Sprintf("%x 200000 compiled\n", uint64(loadAddress)))
	}
	s.save()
	s.namesEverywhere("", "one ? compiled compiled")
}

func TestInjectedFileWithoutSegments(t *testing.T) {
	s := newScene(t, "-Wl,--build-id")
	image, err := os.ReadFile(s.path("one"))
	streamtest.Must(t, err)
	clear(image[32:40]) // e_phoff
	clear(image[54:58]) // e_phentsize and e_phnum
	s.Write("jitted-1-1.so", string(image))
	s.sample(s.mapping("jitted-1-1.so", s.path("jitted-1-1.so")))
	s.save()
	s.namesEverywhere("", "one")
}

func TestFewDescriptorsCostNoNames(t *testing.T) {
	const programs = 30
	s := newScene(t, "-Wl,--build-id=none")
	s.OK(fmt.Sprintf("for n in $(seq %d); do cp one app$n; done", programs))
	for n := 1; n <= programs; n++ {
		name := fmt.Sprint("app", n)
		s.sample(s.mapping(name, s.path(name)))
	}
	s.save()
	want := strings.TrimSpace(strings.Repeat("one ", programs))
	s.names("(ulimit -n 16; prof-read -q perf.data)", want)
	s.names("prof-read -q --no-symbols perf.data | (ulimit -n 16; prof-sym -q)", want)
}

func TestKcoreFolderAndTracedModule(t *testing.T) {
	const text, module = 0xffffffff9a000000, 0xffffffffc0a10000
	s := newScene(t, "")
	s.Mmap(1, perfdatatest.Mmap{Mode: perfdatatest.Kernel, Start: text, Length: 0x2000, Offset: text, Path: "[kernel.kallsyms]_text"})
	s.Mmap(1, perfdatatest.Mmap{Mode: perfdatatest.Kernel, Start: module, Length: 0x3000, Path: "[quarry]"})
	for _, ip := range []uint64{text + 0x110, module + 0x1010} {
		s.Sample(perfdatatest.Sample{Mode: perfdatatest.Kernel, Time: 2, IP: ip, Period: 1})
	}
	s.save()
	const list = "ffffffff9a000000 T _text\nffffffff9a000100 T schedule\n" +
		"ffffffffc0a10000 t first\t[quarry]\nffffffffc0a11000 t second\t[quarry]\nffffffffc0a0f010 t init\t[quarry]\n"
	s.OK("mkdir -p folder/kcore_dir; cp perf.data folder/data")
	s.Write("folder/kcore_dir/kallsyms", list)
	s.names("prof-read -q folder", "schedule second")
	s.Write("rebooted", strings.ReplaceAll(list, "c0a", "c17"))
	s.namesEverywhere("--kallsyms rebooted", "schedule second")
	s.Write("unclear", strings.NewReplacer("c0a0f010", "c170f000", "c0a", "c17").Replace(list))
	s.namesEverywhere("--kallsyms unclear", "schedule ?")
}

func TestSymbolsThatSimpleperfStores(t *testing.T) {
	const path, linked, offset = "/data/app/libplayer.so", 0x70, 0x50
	order := binary.LittleEndian
	sized := func(body []byte) []byte { return append(order.AppendUint32(nil, uint32(len(body))), body...) }
	first := order.AppendUint32(order.AppendUint64(order.AppendUint32([]byte(path+"\x00"), 2), linked), 1)
	first = append(order.AppendUint32(order.AppendUint64(first, linked), 8), "_ZN5Codec6decodeEv\x00"...)
	first = order.AppendUint64(first, offset)
	second := "\x0a\x16" + path + "\x10\x02\x18\x70" + "\x22\x18\x08\x70\x10\x08\x1a\x12_ZN5Codec6decodeEv" + "\x32\x02\x08\x50"
	for feature, body := range map[int][]byte{128: first, 132: []byte(second)} {
		s := newScene(t, "")
		s.Features = map[int][]byte{feature: sized(body)}
		s.Mmap(1, perfdatatest.Mmap{Start: loadAddress, Length: 0x1000, Offset: offset, Path: path})
		for _, ip := range []uint64{loadAddress + 4, loadAddress + 8} {
			s.Sample(perfdatatest.Sample{Time: 2, IP: ip, Period: 1})
		}
		s.save()
		s.namesEverywhere("", "Codec::decode ?")
	}
}

func TestScriptOfAStaticProgram(t *testing.T) {
	s := newScene(t, "")
	s.OK(`for size in 0 5; do
		echo ".text; .globl _start; .type _start,%function; _start: .skip 64; .size _start,64
			.type ballast,%function; ballast: .skip ($size<<20)+1; .size ballast,.-ballast" |
		gcc -nostdlib -static -no-pie -Wl,-Ttext-segment=0x400000 -xassembler - -o static$size; done`)
	for _, c := range []struct{ program, header, want string }{
		{"static0", "", "_start"},
		{"static5", "", "?"},
		{"static5", "# perf version : 6.12.0\n", "_start"},
		{"static5", "# perf version : 6.1.0\n", "ballast"},
	} {
		address := 0x400008 + s.codeOffset(c.program)
		s.Write("text", fmt.Sprintf("%sapp 7 1.000001: 1 cycles:\n\t%x [unknown] (%s)\n\n", c.header, address, s.path(c.program)))
		s.names("prof-read -q text | prof-sym -q", c.want)
	}
}
