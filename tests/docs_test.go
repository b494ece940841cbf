package tests

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/format"
	"github.com/profpipe/profpipe/internal/testenv"
)

func TestTheReferenceIsCurrent(t *testing.T) {
	newShell(t).Prints(`reference "`+testenv.Bin(t)+`" .
		diff -r man "$ROOT/docs/man" && diff commands.md "$ROOT/docs/commands.md" || echo 'run scripts/reference'`, "")
}

func TestFilteringPage(t *testing.T) {
	sh := newShell(t)
	sh.OK(`ln -s "$ROOT/examples"  .`)
	if out := sh.RunPage("docs/filtering.md")[0]; !strings.Contains(out, "[.] main.main") || !strings.Contains(out, "lost samples: 0") {
		t.Errorf("the examples print:\n%s", out)
	}
}

func readPage(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestLinksLeadSomewhereAndTheReadmeListsEveryPage(t *testing.T) {
	readme := filepath.Join(testenv.Root(), "README.md")
	pages, _ := filepath.Glob(filepath.Join(testenv.Root(), "docs", "*.md"))
	for _, page := range append(pages, readme) {
		if page != readme && !strings.Contains(readPage(t, readme), "(docs/"+filepath.Base(page)+")") {
			t.Errorf("the README does not list %s", page)
		}
		for _, link := range regexp.MustCompile(`\]\(([\w./-]+)[)#]`).FindAllStringSubmatch(readPage(t, page), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}

func TestTheTableOfFormatsIsWhole(t *testing.T) {
	page := readPage(t, filepath.Join(testenv.Root(), "docs", "formats.md"))
	for _, name := range append(format.Readable(), format.Writable()...) {
		if !strings.Contains(page, "`"+name+"`") {
			t.Errorf("docs/formats.md lacks %s", name)
		}
	}
}
