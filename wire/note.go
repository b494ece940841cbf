package wire

import (
	"slices"
	"strings"
)

// Note is something that a stage says of a recording, for later stages. Like accounts, notes
// are complete only at the end of the input, and [Copier.Finish] passes them on.
type Note struct {
	Topic NoteTopic
	Text  string
}

// NoteTopic tells what a [Note] is about.
type NoteTopic uint8

// The topics.
const (
	// NoteWarning is a reason to doubt the recording that its [Account] does not give.
	NoteWarning NoteTopic = iota
	// NoteUnused names something in the recording that was not read.
	NoteUnused
	// NoteReported names a summary that has been printed, so that a later stage does not repeat it.
	NoteReported
)

// maxNotes bounds the notes of one source, and maxNoteText the length of each.
const (
	maxNotes    = 256
	maxNoteText = 4 << 10
)

type sourceNote struct {
	source SourceID
	Note
}

// Notes returns the distinct notes on a source so far. Source 0 has those that concern no single recording.
func (t *Tables) Notes(id SourceID) []Note { return t.notes[id] }

// addNote reports whether the note was new, and there was room for it.
func (t *Tables) addNote(id SourceID, note Note) bool {
	if len(t.notes[id]) == maxNotes || slices.Contains(t.notes[id], note) {
		return false
	}
	if t.notes == nil {
		t.notes = map[SourceID][]Note{}
	}
	t.notes[id] = append(t.notes[id], note)
	return true
}

// AddNote adds a note on a source, unless it has that one. A source keeps 256 notes, of 4 KiB each.
func (w *Writer) AddNote(source SourceID, note Note) {
	note.Text = strings.Clone(note.Text[:min(len(note.Text), maxNoteText)])
	if w.tables.addNote(source, note) {
		w.notes = append(w.notes, sourceNote{source, note})
		w.encodeSources()
	}
}
