package aggregate_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/aggregate"
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/folded"
	"github.com/profpipe/profpipe/internal/format/jsonl"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/wire"
)

var byNone = []rowkey.Field{rowkey.None}

func merge(t *testing.T, o aggregate.Options, streams ...[]byte) []byte {
	t.Helper()
	if o.Memory == 0 {
		o.Memory = spill.GiB
	}
	return streamtest.Through(t, func(r *wire.Reader, w *wire.Writer) error { return aggregate.Run(r, w, o, diag.Discard()) }, streams...)
}

func mergeRows(t *testing.T, o aggregate.Options, rows ...streamtest.Row) []streamtest.Row {
	t.Helper()
	sources := []wire.Source{{Host: "a", FirstTime: wire.Some[wire.Nanos](100)}, {Host: "b", FirstTime: wire.Some[wire.Nanos](7)}}
	return streamtest.Parse(t, merge(t, o, streamtest.Stream{Sources: sources, Rows: rows}.Bytes(t))).Rows
}

// divide deals the rows of s out to several streams.
func divide(t *testing.T, s streamtest.Stream, random *rand.Rand) (streams [][]byte) {
	parts := make([]streamtest.Stream, 2+random.IntN(5))
	for _, row := range s.Rows {
		part := &parts[random.IntN(len(parts))]
		part.Rows = append(part.Rows, row)
	}
	for _, part := range parts {
		part.Sources = s.Sources
		streams = append(streams, part.Bytes(t))
	}
	return streams
}

func TestAnyGroupingGivesTheSameResult(t *testing.T) {
	for seed := range uint64(24) {
		random, s := rand.New(rand.NewPCG(seed, 2)), streamtest.Random(seed, 400)
		o := aggregate.Options{
			By:     [][]rowkey.Field{nil, {rowkey.Comm}, {rowkey.Comm, rowkey.TID, rowkey.CPU, rowkey.Label("host")}}[seed%3],
			Frames: aggregate.Detail(seed / 3 % 3),
		}
		streams := divide(t, s, random)
		for len(streams) > 1 {
			random.Shuffle(len(streams), func(i, j int) { streams[i], streams[j] = streams[j], streams[i] })
			n := 1 + random.IntN(len(streams))
			streams = append(streams[n:], merge(t, o, streams[:n]...))
		}
		whole := s.Bytes(t)
		for _, event := range []string{"cycles", "cpu-clock"} {
			view := render.Options{Events: []string{event}, Memory: spill.GiB}
			streamtest.Equal(t, streamtest.Render(t, folded.Options{}.Write, view, streams[0]), streamtest.Render(t, folded.Options{}.Write, view, whole))
		}
		all := render.Options{Memory: spill.GiB}
		streamtest.Equal(t, streamtest.Render(t, jsonl.Write, all, streams[0]), streamtest.Render(t, jsonl.Write, all, merge(t, o, whole)))
	}
}

func TestTheBudgetChangesNothing(t *testing.T) {
	for seed := range uint64(4) {
		stream := streamtest.Random(seed, 1500).Bytes(t)
		o := aggregate.Options{By: [][]rowkey.Field{nil, byNone}[seed%2]}
		want := streamtest.Parse(t, merge(t, o, stream))
		o.Memory = 30 * spill.KiB
		streamtest.Equal(t, streamtest.Parse(t, merge(t, o, stream)), want)
		streamtest.Equal(t, streamtest.Render(t, folded.Options{}.Write, render.Options{Memory: o.Memory}, stream),
			streamtest.Render(t, folded.Options{}.Write, render.Options{Memory: spill.GiB}, stream))
	}
}

func TestSourcesAndAccountsSurvive(t *testing.T) {
	s := streamtest.Random(1, 20)
	got := streamtest.Parse(t, merge(t, aggregate.Options{By: byNone}, s.Bytes(t)))
	got.Rows, s.Rows = nil, nil
	streamtest.Equal(t, got, s)
}

func loaded(path, buildID string, start, offset uint64) streamtest.Frame {
	return streamtest.Frame{
		Object: wire.Object{Path: path, BuildID: buildID}, Start: start, Limit: start + 0x1000,
		Address: wire.Some(start + offset), Offset: wire.Some(offset),
	}
}

func sample(source wire.SourceID, pid wire.PID, count uint64, stack ...streamtest.Frame) streamtest.Row {
	row := streamtest.Row{Thread: wire.Thread{Source: source}, Stack: stack, Count: wire.Some(count), Weight: wire.WeightOf(10 * count)}
	if pid != 0 {
		row.Thread.PID = wire.Some(pid)
	}
	return row
}

