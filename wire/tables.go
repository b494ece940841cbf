package wire

import "slices"

// Limits of the format.
const (
	// MaxStackDepth is the most frames in a stack, lines in a frame, branches in
	// a row, labels in a set and ancestors of a thread.
	MaxStackDepth = 1<<16 - 1

	generationSize = 16 << 20 // a writer starts a new generation at this size
	maxTablesSize  = 48 << 20 // leaves room for the definitions of one more row
	maxSources     = 1 << 20
)

// What definitions count towards the size of a generation, beside their strings.
const (
	recordCost = 96 // a thread, event, object, mapping, function, label set or label
	frameCost  = 48
	lineCost   = 16
	stackCost  = 16
	entryCost  = 4 // a frame of a stack, or an ancestor of a thread
)

// Tables holds the definitions of the current generation. The slices that its
// methods return must not be changed, and last only as long as the generation.
// Looking up an ID that was never defined panics.
type Tables struct {
	generation uint64
	size       int

	// Entry 0 of each table is the zero value.
	sources   []Source
	accounts  []Account // beside sources
	notes     map[SourceID][]Note
	threads   []Thread
	events    []Event
	objects   []Object
	mappings  []Mapping
	functions []Function
	labels    [][]Label

	// Frames and stacks are most of the data, so they hold no pointers.
	frames []frameRecord
	lines  []Line
	// Stack i ends at stackEnds[i+1], counting through all chunks. It starts where the
	// one before ends or, if it did not fit there, with its chunk.
	stackEnds   []uint32
	stackChunks [][]FrameID
}

// chunkFrames is the length of a chunk of stacks. One slice would be there twice while it grew.
const chunkFrames = 4 * (MaxStackDepth + 1)

type frameRecord struct {
	frameKey
	firstLine uint32
}

// frameKey is a Frame without its lines.
type frameKey struct {
	address, offset uint64
	mapping         MappingID
	lineCount       uint16
	flags           uint8
	mode            Mode
}

const (
	frameHasAddress = 1 << iota
	frameHasOffset
	frameIsReturn
	frameCallerInDoubt
)

func flagIf(set bool, flag uint8) uint8 {
	if set {
		return flag
	}
	return 0
}

func keyOf(f *Frame) frameKey {
	return frameKey{
		address: f.Address.Value, offset: f.Offset.Value, mapping: f.Mapping,
		lineCount: uint16(len(f.Lines)), mode: f.Mode,
		flags: flagIf(f.Address.Known, frameHasAddress) | flagIf(f.Offset.Known, frameHasOffset) |
			flagIf(f.Return, frameIsReturn) | flagIf(f.CallerInDoubt, frameCallerInDoubt) | uint8(f.Kind)<<4,
	}
}

func newTables() *Tables {
	t := &Tables{sources: make([]Source, 1), accounts: make([]Account, 1)}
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
	t.frames = append(t.frames[:0], frameRecord{})
	t.lines = t.lines[:0]
	t.stackEnds = append(t.stackEnds[:0], 0, 0)
	for i, chunk := range t.stackChunks {
		t.stackChunks[i] = chunk[:0]
	}
}

func onlyZero[T any](table []T) []T {
	clear(table)
	var zero T
	return append(table[:0], zero)
}

// Generation returns a number that grows whenever IDs lose their meaning.
func (t *Tables) Generation() uint64 { return t.generation }

// Sources returns the number of sources so far, which is also the highest SourceID.
func (t *Tables) Sources() int { return len(t.sources) - 1 }

// Source looks up a source.
func (t *Tables) Source(id SourceID) Source { return t.sources[id] }

// Account returns the sum of a source's accounts so far; they are complete only
// at the end of the input. Source 0 has what concerns no single recording.
func (t *Tables) Account(id SourceID) Account { return t.accounts[id] }

