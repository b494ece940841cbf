package rowtest

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/profpipe/profpipe/internal/testenv"
)

// CheckCorpus checks the events, samples and periods of the corpus's files in a format.
func CheckCorpus(t *testing.T, format string) {
	corpus := testenv.Corpus(t)
	text, err := os.ReadFile(filepath.Join(corpus, "expected.json"))
	Must(t, err)
	var expected map[string]json.RawMessage
	Must(t, json.Unmarshal(text, &expected))
	if files, ok := expected["files"]; ok {
		expected = nil
		Must(t, json.Unmarshal(files, &expected))
	}
	paths, _ := filepath.Glob(filepath.Join(corpus, format, "*"))
	if len(paths) == 0 {
		t.Fatalf("the corpus has no %s files", format)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			var figures struct {
				Events map[string]struct {
					Samples int64
					Period  *int64
				}
				SampleTypes map[string]int64 `json:"sample_types"`
			}
			Must(t, json.Unmarshal(expected[format+"/"+filepath.Base(path)], &figures))
			want, got := map[string][2]int64{}, map[string][2]int64{}
			for name, e := range figures.Events {
				totals := [2]int64{0, e.Samples}
				if _, counted := figures.SampleTypes["samples/count"]; counted {
					totals[0] = e.Samples
				}
				if e.Period != nil {
					totals[1] = *e.Period
				}
				want[name] = totals
			}
			sh := testenv.NewShell(t)
			sh.Env = append(sh.Env, "FILE="+path)
			for _, row := range sh.Rows(`prof-read --strict "$FILE"`) {
				totals := got[row.Event]
				weight, err := row.Weight.Int64()
				Must(t, err)
				if totals[1] += weight; row.Count != nil {
					totals[0] += int64(*row.Count)
				}
				got[row.Event] = totals
			}
			if !maps.Equal(got, want) {
				t.Errorf("counts and weights %v, want %v", got, want)
			}
		})
	}
}
