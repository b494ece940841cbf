package wire

import (
	"fmt"
	"slices"
)

// Limits of the format.
const (
	// MaxStackDepth is the most frames in a stack, lines in a frame, branches or
	// fields in a row, labels in a set and ancestors of a thread.
	MaxStackDepth = 1<<16 - 1

	// A writer starts a new generation at this size. A stage holds two, with their indexes and caches,
	// and at twice this size those would not fit the least budget.
	generationSize = 8 << 20
	maxRowSize     = 32 << 20 // the definitions of one row that are sure to fit
	maxTablesSize  = 48 << 20 // leaves room for the definitions of one more row
)

// What definitions count towards the size of a generation, beside their strings.
const (
	recordCost   = 96 // a thread, event, object, mapping, function, field, label set or label
	frameCost    = 48
	lineCost     = 16
	callCost     = 12
	ancestorCost = 4
)

// Tables holds the definitions of the current generation. The slices that its
// methods return must not be changed, and last only as long as the generation.
// Looking up an ID that was never defined panics.
type Tables struct {
	generation uint64
	size       int
	onReset    []*func()

	sources sourceTable
	notes   map[SourceID][]Note

	// Entry 0 of each table is the zero value.
	threads   []Thread
	events    []Event
	objects   []Object
	mappings  []Mapping
	functions []Function
	labels    [][]Label
	fieldKeys []fieldKey

	// Frames and stacks are most of the data, so they hold no pointers for the collector to follow.
	frames          []frameRecord
	lines           []Line
	frameExtensions map[FrameID]Extension
	calls           []call
	depths          []uint16 // beside calls

	// later holds the tables of a later version, from ID 1.
	later map[sectionTag][]Extension
}

// frameRecord is a Frame in 32 bytes.
type frameRecord struct {
	address, offset uint64
	mapping         MappingID
	firstLine       uint32 // in Tables.lines
	lineCount       uint16
	flags           uint8
	mode            Mode
	kind            FrameKind
}

const (
	frameHasAddress = 1 << iota
	frameHasOffset
	frameIsReturn
	frameCallerInDoubt
	frameHasExtension
)

func flagIf(set bool, flag uint8) uint8 {
	if set {
		return flag
	}
	return 0
}

// recordOf returns the record of a frame whose lines begin at firstLine.
func recordOf(f *Frame, firstLine uint32) frameRecord {
	flags := flagIf(f.Address.Known, frameHasAddress) | flagIf(f.Offset.Known, frameHasOffset) |
		flagIf(f.Return, frameIsReturn) | flagIf(f.CallerInDoubt, frameCallerInDoubt) |
		flagIf(f.Extension != "", frameHasExtension)
	return frameRecord{
		address: f.Address.Value, offset: f.Offset.Value, mapping: f.Mapping, firstLine: firstLine,
		lineCount: uint16(len(f.Lines)), flags: flags, mode: f.Mode, kind: f.Kind,
	}
}

func newTables() *Tables {
	t := &Tables{sources: newSourceTable()}
	t.nextGeneration()
	return t
}

// nextGeneration drops all but the sources, keeping the memory.
func (t *Tables) nextGeneration() {
	t.generation++
	t.size = 0
	t.threads = onlyZero(t.threads)
	t.events = onlyZero(t.events)
	t.objects = onlyZero(t.objects)
	t.mappings = onlyZero(t.mappings)
	t.functions = onlyZero(t.functions)
	t.labels = onlyZero(t.labels)
	t.fieldKeys = onlyZero(t.fieldKeys)
	t.frames = append(t.frames[:0], frameRecord{})
	t.lines = t.lines[:0]
	t.calls = append(t.calls[:0], call{})
	t.depths = append(t.depths[:0], 0)
	t.frameExtensions, t.later = nil, nil
	for _, reset := range t.onReset {
		(*reset)()
	}
}

func onlyZero[T any](table []T) []T {
	clear(table)
	var zero T
	return append(table[:0], zero)
}

// Generation returns a number that grows whenever IDs lose their meaning.
func (t *Tables) Generation() uint64 { return t.generation }

// OnReset has reset called whenever IDs have lost their meaning, for state that no [Cache]
// or [Memo] fits. It must add nothing to a Writer. Call cancel if the state ends before the tables do.
func (t *Tables) OnReset(reset func()) (cancel func()) {
	hook := &reset
	t.onReset = append(t.onReset, hook)
	return func() { t.onReset = slices.DeleteFunc(t.onReset, func(other *func()) bool { return other == hook }) }
}

// Size returns about how many bytes the definitions of this generation take.
func (t *Tables) Size() int { return t.size }

func (t *Tables) checkSize() error {
	if t.size > maxTablesSize || t.Sources() > maxSources {
		return fmt.Errorf("its definitions are over the limit of %d MiB and %d recordings", maxTablesSize>>20,
			maxSources)
	}
	return nil
}

// length returns one more than the highest ID of a table.
func (t *Tables) length(table sectionTag) int {
	switch table {
	case sourceSection:
		return len(t.sources.records)
	case threadSection:
		return len(t.threads)
	case eventSection:
		return len(t.events)
	case objectSection:
		return len(t.objects)
	case mappingSection:
		return len(t.mappings)
	case functionSection:
		return len(t.functions)
	case frameSection:
		return len(t.frames)
	case stackSection:
		return len(t.calls)
	case labelsSection:
		return len(t.labels)
	default:
		return len(t.fieldKeys)
	}
}

