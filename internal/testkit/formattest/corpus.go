package formattest

import (
	"cmp"
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/perfdata"
	"github.com/profpipe/profpipe/internal/machine/callchain"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

// figures is a file's entry in the corpus's expected.json.
type figures struct {
	Format           string
	Events           map[string]eventAnswer
	SampleTypes      map[string]json.Number `json:"sample_types"`
	ByTID            map[string]uint64      `json:"by_tid"`
	LeafDSO          map[string]uint64      `json:"leaf_dso"`
	Frames, Branches *int
	Lost             uint64
}

// CheckCorpus checks the corpus's files of one kind against its expected.json,
// and then passes each to more, unless that is nil.
func CheckCorpus(t *testing.T, kind string, more func(t *testing.T, path string, got Profile)) {
	dir := testenv.Corpus(t)
	expected := load[map[string]figures](t, filepath.Join(dir, "expected.json"))
	paths, _ := filepath.Glob(filepath.Join(dir, kind, "*"))
	if len(paths) == 0 {
		t.Fatalf("the corpus has no %s files", kind)
	}
	for _, path := range paths {
		if name := kind + "/" + filepath.Base(path); expected[name].Format != kind {
			t.Errorf("%s has no figures", name)
		}
	}
	for name, want := range expected {
		if want.Format != kind {
			continue
		}
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(dir, name)
			data := []byte(File(t, path))
			// Only recordings have losses, hardware traces and leaked text to warn of.
			clean := kind != "perfdata"
			p, err := ReadInput(streamtest.File(data), "", ingest.Options{Memory: 64 * spill.MiB, Strict: clean})
			streamtest.Must(t, err)
			got := p.Parse(t)
			// A program that keeps no frame pointers is no fault of the file.
			complains := strings.Count(got.Messages, "\n") > strings.Count(got.Messages, callchain.LackFramePointers)
			if got.Account.CutShort || got.Account.Skipped > 0 || clean && complains {
				t.Errorf("taken for damaged: %s", got.Messages)
			}
			want.check(t, got)
			if want.Branches != nil {
				checkBranches(t, got, data, *want.Branches)
			}
			if more != nil {
				more(t, path, p)
			}
		})
	}
}

func (want figures) check(t *testing.T, got streamtest.Reading) {
	got.Rows = Recorded(got.Rows)
	_, hasCounts := want.SampleTypes["samples/count"]
	checkEvents(t, got.Rows, want.Events, hasCounts || want.SampleTypes == nil && want.Format != "folded")
	tids, leaves, frames := map[string]uint64{}, map[string]uint64{}, 0
	for _, r := range got.Rows {
		tids[strconv.Itoa(int(r.Thread.TID.Value))] += r.Count.Value
		if len(r.Stack) > 0 {
			leaves[path.Base(cmp.Or(r.Stack[0].Object.Path, "[unknown]"))] += r.Count.Value
		} else if want.Format == "perfdata" {
			t.Error("a sample lacks even its own address")
		}
		for _, f := range r.Stack {
			frames += max(len(f.Lines), 1)
		}
	}
	for tid, count := range want.ByTID {
		if tids[tid] != count {
			t.Errorf("thread %s has %d samples, want %d", tid, tids[tid], count)
		}
	}
	for object, count := range want.LeafDSO {
		if leaves[object] != count {
			t.Errorf("%s has %d samples, want %d", object, leaves[object], count)
		}
	}
	if want.Frames != nil && frames != *want.Frames {
		t.Errorf("%d frames, want %d", frames, *want.Frames)
	}
	if want.Lost > 0 && got.Account.Lost != want.Lost {
		t.Errorf("%d lost, want %d", got.Account.Lost, want.Lost)
	}
}

// checkBranches counts the entries of branch stacks in a dump, which has the empty ones that rows leave out.
func checkBranches(t *testing.T, got streamtest.Reading, recording []byte, want int) {
	var dump strings.Builder
	_, _, err := streamtest.RunReader(func(j *ingest.Job) error { return perfdata.Dump(j, &dump) },
		streamtest.File(recording), ingest.Options{})
	streamtest.Must(t, err)
	var entries, branches int
	for field := range strings.FieldsSeq(dump.String()) {
		if number, found := strings.CutPrefix(field, "branches="); found {
			n, err := strconv.Atoi(number)
			streamtest.Must(t, err)
			entries += n
		}
	}
	for _, r := range got.Rows {
		branches += len(r.Branches)
	}
	if entries != want || branches == 0 || branches > entries {
		t.Errorf("%d branches in %d entries, want %d entries", branches, entries, want)
	}
}

// Recorded returns the rows that are not derived.
func Recorded(rows []streamtest.Row) []streamtest.Row {
	return slices.DeleteFunc(slices.Clone(rows), func(r streamtest.Row) bool { return r.Event.Derived })
}
