package filter_test

import (
	"testing"
	"time"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/filter"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/wire"
)

// tenSeconds is a recording with a sample every 10 ms.
func tenSeconds(t *testing.T, comm string) []byte {
	t.Helper()
	const start = wire.Nanos(time.Hour)
	stream := streamtest.Stream{
		Sources:  []wire.Source{{FirstTime: wire.Some(start)}},
		Accounts: []wire.Account{{}, {Elapsed: wire.Nanos(10 * time.Second)}},
	}
	for tick := range wire.Nanos(1001) {
		stream.Rows = append(stream.Rows, streamtest.Row{
			Thread: wire.Thread{Source: 1, Comm: wire.Some(comm)}, Time: wire.Some(start + tick*10e6),
		})
	}
	return stream.Bytes(t)
}

func TestElapsedTimeIsThatOfWhatWasSelected(t *testing.T) {
	during := func(spans ...string) filter.Options {
		var o filter.Options
		for _, span := range spans {
			streamtest.Must(t, o.Times.Add(span))
		}
		return o
	}
	outside, named := during("3s..5s"), filter.Options{}
	outside.Invert = true
	streamtest.Must(t, named.Comms.Add("app"))
	one := tenSeconds(t, "app")
	for name, c := range map[string]struct {
		input   []byte
		filters []filter.Options
		want    time.Duration
	}{
		"a span":                {one, []filter.Options{during("3s..5s")}, 2 * time.Second},
		"past the end":          {one, []filter.Options{during("8s..60s")}, 2 * time.Second},
		"spans that overlap":    {one, []filter.Options{during("2s..4s", "..3s", "9s..")}, 5 * time.Second},
		"all but a span":        {one, []filter.Options{outside}, 8 * time.Second},
		"a span of a span":      {one, []filter.Options{during("3s..8s"), during("5s..")}, 3 * time.Second},
		"the first rows":        {one, []filter.Options{{Head: wire.Some(101)}}, time.Second},
		"one of two recordings": {append(tenSeconds(t, "db"), one...), []filter.Options{named}, 10 * time.Second},
	} {
		stream := c.input
		for _, o := range c.filters {
			run := func(r *wire.Reader, w *wire.Writer) error { return filter.Run(r, w, &o, diag.Discard()) }
			stream = streamtest.Through(t, run, stream)
		}
		var total wire.Account
		for _, account := range streamtest.Parse(t, stream).Accounts {
			total.Add(account)
		}
		if got := time.Duration(total.Elapsed); got.Round(100*time.Millisecond) != c.want {
			t.Errorf("%s lasts %v, want %v", name, got, c.want)
		}
	}
}
