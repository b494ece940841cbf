package waits

import (
	"slices"

	"github.com/profpipe/profpipe/wire"
)

// place is where a thread was seen: the parts of a row that a derived row repeats. A wait may last longer than
// the stream's IDs, so beside them a place has the definitions themselves, which it shares with other places.
type place struct {
	thread wire.ThreadID
	stack  wire.StackID
	labels wire.LabelsID
	cpu    wire.Opt[uint32]
	cut    bool

	generation uint32 // of the IDs
	keptThread *wire.Thread
	keptStack  *keptCall
	keptLabels *[]wire.Label
}

func (p *place) known() bool { return p.keptThread != nil }

func (p *place) hasCallers() bool { return p.keptStack != nil && p.keptStack.callers != nil }

type keptCall struct {
	frame   *keptFrame
	callers *keptCall
}

type keptFrame struct {
	wire.Frame
	mapping   *keptMapping
	functions []*wire.Function // of each line
}

type keptMapping struct {
	wire.Mapping
	object wire.Object
}

// keeper makes places. It copies each definition once in a generation, and a copy lives as long as some place has it.
type keeper struct {
	out        *wire.Writer
	generation uint32
	cancel     func()

	threads   *wire.Cache[wire.ThreadID, *wire.Thread]
	labels    *wire.Cache[wire.LabelsID, *[]wire.Label]
	mappings  *wire.Cache[wire.MappingID, *keptMapping]
	functions *wire.Cache[wire.FunctionID, *wire.Function]
	frames    *wire.Cache[wire.FrameID, *keptFrame]
	stacks    *wire.StackCache[*keptCall]
}

func newKeeper(out *wire.Writer) *keeper {
	t := out.Tables()
	k := &keeper{out: out}
	k.cancel = t.OnReset(func() { k.generation++ })
	k.threads = wire.NewCache(t, func(id wire.ThreadID) *wire.Thread { return new(t.Thread(id)) })
	k.labels = wire.NewCache(t, func(id wire.LabelsID) *[]wire.Label { return new(slices.Clone(t.Labels(id))) })
	k.functions = wire.NewCache(t, func(id wire.FunctionID) *wire.Function { return new(t.Function(id)) })
	k.mappings = wire.NewCache(t, func(id wire.MappingID) *keptMapping {
		return &keptMapping{t.Mapping(id), t.MappedObject(id)}
	})
	k.frames = wire.NewCache(t, k.keepFrame)
	k.stacks = wire.NewStackCache(t, nil, func(callers *keptCall, frame wire.FrameID) *keptCall {
		return &keptCall{k.frames.Get(frame), callers}
	})
	return k
}

func (k *keeper) keepFrame(id wire.FrameID) *keptFrame {
	f := &keptFrame{Frame: k.out.Tables().Frame(id)}
	f.Lines = slices.Clone(f.Lines)
	f.mapping = k.mappings.Get(f.Mapping)
	for _, line := range f.Lines {
		f.functions = append(f.functions, k.functions.Get(line.Function))
	}
	return f
}

// placeOf returns the place of a row, with the given stack.
func (k *keeper) placeOf(row *wire.Sample, stack wire.StackID) place {
	return place{
		thread: row.Thread, stack: stack, labels: row.Labels, cpu: row.CPU, cut: row.Cut, generation: k.generation,
		keptThread: k.threads.Get(row.Thread), keptStack: k.stacks.Get(stack), keptLabels: k.labels.Get(row.Labels),
	}
}

// renew gives a place IDs of the present generation.
func (k *keeper) renew(p *place) {
	if p.generation == k.generation {
		return
	}
	var frames []wire.FrameID
	for call := p.keptStack; call != nil; call = call.callers {
		frames = append(frames, k.define(call.frame))
	}
	p.thread = k.out.AddThread(*p.keptThread)
	p.labels = k.out.AddLabels(*p.keptLabels)
	p.stack = k.out.AddStack(frames)
	p.generation = k.generation
}

func (k *keeper) define(f *keptFrame) wire.FrameID {
	f.mapping.Object = k.out.AddObject(f.mapping.object)
	f.Mapping = k.out.AddMapping(f.mapping.Mapping)
	for i, function := range f.functions {
		f.Lines[i].Function = k.out.AddFunction(*function)
	}
	return k.out.AddFrame(f.Frame)
}
