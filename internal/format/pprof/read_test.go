package pprof

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/pprof/profile"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/protobuf"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/wire"
)

func typesOf(list string) (types []*profile.ValueType) {
	for item := range strings.FieldsSeq(list) {
		name, unit, _ := strings.Cut(item, "/")
		types = append(types, &profile.ValueType{Type: name, Unit: unit})
	}
	return types
}

// example returns a profile with one sample, whose leaf has an inlined call. Its IDs are not in order.
func example(types string, values ...int64) *profile.Profile {
	m := &profile.Mapping{ID: 7, Start: 0x400000, Limit: 0x500000, Offset: 0x1000, File: "/opt/demo/app", BuildID: "AB12"}
	weigh := &profile.Function{ID: 3, SystemName: "_Z5weighi", Filename: "load.h", StartLine: 10}
	run := &profile.Function{ID: 90, Name: "run", SystemName: "run", Filename: "main.cc"}
	leaf := &profile.Location{ID: 1 << 40, Mapping: m, Address: 0x400248, Line: []profile.Line{{Function: weigh, Line: 12, Column: 3}, {Function: run, Line: -1}}}
	root := &profile.Location{ID: 2, Address: 0x77}
	return &profile.Profile{
		SampleType: typesOf(types), Mapping: []*profile.Mapping{m}, Function: []*profile.Function{weigh, run},
		Location: []*profile.Location{leaf, root}, Sample: []*profile.Sample{{Location: []*profile.Location{leaf, root}, Value: values}},
	}
}

func encode(p *profile.Profile) []byte {
	var b bytes.Buffer
	_ = p.WriteUncompressed(&b) // a Buffer does not fail
	return b.Bytes()
}

func read(data []byte) (streamtest.Reading, error) {
	return streamtest.ReadAs("pprof", Read, streamtest.Pipe(data), ingest.Options{Memory: 8 * spill.MiB})
}

func TestReadKeepsEveryPartOfASample(t *testing.T) {
	p := example("samples/count cpu/nanoseconds", 3, 30)
	p.PeriodType, p.Period, p.DurationNanos = p.SampleType[1], 10, 99
	s := p.Sample[0]
	s.Label = map[string][]string{"comm": {"app"}, "user": {"b", "a"}}
	s.NumLabel, s.NumUnit = map[string][]int64{"pid": {41}, "size": {-8}, "tid": {1, 2}}, map[string][]string{"size": {"bytes"}}
	got, err := read(encode(p))
	streamtest.Must(t, err)
	want := []streamtest.Row{{
		Event:  wire.Event{Name: "cpu", Unit: "nanoseconds", Period: 10, RunningTime: true},
		Thread: wire.Thread{Source: 1, PID: wire.Some[wire.PID](41), Comm: wire.Some("app")},
		Labels: []wire.Label{
			{Key: "size", Number: wire.Some[int64](-8), Unit: "bytes"},
			{Key: "tid", Number: wire.Some[int64](1)}, {Key: "tid", Number: wire.Some[int64](2)},
			{Key: "user", Text: "b"}, {Key: "user", Text: "a"},
		},
		Stack: []streamtest.Frame{{
			Object: wire.Object{Path: "/opt/demo/app", BuildID: "ab12"}, Start: 0x400000, Limit: 0x500000, MapOffset: 0x1000,
			Address: wire.Some[uint64](0x400248), Offset: wire.Some[uint64](0x1248),
			Lines: []streamtest.Line{
				{Function: wire.Function{Name: "weigh", LinkageName: "_Z5weighi", File: "load.h", StartLine: 10}, Line: 12, Column: 3},
				{Function: wire.Function{Name: "run", File: "main.cc"}},
			},
		}, {Address: wire.Some[uint64](0x77)}},
		Count: wire.Some[uint64](3), Weight: wire.WeightOf(30),
	}}
	if diff := cmp.Diff(want, got.Rows, equateWeights) + cmp.Diff(wire.Account{Elapsed: 99}, got.Account) + got.Messages; diff != "" {
		t.Error(diff)
	}
}

var equateWeights = cmp.Transformer("text", wire.Weight.String)

