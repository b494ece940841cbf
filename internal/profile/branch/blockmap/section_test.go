package blockmap

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/machine/cursor"
	"github.com/profpipe/profpipe/internal/profile/branch"
)

func load(t testing.TB, path string) (*branch.Binary, *Map) {
	t.Helper()
	b, err := branch.Open(branch.Target{Path: path}, diag.Discard())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	m, err := Load(b)
	if err != nil {
		t.Fatal(err)
	}
	return b, m
}

func fixtures(t testing.TB) []string {
	paths, _ := filepath.Glob("testdata/*.elf")
	if len(paths) == 0 {
		t.Fatal("no fixtures")
	}
	return paths
}

func sectionOf(t testing.TB, path string) *decoder {
	b, _ := load(t, path)
	s := b.ELF.Section(".llvm_bb_addr_map")
	data, err := s.Data()
	if err != nil {
		t.Fatal(err)
	}
	return &decoder{Cursor: cursor.New(data, b.ELF.ByteOrder), addressSize: b.WordSize(), old: s.Type == elf.SectionType(0x6fff4c08)}
}

func TestBlocksEqualReadobjs(t *testing.T) {
	for _, path := range fixtures(t) {
		_, m := load(t, path)
		var lines []string
		for _, b := range m.Blocks {
			if f := m.Functions[b.Function]; f.Blocks > 0 {
				line := fmt.Sprintf("%s %d %#x %d", f.Names[0], b.ID, b.Start, b.Size)
				for _, flag := range []Flags{Returns, TailCalls, LandingPad, FallsThrough} {
					line += map[bool]string{true: " Yes", false: " No"}[b.Flags&flag != 0]
				}
				lines = append(lines, line+"\n")
			}
		}
		slices.Sort(lines)
		want, err := os.ReadFile(strings.TrimSuffix(path, ".elf") + ".blocks")
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(string(want), strings.Join(lines, "")); diff != "" || m.Detailed != (len(want) > 0) {
			t.Errorf("%s: Detailed is %v\n%s", path, m.Detailed, diff)
		}
	}
}

func decode(data string) ([][]Block, error) {
	d := decoder{Cursor: cursor.New([]byte(data), binary.LittleEndian), addressSize: 4}
	return d.records()
}

func TestOffsetsCountFromTheFunctionOnlyInVersion0(t *testing.T) {
	for version, want := range []branch.Address{0x110, 0x114} {
		records, err := decode(string(rune(version)) + "\x00\x00\x01\x00\x00\x02" + "\x00\x04\x08" + "\x10\x01\x01")
		if err != nil || records[0][1] != (Block{Start: want, Size: 1, ID: 1, Flags: Returns}) {
			t.Errorf("version %d: %+v, %v", version, records, err)
		}
	}
}

func TestWhatIsUnknownIsRefused(t *testing.T) {
	const empty = "\x02\x00\x00\x01\x00\x00\x00"
	for data, want := range map[string]string{
		empty + "\x06\x00\x00": "byte 7: version 6 is unknown",
		"\x02\x20":             "features 0x20 are unknown in version 2",
		"\x05\x01\x01":         "features 0x100 are unknown in version 5",
		"\x02\x00\x00\x01\x00\x00\xff\xff\xff\xff\x0f": "damaged",
	} {
		if _, err := decode(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error %v, want %q", data, err, want)
		}
	}
}

func TestACutRecordIsAnError(t *testing.T) {
	whole := sectionOf(t, "testdata/v5-post-link.elf")
	for size := 1; size < len(whole.Data); size++ {
		cut := *whole
		cut.Data = cut.Data[:size]
		if _, err := cut.records(); !errors.Is(err, errDamaged) {
			t.Errorf("cut to %d bytes: error %v", size, err)
		}
	}
}

func FuzzSection(f *testing.F) {
	for _, path := range fixtures(f) {
		d := sectionOf(f, path)
		f.Add(d.Data, d.old, d.addressSize == 4)
	}
	f.Fuzz(func(t *testing.T, data []byte, old, narrow bool) {
		d := decoder{Cursor: cursor.New(data, binary.LittleEndian), addressSize: map[bool]int{true: 4, false: 8}[narrow], old: old}
		records, err := d.records()
		if err != nil {
			return
		}
		var m Map
		for start := branch.Address(0x1000); start < 0x1400; start += 0x50 {
			m.Functions = append(m.Functions, Function{Function: branch.Function{Start: start, Size: 0x48}})
		}
		m.addRecords(records)
		m.finish()
		var counts branch.Counts
		for i, b := range m.Blocks {
			if found := m.Source(b.Start); found != None && (m.Blocks[found].Start != b.Start || m.Blocks[found].Size == 0) {
				t.Fatalf("%+v is found at the start of %+v", m.Blocks[found], b)
			}
			other := m.Blocks[min(i+i%3, len(m.Blocks)-1)]
			counts.Jumps = append(counts.Jumps, branch.Jump{Pair: branch.Pair{From: other.End() - 1, To: b.Start}, Count: 1})
			counts.Ranges = append(counts.Ranges, branch.Range{Pair: branch.Pair{From: b.Start, To: other.End() - 1}, Count: 1})
		}
		flow := m.Flow(&counts)
		for _, e := range flow.Edges {
			if m.Blocks[e.From].Function != m.Blocks[e.To].Function || flow.Runs[e.From] == 0 || flow.Runs[e.To] == 0 {
				t.Fatalf("the edge %+v leaves its function, or touches a block that never ran", e)
			}
		}
	})
}
