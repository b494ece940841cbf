package wire

// This file states how each kind of definition fills its columns; schema.go names them. A value that
// is unknown is left out of its column. Stacks and rows, which are most of a stream, have loops of their own.

func (s *section) source(v *Source) {
	s.flags(0, &v.FirstTime.Known, &v.WallTime.Known)
	s.text(1, &v.Format)
	s.text(2, &v.Host)
	s.text(3, &v.Kernel)
	s.text(4, &v.Arch)
	s.text(5, &v.Command)
	s.text(6, &v.Clock)
	number(s, 7, &v.CPUs)
	optionalSigned(s, 8, &v.FirstTime)
	optionalSigned(s, 9, &v.WallTime)
	number(s, 10, &v.Traits)
	s.text(11, (*string)(&v.Events))
}

func (s *section) thread(v *Thread, t *Tables) {
	s.flags(0, &v.PID.Known, &v.TID.Known, &v.Comm.Known, &v.StartTime.Known)
	s.sourceID(1, &v.Source, t)
	optionalSigned(s, 2, &v.PID)
	optionalSigned(s, 3, &v.TID)
	if v.Comm.Known {
		s.text(4, &v.Comm.Value)
	}
	optionalSigned(s, 5, &v.StartTime)
	length(s, 6, &v.Ancestors)
	for i := range v.Ancestors {
		signed(s, 7, &v.Ancestors[i])
	}
}

func (s *section) event(v *Event) {
	s.flags(0, &v.RunningTime, &v.WaitingTime, &v.Derived)
	s.text(1, &v.Name)
	s.text(2, &v.Unit)
	number(s, 3, &v.Period)
	number(s, 4, &v.Frequency)
}

func (s *section) object(v *Object) {
	number(s, 0, &v.Kind)
	s.text(1, &v.Path)
	s.text(2, &v.BuildID)
	s.text(3, &v.Anchor)
	s.flags(4, &v.Displaced)
	number(s, 5, &v.File.Device)
	number(s, 6, &v.File.Inode)
	number(s, 7, &v.File.Generation)
	signed(s, 8, &v.File.Modified)
}

func (s *section) mapping(v *Mapping, t *Tables) {
	size := v.Limit - v.Start
	reference(s, 0, &v.Object, len(t.objects))
	number(s, 1, &v.Start)
	number(s, 2, &size)
	number(s, 3, &v.Offset)
	v.Limit = v.Start + size
}

func (s *section) function(v *Function) {
	s.flags(0, &v.Start.Known)
	s.text(1, &v.Name)
	s.text(2, &v.LinkageName)
	s.text(3, &v.File)
	number(s, 4, &v.StartLine)
	optionalNumber(s, 5, &v.Start)
	s.text(6, &v.Suffix)
}

func (s *section) frame(v *Frame, t *Tables) {
	s.flags(0, &v.Address.Known, &v.Offset.Known, &v.Return, &v.CallerInDoubt)
	number(s, 10, &v.Kind)
	number(s, 1, &v.Mode)
	reference(s, 2, &v.Mapping, len(t.mappings))
	length(s, 5, &v.Lines)
	for i := range v.Lines {
		l := &v.Lines[i]
		reference(s, 6, &l.Function, len(t.functions))
		number(s, 7, &l.Line)
		number(s, 8, &l.Column)
		number(s, 9, &l.Discriminator)
	}
	if v.Offset.Known {
		// An offset is mostly a little past the start of its function.
		var start uint64
		if len(v.Lines) > 0 && s.err == nil && s.version != version1 {
			start = t.functions[v.Lines[len(v.Lines)-1].Function].Start.Value
		}
		distance := v.Offset.Value - start
		number(s, 3, &distance)
		v.Offset.Value = start + distance
	}
	if v.Address.Known && s.err == nil {
		// The mapping nearly always implies the address, which then costs nothing.
		m := &t.mappings[v.Mapping]
		implied := v.Offset.Value - m.Offset + m.Start
		difference := int64(v.Address.Value - implied)
		signed(s, 4, &difference)
		v.Address.Value = implied + uint64(difference)
	}
}

