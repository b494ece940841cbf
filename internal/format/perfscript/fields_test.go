package perfscript_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/formattest"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

// printAsPerf prints a row with the format strings of perf's builtin-script.c.
func printAsPerf(r testenv.Row, has func(string) bool) string {
	var b strings.Builder
	field := func(name, format string, args ...any) {
		if has(name) {
			fmt.Fprintf(&b, format, args...)
		}
	}
	chained, idWidth := has("ip") && !has("-G"), 5
	if has("recent") {
		idWidth = 7
	}
	if chained {
		field("comm", "%s ", *r.Comm)
	} else {
		field("comm", "%16s ", *r.Comm)
	}
	field("pid", "%*d/%-*d ", idWidth, *r.PID, idWidth, *r.TID)
	if !has("pid") {
		field("tid", "%*d ", idWidth, *r.TID)
	}
	field("cpu", "[%03d] ", *r.CPU)
	field("time", "%5d.%06d: ", *r.Time/1e9, *r.Time%1e9/1e3)
	field("period", "%10s ", r.Weight)
	field("event", "%9s: ", r.Event)
	lead, end, frames := " ", "", r.Stack[:1]
	if chained {
		lead, end, frames = "\t", "\n", r.Stack
		b.WriteString("\n")
	}
	for _, f := range frames {
		field("ip", "%s%16s", lead, f.Address[2:])
		field("sym", " %s", f.Function)
		field("dso", " (%s)", f.DSO)
		field("ip", "%s", end)
	}
	return b.String() + "\n"
}

// TestEveryFieldList crosses all lists of the fields that are kept with names and numbers that imitate each other.
func TestEveryFieldList(t *testing.T) {
	var rows []testenv.Row
	for i, comm := range []string{"app", "slab pool 7", "90210", "cafe", "v 12 3.5: y", "#flusher", "[haul 0]", "kworker/0:1", "lane 2 3", "fifteen-letters", ":-1", "", "# 1", "# hot", "pool 1/2", "1/2"} {
		tid := []int{4102, 7, 4194301, 0, 123456, -1}[i%6]
		rows = append(rows, testenv.Row{
			Comm: &comm, PID: new(max(tid, 1)), TID: &tid, CPU: &i, Time: new([]int64{7301_205119000, 1000, 18446744_074710000}[i%3]),
			Weight: []json.Number{"1001001", "1", "2987654321", "12345678901234", "4102"}[i%5],
			Event:  []string{"cpu-clock", "cycles:u"}[i%2],
			Stack: []testenv.Frame{
				{Address: []string{"0x401136", "0xffffffff81000010", "0x7f0000001010"}[i%3], Function: []string{"add", "operator new", "f(int)", "face"}[i%4], DSO: "[heap]"},
				{Address: "0x12345", Function: "main", DSO: "//anon"},
			},
		})
	}
	lists := [][]string{{}}
	for _, choices := range [][]string{
		{"", "comm"}, {"", "tid", "pid tid", "tid recent", "pid tid recent"}, {"", "cpu"}, {"", "time"}, {"", "period"}, {"", "event"},
		{"", "ip", "ip -G", "ip sym", "ip sym -G", "ip sym dso -G"},
	} {
		var longer [][]string
		for _, list := range lists {
			for _, choice := range choices {
				longer = append(longer, slices.Concat(list, strings.Fields(choice)))
			}
		}
		lists = longer
	}
	for _, list := range lists[1:] {
		has := func(field string) bool { return slices.Contains(list, field) }
		rows = append(rows[1:], rows[0]) // any thread may come first
		var text string
		var want []testenv.Row
		for _, r := range rows {
			text += printAsPerf(r, has)
			r = printedPart(r, has)
			for i, f := range r.Stack {
				r.Stack[i] = printedFrame(f, has)
				r.Stack[i].Address = f.Address
			}
			want = append(want, r)
		}
		p, err := formattest.TryRead(strings.NewReader(text), "", 0)
		if err != nil {
			t.Errorf("%v: %v", list, err)
			continue
		}
		gotLines, wantLines := strings.Split(describe(p.Rows(t)), "\n"), strings.Split(describe(want), "\n")
		for i, want := range wantLines {
			if got := gotLines[min(i, len(gotLines)-1)]; got != want || len(gotLines) > len(wantLines) {
				t.Errorf("%v: %q is %s, want %s; %s", list, printAsPerf(rows[i], has), got, want, p.Messages)
				break
			}
		}
	}
}