func TestCodeMergesAcrossProcessesByBuildID(t *testing.T) {
	rows := []streamtest.Row{
		sample(1, 5, 1, loaded("/usr/bin/app", "aa", 0x5000, 0x10), loaded("/lib/fixed", "bb", 0x400000, 0x20)),
		sample(2, 5, 2, loaded("/opt/app", "aa", 0x9000, 0x10), loaded("/lib/fixed", "bb", 0x400000, 0x20)),
	}
	anywhere := streamtest.Frame{Object: wire.Object{Path: "/opt/app", BuildID: "aa"}, Limit: 0x1000, Offset: wire.Some[uint64](0x10)}
	streamtest.Equal(t, mergeRows(t, aggregate.Options{By: byNone}, rows...), []streamtest.Row{sample(0, 0, 3, anywhere, rows[0].Stack[1])})

	rebuilt := sample(2, 6, 4, loaded("/opt/app", "cc", 0x9000, 0x10), rows[0].Stack[1])
	if got := mergeRows(t, aggregate.Options{By: byNone}, rows[1], rebuilt); len(got) != 2 {
		t.Errorf("two builds at one path merged: %v", got)
	}
	rows[1].Stack = rows[0].Stack
	if got := mergeRows(t, aggregate.Options{}, rows...); len(got) != 2 {
		t.Errorf("equal pids of two recordings merged: %v", got)
	}
}

func TestFrameDetail(t *testing.T) {
	at := func(offset uint64, name string, line uint32) streamtest.Row {
		f := loaded("/app", "", 0x1000, offset)
		if name != "" {
			f.Lines = []streamtest.Line{{Function: wire.Function{Name: name}, Line: line}}
		}
		return sample(1, 1, 1, f, streamtest.Named(fmt.Sprint("caller", offset/6)))
	}
	rows := []streamtest.Row{at(1, "f", 7), at(2, "f", 7), at(3, "f", 8), at(4, "g", 8), at(5, "", 0), at(0, "", 0), at(6, "g", 8)}
	for _, c := range []struct {
		aggregate.Options
		want string
	}{
		{aggregate.Options{}, "@0=1 @5=1 f:7@1=1 f:7@2=1 f:8@3=1 g:8@4=1 g:8@6=1"},
		{aggregate.Options{Frames: aggregate.ByLine}, "@0=1 @5=1 f:7=2 f:8=1 g:8=1 g:8=1"},
		{aggregate.Options{Frames: aggregate.ByFunction}, "@0=1 @5=1 f:0=3 g:0=1 g:0=1"},
		{aggregate.Options{Frames: aggregate.ByFunction, Leaf: true}, "@0=1 @5=1 f:0=3 g:0=2"},
		{aggregate.Options{Frames: aggregate.ByObject}, "=7"},
	} {
		var got []string
		for _, row := range mergeRows(t, c.Options, rows...) {
			leaf, text := row.Stack[0], ""
			for _, l := range leaf.Lines {
				text = fmt.Sprintf("%s:%d", l.Function.Name, l.Line)
			}
			if leaf.Offset.Known {
				text += fmt.Sprint("@", leaf.Offset.Value)
			}
			got = append(got, fmt.Sprint(text, "=", row.Count.Value))
		}
		streamtest.Equal(t, strings.Join(got, " "), c.want)
	}
}

func TestWindowsCountFromEachRecordingsStart(t *testing.T) {
	at := func(source wire.SourceID, time wire.Nanos, count uint64) streamtest.Row {
		row := sample(source, 0, count)
		row.Time = wire.Some(time)
		return row
	}
	want := []streamtest.Row{at(1, 100, 2), at(1, 100, 1), at(1, 110, 1), at(1, 130, 1), at(2, 127, 1)}
	for i := range want {
		want[i].Duration = wire.Some[wire.Nanos](10)
	}
	late := at(1, 105, 1)
	streamtest.Equal(t, mergeRows(t, aggregate.Options{By: byNone, Window: 10},
		at(1, 100, 1), at(1, 109, 1), at(1, 110, 1), late, at(1, 131, 1), at(2, 131, 1)), want)
}

func TestBranchStacksBecomeCounts(t *testing.T) {
	jump := func(from, to uint64) streamtest.Branch {
		return streamtest.Branch{From: loaded("/app", "", 0x1000, from), To: loaded("/app", "", 0x1000, to), Cycles: 3}
	}
	row := sample(1, 1, 1)
	call := streamtest.Branch{From: jump(5, 0).From, To: loaded("/lib", "", 0x8000, 1)}
	row.Branches = []streamtest.Branch{jump(30, 10), jump(30, 10), jump(8, 40), call, {}}
	var got []string
	for _, r := range mergeRows(t, aggregate.Options{Frames: aggregate.ByObject}, row, row) {
		text := fmt.Sprintf("kind %d x%d", r.Kind, r.Count.Value)
		for _, b := range r.Branches {
			text += fmt.Sprintf(" %d-%d", b.From.Offset.Value, b.To.Offset.Value)
		}
		got = append(got, text)
	}
	// No range runs backwards, between objects, or from an unused entry.
	slices.Sort(got)
	streamtest.Equal(t, got, []string{"kind 0 x2", "kind 1 x2 5-1", "kind 1 x2 8-40", "kind 1 x4 30-10", "kind 2 x2 10-30"})

	row.Branches[1].Flags = wire.BranchFiltered
	if slices.ContainsFunc(mergeRows(t, aggregate.Options{}, row), func(r streamtest.Row) bool { return r.Kind == wire.KindRange }) {
		t.Error("a range follows a branch after which others may have been left out")
	}
}
