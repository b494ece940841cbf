package wire

import (
	"fmt"
	"slices"
)

// unknown keeps track of what the input had that only a later version knows.
type unknown struct {
	parts map[unknownPart]*unknownState
	rows  uint64 // of unknown kinds, that were skipped
}

// unknownPart is a column or a whole table.
type unknownPart struct {
	table   sectionTag
	column  columnTag
	isTable bool
}

type unknownState struct {
	header  Opt[laterHeader] // of a column, as it first came
	passed  bool             // some of it went into an Extension
	dropped bool             // some of it did not
}

// maxUnknownParts bounds what is kept for a message. Parts beyond it are dropped.
const maxUnknownParts = 1 << 10

func (u *unknown) meet(p unknownPart) *unknownState {
	if u.parts == nil {
		u.parts = map[unknownPart]*unknownState{}
	}
	if u.parts[p] == nil && len(u.parts) == maxUnknownParts {
		return &unknownState{dropped: true}
	}
	if u.parts[p] == nil {
		u.parts[p] = new(unknownState)
	}
	return u.parts[p]
}

func (u *unknown) drop(p unknownPart) { u.meet(p).dropped = true }

// meetColumn readies an optional column of a later version to be passed on, or notes that it is dropped.
func (r *Reader) meetColumn(s *section, p part) {
	header := laterHeader{columnTag(p.tag), p.shape, p.table}
	state := r.unknown.meet(unknownPart{table: s.tag, column: header.column})
	if !state.header.Known {
		state.header = Some(header)
	}
	if !r.PassUnknown || state.dropped || state.header.Value != header || !s.canPass(header) {
		state.dropped = true
		return
	}
	state.passed = true
	if header.refersToLater() {
		r.unknown.meet(unknownPart{table: header.table, isTable: true}).passed = true
	}
	s.later = append(s.later, laterColumn{laterHeader: header, values: column{data: p.data}})
}

func (s *section) canPass(h laterHeader) bool {
	switch {
	case h.shape == optional || !schemaOf(s.tag).extensible || len(s.later) == maxLaterColumns:
		return false
	case h.refersToOurs():
		// Only rows go through Copier.Translate, and sources are numbered anew in each input.
		return s.tag == rowSection && h.table > sourceSection && h.table <= labelsSection
	case h.refersToLater():
		return s.tag < sectionCount && s.tag != sourceSection // which outlives that table's generation
	}
	return true
}

// Dropped describes, for people, what a later version put in the input so far and
// the Reader has not handed on, such as "row column 20". A stage should warn of it.
func (r *Reader) Dropped() []string {
	var dropped []string
	for p, state := range r.unknown.parts {
		switch name := schemaOf(p.table).name; {
		case state.passed && !state.dropped:
		case p.isTable:
			dropped = append(dropped, name)
		case p.table < sectionCount || r.PassUnknown:
			dropped = append(dropped, fmt.Sprintf("%s column %d", name, p.column))
		}
	}
	slices.Sort(dropped)
	if r.unknown.rows == 1 {
		dropped = append(dropped, "1 row of a new kind")
	} else if r.unknown.rows > 1 {
		dropped = append(dropped, fmt.Sprintf("%d rows of new kinds", r.unknown.rows))
	}
	return dropped
}
