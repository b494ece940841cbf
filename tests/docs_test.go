package tests

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/format"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

func TestTheReferenceIsCurrent(t *testing.T) {
	newShell(t).Prints(`reference "`+testenv.Bin(t)+`" .
		diff -r man "$ROOT/docs/man" && diff commands.md "$ROOT/docs/commands.md" || echo 'run scripts/reference'`, "")
}

func TestTheReadmesFirstCommand(t *testing.T) {
	sh := newShell(t)
	sh.Dir = testenv.Root() // anywhere else, it would compile every package again
	if out := sh.RunPage("README.md")[0]; !strings.Contains(out, "9.38%      168  service  [.] encoding/json.checkValid") {
		t.Errorf("it prints:\n%s", out)
	}
}

// newExampleShell has the files that the examples of the reference name.
func newExampleShell(t *testing.T) *testenv.Shell {
	sh := newRecordingShell(t)
	sh.OK(record + `-o perf.data -- ./app 0.8
		mkdir build old new
		for copy in prog build/app; do cp app $copy; done
		for copy in {old,new}{,/1,/2}.data; do cp perf.data $copy; done
		for name in a b; do prof-read perf.data | prof-write -o $name.pb.gz; done
		prof-read --label host=web2 perf.data -o web2.prof`)
	return sh
}

func TestTheExamplesOfEveryCommand(t *testing.T) {
	sh := newExampleShell(t)
	for i, out := range sh.RunPage("docs/commands.md") {
		if !strings.Contains(out, "leaf") {
			t.Errorf("the examples of %s print:\n%s", commands[i], out)
		}
	}
}

func TestTheEquivalents(t *testing.T) {
	sh := newExampleShell(t)
	page := readPage(t, filepath.Join(testenv.Root(), "docs", "equivalents.md"))
	rows := regexp.MustCompile("(?m)^\\| `.*?[^\\\\]\\| `(.*?)`").FindAllStringSubmatch(page, -1)
	if len(rows) != strings.Count(page, "\n| `") {
		t.Fatalf("found the commands of only %d rows", len(rows))
	}
	spell := strings.NewReplacer(`\|`, "|", "^read ", "prof-read perf.data ", "^", "", "old new", "old.data new.data")
	for _, row := range rows {
		if command := spell.Replace("^" + row[1]); strings.HasSuffix(command, "branches") {
			sh.Expect(command, 1, "perf record -b")
		} else {
			sh.OK(command)
		}
	}
}

func TestFilteringPage(t *testing.T) {
	sh := newShell(t)
	sh.OK(`ln -s "$ROOT/examples" .`)
	out := strings.Join(sh.RunPage("docs/filtering.md"), "")
	if !strings.Contains(out, "3834  service  [.] encoding/json.checkValid") || !strings.Contains(out, "lost samples: 0") {
		t.Errorf("the examples print:\n%s", out)
	}
}

func TestTheTutorialShowsWhatItsCommandsPrint(t *testing.T) {
	sh := newShell(t)
	sh.OK(`ln -s "$ROOT/examples" .`)
	sh.Env = append(sh.Env, "TMPDIR="+sh.Dir)
	out := strings.Join(sh.RunPage("docs/tutorial.md"), "")
	page := readPage(t, filepath.Join(testenv.Root(), "docs", "tutorial.md"))
	for _, block := range strings.Split(page, "\n```text\n")[1:] {
		if shown, _, _ := strings.Cut(block, "```"); !strings.Contains(out, shown) {
			t.Errorf("the page shows:\n%s\nbut its commands print:\n%s", shown, out)
		}
	}
	if !strings.HasSuffix(out, "exit status 3\n") {
		t.Error("the gate passes the slow version")
	}
	sh.OK(`grep -q '<html' words.html`)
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
	for _, name := range format.NewTable().Names() {
		if !strings.Contains(page, "`"+name+"`") {
			t.Errorf("docs/formats.md lacks %s", name)
		}
	}
}