// TotalAccount returns the sum of all accounts so far.
func (t *Tables) TotalAccount() Account {
	var total Account
	for _, a := range t.accounts {
		total.Add(a)
	}
	return total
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
	return Frame{
		Mapping:       r.mapping,
		Address:       Opt[uint64]{r.address, r.flags&frameHasAddress != 0},
		Offset:        Opt[uint64]{r.offset, r.flags&frameHasOffset != 0},
		Mode:          r.mode,
		Return:        r.flags&frameIsReturn != 0,
		Kind:          FrameKind(r.flags >> 4),
		CallerInDoubt: r.flags&frameCallerInDoubt != 0,
		Lines:         t.linesOf(r),
	}
}

func (t *Tables) linesOf(r *frameRecord) []Line {
	return slices.Clip(t.lines[r.firstLine : r.firstLine+uint32(r.lineCount)])
}

// Stack looks up a stack's frames, leaf first.
func (t *Tables) Stack(id StackID) []FrameID {
	start, end := t.stackEnds[id], t.stackEnds[id+1]
	if start == end {
		return nil
	}
	chunk := (end - 1) / chunkFrames
	base := chunk * chunkFrames
	return t.stackChunks[chunk][max(start, base)-base : end-base : end-base]
}

func (t *Tables) appendSource(s Source) {
	t.sources = append(t.sources, s)
	t.accounts = append(t.accounts, Account{})
}

func (t *Tables) appendThread(v Thread) {
	t.threads = append(t.threads, v)
	t.size += recordCost + len(v.Comm.Value) + entryCost*len(v.Ancestors)
}

func (t *Tables) appendEvent(v Event) {
	t.events = append(t.events, v)
	t.size += recordCost + len(v.Name) + len(v.Unit)
}

func (t *Tables) appendObject(v Object) {
	t.objects = append(t.objects, v)
	t.size += recordCost + len(v.Path) + len(v.BuildID) + len(v.Anchor)
}

func (t *Tables) appendMapping(v Mapping) {
	t.mappings = append(t.mappings, v)
	t.size += recordCost
}

func (t *Tables) appendFunction(v Function) {
	t.functions = append(t.functions, v)
	t.size += recordCost + len(v.Name) + len(v.LinkageName) + len(v.File)
}

func (t *Tables) appendLabels(set []Label) {
	t.labels = append(t.labels, set)
	t.size += recordCost
	for _, l := range set {
		t.size += recordCost + len(l.Key) + len(l.Text) + len(l.Unit)
	}
}

func (t *Tables) appendFrame(key frameKey, lines []Line) {
	t.frames = append(withRoom(t.frames, 1, t.size), frameRecord{key, uint32(len(t.lines))})
	t.lines = append(withRoom(t.lines, len(lines), t.size), lines...)
	t.size += frameCost + lineCost*len(lines)
}

func (t *Tables) appendStack(frames []FrameID) {
	end := t.stackEnds[len(t.stackEnds)-1]
	if len(frames) > 0 {
		index := (end + uint32(len(frames)) - 1) / chunkFrames
		if int(index) == len(t.stackChunks) { // the first starts small, for the sake of small streams
			t.stackChunks = append(t.stackChunks, make([]FrameID, 0, min(index, 1)*chunkFrames))
		}
		chunk := &t.stackChunks[index]
		*chunk = append(doubled(*chunk, len(frames)), frames...)
		end = index*chunkFrames + uint32(len(*chunk))
	}
	t.stackEnds = append(withRoom(t.stackEnds, 1, t.size), end)
	t.size += stackCost + entryCost*len(frames)
}

// withRoom makes room for n more entries in a table. Once the generation's size shows how
// long the table will get, it goes there in one step: doubling could waste half of it.
func withRoom[T any](table []T, n, size int) []T {
	if len(table)+n <= cap(table) {
		return table
	} else if size < generationSize/4 {
		return doubled(table, n)
	}
	expected := int(int64(len(table)) * generationSize / int64(min(size, generationSize)))
	return append(make([]T, 0, expected+expected/8+n), table...)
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
