package wire

import (
	"cmp"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
)

// index finds the definitions that a Writer already has.
type index struct {
	threads   map[string]ThreadID
	events    map[Event]EventID
	objects   map[Object]ObjectID
	mappings  map[Mapping]MappingID
	functions map[Function]FunctionID
	labels    map[string]LabelsID
	frames    hashIndex
	stacks    hashIndex

	seed   uint64  // random, so that no input can be made to collide
	key    section // flattens the definitions that == cannot compare
	sorted []Label
}

func newIndex() index {
	return index{
		threads: map[string]ThreadID{}, events: map[Event]EventID{}, objects: map[Object]ObjectID{},
		mappings: map[Mapping]MappingID{}, functions: map[Function]FunctionID{}, labels: map[string]LabelsID{},
		frames: hashIndex{slots: make([]uint64, 256)}, stacks: hashIndex{slots: make([]uint64, 256)},
		seed: rand.Uint64(), key: section{flat: true},
	}
}

func (x *index) reset() {
	clear(x.threads)
	clear(x.events)
	clear(x.objects)
	clear(x.mappings)
	clear(x.functions)
	clear(x.labels)
	clear(x.frames.slots)
	clear(x.stacks.slots)
}

// hashIndex is an open-addressed table of IDs. A slot holds 32 bits of hash above
// the ID, so a miss seldom touches the definitions, and growing never does.
type hashIndex struct{ slots []uint64 }

// intern returns the ID under hash for which equal holds; failing that, it stores and returns next.
func (h *hashIndex) intern(hash uint64, next int, equal func(id uint32) bool) uint32 {
	if 4*next > 3*len(h.slots) {
		h.grow()
	}
	tag, mask := hash>>32, uint64(len(h.slots)-1)
	for i := tag & mask; ; i = (i + 1) & mask {
		slot := h.slots[i]
		if slot == 0 {
			h.slots[i] = tag<<32 | uint64(next)
			return uint32(next)
		}
		if slot>>32 == tag && equal(uint32(slot)) {
			return uint32(slot)
		}
	}
}

// likely returns the first ID that intern would compare.
func (h *hashIndex) likely(hash uint64) (id uint32, ok bool) {
	tag, mask := hash>>32, uint64(len(h.slots)-1)
	for i := tag & mask; h.slots[i] != 0; i = (i + 1) & mask {
		if h.slots[i]>>32 == tag {
			return uint32(h.slots[i]), true
		}
	}
	return 0, false
}

func (h *hashIndex) grow() {
	slots := make([]uint64, 2*len(h.slots))
	mask := uint64(len(slots) - 1)
	for _, slot := range h.slots {
		if slot == 0 {
			continue
		}
		i := slot >> 32 & mask
		for slots[i] != 0 {
			i = (i + 1) & mask
		}
		slots[i] = slot
	}
	h.slots = slots
}

func mix(hash, value uint64) uint64 {
	hi, lo := bits.Mul64(hash^value, 0x9e3779b97f4a7c15)
	return hi ^ lo
}

// AddSource defines a recording. Unlike other definitions, equal sources stay apart.
func (w *Writer) AddSource(s Source) SourceID {
	if w.tables.Sources() == maxSources {
		w.fail(fmt.Errorf("a stream holds at most %d recordings", maxSources))
		return 0
	}
	w.tables.appendSource(s)
	w.sourcesChanged = true
	return SourceID(w.tables.Sources())
}

// AddAccount adds a to the account of a source, or of source 0 if it concerns
// no single recording.
func (w *Writer) AddAccount(source SourceID, a Account) {
	if a != (Account{}) {
		w.tables.accounts[source].Add(a)
		w.accounts = append(w.accounts, sourceAccount{source, a})
		w.sourcesChanged = true
	}
}

// AddThread returns the ID of a thread, defining it if it is new. Like all the
// Add methods, it copies what it keeps, and returns 0 for the zero value.
func (w *Writer) AddThread(v Thread) ThreadID {
	w.index.key.reset()
	w.index.key.thread(&v, w.tables)
	key := w.index.key.columns[0]
	id, ok := w.index.threads[string(key)]
	if !ok && w.fits(len(v.Ancestors), "ancestors of a process") && !allZero(key) {
		id = ThreadID(len(w.tables.threads))
		v.Comm.Value, v.Ancestors = strings.Clone(v.Comm.Value), slices.Clone(v.Ancestors)
		w.tables.appendThread(v)
		w.index.threads[string(key)] = id
	}
	return id
}

// AddEvent returns the ID of an event, defining it if it is new.
func (w *Writer) AddEvent(v Event) EventID {
	id, ok := w.index.events[v]
	if !ok && v != (Event{}) {
		id = EventID(len(w.tables.events))
		v.Name, v.Unit = strings.Clone(v.Name), strings.Clone(v.Unit)
		w.tables.appendEvent(v)
		w.index.events[v] = id
	}
	return id
}

// AddObject returns the ID of an object, defining it if it is new.
func (w *Writer) AddObject(v Object) ObjectID {
	id, ok := w.index.objects[v]
	if !ok && v != (Object{}) {
		id = ObjectID(len(w.tables.objects))
		v.Path, v.BuildID, v.Anchor = strings.Clone(v.Path), strings.Clone(v.BuildID), strings.Clone(v.Anchor)
		w.tables.appendObject(v)
		w.index.objects[v] = id
	}
	return id
}

