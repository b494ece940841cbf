// Package render holds what every writer of an output format is given: a [Job],
// with the [Options] that several formats share.
package render

import (
	"bufio"
	"strings"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/texttable"
	"github.com/profpipe/profpipe/wire"
)

// Job is the writing of one output. Errors of Out stick, and whoever made the
// Job flushes it, so a writer need only check them now and then to stop early.
type Job struct {
	Options
	In  *wire.Reader
	Out *bufio.Writer
	Log *diag.Log
	// Path is the name of the output file, or "" for stdout.
	Path string
	// Terminal is set if Out is one.
	Terminal *texttable.Terminal
	// AddressBits is set if In is a part of a larger input: it is what that input's widest address needs, 32 or 64.
	AddressBits int
}

// Query returns the costs that the job asks for.
func (j *Job) Query() cost.Query {
	return cost.Query{
		In: j.In, Log: j.Log, Events: j.Events, Measure: j.Measure, WeightField: j.WeightField, Memory: j.Memory,
	}
}

// Incomplete returns the sentence for a profile that has gaps, or "". The input must have been read to its end.
func (j *Job) Incomplete() string {
	gaps := cost.Gaps(j.In.Tables().TotalAccount())
	if gaps == nil {
		return ""
	}
	return "Incomplete: " + strings.Join(gaps, "; ")
}

// CommentIfIncomplete writes that sentence as a line that begins with "#".
func (j *Job) CommentIfIncomplete() {
	if note := j.Incomplete(); note != "" {
		j.Out.WriteString("# " + note + "\n")
	}
}