func TestSampleTypesBecomeEvents(t *testing.T) {
	for _, c := range []struct {
		types  string
		values []int64
		want   string // name/unit:count:weight
	}{
		{"samples/count", []int64{5}, "samples/samples:5:5"},
		{"cpu/nanoseconds", []int64{50}, "cpu/nanoseconds:?:50"},
		{"cpu/nanoseconds samples/count", []int64{50, 5}, "cpu/nanoseconds:5:50 samples/samples:5:5"},
		{"samples/count cpu/nanoseconds", []int64{-5, -50}, "cpu/nanoseconds:5:-50"},
		{"samples/count cpu/nanoseconds", []int64{math.MinInt64, math.MinInt64}, "cpu/nanoseconds:9223372036854775808:-9223372036854775808"},
		{"samples/count cpu/nanoseconds wall/nanoseconds", []int64{1, 2, 3}, "samples/samples:1:1 cpu/nanoseconds:?:2 wall/nanoseconds:?:3"},
		{"samples/count a/count b_samples/count b/bytes", []int64{1, 2, 3, 4}, "a/count:1:2 b/bytes:3:4"},
		{"alloc_space/bytes inuse_space/bytes", []int64{9, 0}, "alloc_space/bytes:?:9 inuse_space/bytes:?:0"},
		{"twin/count twin/count", []int64{1, 2}, "twin/count:?:1 twin_2/count:?:2"},
	} {
		got, err := read(encode(example(c.types, c.values...)))
		streamtest.Must(t, err)
		var rows []string
		for _, r := range got.Rows {
			count := "?"
			if r.Count.Known {
				count = wire.WeightOf(r.Count.Value).String()
			}
			rows = append(rows, r.Event.Name+"/"+r.Event.Unit+":"+count+":"+r.Weight.String())
		}
		if strings.Join(rows, " ") != c.want || got.Messages != "" {
			t.Errorf("%s gives %s, want %s; said %q", c.types, rows, c.want, got.Messages)
		}
	}
}

func TestCountAgainstTheSignOfItsWeightIsWarnedOf(t *testing.T) {
	got, err := read(encode(example("samples/count cpu/nanoseconds", -1, 7)))
	if err != nil || !strings.Contains(got.Messages, "differ in sign") {
		t.Errorf("said %q, %v", got.Messages, err)
	}
}

func TestBadProfilesAreRefusedWithTheCause(t *testing.T) {
	good := encode(example("samples/count", 1))
	withSample := func(sample []byte) []byte { return protobuf.AppendBytes(slices.Clone(good), profileSample, sample) }
	value := protobuf.AppendNumber(nil, sampleValue, 1)
	for want, data := range map[string][]byte{
		"cut in the field at byte":     good[:len(good)/2+1],
		"separate files":               slices.Concat(good, good),
		"sample 2: it uses location 9": withSample(protobuf.AppendNumber(value, sampleLocation, 9)),
		"2 values, for 1 sample types": withSample(slices.Concat(value, value)),
		"a label uses string 99":       withSample(protobuf.AppendBytes(value, sampleLabel, protobuf.AppendNumber(nil, labelKey, 99))),
		"limit of 65535 frames":        withSample(protobuf.AppendBytes(value, sampleLocation, bytes.Repeat([]byte{2}, 1<<16))),
		"over the limit of 8 MiB":      append(slices.Clone(good), 0x12, 0xff, 0xff, 0xff, 0xff, 0x7f),
		"not a field":                  append(slices.Clone(good), 0, 0),
		"1025 sample types":            encode(&profile.Profile{SampleType: typesOf(strings.Repeat("a/b ", maxSampleTypes+1))}),
	} {
		if _, err := read(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want an error with %q", err, want)
		}
		if Detect(data, true) == ingest.No {
			t.Errorf("the input for %q is not detected, so its user would never see that", want)
		}
	}
}

func TestACutAfterTheNamesKeepsTheWholeSamples(t *testing.T) {
	got, err := read(append(encode(example("samples/count", 1)), 0x12, 9, 0x10))
	if err != nil || len(got.Rows) != 1 || !got.Account.CutShort || !strings.Contains(got.Messages, "is cut") {
		t.Errorf("%v, %+v", err, got)
	}
}

// endless repeats its bytes for ever.
type endless []byte

