// Package codec has the description that each format gives of itself. All that
// other packages may know of a format is in it, so none of them tests a name.
package codec

import (
	"io"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/option"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/wire"
)

// Format describes a format that can be read, written or both. Its flags are
// bound to variables that its functions read, so each call of a format's
// constructor gives one with default options.
type Format struct {
	Name   string
	Binary bool // it is not text, and must not go to a terminal

	// Detect says whether an input is in this format; whole is set if head is all of it.
	Detect func(head []byte, whole bool) ingest.Confidence
	// Weigh takes the place of Detect in a format of lines, among which
	// others may have strayed. It is given whole lines.
	Weigh func(text []byte) ingest.Evidence
	// Read reads an input. Text comes as package plaintext gives it.
	Read func(*ingest.Job) error
	// ReadFlags are the format's own flags of prof-read.
	ReadFlags []option.Flag
	// Traits is what later stages may assume of the recordings that Read gives.
	Traits wire.Traits
	// ReadsFolders is set if a recording may be a folder.
	ReadsFolders bool
	// AfterText is set if a binary recording is also found after some text, such as a login banner.
	AfterText bool
	// Dump, if set, prints an input's raw records, for --dump.
	Dump func(*ingest.Job, io.Writer) error

	Write func(*render.Job) error
	// Extensions are those of an output file that is meant to be in this format.
	Extensions []string
	// FilePrefix, if set, begins the name of such a file, whatever its extension.
	FilePrefix string
	// Default is set for the format that is written when nothing names another.
	Default bool
	// Shared is the common flags of prof-write that Write honours, and WriteFlags are its own.
	Shared     render.Shared
	WriteFlags []option.Flag
}
