package branch_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/tracetest"
)

// Under the name perf, the test's own binary stands in for "perf record [-b] -o perf.data -- PROGRAM".
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != "perf" {
		os.Exit(m.Run())
	}
	sampling := tracetest.Thorough
	if !slices.Contains(os.Args, "-b") {
		sampling.Depth = 0
	}
	trace, err := tracetest.Run(os.Args[len(os.Args)-1])
	if err == nil {
		fmt.Print(trace.Output)
		err = tracetest.WritePerfData("perf.data", sampling, trace)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func TestTheRecipesWork(t *testing.T) {
	lab := tracetest.NewLab(t, "clang-19", "ld.lld-19", "llvm-bolt-19", "perf2bolt-19")
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	path := lab.OK(fmt.Sprintf(`mkdir tools; ln -s %q tools/perf
		for tool in clang llvm-bolt perf2bolt; do ln -s "$(command -v $tool-19)" tools/$tool; done
		clang-19 -O2 -Wl,-z,now scan.c weigh.c -o app; printf %%s "$PWD/tools:$PATH"`, self))
	lab.Env = append(lab.Env, "PATH="+path, "LD_BIND_NOW=1")
	answer := lab.Trace("app").Output
	outputs := lab.RunPage("docs/compilers.md")
	for i, output := range outputs[:len(outputs)-1] {
		if !strings.HasPrefix(output, answer) || !strings.HasSuffix(output[len(answer):], answer) {
			t.Errorf("recipe %d should print %q before and after:\n%s", i+1, answer, output)
		}
	}
	if table := outputs[len(outputs)-1]; !strings.Contains(table, "main+0x") {
		t.Errorf("the hottest branches:\n%s", table)
	}
}
