package perfdata_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/testkit/formattest"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
)

func TestCorpus(t *testing.T) {
	long(t)
	formattest.CheckCorpus(t, "perfdata", func(t *testing.T, path string, got formattest.Profile) {
		// With no memory to sort in, and no way to seek.
		piped := readInput(streamtest.Pipe(formattest.File(t, path)), ingest.Options{})
		streamtest.Must(t, piped.err)
		if diff := cmp.Diff(result{Reading: got.Parse(t)}.lines(), piped.lines()); diff != "" {
			t.Errorf("through a pipe (-file +pipe):\n%s", diff)
		}
	})
}
