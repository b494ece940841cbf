// Package format is the table of the formats that profpipe reads and writes,
// and the way from an input's bytes to its reader.
//
// Each format is a package below this one, which describes itself with a
// [codec.Format], and a row in [NewTable]. Packages ingest and render hold what
// its reader and its writer are given.
package format

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/format/asm"
	"github.com/profpipe/profpipe/internal/format/autofdo"
	"github.com/profpipe/profpipe/internal/format/bolt"
	"github.com/profpipe/profpipe/internal/format/branches"
	"github.com/profpipe/profpipe/internal/format/callgrind"
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/dprof"
	"github.com/profpipe/profpipe/internal/format/firefox"
	"github.com/profpipe/profpipe/internal/format/flamegraph"
	"github.com/profpipe/profpipe/internal/format/folded"
	"github.com/profpipe/profpipe/internal/format/gperftools"
	"github.com/profpipe/profpipe/internal/format/info"
	"github.com/profpipe/profpipe/internal/format/jfr"
	"github.com/profpipe/profpipe/internal/format/jsonl"
	"github.com/profpipe/profpipe/internal/format/otlp"
	"github.com/profpipe/profpipe/internal/format/parquet"
	"github.com/profpipe/profpipe/internal/format/perfdata"
	"github.com/profpipe/profpipe/internal/format/perfscript"
	"github.com/profpipe/profpipe/internal/format/pprof"
	"github.com/profpipe/profpipe/internal/format/prfpr"
	"github.com/profpipe/profpipe/internal/format/propeller"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/format/report"
	"github.com/profpipe/profpipe/internal/format/source"
	"github.com/profpipe/profpipe/internal/format/speedscope"
	"github.com/profpipe/profpipe/internal/format/stackdump"
	"github.com/profpipe/profpipe/internal/format/threads"
	"github.com/profpipe/profpipe/internal/format/tree"
	"github.com/profpipe/profpipe/internal/format/v8"
)

// Table holds formats. Where detection is unsure, the earlier one wins.
type Table []*codec.Format

// NewTable returns all the formats, with their default options.
func NewTable() Table {
	return Table{
		perfdata.Format(),
		gperftools.Format(),
		pprof.Format(),
		otlp.Format(),
		jfr.Format(),
		v8.CPUProfile(),
		v8.HeapProfile(),
		v8.Trace(),
		stackdump.Format(),
		pprof.Text(),
		prfpr.Format(),
		dprof.Format(),
		folded.Format(),
		perfscript.Format(),

		report.Format(),
		report.CSV(),
		tree.Format(),
		threads.Format(),
		source.Format(),
		asm.Format(),
		flamegraph.Page(),
		flamegraph.SVG(),
		speedscope.Format(),
		firefox.Format(),
		callgrind.Format(),
		parquet.Format(),
		jsonl.Format(),
		info.Format(),

		branches.Format(),
		pprof.GoPGO(),
		autofdo.Format(),
		bolt.Format(),
		propeller.Clusters(),
		propeller.SymbolOrder(),
		propeller.Legacy(),
	}
}

// Readable returns the formats that can be read.
func (t Table) Readable() Table { return t.where(func(f *codec.Format) bool { return f.Read != nil }) }

// Writable returns the formats that can be written.
func (t Table) Writable() Table { return t.where(func(f *codec.Format) bool { return f.Write != nil }) }

// Names returns the names of the formats.
func (t Table) Names() []string {
	var names []string
	for _, f := range t {
		names = append(names, f.Name)
	}
	return names
}

// Named returns the format with a name, or nil.
func (t Table) Named(name string) *codec.Format {
	return t.first(func(f *codec.Format) bool { return f.Name == name })
}

// ForOutput returns the format that path's extension stands for, and the default one for the
// name of a text. Any other extension is wrong usage.
func (t Table) ForOutput(path string) (*codec.Format, error) {
	endsPath := func(extension string) bool { return strings.HasSuffix(strings.ToLower(path), extension) }
	var known []string
	for _, f := range t {
		if slices.ContainsFunc(f.Extensions, endsPath) {
			return f, nil
		}
		known = append(known, f.Extensions...)
	}
	for _, f := range t {
		if f.FilePrefix != "" && strings.HasPrefix(filepath.Base(path), f.FilePrefix) {
			return f, nil
		}
	}
	return t.first(func(f *codec.Format) bool { return f.Default }), render.CheckMeansText(path, known)
}

func (t Table) where(want func(*codec.Format) bool) Table {
	return slices.DeleteFunc(slices.Clone(t), func(f *codec.Format) bool { return !want(f) })
}

func (t Table) first(want func(*codec.Format) bool) *codec.Format {
	if i := slices.IndexFunc(t, want); i >= 0 {
		return t[i]
	}
	return nil
}
