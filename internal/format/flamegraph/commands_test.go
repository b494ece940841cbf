package flamegraph

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

func TestManualShowsWhatItsExamplesPrint(t *testing.T) {
	const page = "docs/views.md"
	sh := testenv.NewShell(t)
	outputs := sh.RunPage(page)
	text, err := os.ReadFile(filepath.Join(testenv.Root(), page))
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(text), "```text\n"+outputs[1]+"```") {
		t.Errorf("the page does not show:\n%s", outputs[1])
	}
	sh.Prints(`head -qc 5 demo.html demo.svg demo.speedscope.json`, `<!doc<?xml{"$sc`)
}
