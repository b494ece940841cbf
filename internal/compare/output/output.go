// Package output writes a comparison in each of prof-cmp's formats.
//
// A report puts the comparison into words and tables, which the text and Markdown formats
// and the flame graph's heading lay out. JSON and CSV share their rows.
package output

import (
	"bufio"
	"strings"

	"github.com/profpipe/profpipe/internal/compare"
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/texttable"
	"github.com/profpipe/profpipe/internal/spill"
)

// Job is the writing of one comparison. Errors of Out stick, and whoever made the Job flushes it.
type Job struct {
	*compare.Result
	Out      *bufio.Writer
	Terminal *texttable.Terminal // set if Out is one
	Log      *diag.Log
	Memory   spill.Bytes
	// Warnings are the reasons to distrust the result, from reading the inputs too.
	Warnings []string
}

// Format is a way to write a comparison.
type Format struct {
	Name       string
	Extensions []string
	Binary     bool
	// Plain is set if the format only subtracts, so that it needs no verdict.
	Plain bool
	Write func(*Job) error
}

// Formats returns all formats, the default first.
func Formats() []Format {
	return []Format{
		{Name: "text", Write: writeText},
		{Name: "markdown", Extensions: []string{".md", ".markdown"}, Write: writeMarkdown},
		{Name: "json", Extensions: []string{".json"}, Write: writeJSON},
		{Name: "csv", Extensions: []string{".csv"}, Write: writeCSV},
		{Name: "folded", Extensions: []string{".folded", ".collapsed"}, Plain: true, Write: writeFolded},
		{Name: "flamegraph", Extensions: []string{".html", ".htm"}, Write: writeFlameGraph},
		{Name: "pprof", Extensions: []string{".pb.gz", ".pprof"}, Binary: true, Plain: true, Write: writePprof},
		{Name: "prfcmp", Plain: true, Write: writePrfcmp},
	}
}

// ForPath returns the format that path's extension stands for, and the default one for the
// name of a text. Any other extension is wrong usage.
func ForPath(path string) (Format, error) {
	var known []string
	for _, f := range Formats() {
		for _, extension := range f.Extensions {
			if strings.HasSuffix(strings.ToLower(path), extension) {
				return f, nil
			}
		}
		known = append(known, f.Extensions...)
	}
	return Formats()[0], render.CheckMeansText(path, known)
}
