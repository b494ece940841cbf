package formattest

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/klauspost/compress/zstd"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
	"github.com/profpipe/profpipe/wire"
	"github.com/ulikunitz/xz"
)

// eventAnswer gives an event's totals. Period is nil where the input has none.
type eventAnswer struct {
	Samples json.Number
	Period  *json.Number
}

// caseAnswer is the JSON file beside a case. The answers are model-labelled.
type caseAnswer struct {
	ByEvent map[string]eventAnswer `json:"by_event"`
	Stacks  []struct {
		Event, Comm *string
		PID, TID    *int
		Frames      []string // from the root
		Samples     json.Number
	}
}

// sums adds up weights by key.
type sums map[string]wire.Weight

func (s sums) add(t *testing.T, key string, n json.Number) {
	t.Helper()
	w, err := wire.ParseWeight(n.String())
	if err == nil {
		s[key], err = s[key].Add(w)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func (s sums) check(t *testing.T, want sums) {
	t.Helper()
	if !maps.Equal(s, want) {
		t.Errorf("got  %v\nwant %v", s, want)
	}
}

// samplesOf returns a row's count, or its weight where it has none.
func samplesOf(row testenv.Row) json.Number {
	if row.Count == nil {
		return row.Weight
	}
	return json.Number(fmt.Sprint(*row.Count))
}

// checkEvents compares each event's totals. Where the rows have no counts,
// the answer's samples are a weight or nothing.
func checkEvents(t *testing.T, rows []streamtest.Row, events map[string]eventAnswer, counted bool) {
	t.Helper()
	got, want := sums{}, sums{}
	for _, row := range rows {
		if row.Count.Known {
			got.add(t, row.Event.Name+" count", json.Number(fmt.Sprint(row.Count.Value)))
		}
		got.add(t, row.Event.Name+" weight", json.Number(row.Weight.String()))
	}
	for name, e := range events {
		if name == "null" {
			name = "samples"
		}
		if counted {
			want.add(t, name+" count", e.Samples)
		}
		want.add(t, name+" weight", *cmp.Or(e.Period, &e.Samples))
	}
	got.check(t, want)
}

func show[V string | int](v *V) string {
	if v == nil {
		return "null"
	}
	return fmt.Sprintf("%#v", *v)
}

func load[V any](t *testing.T, path string) (v V) {
	t.Helper()
	if err := json.Unmarshal([]byte(File(t, path)), &v); err != nil {
		t.Fatal(err)
	}
	return v
}

// Cases returns the paths of the inputs in testdata/cases.
func Cases(t testing.TB) []string {
	t.Helper()
	paths, _ := filepath.Glob("testdata/cases/*.txt")
	if len(paths) == 0 {
		t.Fatal("no cases")
	}
	return paths
}

// CheckCases checks each case against its answer, however it is saved.
func CheckCases(t *testing.T) {
	for _, path := range Cases(t) {
		answer := load[caseAnswer](t, strings.TrimSuffix(path, "txt")+"json")
		for way, text := range waysToSave(t, File(t, path)) {
			t.Run(filepath.Base(path)+"/"+way, func(t *testing.T) {
				p := Read(t, text)
				parsed := p.Parse(t)
				checkEvents(t, Recorded(parsed.Rows), answer.ByEvent, parsed.Sources[0].Format != "folded")
				got, want := sums{}, sums{}
				for _, row := range p.Rows(t) {
					if row.Event == "off-cpu" {
						continue // the answers have only what was recorded
					}
					var names []string
					for _, f := range slices.Backward(row.Stack) {
						names = append(names, cmp.Or(f.Function, "[unknown]"))
					}
					got.add(t, fmt.Sprintf("%s %s %s/%s %q", row.Event, show(row.Comm), show(row.PID), show(row.TID),
						names), samplesOf(row))
				}
				for _, s := range answer.Stacks {
					event := *cmp.Or(s.Event, new("samples"))
					want.add(t, fmt.Sprintf("%s %s %s/%s %q", event, show(s.Comm), show(s.PID), show(s.TID), s.Frames),
						s.Samples)
				}
				got.check(t, want)
			})
		}
	}
}

func waysToSave(t *testing.T, text string) map[string]string {
	lf := strings.ReplaceAll(text, "\r\n", "\n")
	crlf := strings.ReplaceAll(lf, "\n", "\r\n")
	var little, big []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + crlf)) {
		little, big = append(little, byte(unit), byte(unit>>8)), append(big, byte(unit>>8), byte(unit))
	}
	var gzipped, xzipped, zstded bytes.Buffer
	xzWriter, err := xz.WriterConfig{DictCap: 1 << 12}.NewWriter(&xzipped)
	if err != nil {
		t.Fatal(err)
	}
	zstdWriter, err := zstd.NewWriter(&zstded, zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		t.Fatal(err)
	}
	for _, w := range []io.WriteCloser{gzip.NewWriter(&gzipped), xzWriter, zstdWriter} {
		if _, err := io.WriteString(w, text); err != nil || w.Close() != nil {
			t.Fatal("cannot compress: ", err)
		}
	}
	return map[string]string{
		"as it is": text, "CRLF": crlf, "CR": strings.ReplaceAll(lf, "\n", "\r"), "BOM": "\ufeff" + text,
		"UTF-16LE": string(little), "UTF-16BE": string(big),
		"gzip": gzipped.String(), "xz": xzipped.String(), "zstd": zstded.String(),
		"no last newline": strings.TrimRight(lf, "\n"),
		"trimmed lines":   regexp.MustCompile(`(?m) +$`).ReplaceAllString(lf, ""),
		"tabs as spaces":  strings.ReplaceAll(lf, "\t", "        "),
	}
}
