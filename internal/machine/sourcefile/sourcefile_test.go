package sourcefile

import (
	"crypto/md5"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/profpipe/profpipe/wire"
)

func TestFind(t *testing.T) {
	t.Chdir(t.TempDir())
	for path, content := range map[string]string{
		"tree/src/a.c": "\ufefflong tail\r\nsecond\r\n", "tree/a.c": "short tail", "moved/a.c": "mapped",
		"served": "fetched", "secret": "outside", "binary.c": "\x7fELF\x00",
	} {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if err := syscall.Mkfifo("pipe.c", 0o666); err != nil {
		t.Fatal(err)
	}
	search := Search{
		Dirs: []string{"tree"}, Maps: []Map{{"/opt/old", "moved"}},
		Fetch: func(_, _ string) string { return "served" },
	}
	sum := func(text string) wire.Opt[[md5.Size]byte] { return wire.Some(md5.Sum([]byte(text))) }
	for wanted, want := range map[Wanted]string{
		{Path: "/opt/demo/src/a.c"}:                              "long tail",
		{Path: "/opt/demo/src/a.c", Checksum: sum("short tail")}: "short tail",
		{Path: "/opt/demo/src/a.c", Checksum: sum("other")}:      "tree/src/a.c: differs from the file that was compiled, by its checksum",
		{Path: "/opt/demo/src/a.c", LastLine: 3}:                 "tree/src/a.c: differs from the file that was compiled, as it has no line 3",
		{Path: "/opt/old/a.c"}:                                   "mapped",
		{Path: "/opt/older/a.c"}:                                 "short tail",
		{Path: "/opt/demo/b.c", BuildID: "abcd"}:                 "fetched",
		{Path: "/opt/old/../secret"}:                             ErrNotFound.Error(),
		{Path: "binary.c"}:                                       "not a text file",
		{Path: "pipe.c"}:                                         "not a regular file",
		{Path: "/dev/zero"}:                                      "not a regular file",
		{Path: "/proc/self/cmdline"}:                             "not a text file",
	} {
		if _, err := os.Stat(wanted.Path); err != nil && strings.HasPrefix(wanted.Path, "/proc") {
			continue
		}
		file, err := search.Find(wanted)
		got, _ := file.Line(1)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", wanted.Path, got, want)
		}
	}
}
