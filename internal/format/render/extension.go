package render

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/diag"
)

// textExtensions are those that mean a command's text for people, as a name with none does.
var textExtensions = []string{".txt", ".log"}

// CheckMeansText is for an output whose extension is none of those that are known to stand for
// a format. It returns a usage error unless the name is one that a text for people may have.
func CheckMeansText(path string, known []string) error {
	// The dot that begins the name of a hidden file starts no extension.
	extension := filepath.Ext(strings.TrimLeft(filepath.Base(path), "."))
	if extension == "" || slices.Contains(textExtensions, strings.ToLower(extension)) {
		return nil
	}
	return diag.Usagef("-o %s: %s stands for no format; give --format, or use one of %s",
		path, extension, strings.Join(slices.Concat(known, textExtensions), ", "))
}