func (e endless) Read(b []byte) (int, error) {
	if len(b) < len(e) {
		return 0, errors.New("the buffer is too small")
	}
	n := 0
	for ; n+len(e) <= len(b); n += len(e) {
		copy(b[n:], e)
	}
	return n, nil
}

func TestEndlessDefinitionsAreRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("reads millions of fields")
	}
	emptyString := endless(protobuf.AppendBytes(nil, profileString, ""))
	_, err := streamtest.ReadAs("pprof", Read, ingest.NewInput("in", io.MultiReader(bytes.NewReader(encode(example("samples/count", 1))), emptyString)), ingest.Options{})
	if err == nil || !strings.Contains(err.Error(), "over the limit of 16 million") {
		t.Error(err)
	}
}

func TestDetectTellsProfilesFromText(t *testing.T) {
	data := encode(example("samples/count", 1))
	for cut := 6; cut <= len(data); cut++ {
		if Detect(data[:cut], false) == ingest.No {
			t.Errorf("the first %d bytes of a profile are not detected", cut)
		}
	}
	for _, text := range []string{
		"", "\n\nmain;run 1\n", "Hello;Pool 1\nxy 2\n", "2abc 1\n", "Zed;a 4\n", "\"quoted\" 5\n", "*;b 1\n",
		"php 12 3.4: 1 cycles:\n\tffff f (/a)\n", "\n\x00a\x00", "\n  \t\tHa Pa 1\n",
	} {
		if Detect([]byte(text), true) != ingest.No {
			t.Errorf("%q is taken for a profile", text)
		}
	}
}

// FuzzRead also checks that whatever we read, we can write as something that the pprof library takes.
func FuzzRead(f *testing.F) {
	labelled := example("samples/count cpu/nanoseconds", 1, -10)
	labelled.Sample[0].Label, labelled.Sample[0].NumLabel = map[string][]string{"comm": {"a"}}, map[string][]int64{"pid": {3}}
	f.Add(encode(labelled))
	f.Add(encode(example("a_samples/count a/bytes b/count", 1, 2, 0)))
	f.Fuzz(func(t *testing.T, data []byte) {
		Detect(data, true)
		got, err := read(data)
		if err != nil {
			return
		}
		written, _, err := streamtest.WriteRows(Write, got.Rows, render.Options{Memory: spill.MiB})
		if err == nil {
			_, err = profile.ParseData(written)
		}
		if err != nil && !strings.Contains(err.Error(), "63 bits") && !errors.Is(err, wire.ErrOverflow) {
			t.Fatal(err)
		}
	})
}

func TestDetectRefusesOtherProtocolBuffers(t *testing.T) {
	// As in OTLP: the first two fields are messages, but they hold messages where a profile has numbers.
	inner := protobuf.AppendBytes(protobuf.AppendBytes(nil, 1, protobuf.AppendBytes(nil, 1, "key")), 2, protobuf.AppendNumber(nil, 1, 5))
	if Detect(protobuf.AppendBytes(protobuf.AppendBytes(nil, 1, inner), 2, inner), true) != ingest.No {
		t.Error("it is taken for a profile")
	}
}

func TestTablesInTemporaryFilesReadTheSame(t *testing.T) {
	var lines []string
	for i := range 20_000 {
		lines = append(lines, fmt.Sprintf("main;function_%d 1", i))
	}
	data := encode(folded("samples/count", lines...))
	inMemory, err := read(data)
	streamtest.Must(t, err)
	spooled, err := streamtest.ReadAs("pprof", Read, streamtest.Pipe(data), ingest.Options{})
	streamtest.Must(t, err)
	streamtest.Equal(t, spooled.Rows, inMemory.Rows)
	streamtest.Equal(t, spooled.Rows[19_999].Stack[0].Lines[0].Function.Name, "function_19999")
}

func TestTooManyIDsOutOfOrderAreRefused(t *testing.T) {
	var data []byte
	for id := range uint64(5000) {
		data = protobuf.AppendBytes(data, profileLocation, protobuf.AppendNumber(nil, definitionID, 2*id+2))
	}
	_, err := streamtest.ReadAs("pprof", Read, streamtest.Pipe(data), ingest.Options{})
	if err == nil || !strings.Contains(err.Error(), "--memory") {
		t.Error(err)
	}
}
