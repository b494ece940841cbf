package otlp_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/otlp"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/testkit/formattest"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
	"github.com/profpipe/profpipe/wire"
)

func shop(t streamtest.T) string { return formattest.File(t, "testdata/shop.json") }

var shopRows = []string{
	"samples [worker] main;tax 1/1", "samples [worker] main;tax 1/1", "samples [worker] tax 1/1",
	"off_cpu [worker] main;tax -/700", "off_cpu [worker] main;tax -/300",
	"off_cpu [worker] main;tax -/1000", "off_cpu [worker] main;tax -/5",
}

func TestCorpus(t *testing.T) {
	name := func(event string) string { return strings.Split(event, "/")[0] }
	formattest.RuntimeCorpus{Kind: "otlp", Format: "otlp", Family: name}.Check(t)
}

func TestBooleansInJSON(t *testing.T) {
	for _, value := range []string{"true", "false"} {
		text := strings.Replace(shop(t), `{"stringValue": "shop"}`, `{"boolValue": `+value+`}`, 1)
		if rows := formattest.Read(t, text).Write(t, "jsonl"); !strings.Contains(rows, `"service.name":"`+value+`"`) {
			t.Errorf("the attribute is not %s:\n%s", value, rows)
		}
	}
}

func TestJSON(t *testing.T) {
	p := formattest.Read(t, shop(t))
	streamtest.Equal(t, p.Outline(t), shopRows)
	got := p.Parse(t)
	first := got.Rows[0]
	streamtest.Equal(t, first.Event, wire.Event{Name: "samples", Unit: "samples", Frequency: 100, RunningTime: true})
	streamtest.Equal(t, first.Time, wire.Some[wire.Nanos](1700000000000000001))
	streamtest.Equal(t, first.Thread.PID, wire.Some[wire.PID](41))
	streamtest.Equal(t, labelsOf(first), []string{
		"service.name=shop", "span_id=0001020304050607", "tags=1.5", "tags=a", "trace_id=000102030405060708090a0b0c0d0e0f",
	})
	streamtest.Equal(t, got.Rows[2].Cut, true)
	streamtest.Equal(t, got.Rows[3].Event.WaitingTime, true)
	streamtest.Equal(t, got.Account, wire.Account{Elapsed: 1e9, CutStacks: 1})
	streamtest.Equal(t, got.Sources[0].Host, "web1")
	streamtest.Equal(t, got.Sources[0].Events.All()[0].Default, true)
}

func labelsOf(r streamtest.Row) (labels []string) {
	for _, l := range r.Labels {
		labels = append(labels, l.Key+"="+l.Value()+l.Unit)
	}
	slices.Sort(labels)
	return labels
}

func TestFilesAsTheyAreSaved(t *testing.T) {
	text := shop(t)
	wide := "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00"
	for _, saved := range []string{
		"\n" + text, "\xef\xbb\xbf" + strings.ReplaceAll(text, "\n", "\r\n"), wide,
		strings.NewReplacer("resourceProfiles", "resource_profiles", "stackIndex", "stack_index").Replace(text),
	} {
		streamtest.Equal(t, formattest.Read(t, saved).Outline(t), shopRows)
	}
}

func TestASlowPipe(t *testing.T) {
	for _, data := range []string{shop(t), formattest.Read(t, shop(t)).Write(t, "otlp")} {
		in := ingest.NewInput("in", iotest.OneByteReader(strings.NewReader(data)))
		in.Waiting = func() bool { return true }
		p, err := formattest.ReadInput(in, "", ingest.Options{Memory: spill.MiB})
		streamtest.Must(t, err)
		streamtest.Equal(t, p.Outline(t), formattest.Read(t, data).Outline(t))
	}
}

func TestJoinedMessages(t *testing.T) {
	message := formattest.Read(t, shop(t)).Write(t, "otlp")
	other := formattest.Read(t, "a;b 3\n").Write(t, "otlp")
	prefixed := func(m string) string { return string(binary.BigEndian.AppendUint32(nil, uint32(len(m)))) + m }
	want := append(formattest.Read(t, message).Outline(t), "samples [] a;b 3/3")
	streamtest.Equal(t, formattest.Read(t, message+other).Outline(t), want)
	streamtest.Equal(t, formattest.Read(t, prefixed(message)+prefixed(other)).Outline(t), want)
	streamtest.Equal(t, formattest.Read(t, shop(t)+shop(t)).Outline(t), slices.Concat(shopRows, shopRows))
}

func TestACutFileIsNeverTakenForWhole(t *testing.T) {
	for _, data := range []string{formattest.Read(t, shop(t)).Write(t, "otlp"), strings.TrimSpace(shop(t))} {
		kept := 0
		for end := len(data) - 1; end > 0; end -= 7 {
			p, err := formattest.TryRead(strings.NewReader(data[:end]), "otlp", spill.MiB)
			if err == nil && !p.Parse(t).Account.CutShort {
				t.Fatalf("%d of %d bytes pass for a whole file", end, len(data))
			}
			if err == nil {
				kept += len(p.Outline(t))
			}
		}
		if kept == 0 {
			t.Error("no cut file gave a sample")
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ old, damaged, want string }{
		{`"stackIndex": 2`, `"stackIndex": 9`, "sample 2: it uses stack 9, and the dictionary has 3"},
		{`"nameStrindex": 5`, `"nameStrindex": -1`, "it uses string -1"},
		{`"linkIndex": 1`, `"values": [1]`, "1 values for 2 timestamps"},
		{`"values": ["700"`, `"amounts": ["700"`, "neither values nor timestamps"},
		{`"stackTable"`, `"attributeUnits"`, "protocol 1.7 or older"},
		{`"dictionary"`, `"other"`, "no dictionary"},
	} {
		_, err := formattest.TryRead(strings.NewReader(strings.Replace(shop(t), c.old, c.damaged, 1)), "", spill.MiB)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s the error is %v, want %q", c.damaged, err, c.want)
		}
	}
}

