package formattest

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
	"github.com/profpipe/profpipe/wire"
)

// runtimeFigures is the corpus's entry for the profile of a language runtime or a tracer.
type runtimeFigures struct {
	Events    map[string]amounts
	ByTID     map[string]int64     `json:"by_tid"`
	TopLeaves map[string][]amounts `json:"top_leaves"`
	NoStack   int64                `json:"no_stack"`
}

// amounts has a zero where the corpus has no figure.
type amounts struct {
	Function        string
	Samples, Period int64
}

func (a amounts) plus(b amounts) amounts {
	return amounts{Samples: a.Samples + b.Samples, Period: a.Period + b.Period}
}

// RuntimeCorpus is the corpus's files of one kind, whose figures are under the files' own names for events.
type RuntimeCorpus struct {
	Kind, Format string
	// Family gives one name to the events, the file's and ours, whose sums must agree. Nil makes all one family.
	Family func(event string) string
	// Marker is a leaf of the figures that is no function.
	Marker string
}

// Check reads each file within the least budget, and compares it with its figures.
func (c RuntimeCorpus) Check(t *testing.T) {
	dir := testenv.Corpus(t)
	expected := load[map[string]json.RawMessage](t, filepath.Join(dir, "expected.json"))
	paths, _ := filepath.Glob(filepath.Join(dir, c.Kind, "*"))
	if len(paths) == 0 {
		t.Fatalf("the corpus has no %s files", c.Kind)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			options := ingest.Options{Memory: 12 * spill.MiB, Strict: true}
			p, err := ReadInput(streamtest.File([]byte(File(t, path))), "", options)
			streamtest.Must(t, err)
			streamtest.Equal(t, p.Messages, "")
			var want runtimeFigures
			streamtest.Must(t, json.Unmarshal(expected[c.Kind+"/"+filepath.Base(path)], &want))
			c.compare(t, p, want)
		})
	}
}

func (c RuntimeCorpus) family(event string) string {
	if c.Family == nil {
		return ""
	}
	return c.Family(event)
}

func (c RuntimeCorpus) compare(t *testing.T, p Profile, want runtimeFigures) {
	got := c.sum(t, p)
	families, members := map[string]amounts{}, map[string]int{}
	for event, a := range want.Events {
		families[c.family(event)] = families[c.family(event)].plus(a)
		members[c.family(event)]++
	}
	streamtest.Equal(t, len(got.families), len(families))
	for family, a := range families {
		if !agree(got.families[family], a) {
			t.Errorf("event %q has %+v, want %+v", family, got.families[family], a)
		}
	}
	for event, leaves := range want.TopLeaves {
		for _, a := range leaves {
			leaf := got.leaves[[2]string{c.family(event), a.Function}]
			isPart := members[c.family(event)] > 1 && leaf.Samples >= a.Samples && leaf.Period >= a.Period
			if a.Function == c.Marker && leaf != (amounts{}) || a.Function != c.Marker && !agree(leaf, a) && !isPart {
				t.Errorf("%s has %+v, want %+v", event, leaf, a)
			}
		}
	}
	for tid, count := range want.ByTID {
		streamtest.Equal(t, got.threads[tid], count)
	}
	streamtest.Equal(t, got.noStack, want.NoStack)
}

// agree allows a time to be rounded by a nanosecond for each sample, or for each end of a span.
func agree(got, want amounts) bool {
	apart := max(got.Period-want.Period, want.Period-got.Period)
	return got.Samples == want.Samples && (want.Period == 0 || apart <= max(want.Samples, 2))
}

type runtimeSums struct {
	families map[string]amounts
	leaves   map[[2]string]amounts // by family and function
	threads  map[string]int64
	noStack  int64
}

func (c RuntimeCorpus) sum(t *testing.T, p Profile) runtimeSums {
	s := runtimeSums{map[string]amounts{}, map[[2]string]amounts{}, map[string]int64{}, 0}
	r := streamtest.NewReader(p.Stream)
	tables := r.Tables()
	leaves := wire.NewCache(tables, func(id wire.StackID) string {
		if frames := tables.Stack(id); len(frames) > 0 && len(tables.Frame(frames[0]).Lines) > 0 {
			return tables.Function(tables.Frame(frames[0]).Lines[0].Function).Name
		}
		return ""
	})
	streamtest.Must(t, r.Each(func(row *wire.Sample) error {
		weight, err := row.Weight.Round()
		a, family := amounts{Samples: int64(row.Count.Value), Period: weight}, c.family(tables.Event(row.Event).Name)
		leaf := [2]string{family, leaves.Get(row.Stack)}
		s.families[family], s.leaves[leaf] = s.families[family].plus(a), s.leaves[leaf].plus(a)
		s.threads[strconv.Itoa(int(tables.Thread(row.Thread).TID.Value))] += a.Samples
		if row.Stack == 0 {
			s.noStack += a.Samples
		}
		return err
	}))
	streamtest.Equal(t, tables.Source(1).Format, c.Format)
	return s
}

// Fuzz gives a format's reader any bytes. It may refuse them, but what it writes must be a valid stream.
func Fuzz(f *testing.F, formatName string, seeds ...string) {
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = TryRead(bytes.NewReader(data), "", 4*spill.MiB) // for the detectors
		p, err := TryRead(bytes.NewReader(data), formatName, 4*spill.MiB)
		if err == nil {
			p.Tables(t)
		} else if strings.Contains(err.Error(), "earlier generation") {
			t.Fatal(err)
		}
	})
}

// Outline gives each row as a line: its event, its thread's name, its functions from the root, and count/weight.
func (p Profile) Outline(t streamtest.T) []string {
	t.Helper()
	var lines []string
	for _, r := range p.Parse(t).Rows {
		stack := ""
		for _, f := range r.Stack {
			name := "?"
			if len(f.Lines) > 0 {
				name = f.Lines[0].Function.Name
			}
			stack = strings.TrimSuffix(name+";"+stack, ";")
		}
		count := "-"
		if r.Count.Known {
			count = strconv.FormatUint(r.Count.Value, 10)
		}
		lines = append(lines, r.Event.Name+" ["+r.Thread.Comm.Value+"] "+stack+" "+count+"/"+r.Weight.String())
	}
	return lines
}
