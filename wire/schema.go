package wire

import "fmt"

// sectionTag names a section of a block, and the table that it adds to.
type sectionTag uint32

// columnTag names a column within its section.
type columnTag uint32

const (
	sourceSection sectionTag = iota
	threadSection
	eventSection
	objectSection
	mappingSection
	functionSection
	frameSection
	stackSection
	labelsSection
	accountSection
	rowSection
	noteSection
	fieldSection
	sectionCount
)

// shape tells a reader that does not know a section or column what to do with it.
type shape uint8

const (
	required     shape = iota // refuse the stream
	optional                  // skip it, as it cannot be passed on
	oneNumber                 // a column with a number for each record
	oneText                   // a column with a text for each record
	oneReference              // a column with an ID for each record, in a table that its header names

	// optionalTable is the shape of a section whose records can be passed on, with the columns that refer to them.
	optionalTable = oneNumber
)

// layout describes a section. docs/stream-format.md lists its columns under the same numbers.
type layout struct {
	name    string
	shape   shape
	columns []shape
	// inVersion1 is how many of the columns that version had.
	inVersion1 int
	// extensible is set if the section's records have an [Extension].
	extensible bool
}

// columns returns the shapes of so many required columns, and of the others that follow them.
func columns(requiredCount int, others ...shape) []shape {
	return append(make([]shape, requiredCount), others...)
}

// To add a field, append an optional shape to its section here, and code it in records.go or rows.go.
var schema = [sectionCount]layout{
	sourceSection:   {"source", required, columns(10, oneNumber, oneText), 10, true},
	threadSection:   {"thread", required, columns(8), 8, true},
	eventSection:    {"event", required, columns(5), 5, true},
	objectSection:   {"object", required, columns(5, oneNumber, oneNumber, oneNumber, oneNumber), 4, true},
	mappingSection:  {"mapping", required, columns(4), 4, true},
	functionSection: {"function", required, columns(6, oneText), 6, true},
	frameSection:    {"frame", required, columns(10, oneNumber), 10, true},
	stackSection:    {"stack", required, columns(4), 4, false},
	labelsSection:   {"labels", required, columns(6), 6, false},
	accountSection:  {"account", required, columns(7), 7, false},
	rowSection:      {"row", required, columns(int(rowColumns)), 16, true},
	noteSection:     {"note", optional, columns(3), 0, false},
	fieldSection:    {"field", required, columns(2), 0, false},
}

// schemaOf returns the layout of a section. All the columns of a later version's table are unknown.
func schemaOf(tag sectionTag) layout {
	if tag < sectionCount {
		return schema[tag]
	}
	return layout{name: fmt.Sprintf("table %d", tag), shape: optionalTable, extensible: true}
}
