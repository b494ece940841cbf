package wire

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
)

// AddSource defines a recording. Unlike other definitions, equal sources stay apart.
func (w *Writer) AddSource(s Source) SourceID {
	if w.tables.Sources() == maxSources {
		w.fail(fmt.Errorf("a stream holds at most %d recordings", maxSources))
		return 0
	}
	w.tables.appendSource(s)
	w.encodeSources()
	return SourceID(w.tables.Sources())
}

// AddAccount adds a to the account of a source, or of source 0 if it concerns
// no single recording.
func (w *Writer) AddAccount(source SourceID, a Account) {
	if a != (Account{}) {
		w.tables.sources.addAccount(source, a)
		w.accounts = append(w.accounts, sourceAccount{source, a})
		w.encodeSources()
	}
}

// AddThread returns the ID of a thread, defining it if it is new. Like all the
// Add methods, it copies what it keeps, and returns 0 for the zero value.
func (w *Writer) AddThread(v Thread) ThreadID {
	w.index.key.reset()
	w.index.key.thread(&v, w.tables)
	w.index.key.text(0, (*string)(&v.Extension))
	key := w.index.key.columns[0].data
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
	if v == (Function{}) {
		return 0
	}
	t := w.tables
	hash := maphash.Comparable(w.index.textSeed, v)
	id := w.index.functions.intern(hash, len(t.functions), func(id uint32) bool { return t.functions[id] == v })
	if int(id) == len(t.functions) {
		v.Name, v.LinkageName = strings.Clone(v.Name), strings.Clone(v.LinkageName)
		v.File, v.Suffix = strings.Clone(v.File), strings.Clone(v.Suffix)
		t.appendFunction(v)
	}
	return FunctionID(id)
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
	id, ok := x.labels[string(x.key.columns[0].data)]
	if !ok {
		id = LabelsID(len(w.tables.labels))
		set := make([]Label, len(labels))
		for i, l := range x.sorted {
			set[i] = Label{strings.Clone(l.Key), strings.Clone(l.Text), l.Number, strings.Clone(l.Unit)}
		}
		w.tables.appendLabels(set)
		x.labels[string(x.key.columns[0].data)] = id
	}
	return id
}

// AddFrame returns the ID of a frame, defining it if it is new.
func (w *Writer) AddFrame(f Frame) FrameID {
	record := recordOf(&f, 0)
	if !w.fits(len(f.Lines), "inlined functions in a frame") || record == (frameRecord{}) {
		return 0
	}
	small := uint64(f.Mapping)<<32 | uint64(record.flags)<<16 | uint64(f.Mode)<<8 | uint64(f.Kind)
	hash := mix(mix(mix(w.index.seed, record.address), record.offset), small)
	for _, l := range f.Lines {
		hash = mix(hash, uint64(l.Function)<<32|uint64(l.Line))
		hash = mix(hash, uint64(l.Column)<<32|uint64(l.Discriminator))
	}
	if f.Extension != "" {
		hash = mix(hash, maphash.String(w.index.textSeed, string(f.Extension)))
	}
	t := w.tables
	id := w.index.frames.intern(hash, len(t.frames), func(id uint32) bool {
		other := &t.frames[id]
		record.firstLine = other.firstLine
		return *other == record && slices.Equal(t.linesOf(other), f.Lines) &&
			t.frameExtensions[FrameID(id)] == f.Extension
	})
	if int(id) == len(t.frames) {
		t.appendFrame(&f)
	}
	return FrameID(id)
}

// AppendFrame is a faster AddFrame, for a stage that keeps track of its frames. It does not look for an
// equal one, nor will AddFrame find this one. A frame that is defined twice only takes more room.
func (w *Writer) AppendFrame(f Frame) FrameID {
	if !w.fits(len(f.Lines), "inlined functions in a frame") || recordOf(&f, 0) == (frameRecord{}) {
		return 0
	}
	return w.tables.appendFrame(&f)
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
