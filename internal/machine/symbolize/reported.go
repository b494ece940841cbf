package symbolize

import (
	"slices"

	"github.com/profpipe/profpipe/wire"
)

// Pipeline lets the stages of a pipeline share what they have reported, so that each loss is printed once.
// The zero value is that of a stage on its own.
type Pipeline struct {
	Earlier *wire.Tables // holds the notes of the stages before
	Later   *wire.Writer // takes notes for those after
}

func (l loss) note() wire.Note {
	return wire.Note{Topic: wire.NoteReported, Text: "no names in " + l.path + ": " + l.problem.Cause}
}

func (p Pipeline) wasReported(l loss) bool {
	return p.Earlier != nil && slices.Contains(p.Earlier.Notes(0), l.note())
}

func (p Pipeline) markReported(l loss) {
	if p.Later != nil {
		p.Later.AddNote(0, l.note())
	}
}
