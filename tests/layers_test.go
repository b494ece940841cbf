package tests

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

// mayImport gives the ten folders of docs/architecture.md, and what each may import beside wire and its own packages.
var mayImport = map[string][]string{
	"stage":     {"format/ingest", "format/render", "format/option", "format/content", "profile", "machine", "spill", "diag"},
	"compare":   {"format", "profile", "machine", "spill", "diag"},
	"format":    {"profile", "machine", "spill", "diag"},
	"filter":    {"profile", "diag"},
	"aggregate": {"profile", "spill", "diag"},
	"profile":   {"machine", "spill", "diag"},
	"machine":   {"spill", "diag"},
	"spill":     {},
	"diag":      {},
	"testkit":   {"format", "profile", "machine", "spill", "diag"},
}

func TestImportsRunDownwards(t *testing.T) {
	const internal = "github.com/profpipe/profpipe/internal/"
	list := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./internal/...", "./wire", "./cmd/...")
	list.Dir = testenv.Root()
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		importer, isInternal := strings.CutPrefix(paths[0], internal)
		folder, _, _ := strings.Cut(importer, "/")
		allowed, known := mayImport[folder]
		switch {
		case isInternal && !known:
			t.Errorf("%s is in none of the ten folders", importer)
		case strings.Contains(importer, "/cmd/"):
			allowed = []string{"stage", "compare", "format", "filter", "aggregate", "profile", "machine", "spill", "diag"}
		}
		for _, path := range paths[1:] {
			imported, ours := strings.CutPrefix(path, internal)
			within := func(folder string) bool { return strings.HasPrefix(imported+"/", folder+"/") }
			if ours && !within(folder) && !slices.ContainsFunc(allowed, within) {
				t.Errorf("%s imports %s", importer, imported)
			}
		}
	}
}
