package flamegraph

import (
	"testing"

	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/testkit/rendertest"
	"github.com/profpipe/profpipe/wire"
)

func TestTitleNamesWhatWasRecorded(t *testing.T) {
	const machine = "postgres on web1"
	for command, want := range map[string]string{
		"/usr/bin/perf record -g -- ./app -a -p 80":       "./app -a -p 80",
		"perf record -F 99 -o a.data -g ./app -a":         "./app -a",
		"perf record --call-graph dwarf -gecpu-clock app": "app",
		"perf record --filter a == 1 -- app x":            "app x",
		"perf record -Iax app -- x":                       "app -- x",
		"perf record -a -g -- sleep 10":                   machine,
		"perf record -F 99 -ag sleep 10":                  machine,
		"perf record -p 41 -- sleep 10":                   machine,
		"perf record --tid=42 sleep 10":                   machine,
		"perf record -g":                                  machine,
		"":                                                machine,
		"java -jar record app.jar":                        "java -jar record app.jar",
	} {
		recording := rendertest.Recording{Source: wire.Source{Command: command, Host: "web1"}, Samples: []rendertest.Sample{
			{Comm: "nginx", PID: 30, TID: 30, Count: 5}, {Comm: "walwriter", PID: 41, TID: 42, Count: 4},
			{Comm: "postgres", PID: 41, TID: 41, Count: 2},
		}}
		if got := pictureOf(t, recording, render.Options{}).Title; got != want {
			t.Errorf("%s: the title is %q, want %q", command, got, want)
		}
	}
}