// Thread looks up a thread.
func (t *Tables) Thread(id ThreadID) Thread { return t.threads[id] }

// Event looks up an event.
func (t *Tables) Event(id EventID) Event { return t.events[id] }

// Object looks up an object.
func (t *Tables) Object(id ObjectID) Object { return t.objects[id] }

// Mapping looks up a mapping.
func (t *Tables) Mapping(id MappingID) Mapping { return t.mappings[id] }

// MappedObject looks up the object of a mapping.
func (t *Tables) MappedObject(id MappingID) Object { return t.objects[t.mappings[id].Object] }

// Function looks up a function.
func (t *Tables) Function(id FunctionID) Function { return t.functions[id] }

// Labels looks up a set of labels, which is sorted by key.
func (t *Tables) Labels(id LabelsID) []Label { return t.labels[id] }

// Frame looks up a frame.
func (t *Tables) Frame(id FrameID) Frame {
	r := &t.frames[id]
	f := Frame{
		Mapping:       r.mapping,
		Address:       Opt[uint64]{r.address, r.flags&frameHasAddress != 0},
		Offset:        Opt[uint64]{r.offset, r.flags&frameHasOffset != 0},
		Mode:          r.mode,
		Return:        r.flags&frameIsReturn != 0,
		Kind:          r.kind,
		CallerInDoubt: r.flags&frameCallerInDoubt != 0,
		Lines:         t.linesOf(r),
	}
	if r.flags&frameHasExtension != 0 {
		f.Extension = t.frameExtensions[id]
	}
	return f
}

func (t *Tables) linesOf(r *frameRecord) []Line {
	return slices.Clip(t.lines[r.firstLine : r.firstLine+uint32(r.lineCount)])
}

func (t *Tables) appendSource(s Source) { t.sources.add(s) }

func (t *Tables) appendThread(v Thread) {
	t.threads = append(t.threads, v)
	t.size += recordCost + len(v.Comm.Value) + ancestorCost*len(v.Ancestors) + len(v.Extension)
}

func (t *Tables) appendEvent(v Event) {
	t.events = append(t.events, v)
	t.size += recordCost + len(v.Name) + len(v.Unit) + len(v.Extension)
}

func (t *Tables) appendObject(v Object) {
	t.objects = append(t.objects, v)
	t.size += recordCost + len(v.Path) + len(v.BuildID) + len(v.Anchor) + len(v.Extension)
}

func (t *Tables) appendMapping(v Mapping) {
	t.mappings = append(t.mappings, v)
	t.size += recordCost + len(v.Extension)
}

func (t *Tables) appendFunction(v Function) {
	t.functions = append(t.functions, v)
	t.size += recordCost + len(v.Name) + len(v.LinkageName) + len(v.File) + len(v.Suffix) + len(v.Extension)
}

func (t *Tables) appendLabels(set []Label) {
	t.labels = append(t.labels, set)
	t.size += recordCost
	for _, l := range set {
		t.size += recordCost + len(l.Key) + len(l.Text) + len(l.Unit)
	}
}

func (t *Tables) appendFieldKey(v fieldKey) {
	t.fieldKeys = append(t.fieldKeys, v)
	t.size += recordCost + len(v.name)
}

func (t *Tables) appendFrame(f *Frame) FrameID {
	id := FrameID(len(t.frames))
	t.frames = append(withRoom(t.frames, 1, t.size), recordOf(f, uint32(len(t.lines))))
	t.lines = append(withRoom(t.lines, len(f.Lines), t.size), f.Lines...)
	t.size += frameCost + lineCost*len(f.Lines) + len(f.Extension)
	if f.Extension != "" {
		if t.frameExtensions == nil {
			t.frameExtensions = map[FrameID]Extension{}
		}
		t.frameExtensions[id] = f.Extension
	}
	return id
}

func (t *Tables) appendLater(table sectionTag, values Extension) {
	if t.later == nil {
		t.later = map[sectionTag][]Extension{}
	}
	t.later[table] = append(t.later[table], values)
	t.size += recordCost + len(values)
}

// Grow makes room for n more entries in a slice that has one for each ID of a table of t.
// It wastes less than append, since it knows about how long the table will get.
func Grow[T any](t *Tables, entries []T, n int) []T { return withRoom(entries, n, t.size) }

// withRoom makes room for n more entries in a table. Once the generation's size shows how
// long the table will get, it goes there in one step: doubling could waste half of it.
func withRoom[T any](table []T, n, size int) []T {
	if len(table)+n <= cap(table) {
		return table
	}
	if size < generationSize/4 {
		return doubled(table, n)
	}
	expected := int(int64(len(table)) * generationSize / int64(min(size, generationSize)))
	return append(make([]T, 0, max(expected, len(table)+n)+expected/8), table...)
}

// doubled makes room for n more elements. Left to itself, append grows a large
// slice by a quarter, and so copies it five times over.
func doubled[T any](s []T, n int) []T {
	if len(s)+n <= cap(s) {
		return s
	}
	size := max(2*cap(s), 64)
	for size < len(s)+n {
		size *= 2
	}
	return append(make([]T, 0, size), s...)
}
