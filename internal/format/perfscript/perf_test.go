package perfscript_test

import (
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

// TestFieldListsReadAsTheRecordingDoes prints one recording in many ways. Each
// must give the samples of the perf.data, in the fields that it has.
func TestFieldListsReadAsTheRecordingDoes(t *testing.T) {
	testenv.NeedRecording(t)
	testenv.Need(t, "gcc")
	sh := testenv.NewShell(t)
	sh.OK(`gcc -O0 -g -pthread -o workers $TESTDATA/workers.c
		perf record -q -N -o perf.data -g -d --sample-cpu -e cpu-clock/period=1000000/ -e page-faults/period=10/ ./workers`)
	recorded := sh.Rows("prof-read -q perf.data")
	if len(recorded) < 30 {
		t.Fatalf("only %d samples were recorded", len(recorded))
	}
	const usual = "comm,tid,cpu,time,period,event,ip,sym,symoff,dso"
	for _, way := range []struct{ fields, flags string }{
		{usual, ""},
		{usual, "-G"},
		{usual + ",pid", "--ns"},
		{usual + ",misc,addr,flags", ""},
		{usual + ",misc,addr", "-G --ns"},
		{usual + ",insn,insnlen", ""},
		{usual + ",pid", "--header -I --show-task-events --show-mmap-events"},
		{"comm,tid,time,event,ip,sym,srcline", "--no-inline --dsos $PWD/workers -G"},
		{"comm,pid,tid,event,ip,sym", ""},
		{"comm,tid,period,ip,dso", ""},
		{"comm,time,ip,sym,dso", ""},
		{"comm,period,event,ip,sym", ""},
		{"comm,period,event,ip,sym", "-G"},
		{"comm,ip,sym", ""},
		{"comm,tid", ""},
		{"pid,tid,cpu,time", "--ns"},
		{"tid,period,ip", "-G"},
		{"event,ip,sym,dso", ""},
		{"period,ip,sym", ""},
		{"ip,sym", ""},
		{"ip", "-G"},
	} {
		t.Run(way.fields+" "+way.flags, func(t *testing.T) {
			text := sh.Rows("perf script -i perf.data -F " + way.fields + " " + way.flags + " | prof-read --strict")
			has := func(field string) bool {
				return slices.Contains(strings.Split(way.fields, ","), field) || slices.Contains(strings.Fields(way.flags), field)
			}
			want := recorded
			if has("--dsos") {
				want = slices.DeleteFunc(slices.Clone(want), func(r testenv.Row) bool { return path.Base(r.Stack[0].DSO) != "workers" })
			}
			if len(text) != len(want) {
				t.Fatalf("%d samples, want %d", len(text), len(want))
			}
			for i := range text {
				got, want := text[i], printedPart(want[i], has)
				for n := range min(len(got.Stack), len(want.Stack)) {
					alignFrames(t, &got.Stack[n], &want.Stack[n], has)
				}
				if got, want := describe([]testenv.Row{got}), describe([]testenv.Row{want}); got != want {
					t.Fatalf("sample %d is\n%s\nwant\n%s", i, got, want)
				}
			}
		})
	}
}

// printedPart returns a row without the fields that perf was not asked for.
func printedPart(r testenv.Row, has func(string) bool) testenv.Row {
	for field, drop := range map[string]func(){
		"comm": func() { r.Comm = nil }, "pid": func() { r.PID = nil }, "tid": func() { r.TID = nil },
		"cpu": func() { r.CPU = nil }, "time": func() { r.Time = nil }, "period": func() { r.Weight = "1" },
		"event": func() { r.Event = "" }, "ip": func() { r.Stack = nil },
	} {
		if !has(field) {
			drop()
		}
	}
	if r.Time != nil && !has("--ns") {
		r.Time = new(*r.Time / 1000 * 1000)
	}
	r.Stack = slices.Clone(r.Stack)
	if has("-G") {
		r.Stack = r.Stack[:1]
	}
	return r
}

// alignFrames checks what cannot simply be compared, and clears it on both sides.
func alignFrames(t *testing.T, got, want *testenv.Frame, has func(string) bool) {
	t.Helper()
	// With no object in the text, nothing tells an offset from an address.
	isOffset := !has("dso") && !has("-G") && got.Address == want.Offset
	if got.Address+got.Offset == "" || got.Offset != "" && got.Offset != want.Offset || got.Address != "" && got.Address != want.Address && !isOffset {
		t.Errorf("got %+v, want %+v", *got, *want)
	}
	ours := path.Base(want.DSO) == "workers"
	if ours && has("srcline") && want.Function == "add" && (got.File != "workers.c" || got.Line < 10 || got.Line > 12) {
		t.Errorf("add is at %s:%d", got.File, got.Line)
	}
	if !ours && has("sym") || strings.HasSuffix(want.Function, "@plt") {
		got.Function, want.Function = "", "" // these depend on the machine's debug files
	}
	*got = testenv.Frame{Function: got.Function, DSO: got.DSO}
	*want = printedFrame(*want, has)
}

// printedFrame returns the names of a frame that perf was asked for.
func printedFrame(f testenv.Frame, has func(string) bool) (printed testenv.Frame) {
	if has("sym") {
		printed.Function = f.Function
	}
	if has("dso") {
		printed.DSO = f.DSO
	}
	return printed
}
