package perfdata_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/perfdata"
	"github.com/profpipe/profpipe/internal/ingest"
	"github.com/profpipe/profpipe/internal/testenv"
)

type eventFigures struct{ Samples, Period uint64 }

type figures struct {
	Format           string
	Events           map[string]eventFigures
	ByTID            map[string]uint64 `json:"by_tid"`
	LeafDSO          map[string]uint64 `json:"leaf_dso"`
	Frames, Branches *int
	Lost             uint64
}

func TestCorpus(t *testing.T) {
	long(t)
	corpus := testenv.Corpus(t)
	text, err := os.ReadFile(filepath.Join(corpus, "expected.json"))
	must(t, err)
	var expected map[string]json.RawMessage
	must(t, json.Unmarshal(text, &expected))
	tried := 0
	for name, entry := range expected {
		var want figures
		if !bytes.Contains(entry, []byte(`"perfdata"`)) {
			continue
		}
		must(t, json.Unmarshal(entry, &want))
		tried++
		t.Run(name, func(t *testing.T) {
			data, err := os.ReadFile(filepath.Join(corpus, name))
			must(t, err)
			got := read(t, data)
			must(t, got.err)
			checkFigures(t, got, want, dumpedBranches(t, data))
			if got.account.CutShort || got.account.Skipped > 0 {
				t.Errorf("taken for damaged: %s", got.warnings)
			}
			// With no memory to sort in, and no way to seek.
			piped := readInput(t, pipeInput(data), ingest.Options{})
			must(t, piped.err)
			if diff := cmp.Diff(got.lines(), piped.lines()); diff != "" {
				t.Errorf("through a pipe (-file +pipe):\n%s", diff)
			}
		})
	}
	if tried == 0 {
		t.Error("the corpus lists no perf.data file")
	}
}

// dumpedBranches counts the entries of branch stacks, with the empty ones, which rows leave out.
func dumpedBranches(t *testing.T, data []byte) (count int) {
	for field := range strings.FieldsSeq(dump(t, data)) {
		if number, found := strings.CutPrefix(field, "branches="); found {
			n, err := strconv.Atoi(number)
			must(t, err)
			count += n
		}
	}
	return count
}

func checkFigures(t *testing.T, got result, want figures, branchEntries int) {
	events, tids, leaves := map[string]eventFigures{}, map[string]uint64{}, map[string]uint64{}
	var frames, branches int
	for _, r := range got.rows {
		period, _ := r.Weight.Uint64()
		events[r.event.Name] = eventFigures{events[r.event.Name].Samples + r.Count.Value, events[r.event.Name].Period + period}
		tids[strconv.Itoa(int(r.thread.TID.Value))]++
		if object := r.frames[0].object.Path; object == "" {
			leaves["[unknown]"]++
		} else {
			leaves[path.Base(object)]++
		}
		frames += len(r.frames)
		branches += len(r.branches)
	}
	if diff := cmp.Diff(want.Events, events); diff != "" {
		t.Errorf("events (-want +got):\n%s", diff)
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
	if want.Branches != nil && (branchEntries != *want.Branches || branches == 0 || branches > branchEntries) {
		t.Errorf("%d branches in %d entries, want %d entries", branches, branchEntries, *want.Branches)
	}
	if want.Lost > 0 && got.account.Lost != want.Lost {
		t.Errorf("%d lost, want %d", got.account.Lost, want.Lost)
	}
}

func dump(t testing.TB, data []byte) string {
	var out strings.Builder
	must(t, perfdata.Dump(&ingest.Job{Input: fileInput(data), Log: diag.Discard()}, &out))
	return out.String()
}
