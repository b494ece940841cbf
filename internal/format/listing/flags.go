package listing

import (
	"errors"
	"os"
	"regexp"
	"strings"

	"github.com/profpipe/profpipe/internal/format/option"
	"github.com/profpipe/profpipe/internal/machine/sourcefile"
	"github.com/profpipe/profpipe/internal/profile/annotate"
)

// Flags returns the flags that choose functions and find their files.
func Flags(o *annotate.Options) []option.Flag {
	function := option.Value("function",
		"annotate the functions that match `RE`; may be repeated (default: the hottest)",
		func(text string) error {
			pattern, err := regexp.Compile(text)
			o.Functions = append(o.Functions, pattern)
			return err
		})
	dir := option.Value("source-dir", "look for source files under `DIR`; may be repeated", func(text string) error {
		o.Sources.Dirs = append(o.Sources.Dirs, text)
		return checkFolder(text)
	})
	moved := option.Value("source-map",
		"for `OLD=NEW`, read the source files of the folder OLD from NEW; may be repeated",
		func(text string) error {
			from, to, ok := strings.Cut(text, "=")
			if !ok || from == "" || to == "" {
				return errors.New("want OLD=NEW, such as /build/app=src")
			}
			o.Sources.Maps = append(o.Sources.Maps, sourcefile.Map{Old: from, New: to})
			return checkFolder(to)
		})
	return append(option.Grouped("Annotating source and machine code", function, dir, moved),
		option.Search(&o.Objects)...)
}

func checkFolder(path string) error {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return errors.New("there is no such folder")
	}
	return nil
}