func TestOtherSignalsAreNotTaken(t *testing.T) {
	const metric = "\x0a\x0b\x12\x09\x12\x07\x0a\x05bytes"
	for _, data := range []string{metric, `{"resourceSpans": []}`, "\n\nmain;work 3\n"} {
		streamtest.Equal(t, otlp.Detect([]byte(data), true), ingest.No)
	}
}

// describe spells, in order, all that the format keeps of some rows.
func describe(s streamtest.Stream) (rows []string) {
	for _, r := range s.Rows {
		source := s.Sources[r.Thread.Source-1]
		if r.Time.Known {
			r.Time.Value += source.WallTime.Value - source.FirstTime.Value
		}
		rows = append(rows, fmt.Sprint(source.Host, r.Event.Name, r.Event.Unit, r.Thread.PID, r.Thread.TID, r.Thread.Comm,
			r.Stack, labelsOf(r), r.CPU, r.Time, r.Count, r.Weight, r.Cut))
	}
	slices.Sort(rows)
	return rows
}

func randomStream(seed uint64, rows int) streamtest.Stream {
	random := rand.New(rand.NewPCG(seed, 0))
	s := streamtest.Stream{Accounts: []wire.Account{{}, {Lost: 3}, {CutShort: true}}}
	for _, host := range []string{"web1", "web2"} {
		s.Sources = append(s.Sources, wire.Source{
			Host: host, FirstTime: wire.Some[wire.Nanos](500), WallTime: wire.Some[wire.Nanos](17e17),
		})
	}
	for i := range rows {
		r := streamtest.Row{
			Event: wire.Event{Name: []string{"cycles", "faults"}[random.IntN(2)], Unit: wire.UnitCount},
			Thread: wire.Thread{
				Source: wire.SourceID(1 + i%2), PID: wire.Some(wire.PID(random.IntN(3))), TID: wire.Some[wire.PID](-1),
				Comm: wire.Some("app"),
			},
			CPU: wire.Some(random.Uint32N(2)), Cut: random.IntN(9) == 0,
			Time:  wire.Some(wire.Nanos(500 + random.IntN(50))),
			Count: wire.Some[uint64](1), Weight: wire.WeightOfInt(random.Int64N(1000) - 5),
		}
		if random.IntN(4) == 0 { // a sum, which its label keeps apart from others
			r.Time, r.Count = wire.Opt[wire.Nanos]{}, wire.Some(random.Uint64N(90))
			r.Labels = []wire.Label{{Key: "size", Number: wire.Some(int64(i)), Unit: "bytes"}, {Key: "k"}, {Key: "k", Text: "v"}}
		}
		for range random.IntN(5) {
			frame := streamtest.Named("inlined", fmt.Sprint("f", random.IntN(9)))
			offset := 1 + random.Uint64N(99)
			frame.Object = wire.Object{Path: "/opt/demo/app", BuildID: "ab12"}
			frame.Start, frame.Limit, frame.MapOffset = 0x1000, 0x2000, 0x100
			frame.Address, frame.Offset, frame.Mode = wire.Some(0x1000+offset), wire.Some(0x100+offset), wire.ModeUser
			r.Stack = append(r.Stack, frame)
		}
		s.Rows = append(s.Rows, r)
	}
	return s
}

func TestRoundTrip(t *testing.T) {
	for seed := range uint64(4) {
		want := randomStream(seed, 1500)
		message := streamtest.Render(t, otlp.Write, render.Options{Memory: 64 * spill.MiB}, want.Bytes(t))
		spilled := streamtest.Render(t, otlp.Write, render.Options{Memory: 64 * spill.KiB}, want.Bytes(t))
		streamtest.Equal(t, spilled == message, true)
		p, err := formattest.TryRead(strings.NewReader(message), "", 64*spill.KiB)
		streamtest.Must(t, err)
		got := p.Parse(t)
		streamtest.Equal(t, describe(got.Stream), describe(want))
		streamtest.Equal(t, got.Account.Lost, 3)
		streamtest.Equal(t, got.Account.CutShort, true)
	}
}

func TestTheCorpusSurvivesWriting(t *testing.T) {
	for _, name := range []string{"ebpf-profiler.pb", "ebpf-profiler-1.8.pb"} {
		p := formattest.Read(t, formattest.File(t, filepath.Join(testenv.Corpus(t), "otlp", name)))
		again := formattest.Read(t, p.Write(t, "otlp"))
		streamtest.Equal(t, describe(again.Parse(t).Stream), describe(p.Parse(t).Stream))
	}
}

func TestAnEmptyProfile(t *testing.T) {
	message := streamtest.Render(t, otlp.Write, render.Options{}, streamtest.Stream{}.Bytes(t))
	streamtest.Equal(t, formattest.Read(t, message).Outline(t), nil)
}

func FuzzRead(f *testing.F) {
	random := streamtest.Render(f, otlp.Write, render.Options{Memory: spill.MiB}, randomStream(1, 6).Bytes(f))
	formattest.Fuzz(f, "otlp", shop(f), formattest.Read(f, shop(f)).Write(f, "otlp"), random)
}
