// Package content says what a file looks like, for messages about input that a
// command cannot take.
package content

import (
	"bytes"
	"fmt"
)

// Magic numbers that the readers also need.
const (
	GzipMagic = "\x1f\x8b"
	ZstdMagic = "\x28\xb5\x2f\xfd"
	XzMagic   = "\xfd7zXZ\x00"
)

var known = []struct{ magic, description string }{
	{"PERFILE2", "a perf.data recording"},
	{"2ELIFREP", "a perf.data recording"},
	{"PERFFILE", "a perf.data recording"},
	{GzipMagic, "gzip data, such as a pprof file"},
	{ZstdMagic, "zstd data"},
	{XzMagic, "xz data"},
	{"BZh", "bzip2 data"},
	{"PK\x03\x04", "a zip archive"},
	{"\x7fELF", "an ELF binary"},
	{"\xff\xfe", "UTF-16 text"},
	{"\xfe\xff", "UTF-16 text"},
}

// Describe returns a phrase for the file that begins with head, such as "a perf.data recording".
func Describe(head []byte) string {
	for _, k := range known {
		if bytes.HasPrefix(head, []byte(k.magic)) {
			return k.description
		}
	}
	if description := ForeignText(head); description != "" {
		return description
	}
	line, _, _ := bytes.Cut(bytes.TrimSpace(head), []byte("\n"))
	switch {
	case len(head) == 0:
		return "empty"
	case len(line) == 0:
		return "blank text"
	case len(head) > 262 && string(head[257:262]) == "ustar":
		return "a tar archive"
	case isPerfetto(head):
		return "a Perfetto trace"
	case len(head) >= 8 && bytes.Count(head[:8], []byte{0}) == 4 && !bytes.Contains(head, []byte{0, 0}):
		return "UTF-16 text with no byte order mark"
	case bytes.ContainsFunc(head[:min(len(head), 512)], func(r rune) bool { return r < '\a' }):
		return fmt.Sprintf("binary data that begins % x", head[:min(len(head), 8)])
	}
	return fmt.Sprintf("text that begins %.60q", bytes.TrimSpace(line))
}
