package threads

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"

	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/testkit/rendertest"
	"github.com/profpipe/profpipe/wire"
)

func TestListing(t *testing.T) {
	recording := rendertest.Recording{Account: wire.Account{Lost: 2}, Samples: []rendertest.Sample{
		{Comm: "app", PID: 7, TID: 7, Stack: "main", Address: 0x1000, Weight: 1e6},
		{Comm: "app", PID: 7, TID: 7, Weight: 1e6},
		{Comm: "worker 1", PID: 7, TID: 9, Stack: "run;hash", Address: 0x2000, Weight: 1e6},
		{Comm: "worker 1", PID: 7, TID: 9, Stack: "run;hash", Address: 0x2010, Weight: 3e6, Count: 3},
		{Comm: "worker 1", PID: 7, TID: 9, Stack: "run;k!read", Address: 0xffffffff81000000, Weight: 2e6, Count: 2},
		{Comm: "worker 1", PID: 7, TID: 9, Stack: "run;l!", Address: 0x7f01, Weight: 1e6},
		{Comm: "worker 1", PID: 7, TID: 9, Stack: "run;l!", Address: 0x7f02, Weight: 1e6},
	}}
	const want = `cpu-clock: 10 samples, 10.00 ms

Thread 9 worker 1 (pid 7): 8 samples, 8.00 ms, 80.00%
           Address  Level  Object             Symbol     Count   Share
            0x2010  [.]    app                hash           4  50.00%
0xffffffff81000000  [k]    [kernel.kallsyms]  read           2  25.00%
            0x7f01  [.]    libc.so.6          [unknown]      1  12.50%
            0x7f02  [.]    libc.so.6          [unknown]      1  12.50%

Thread 7 app: 2 samples, 2.00 ms, 20.00%
           Address  Level  Object             Symbol     Count   Share
                 -  [.]    [unknown]          [unknown]      1  50.00%
            0x1000  [.]    app                main           1  50.00%

Incomplete: 2 samples lost by the kernel
`
	if got := recording.Output(t, render.Options{}, Write); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	if got := recording.Output(t, render.Options{Top: 1}, Write); strings.Count(got, "[.]") != 2 || !strings.Contains(got, "hash") || strings.Contains(got, "[k]") {
		t.Errorf("--top 1:\n%s", got)
	}
}

func TestNamesStayText(t *testing.T) {
	var recording rendertest.Recording
	for _, name := range rendertest.HostileNames() {
		recording.Samples = append(recording.Samples, rendertest.Sample{Comm: name, Stack: name, Weight: 1})
	}
	got := recording.Output(t, render.Options{}, Write)
	if strings.Count(got, "\n") != 1+4*len(recording.Samples) || strings.ContainsFunc(strings.ReplaceAll(got, "\n", ""), unicode.IsControl) {
		t.Errorf("%q", got)
	}
}

func TestBudgetChangesNothing(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var recording rendertest.Recording
	for range 4000 {
		recording.Samples = append(recording.Samples, rendertest.Sample{
			TID: 1 + wire.PID(r.IntN(40)), Stack: fmt.Sprint("f", r.IntN(50)), Address: 1 + r.Uint64N(9), Weight: 1 + r.Int64N(9),
		})
	}
	roomy, tight := recording.Output(t, render.Options{}, Write), recording.Output(t, render.Options{Memory: 64 * spill.KiB}, Write)
	if roomy != tight || strings.Count(roomy, "Thread ") != 40 {
		t.Errorf("with room:\n%.600s\nspilling:\n%.600s", roomy, tight)
	}
}

func TestSharesOfADifference(t *testing.T) {
	got := rendertest.Recording{Samples: []rendertest.Sample{
		{TID: 1, Stack: "grew", Weight: 10}, {TID: 1, Stack: "shrank", Weight: -30}, {TID: 2, Stack: "grew", Weight: 20},
	}}.Output(t, render.Options{}, Write)
	for _, want := range []string{"20 ns, 50.00%", "-20 ns, -50.00%", " 25.00%", "-75.00%"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from:\n%s", want, got)
		}
	}
}
