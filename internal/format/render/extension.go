package render

import (
	"path/filepath"
	"strings"

	"github.com/profpipe/profpipe/internal/diag"
)

// WarnIfMisnamed is for an output that gets the default format, a text for people, as
// its extension stands for none. It warns if that extension promises something else.
func WarnIfMisnamed(log *diag.Log, path string) {
	switch extension := strings.ToLower(filepath.Ext(path)); extension {
	case ".prof", ".data", ".json", ".jsonl", ".pb", ".pgo", ".gz", ".xz", ".zst", ".svg", ".png", ".pdf":
		log.Warnf("%s: no format here is chosen by %s, so this file gets the text report; choose one with --format", path, extension)
	}
}
