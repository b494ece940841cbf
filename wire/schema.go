package wire

import "slices"

// This file states the columns of every section; docs/stream-format.md lists
// them under the same numbers. A value marked unknown is left out of its column.

// sectionTag names a section. Within a block, sections come in this order, so
// each refers only to what is already defined.
type sectionTag uint8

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
	sectionCount
)

// schema gives each section's name and its number of columns.
var schema = [sectionCount]struct {
	name    string
	columns column
}{
	{"source", 12}, {"thread", 8}, {"event", 5}, {"object", 8}, {"mapping", 4}, {"function", 7},
	{"frame", 11}, {"stack", 4}, {"labels", 6}, {"account", 7}, {"row", 21}, {"note", 3},
}

func optionalSigned[T ~int32 | ~int64](s *section, c column, v *Opt[T]) {
	if v.Known {
		signed(s, c, &v.Value)
	}
}

func optionalNumber[T unsigned](s *section, c column, v *Opt[T]) {
	if v.Known {
		number(s, c, &v.Value)
	}
}

func (s *section) sourceRecord(v *Source) {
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
	s.source(1, &v.Source, t)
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
	bounded(s, 0, &v.Kind, uint64(ObjectJIT))
	s.text(1, &v.Path)
	s.text(2, &v.BuildID)
	s.text(3, &v.Anchor)
	s.flags(4, &v.Displaced)
	number(s, 5, &v.File.Device)
	number(s, 6, &v.File.Inode)
	number(s, 7, &v.File.Generation)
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
	bounded(s, 1, &v.Mode, uint64(ModeGuestKernel))
	reference(s, 2, &v.Mapping, len(t.mappings))
	optionalNumber(s, 3, &v.Offset)
	if v.Address.Known && s.err == nil {
		// The mapping nearly always implies the address, which then costs nothing.
		m := &t.mappings[v.Mapping]
		implied := v.Offset.Value - m.Offset + m.Start
		difference := int64(v.Address.Value - implied)
		signed(s, 4, &difference)
		v.Address.Value = implied + uint64(difference)
	}
	length(s, 5, &v.Lines)
	for i := range v.Lines {
		l := &v.Lines[i]
		reference(s, 6, &l.Function, len(t.functions))
		number(s, 7, &l.Line)
		number(s, 8, &l.Column)
		number(s, 9, &l.Discriminator)
	}
}

// stackRecord is a stack as its own frames on top of the root end of an earlier stack.
type stackRecord struct {
	distance uint32    // back to that stack, in IDs; 0 for none
	shared   uint16    // frames taken from it
	own      []FrameID // leaf first
}

// recentStacks is how far back a writer looks for a stack to build on: far
// enough to find the same thread's last one among those of a few busy CPUs.
const recentStacks = 8

// shortestStackRecord describes stack id with as few frames of its own as it can find.
func shortestStackRecord(t *Tables, id StackID) stackRecord {
	frames := t.Stack(id)
	best := stackRecord{own: frames}
	for distance := StackID(1); distance <= recentStacks && distance < id; distance++ {
		other := t.Stack(id - distance)
		// It can only win if it also matches at the first frame that the best does not share.
		i, j := len(best.own)-1, len(other)-1-int(best.shared)
		if i < 0 || j < 0 || frames[i] != other[j] {
			continue
		}
		for i, j = len(frames)-1, len(other)-1; i >= 0 && j >= 0 && frames[i] == other[j]; j-- {
			i--
		}
		if i+1 < len(best.own) {
			best = stackRecord{uint32(distance), uint16(len(frames) - i - 1), frames[:i+1]}
		}
	}
	return best
}

// stack codes the record of stack id.
func (s *section) stack(v *stackRecord, id StackID, t *Tables) {
	bounded(s, 0, &v.distance, uint64(id-1))
	if v.distance != 0 {
		bounded(s, 1, &v.shared, uint64(len(t.Stack(id-StackID(v.distance)))))
	}
	length(s, 2, &v.own)
	s.frameList(3, v.own, t)
	s.within(2, uint64(len(v.own))+uint64(v.shared), MaxStackDepth)
}

// frames expands the record of stack id, in the memory of v.own.
func (v *stackRecord) frames(id StackID, t *Tables) []FrameID {
	if v.distance == 0 {
		return v.own
	}
	base := t.Stack(id - StackID(v.distance))
	v.own = slices.Grow(v.own, int(v.shared))
	return append(v.own, base[len(base)-int(v.shared):]...)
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
	s.source(1, &v.source, t)
	signed(s, 2, &v.Elapsed)
	number(s, 3, &v.Lost)
	number(s, 4, &v.Skipped)
	number(s, 5, &v.UnparsedLines)
	number(s, 6, &v.CutStacks)
}

func (s *section) row(v *Sample, t *Tables) {
	whole, isWhole := v.Weight.Uint64()
	wide, hasBranches, summary := !isWhole, len(v.Branches) > 0, v.Kind != KindSample
	s.flags(0, &v.CPU.Known, &v.Time.Known, &v.Duration.Known, &v.Count.Known, &wide, &hasBranches, &summary, &v.Cut)
	if summary {
		bounded(s, 1, &v.Kind, uint64(KindRange))
	}
	reference(s, 2, &v.Event, len(t.events))
	reference(s, 3, &v.Thread, len(t.threads))
	reference(s, 4, &v.Stack, len(t.stackEnds)-1)
	reference(s, 5, &v.Labels, len(t.labels))
	optionalNumber(s, 6, &v.CPU)
	if v.Time.Known {
		step := v.Time.Value - s.time
		signed(s, 7, &step)
		s.time += step
		v.Time.Value = s.time
	}
	optionalSigned(s, 8, &v.Duration)
	optionalNumber(s, 9, &v.Count)
	if wide {
		signed(s, 11, &v.Weight.hi)
		number(s, 11, &v.Weight.lo)
	} else {
		number(s, 10, &whole)
		v.Weight = WeightOf(whole)
	}
	if hasBranches {
		s.branches(&v.Branches, t)
	}
	length(s, 16, &v.Fields)
	for i := range v.Fields {
		f := &v.Fields[i]
		text := string(f.Text)
		s.text(17, &f.Name)
		number(s, 18, &f.Type)
		number(s, 19, &f.Number)
		s.text(20, &text)
		if s.decoding {
			f.Text = []byte(text)
		}
	}
	if v.Kind != KindSample && len(v.Branches) != 1 {
		s.fail(errSummaryRow)
	}
}

func (s *section) note(v *sourceNote, t *Tables) {
	s.source(0, &v.source, t)
	number(s, 1, &v.Topic)
	s.text(2, &v.Text)
}