func (s *section) labels(set *[]Label) {
	length(s, 0, set)
	for i := range *set {
		l := &(*set)[i]
		s.flags(1, &l.Number.Known)
		s.text(2, &l.Key)
		s.text(3, &l.Text)
		optionalSigned(s, 4, &l.Number)
		s.text(5, &l.Unit)
	}
}

type sourceAccount struct {
	source SourceID
	Account
}

func (s *section) account(v *sourceAccount, t *Tables) {
	s.flags(0, &v.CutShort, &v.Interrupted)
	s.sourceID(1, &v.source, t)
	signed(s, 2, &v.Elapsed)
	number(s, 3, &v.Lost)
	number(s, 4, &v.Skipped)
	number(s, 5, &v.UnparsedLines)
	number(s, 6, &v.CutStacks)
}

func (s *section) note(v *sourceNote, t *Tables) {
	s.sourceID(0, &v.source, t)
	number(s, 1, &v.Topic)
	s.text(2, &v.Text)
}

func (s *section) fieldKey(v *fieldKey) {
	s.text(0, &v.name)
	number(s, 1, &v.kind)
}

// define decodes one record into t. Stacks and rows do not come here.
func (s *section) define(t *Tables, extension Extension) {
	switch s.tag {
	case sourceSection:
		v := Source{Extension: extension}
		s.source(&v)
		if s.version == version1 {
			v.Traits = version1Traits[v.Format]
		}
		t.appendSource(v)
	case threadSection:
		v := Thread{Extension: extension}
		s.thread(&v, t)
		t.appendThread(v)
	case eventSection:
		v := Event{Extension: extension}
		s.event(&v)
		t.appendEvent(v)
	case objectSection:
		v := Object{Extension: extension}
		s.object(&v)
		t.appendObject(v)
	case mappingSection:
		v := Mapping{Extension: extension}
		s.mapping(&v, t)
		t.appendMapping(v)
	case functionSection:
		v := Function{Extension: extension}
		s.function(&v)
		t.appendFunction(v)
	case frameSection:
		// Its lines are decoded where they will stay, if there is room.
		v := Frame{Lines: t.lines[len(t.lines):], Extension: extension}
		s.frame(&v, t)
		t.appendFrame(&v)
	case labelsSection:
		var v []Label
		s.labels(&v)
		t.appendLabels(v)
	case fieldSection:
		var v fieldKey
		s.fieldKey(&v)
		t.appendFieldKey(v)
	case accountSection:
		var v sourceAccount
		s.account(&v, t)
		t.sources.addAccount(v.source, v.Account)
	case noteSection:
		var v sourceNote
		s.note(&v, t)
		t.addNote(v.source, v.Note)
	default:
		t.appendLater(s.tag, extension)
	}
}

// encode encodes the definition with an ID, and returns its extension.
func (s *section) encode(t *Tables, id int) Extension {
	switch s.tag {
	case sourceSection:
		v := t.Source(SourceID(id))
		s.source(&v)
		return v.Extension
	case threadSection:
		s.thread(&t.threads[id], t)
		return t.threads[id].Extension
	case eventSection:
		s.event(&t.events[id])
		return t.events[id].Extension
	case objectSection:
		s.object(&t.objects[id])
		return t.objects[id].Extension
	case mappingSection:
		s.mapping(&t.mappings[id], t)
		return t.mappings[id].Extension
	case functionSection:
		s.function(&t.functions[id])
		return t.functions[id].Extension
	case frameSection:
		v := t.Frame(FrameID(id))
		s.frame(&v, t)
		return v.Extension
	case labelsSection:
		s.labels(&t.labels[id])
	default:
		s.fieldKey(&t.fieldKeys[id])
	}
	return ""
}
