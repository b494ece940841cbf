package annotate

import (
	"strings"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/machine/debuginfod"
	"github.com/profpipe/profpipe/internal/machine/sourcefile"
	"github.com/profpipe/profpipe/internal/machine/symbolize"
	"github.com/profpipe/profpipe/internal/profile/texttable"
	"github.com/profpipe/profpipe/wire"
)

// Lister makes listings from the files that it finds.
type Lister struct {
	options    Options
	symbolizer *symbolize.Symbolizer
}

// NewLister returns a Lister, which asks debuginfod as a last resort if that is configured. Close it.
func NewLister(options Options, log *diag.Log) (*Lister, error) {
	client, err := debuginfod.FromEnvironment(log)
	if err != nil {
		return nil, err
	}
	if client != nil {
		options.Objects.Fetch, options.Sources.Fetch = client.Fetch, client.FetchSource
	}
	symbolizer, err := symbolize.New(symbolize.Options{Search: options.Objects}, log)
	if err != nil {
		return nil, err
	}
	return &Lister{options: options, symbolizer: symbolizer}, nil
}

// Close closes the files that were found.
func (l *Lister) Close() { l.symbolizer.Close() }

// findSource finds a file of the code at an offset in an object.
func (l *Lister) findSource(o Object, offset wire.Opt[uint64], wanted sourcefile.Wanted) (*sourcefile.File, error) {
	wanted.BuildID = o.BuildID
	if o.code != nil && offset.Known {
		if checksum, ok := o.code.SourceChecksum(offset.Value, wanted.Path); ok {
			wanted.Checksum = wire.Some(checksum)
		}
	}
	return l.options.Sources.Find(wanted)
}

// printable returns a line of source as it may be shown anywhere: with spaces for tabs, and of a bounded length.
func printable(line string) string {
	const tabStop, longest, mostBytesPerColumn = 4, 400, 4
	var shown strings.Builder
	for piece := range strings.SplitAfterSeq(line[:min(len(line), 2*longest*mostBytesPerColumn)], "\t") {
		text, hasTab := strings.CutSuffix(piece, "\t")
		text = safetext.Line(text)
		shown.WriteString(text)
		if hasTab {
			shown.WriteString(strings.Repeat(" ", tabStop-texttable.Width(text)%tabStop))
		}
	}
	return texttable.Truncate(strings.TrimRight(shown.String(), " "), longest)
}
