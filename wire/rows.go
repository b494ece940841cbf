package wire

import (
	"errors"
	"math"
	"slices"
)

// The columns of the row section.
const (
	rowFlags columnTag = iota
	rowKind
	rowEvent
	rowThread
	rowStack
	rowLabels
	rowCPU
	rowTime
	rowDuration
	rowCount
	rowWeight
	rowWideWeight
	rowBranchCount
	rowBranchEnds
	rowBranchFlags
	rowBranchCycles
	rowFieldCount
	rowFieldKeys
	rowFieldNumbers
	rowFieldTexts
	rowColumns
)

// The flags of a row.
const (
	hasCPU = 1 << iota
	hasTime
	hasDuration
	hasCount
	hasWideWeight
	hasBranches
	hasKind
	isCut
	hasFields

	// rareFlags marks what most rows lack, so that one test skips it all.
	rareFlags = hasDuration | hasWideWeight | hasBranches | hasKind | hasFields
)

var errSummaryRow = errors.New("a branch or range row must have exactly one branch")

// rows is the row section of a block, and what its records are coded against.
type rows struct {
	section
	time Nanos // of the last row that had one
	// threadTimes holds the last time of some threads. A timer
	// samples each at a steady rate, so the step from it compresses well.
	threadTimes [256]threadTime
	runEnds     runEnds
}

type threadTime struct {
	thread ThreadID
	time   Nanos
}

// timeBefore returns the time from which a row of the thread stores its step.
func (r *rows) timeBefore(thread ThreadID) Nanos {
	if last := &r.threadTimes[uint8(thread)]; thread != 0 && last.thread == thread && r.version != version1 {
		return last.time
	}
	return r.time
}

func (r *rows) noteTime(thread ThreadID, time Nanos) {
	r.time, r.threadTimes[uint8(thread)] = time, threadTime{thread, time}
}

func (r *rows) startBlock() {
	clear(r.threadTimes[:])
	r.time = 0
	r.runEnds.reset()
}

func flagsOf(v *Sample, isWhole bool) uint64 {
	return bitIf(v.CPU.Known, hasCPU) | bitIf(v.Time.Known, hasTime) | bitIf(v.Duration.Known, hasDuration) |
		bitIf(v.Count.Known, hasCount) | bitIf(!isWhole, hasWideWeight) | bitIf(len(v.Branches) > 0, hasBranches) |
		bitIf(v.Kind != KindSample, hasKind) | bitIf(v.Cut, isCut) | bitIf(len(v.Fields) > 0, hasFields)
}

func bitIf(set bool, bit uint64) uint64 {
	if set {
		return bit
	}
	return 0
}

// encode encodes a row, whose fields have the given keys.
func (r *rows) encode(v *Sample, keys []fieldID, t *Tables) {
	c := (*[rowColumns]column)(r.columns)
	weight, isWhole := v.Weight.Uint64()
	flags := flagsOf(v, isWhole)
	c[rowFlags].put(flags)
	c[rowEvent].putID(uint64(v.Event))
	c[rowThread].putID(uint64(v.Thread))
	c[rowLabels].putID(uint64(v.Labels))
	if stack := uint64(v.Stack); stack == r.runEnds.expected() {
		c[rowStack].put(1)
	} else {
		c[rowStack].put(stack + min(stack, 1))
	}
	r.runEnds.passOver(uint64(v.Stack))
	r.checkIDs(uint64(v.Stack), t)
	if v.CPU.Known {
		c[rowCPU].put(uint64(v.CPU.Value))
	}
	if v.Time.Known {
		c[rowTime].put(zigzag(int64(v.Time.Value - r.timeBefore(v.Thread))))
		r.noteTime(v.Thread, v.Time.Value)
	}
	if v.Count.Known {
		c[rowCount].put(v.Count.Value)
	}
	if isWhole {
		c[rowWeight].put(weight)
	}
	if flags&rareFlags != 0 {
		r.encodeRare(v, flags, keys, t)
	}
}

func (r *rows) encodeRare(v *Sample, flags uint64, keys []fieldID, t *Tables) {
	c := (*[rowColumns]column)(r.columns)
	if flags&hasKind != 0 {
		c[rowKind].put(uint64(v.Kind))
	}
	if flags&hasDuration != 0 {
		c[rowDuration].put(zigzag(int64(v.Duration.Value)))
	}
	if flags&hasWideWeight != 0 {
		c[rowWideWeight].put(zigzag(v.Weight.hi))
		c[rowWideWeight].put(v.Weight.lo)
	}
	if flags&hasBranches != 0 {
		c[rowBranchCount].put(r.within(rowBranchCount, uint64(len(v.Branches)), MaxStackDepth))
	}
	for _, b := range v.Branches {
		c[rowBranchEnds].putID(uint64(b.From))
		c[rowBranchEnds].putID(uint64(b.To))
		c[rowBranchFlags].put(uint64(b.Flags))
		c[rowBranchCycles].put(uint64(b.Cycles))
	}
	r.checkBranches(v, t)
	if flags&hasFields != 0 {
		c[rowFieldCount].put(r.within(rowFieldCount, uint64(len(v.Fields)), MaxStackDepth))
	}
	for i := range v.Fields {
		c[rowFieldKeys].putID(uint64(keys[i]))
		switch field := &v.Fields[i]; {
		case field.Type == FieldSigned:
			c[rowFieldNumbers].put(zigzag(int64(field.Number)))
		case field.Type.HasNumber():
			c[rowFieldNumbers].put(field.Number)
		default:
			putText(&c[rowFieldTexts], field.Text)
		}
	}
}

