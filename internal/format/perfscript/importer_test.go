package perfscript_test

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/browsertest"
	"github.com/profpipe/profpipe/internal/testkit/formattest"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

// Folded input is the hardest case for another tool, as its comm, tid and times are all made up.
func TestSpeedscopeImportsWhatIsWritten(t *testing.T) {
	dir := os.Getenv("SPEEDSCOPE_DIR")
	if dir == "" {
		testenv.Missing(t, "the npm package speedscope (set SPEEDSCOPE_DIR to its folder)")
	}
	text := formattest.Read(t, strings.Repeat("main;load 5\nmain;mix it 5\n", 50)).Write(t, "perf-script")
	loader := filepath.Join(t.TempDir(), "profile.js")
	script := fmt.Sprintf("speedscope.loadFileFromBase64('a.perf', %q)", base64.StdEncoding.EncodeToString([]byte(text)))
	if err := os.WriteFile(loader, []byte(script), 0o666); err != nil {
		t.Fatal(err)
	}
	tab := browsertest.Start(t)
	tab.Open("file://" + filepath.Join(dir, "dist/release/index.html") + "#localProfilePath=" + loader + "&view=sandwich")
	tab.WaitFor(`document.body.innerText.includes("mix it")`)
	shown := strings.Join(strings.Fields(browsertest.Eval[string](tab, "document.body.innerText")), " ")
	for _, row := range []string{"(50%) load", "(50%) mix it", "(100%) 0.00ns (<0.01%) main"} {
		if !strings.Contains(shown, row) {
			t.Errorf("speedscope shows %q, without %q", shown, row)
		}
	}
}
