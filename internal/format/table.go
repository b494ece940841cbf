// Package format is the table of the formats that profpipe reads and writes.
// Adding one takes a package below this one and a row here.
package format

import (
	"strings"

	"github.com/profpipe/profpipe/internal/format/autofdo"
	"github.com/profpipe/profpipe/internal/format/bolt"
	"github.com/profpipe/profpipe/internal/format/branches"
	"github.com/profpipe/profpipe/internal/format/dprof"
	"github.com/profpipe/profpipe/internal/format/flamegraph"
	"github.com/profpipe/profpipe/internal/format/folded"
	"github.com/profpipe/profpipe/internal/format/gperftools"
	"github.com/profpipe/profpipe/internal/format/info"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/jsonl"
	"github.com/profpipe/profpipe/internal/format/perfdata"
	"github.com/profpipe/profpipe/internal/format/perfscript"
	"github.com/profpipe/profpipe/internal/format/pprof"
	"github.com/profpipe/profpipe/internal/format/prfpr"
	"github.com/profpipe/profpipe/internal/format/propeller"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/format/report"
	"github.com/profpipe/profpipe/internal/format/speedscope"
	"github.com/profpipe/profpipe/internal/format/threads"
	"github.com/profpipe/profpipe/internal/format/tree"
)

// Format is a row of the table.
type Format struct {
	Name       string
	Extensions []string // of an output file that is meant to be in this format
	Binary     bool

	// Detect says whether an input is in this format; whole is set if head is all of it.
	Detect func(head []byte, whole bool) ingest.Confidence
	Read   func(*ingest.Job) error

	Write func(*render.Job) error
	// Flags lists, with spaces between, the flags of prof-write that Write honours.
	Flags string
}

// Where detection is unsure, the earlier row wins.
var table = []Format{
	{Name: "perf.data", Binary: true, Detect: perfdata.Detect, Read: perfdata.Read},
	{Name: "gperftools", Binary: true, Detect: gperftools.Detect, Read: gperftools.Read, Write: gperftools.Write, Flags: "event weight word-size"},
	{Name: "pprof", Extensions: []string{".pb.gz", ".pprof"}, Binary: true, Detect: pprof.Detect, Read: pprof.Read, Write: pprof.Write, Flags: "event weight"},
	{Name: "prfpr", Detect: prfpr.Detect, Read: prfpr.Read},
	{Name: "dprof", Detect: dprof.Detect, Read: dprof.Read},
	{Name: "folded", Extensions: []string{".folded", ".collapsed"}, Detect: folded.Detect, Read: folded.Read, Write: folded.Write, Flags: "event weight root annotate"},
	{Name: "perf-script", Extensions: []string{".perf"}, Detect: perfscript.Detect, Read: perfscript.Read, Write: perfscript.Write, Flags: "event"},

	{Name: "report", Write: report.Write, Flags: "event weight top by sort"},
	{Name: "csv", Extensions: []string{".csv"}, Write: report.WriteCSV, Flags: "event weight top by sort"},
	{Name: "tree", Write: tree.Write, Flags: "event weight root min-share callers"},
	{Name: "threads", Write: threads.Write, Flags: "event weight top"},
	{Name: "flamegraph", Extensions: []string{".html", ".htm"}, Write: flamegraph.WritePage, Flags: "event weight root min-share callers"},
	{Name: "svg", Extensions: []string{".svg"}, Write: flamegraph.WriteSVG, Flags: "event weight root min-share callers"},
	{Name: "speedscope", Extensions: []string{".speedscope.json"}, Write: speedscope.Write, Flags: "event weight"},
	{Name: "jsonl", Extensions: []string{".jsonl", ".ndjson"}, Write: jsonl.Write, Flags: "event"},
	{Name: "info", Write: info.Write},

	{Name: "branches", Write: branches.Write, Flags: "event top binary ignore-build-id"},
	{Name: "go-pgo", Extensions: []string{".pgo"}, Binary: true, Write: pprof.WriteForGo, Flags: "event weight"},
	{Name: "autofdo", Write: autofdo.Write, Flags: "event binary ignore-build-id"},
	{Name: "bolt", Write: bolt.Write, Flags: "event binary ignore-build-id"},
	{Name: "propeller-cc", Write: propeller.WriteClusters, Flags: "event binary ignore-build-id"},
	{Name: "propeller-ld", Write: propeller.WriteSymbolOrder, Flags: "event binary ignore-build-id"},
	{Name: "propeller-legacy", Write: propeller.WriteLegacy, Flags: "event binary ignore-build-id"},
}

// Readable returns the names of the formats that can be read.
func Readable() []string { return names(func(f *Format) bool { return f.Read != nil }) }

// Writable returns the names of the formats that can be written.
func Writable() []string { return names(func(f *Format) bool { return f.Write != nil }) }

func names(want func(*Format) bool) []string {
	var list []string
	for i := range table {
		if want(&table[i]) {
			list = append(list, table[i].Name)
		}
	}
	return list
}

// Named returns the format with one of the names above, or nil.
func Named(name string) *Format {
	for i := range table {
		if table[i].Name == name {
			return &table[i]
		}
	}
	return nil
}

// ForOutput returns the format that path's extension stands for, else the report.
func ForOutput(path string) *Format {
	for i, f := range table {
		for _, extension := range f.Extensions {
			if strings.HasSuffix(strings.ToLower(path), extension) {
				return &table[i]
			}
		}
	}
	return Named("report")
}