// AddMapping returns the ID of a mapping, defining it if it is new.
func (w *Writer) AddMapping(v Mapping) MappingID {
	id, ok := w.index.mappings[v]
	if !ok && v != (Mapping{}) {
		id = MappingID(len(w.tables.mappings))
		w.tables.appendMapping(v)
		w.index.mappings[v] = id
	}
	return id
}

// AddFunction returns the ID of a function, defining it if it is new.
func (w *Writer) AddFunction(v Function) FunctionID {
	id, ok := w.index.functions[v]
	if !ok && v != (Function{}) {
		id = FunctionID(len(w.tables.functions))
		v.Name, v.LinkageName, v.File = strings.Clone(v.Name), strings.Clone(v.LinkageName), strings.Clone(v.File)
		v.Suffix = strings.Clone(v.Suffix)
		w.tables.appendFunction(v)
		w.index.functions[v] = id
	}
	return id
}

// AddLabels returns the ID of a set of labels, defining it if it is new.
// Only the order of the values of one key matters.
func (w *Writer) AddLabels(labels []Label) LabelsID {
	if len(labels) == 0 || !w.fits(len(labels), "labels on a sample") {
		return 0
	}
	x := &w.index
	x.sorted = append(x.sorted[:0], labels...)
	slices.SortStableFunc(x.sorted, func(a, b Label) int { return cmp.Compare(a.Key, b.Key) })
	x.key.reset()
	x.key.labels(&x.sorted)
	id, ok := x.labels[string(x.key.columns[0])]
	if !ok {
		id = LabelsID(len(w.tables.labels))
		set := make([]Label, len(labels))
		for i, l := range x.sorted {
			set[i] = Label{strings.Clone(l.Key), strings.Clone(l.Text), l.Number, strings.Clone(l.Unit)}
		}
		w.tables.appendLabels(set)
		x.labels[string(x.key.columns[0])] = id
	}
	return id
}

// AddFrame returns the ID of a frame, defining it if it is new.
func (w *Writer) AddFrame(f Frame) FrameID {
	key := keyOf(&f)
	if !w.fits(len(f.Lines), "inlined functions in a frame") || key == (frameKey{}) {
		return 0
	}
	hash := mix(mix(mix(w.index.seed, key.address), key.offset), uint64(key.mapping)<<16|uint64(key.flags)<<8|uint64(key.mode))
	for _, l := range f.Lines {
		hash = mix(mix(hash, uint64(l.Function)<<32|uint64(l.Line)), uint64(l.Column)<<32|uint64(l.Discriminator))
	}
	t := w.tables
	id := w.index.frames.intern(hash, len(t.frames), func(id uint32) bool {
		return t.frames[id].frameKey == key && slices.Equal(t.linesOf(&t.frames[id]), f.Lines)
	})
	if int(id) == len(t.frames) {
		t.appendFrame(key, f.Lines)
	}
	return FrameID(id)
}

// AppendFrame is a faster AddFrame, for a stage that keeps track of its frames. It does not look for an
// equal one, nor will AddFrame find this one. A frame that is defined twice only takes more room.
func (w *Writer) AppendFrame(f Frame) FrameID {
	key := keyOf(&f)
	if !w.fits(len(f.Lines), "inlined functions in a frame") || key == (frameKey{}) {
		return 0
	}
	w.tables.appendFrame(key, f.Lines)
	return FrameID(len(w.tables.frames) - 1)
}

// AddStack returns the ID of a list of frames, leaf first, defining it if it is
// new. Frame 0 stands for a frame of which nothing is known.
func (w *Writer) AddStack(frames []FrameID) StackID {
	if len(frames) == 0 || !w.fits(len(frames), "frames in a stack") {
		return 0
	}
	return w.addStack(frames, w.index.hashStack(frames))
}

func (x *index) hashStack(frames []FrameID) uint64 {
	hash := mix(x.seed, uint64(len(frames)))
	for ; len(frames) >= 2; frames = frames[2:] {
		hash = mix(hash, uint64(frames[0])|uint64(frames[1])<<32)
	}
	if len(frames) > 0 {
		hash = mix(hash, uint64(frames[0]))
	}
	return hash
}

func (w *Writer) addStack(frames []FrameID, hash uint64) StackID {
	t := w.tables
	next := len(t.stackEnds) - 1
	id := w.index.stacks.intern(hash, next, func(id uint32) bool { return slices.Equal(t.Stack(StackID(id)), frames) })
	if int(id) == next {
		t.appendStack(frames)
	}
	return StackID(id)
}

// fits reports whether a list is short enough; if not, the next Write fails.
func (w *Writer) fits(length int, what string) bool {
	if length > MaxStackDepth {
		w.tooLong(length, what)
	}
	return length <= MaxStackDepth
}

func (w *Writer) tooLong(length int, what string) {
	w.fail(fmt.Errorf("%d %s are over the limit of %d", length, what, MaxStackDepth))
}
