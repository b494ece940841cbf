package jsonl_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/format/jsonl"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/wire"
)

func TestKeys(t *testing.T) {
	at := streamtest.Frame{Object: wire.Object{Path: "/opt/app"}, Address: wire.Some[uint64](0x5248), Offset: wire.Some[uint64](0), Mode: wire.ModeUser}
	leaf := at
	leaf.Lines = []streamtest.Line{{Function: wire.Function{Name: "weigh", File: "load.h"}, Line: 12}, {Function: wire.Function{Name: "a<\"\n>"}}}
	stream := streamtest.Stream{Rows: []streamtest.Row{{
		Event: wire.Event{Name: "cycles:u"}, Count: wire.Some[uint64](1), Weight: wire.WeightOf(250), Time: wire.Some[wire.Nanos](0), CPU: wire.Some[uint32](0),
		Thread: wire.Thread{PID: wire.Some[wire.PID](41), TID: wire.Some[wire.PID](-1), Comm: wire.Some("")},
		Labels: []wire.Label{{Key: "host", Text: "a"}, {Key: "n", Number: wire.Some[int64](1)}, {Key: "n", Text: "b"}}, Stack: []streamtest.Frame{leaf, {}},
	}, {
		Kind: wire.KindBranch, Branches: []streamtest.Branch{{From: at, Flags: wire.BranchMispredicted}},
	}}}
	const place = `"address":"0x5248","offset":"0x0","dso":"/opt/app","mode":"user"`
	streamtest.Equal(t, streamtest.Render(t, jsonl.Write, render.Options{}, stream.Bytes(t)),
		`{"event":"cycles:u","count":1,"weight":250,"time":0,"pid":41,"tid":-1,"comm":"","cpu":0,"labels":{"host":"a","n":[1,"b"]},"stack":[`+
			`{`+place+`,"function":"weigh","file":"load.h","line":12,"inlined":true},{`+place+`,"function":"a<\"\u000a>"},{}]}`+"\n"+
			`{"kind":"branch","weight":0,"stack":[],"branches":[{"from":{`+place+`},"to":{},"mispredicted":true}]}`+"\n")
}

func TestEveryRowIsOneLineOfJSON(t *testing.T) {
	lines := 0
	for line := range strings.Lines(streamtest.Render(t, jsonl.Write, render.Options{}, streamtest.Random(1, 500).Bytes(t))) {
		lines++
		if !json.Valid([]byte(line)) || strings.ToValidUTF8(line, "") != line {
			t.Fatalf("not JSON: %s", line)
		}
	}
	streamtest.Equal(t, lines, 500)
}

func TestWeightsOfOneEventHaveOneScale(t *testing.T) {
	stream := streamtest.Stream{Rows: []streamtest.Row{
		{Event: wire.Event{Name: "cpu", Unit: "nanoseconds"}, Weight: wire.WeightOf(5)},
		{Event: wire.Event{Name: "cpu", Unit: "milliseconds"}, Weight: wire.WeightOf(2)},
	}}
	streamtest.Equal(t, streamtest.Render(t, jsonl.Write, render.Options{}, stream.Bytes(t)),
		`{"event":"cpu","weight":5,"stack":[]}`+"\n"+`{"event":"cpu","weight":2000000,"stack":[]}`+"\n")
}
