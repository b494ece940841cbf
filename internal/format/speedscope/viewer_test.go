package speedscope

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/testkit/browsertest"
	"github.com/profpipe/profpipe/internal/testkit/rendertest"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
	"github.com/profpipe/profpipe/wire"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

func TestFilesFollowTheSchema(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(filepath.Join(testenv.Corpus(t), "speedscope-schema.json"))
	if err != nil {
		t.Fatal(err)
	}
	validate := func(text string) error {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		if err != nil {
			return err
		}
		return schema.Validate(value)
	}
	recordings := []samples{nil, twoThreads(), {{Stack: strings.Join(rendertest.HostileNames(), ";"), Weight: 1}}}
	for _, unit := range []string{"bytes", "milliseconds", wire.UnitCount, wire.UnitSamples, "furlongs"} {
		recordings = append(recordings, samples{{Event: wire.Event{Name: "e", Unit: unit}, Stack: "a", Weight: 1}})
	}
	for _, s := range recordings {
		text := rendertest.Recording{Samples: s}.Output(t, render.Options{}, Write)
		if err := validate(text); err != nil {
			t.Errorf("%v\n%s", err, text)
		}
		if validate(strings.Replace(text, `"weights"`, `"masses"`, 1)) == nil {
			t.Error("the schema lets anything pass")
		}
	}
}

func TestSpeedscopeShowsThreadsAndTotals(t *testing.T) {
	dir := os.Getenv("SPEEDSCOPE_DIR")
	if dir == "" {
		testenv.Missing(t, "the npm package speedscope (set SPEEDSCOPE_DIR to its folder)")
	}
	// This is how speedscope's own command hands it a file.
	file := rendertest.Recording{Samples: twoThreads()}.Output(t, render.Options{}, Write)
	loader := filepath.Join(t.TempDir(), "profile.js")
	script := fmt.Sprintf("speedscope.loadFileFromBase64('a.speedscope.json', %q)", base64.StdEncoding.EncodeToString([]byte(file)))
	if err := os.WriteFile(loader, []byte(script), 0o666); err != nil {
		t.Fatal(err)
	}
	tab := browsertest.Start(t)
	tab.Open("file://" + filepath.Join(dir, "dist/release/index.html") + "#localProfilePath=" + loader + "&view=sandwich")
	shows := func(thread string, rows ...string) {
		t.Helper()
		tab.WaitFor(fmt.Sprintf(`document.body.innerText.includes(%q) && document.querySelectorAll('tbody tr, table > tr').length >= %d`, thread, len(rows)))
		text := strings.Join(strings.Fields(browsertest.Eval[string](tab, "document.body.innerText")), " ")
		for _, row := range rows {
			if !strings.Contains(text, row) {
				t.Errorf("speedscope shows %q, without %q", text, row)
			}
		}
	}
	shows("worker pid: 7 tid: 10 (2/2)", "1.00s (80%) 0.00ns (<0.01%) run", "500.00ms (40%) 500.00ms (40%) hash",
		"500.00ms (40%) 500.00ms (40%) ??? (/usr/lib/libc.so.6)", "250.00ms (20%) 250.00ms (20%) ??? ([unknown])")
	tab.Do(chromedp.KeyEvent("p"))
	shows("app pid: 7 tid: 7 (1/2)", "500.00ms (100%) 0.00ns (<0.01%) main", "250.00ms (50%) 250.00ms (50%) execve")
}