// decode decodes a row into v, reusing the memory of its lists. flat is set for a stream of version 1.
func (r *rows) decode(v *Sample, flat *flatStacks, t *Tables) {
	c := (*[rowColumns]column)(r.columns)
	flags := c[rowFlags].get()
	if flat != nil {
		flags &= isCut - 1
	}
	*v = Sample{Branches: v.Branches[:0], Fields: v.Fields[:0]}
	v.Cut = flags&isCut != 0
	v.Event = EventID(c[rowEvent].idOf(c[rowEvent].get()))
	v.Thread = ThreadID(c[rowThread].idOf(c[rowThread].get()))
	v.Labels = LabelsID(c[rowLabels].idOf(c[rowLabels].get()))
	var stack uint64
	if flat != nil {
		stack = uint64(flat.stack(&r.section))
	} else {
		stack = r.decodeStack(c[rowStack].getUnpredictable())
	}
	v.Stack = StackID(stack)
	r.checkIDs(stack, t)
	if flags&hasCPU != 0 {
		v.CPU = Some(uint32(r.within(rowCPU, c[rowCPU].get(), math.MaxUint32)))
	}
	if flags&hasTime != 0 {
		v.Time = Some(r.timeBefore(v.Thread) + Nanos(unzigzag(c[rowTime].getUnpredictable())))
		r.noteTime(v.Thread, v.Time.Value)
	}
	if flags&hasCount != 0 {
		v.Count = Some(c[rowCount].get())
	}
	if flags&hasWideWeight == 0 {
		v.Weight = WeightOf(c[rowWeight].getUnpredictable())
	}
	if flags&rareFlags != 0 {
		r.decodeRare(v, flags, t)
	}
	if c[rowFlags].short || c[rowEvent].short || c[rowThread].short || c[rowLabels].short || c[rowStack].short ||
		c[rowCPU].short || c[rowTime].short || c[rowCount].short || c[rowWeight].short {
		r.fail(errShortColumn)
	}
}

func (r *rows) decodeStack(stored uint64) uint64 {
	stack := stored - min(stored, 1)
	if stored == 1 {
		stack = r.runEnds.expected()
	}
	r.runEnds.passOver(stack)
	return stack
}

func (r *rows) decodeRare(v *Sample, flags uint64, t *Tables) {
	c := (*[rowColumns]column)(r.columns)
	if flags&hasKind != 0 {
		v.Kind = RowKind(r.within(rowKind, c[rowKind].get(), math.MaxUint8))
	}
	if flags&hasDuration != 0 {
		v.Duration = Some(Nanos(unzigzag(c[rowDuration].get())))
	}
	if flags&hasWideWeight != 0 {
		v.Weight.hi = unzigzag(c[rowWideWeight].get())
		v.Weight.lo = c[rowWideWeight].get()
	}
	if flags&hasBranches != 0 {
		r.decodeBranches(v)
	}
	r.checkBranches(v, t)
	if flags&hasFields != 0 {
		r.decodeFields(v, t)
	}
	r.err = r.failure()
}

func (r *rows) decodeBranches(v *Sample) {
	c := (*[rowColumns]column)(r.columns)
	count := r.list(rowBranchCount, c[rowBranchCount].get())
	v.Branches = slices.Grow(v.Branches, count)[:count]
	ends := &c[rowBranchEnds]
	for i := range v.Branches {
		b := &v.Branches[i]
		b.From = FrameID(ends.idOf(ends.getUnpredictable()))
		b.To = FrameID(ends.idOf(ends.getUnpredictable()))
		b.Flags = BranchFlags(r.within(rowBranchFlags, c[rowBranchFlags].get(), math.MaxUint8))
		b.Cycles = uint16(r.within(rowBranchCycles, c[rowBranchCycles].get(), math.MaxUint16))
	}
}

func (r *rows) decodeFields(v *Sample, t *Tables) {
	c := (*[rowColumns]column)(r.columns)
	keys := &c[rowFieldKeys]
	for range r.list(rowFieldCount, c[rowFieldCount].get()) {
		key := t.fieldKeys[r.within(rowFieldKeys, keys.idOf(keys.get()), uint64(len(t.fieldKeys)-1))]
		v.Fields = append(v.Fields, Field{})
		field := &v.Fields[len(v.Fields)-1]
		field.Name, field.Type = key.name, key.kind
		switch {
		case field.Type == FieldSigned:
			field.Number = uint64(unzigzag(c[rowFieldNumbers].get()))
		case field.Type.HasNumber():
			field.Number = c[rowFieldNumbers].get()
		default:
			field.Text = c[rowFieldTexts].getText()
		}
	}
}

// checkIDs fails if a row so far has had an ID that is not defined.
func (r *rows) checkIDs(stack uint64, t *Tables) {
	c := (*[rowColumns]column)(r.columns)
	r.within(rowEvent, c[rowEvent].highest, uint64(len(t.events)-1))
	r.within(rowThread, c[rowThread].highest, uint64(len(t.threads)-1))
	r.within(rowLabels, c[rowLabels].highest, uint64(len(t.labels)-1))
	r.within(rowStack, stack, uint64(t.Stacks()))
}

func (r *rows) checkBranches(v *Sample, t *Tables) {
	r.within(rowBranchEnds, r.columns[rowBranchEnds].highest, uint64(len(t.frames)-1))
	if (v.Kind == KindBranch || v.Kind == KindRange) && len(v.Branches) != 1 {
		r.fail(errSummaryRow)
	}
}
