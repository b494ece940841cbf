package perfdata_test

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/perfdata"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
)

func nameOf(f streamtest.Frame) string {
	if len(f.Lines) == 0 {
		return ""
	}
	return f.Lines[0].Function.Name
}

// describeFrame gives "object+offset" or the address, then ":function" if it is named, then "<" for a return address.
func describeFrame(f streamtest.Frame) string {
	text := fmt.Sprintf("%#x", f.Address.Value)
	if f.Offset.Known {
		text = fmt.Sprintf("%s+%#x", path.Base(f.Object.Path), f.Offset.Value)
	}
	if name := nameOf(f); name != "" {
		text += ":" + name
	}
	if f.Return {
		text += "<"
	}
	return text
}

// describe gives "event weight comm/tid frame... branch...".
func describe(r streamtest.Row) string {
	words := []string{r.Event.Name, r.Weight.String(), fmt.Sprintf("%s/%d", r.Thread.Comm.Value, r.Thread.TID.Value)}
	for _, f := range r.Stack {
		words = append(words, describeFrame(f))
	}
	for _, b := range r.Branches {
		words = append(words, fmt.Sprintf("%s>%s/%d/%d", describeFrame(b.From), describeFrame(b.To), b.Flags, b.Cycles))
	}
	return strings.Join(words, " ")
}

// result is all that came of reading an input.
type result struct {
	streamtest.Reading
	err error
}

func (r result) lines() []string {
	var lines []string
	for _, row := range r.Rows {
		lines = append(lines, describe(row))
	}
	return lines
}

func read(data []byte) result {
	return readInput(streamtest.File(data), ingest.Options{Memory: 64 * spill.MiB})
}

func readInput(in *ingest.Input, options ingest.Options) result {
	got, err := streamtest.ReadAs("perf.data", perfdata.Read, in, options)
	return result{got, err}
}

func dump(t testing.TB, data []byte) string {
	var out strings.Builder
	streamtest.Must(t, perfdata.Dump(&ingest.Job{Input: streamtest.File(data), Log: diag.Discard()}, &out))
	return out.String()
}

// long skips a test under -short: the race detector makes it slow, and has other tests to learn from.
func long(t *testing.T) {
	if testing.Short() {
		t.Skip("takes long")
	}
}
