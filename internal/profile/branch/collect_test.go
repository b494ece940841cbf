package branch_test

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/branch"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
	"github.com/profpipe/profpipe/wire"
)

// base is what a stand-in adds to a file offset to make an address.
const base = 0x400000

// standIn writes a program that has one segment, no symbols and, unless it is "", a build ID.
func standIn(t *testing.T, path, buildID string) string {
	t.Helper()
	const size, noteOffset = 0x10000, 64 + 2*56
	id, _ := hex.DecodeString(buildID)
	var file bytes.Buffer
	err := errors.Join(
		binary.Write(&file, binary.LittleEndian, elf.Header64{Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1},
			Type: uint16(elf.ET_EXEC), Machine: uint16(elf.EM_X86_64), Version: 1, Phoff: 64, Ehsize: 64, Phentsize: 56, Phnum: 2}),
		binary.Write(&file, binary.LittleEndian, []elf.Prog64{
			{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_X), Vaddr: base, Filesz: size, Memsz: size},
			{Type: uint32(elf.PT_NOTE), Off: noteOffset, Filesz: uint64(16 + len(id))}}),
		binary.Write(&file, binary.LittleEndian, []uint32{4, uint32(len(id)), 3}))
	file.WriteString("GNU\x00" + string(id))
	if err := errors.Join(err, os.WriteFile(path, append(file.Bytes(), make([]byte, size-file.Len())...), 0o666)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestRealRecordingsGiveTheirCounts(t *testing.T) {
	corpus, sh := testenv.Corpus(t), testenv.NewShell(t)
	// The second is found by its build ID alone.
	for name, program := range map[string]string{
		"test_lbr":         standIn(t, filepath.Join(sh.Dir, "test.binary"), ""),
		"propeller_sample": standIn(t, filepath.Join(sh.Dir, "renamed"), "04e6da50a63d4b859b0be7e235937cd5a7996ecf"),
	} {
		want, err := os.ReadFile(filepath.Join(corpus, "branches", name, "counts.txt"))
		if err != nil {
			t.Fatal(err)
		}
		for _, stages := range []string{"", "| prof-agg", "| prof-agg --by none | prof-agg"} {
			stream := sh.OK(fmt.Sprintf("prof-read -q %q %s", filepath.Join(corpus, "branches", name, "perf.data"), stages))
			counts, _, err := collect(render.Options{Binary: program}, []byte(stream), branch.StacksOnly)
			if err != nil {
				t.Fatal(err)
			}
			got := fmt.Sprintln(len(counts.Ranges))
			for _, r := range counts.Ranges {
				got += fmt.Sprintf("%x-%x:%d\n", r.From-base, r.To-base, r.Count)
			}
			inside := slices.DeleteFunc(counts.Jumps, func(j branch.Jump) bool { return max(j.From, j.To) == branch.Outside })
			got += fmt.Sprintln(len(inside))
			for _, j := range inside {
				got += fmt.Sprintf("%x->%x:%d\n", j.From-base, j.To-base, j.Count)
			}
			if got != string(want) {
				t.Errorf("%s %s: counts\n%s\nwant\n%s", name, stages, got, want)
			}
		}
	}
}

func collect(options render.Options, stream []byte, evidence branch.Evidence) (counts *branch.Counts, messages string, err error) {
	var log strings.Builder
	job := render.Job{Options: options, In: wire.NewReader(bytes.NewReader(stream)), Log: diag.New(&log, "test", false)}
	b, err := branch.Open(job.Target(), job.Log)
	if err != nil {
		return nil, "", err
	}
	defer b.Close()
	counts, err = branch.Collect(job.Query(), b, evidence)
	return counts, log.String(), err
}

// run is samples of a loop from the offset 0x10 to 0x20, each with two turns of it.
type run struct {
	wire.Object
	event       string
	samples     uint64
	plain       bool // no branch stacks
	addressOnly bool
	shift       uint64
}

func streamOf(t *testing.T, runs ...run) []byte {
	t.Helper()
	var out bytes.Buffer
	w, err := wire.NewWriter(&out)
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range runs {
		frame := func(offset uint64) wire.FrameID {
			f := wire.Frame{Mapping: w.AddMapping(wire.Mapping{Object: w.AddObject(r.Object)}), Offset: wire.Some(offset + r.shift)}
			if r.addressOnly {
				f.Offset, f.Address = wire.Opt[uint64]{}, wire.Some(base+offset)
			}
			return w.AddFrame(f)
		}
		s := wire.Sample{Event: w.AddEvent(wire.Event{Name: cmp.Or(r.event, "cycles")}), Count: wire.Some(cmp.Or(r.samples, 5000)),
			Stack: w.AddStack([]wire.FrameID{frame(0x18)})}
		if !r.plain {
			s.Branches = []wire.Branch{{From: frame(0x20), To: frame(0x10), Flags: wire.BranchMispredicted}, {From: frame(0x20), To: frame(0x10)}}
		}
		err = errors.Join(err, w.Write(&s))
	}
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestWhichSamplesCount(t *testing.T) {
	const id, otherID = "0123456789abcdef", "fedcba9876543210"
	dir := t.TempDir()
	app := standIn(t, filepath.Join(dir, "app"), id)
	link := filepath.Join(dir, "link")
	if err := os.Symlink(app, link); err != nil {
		t.Fatal(err)
	}
	of := func(path, buildID string) run { return run{Object: wire.Object{Path: path, BuildID: buildID}} }
	ours := of("/opt/app", id).Object
	for name, c := range map[string]struct {
		options render.Options
		runs    []run
		ranges  uint64 // 0 for an error
		says    string
	}{
		"by build ID":            {runs: []run{of("/opt/old-name", id), of("/opt/lib.so", otherID)}, ranges: 5000},
		"by padded build ID":     {runs: []run{of("/opt/x", id+strings.Repeat("0", 24))}, ranges: 5000},
		"by name":                {runs: []run{of("/opt/app (deleted)", "")}, ranges: 5000},
		"through a link":         {options: render.Options{Binary: link}, runs: []run{of("/opt/app", "")}, ranges: 5000},
		"by address":             {runs: []run{{Object: ours, addressOnly: true}}, ranges: 5000},
		"on several hosts":       {runs: []run{of("/opt/app", id), of("/srv/app", id)}, ranges: 10000},
		"namesakes":              {runs: []run{of("/opt/app", ""), of("/srv/app", "")}, ranges: 10000, says: "by their names alone: /opt/app, /srv/app"},
		"beside a later build":   {runs: []run{of("/opt/app", id), of("/opt/app", otherID)}, ranges: 5000, says: "leaving out the samples of other builds"},
		"another build":          {runs: []run{of("/opt/app", otherID)}, says: "but the recording has " + otherID},
		"another build, allowed": {options: render.Options{IgnoreBuildID: true}, runs: []run{of("/opt/app", otherID)}, ranges: 5000},
		"another program":        {runs: []run{of("/opt/server", otherID)}, says: "one of the files that were sampled: server"},
		"no samples":             {says: "the input has no samples"},
		"no objects":             {runs: []run{{}}, says: "does not say which file"},
		"a smaller file":         {runs: []run{{Object: ours, shift: 1 << 20}}, says: "not the file that was recorded"},
		"no branch stacks":       {runs: []run{{Object: ours, plain: true}}, says: "record with perf record -b"},
		"branches elsewhere":     {runs: []run{{Object: ours, plain: true}, of("/opt/lib.so", "")}, says: "no recorded branch lies in it"},
		"thin":                   {runs: []run{{Object: ours, samples: 3}}, ranges: 3, says: "thin, with only 6 branches"},
		"too many":               {runs: []run{{Object: ours, samples: math.MaxUint64 / 2}}, says: "too large"},
		"the largest event": {runs: []run{{Object: ours, event: "faults", samples: 9000, plain: true}, {Object: ours, event: "branches", samples: 6000}, {Object: ours}},
			ranges: 6000, says: "using branches (12000 branches) and leaving out cycles (10000 branches)"},
		"the chosen event": {options: render.Options{Events: []string{"cycles"}}, runs: []run{{Object: ours, event: "branches", samples: 6000}, {Object: ours}}, ranges: 5000},
		"no such event":    {options: render.Options{Events: []string{"faults"}}, runs: []run{{Object: ours}}, says: "no event matches"},
	} {
		c.options.Binary = cmp.Or(c.options.Binary, app)
		counts, said, err := collect(c.options, streamOf(t, c.runs...), branch.StacksOnly)
		if (err != nil) != (c.ranges == 0) {
			t.Errorf("%s: error %v", name, err)
			continue
		}
		if err != nil {
			said = err.Error()
		} else if !slices.Equal(counts.Ranges, []branch.Range{{Pair: pair(base+0x10, base+0x20), Count: c.ranges}}) ||
			!slices.Equal(counts.Jumps, []branch.Jump{{Pair: pair(base+0x20, base+0x10), Count: 2 * c.ranges, Mispredicted: c.ranges}}) {
			t.Errorf("%s: counts %+v, want %d ranges", name, counts, c.ranges)
		}
		if !strings.Contains(said, c.says) || c.says == "" && said != "" {
			t.Errorf("%s: said %q, want %q", name, said, c.says)
		}
	}
}

func TestKernelOffsetsCountFromTheAnchor(t *testing.T) {
	image, err := os.ReadFile("blockmap/testdata/v3.elf") // it has walk at 0x1000
	vmlinux := filepath.Join(t.TempDir(), "vmlinux")
	if err := errors.Join(err, os.WriteFile(vmlinux, image, 0o666)); err != nil {
		t.Fatal(err)
	}
	stream := streamOf(t, run{Object: wire.Object{Path: wire.KernelPath, Kind: wire.ObjectKernel, Anchor: "walk"}, plain: true})
	counts, _, err := collect(render.Options{Binary: vmlinux}, stream, branch.StacksOrSamples)
	if err != nil || !slices.Equal(counts.Hits, []branch.Hit{{Address: 0x1018, Count: 5000}}) {
		t.Errorf("counts %+v, error %v", counts, err)
	}
}

func TestManyDistinctBranchesAreAllCounted(t *testing.T) {
	var runs []run
	for i := range uint64(3 * 40_000) {
		runs = append(runs, run{Object: wire.Object{Path: "app"}, samples: 1, shift: i % 40_000})
	}
	// Two streams, so that IDs change their meaning on the way.
	stream := append(streamOf(t, runs[:50_000]...), streamOf(t, runs[50_000:]...)...)
	counts, _, err := collect(render.Options{Binary: standIn(t, filepath.Join(t.TempDir(), "app"), "")}, stream, branch.StacksOnly)
	if err != nil || len(counts.Jumps) != 40_000 || len(counts.Ranges) != 40_000 {
		t.Fatalf("error %v, or not 40,000 jumps and ranges", err)
	}
	for i, j := range counts.Jumps {
		if j.Count != 6 || j.Mispredicted != 3 || counts.Ranges[i].Count != 3 {
			t.Fatalf("%+v and %+v", j, counts.Ranges[i])
		}
	}
}

func TestEnteredDividesRangesAsTheJumps(t *testing.T) {
	counts := branch.Counts{
		Jumps:  []branch.Jump{{Pair: pair(1, 10), Count: 100}, {Pair: pair(2, 10), Count: 200}, {Pair: pair(2, 20), Count: 7}},
		Ranges: []branch.Range{{Pair: pair(10, 11), Count: 1}, {Pair: pair(10, 12), Count: 1}, {Pair: pair(10, 13), Count: 298}, {Pair: pair(20, 21), Count: 7}},
	}
	if got := counts.Entered(func(p branch.Pair) bool { return p.From == 1 }); !slices.Equal(got, []uint64{0, 1, 99, 0}) {
		t.Errorf("parts %v", got)
	}
}

func pair(from, to branch.Address) branch.Pair { return branch.Pair{From: from, To: to} }
