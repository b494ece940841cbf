package jfr

import (
	"cmp"
	"strings"

	"github.com/profpipe/profpipe/internal/format/jfr/jfrfile"
	"github.com/profpipe/profpipe/wire"
)

// definitions adds the constants of one chunk to the stream, each when a sample first needs it.
type definitions struct {
	chunk   *jfrfile.Chunk
	out     *wire.Writer
	process wire.Thread // what all threads have in common

	threads    *wire.Cache[jfrfile.Index, wire.ThreadID]
	stacks     *wire.Cache[jfrfile.Index, stack]
	methods    *wire.Cache[jfrfile.Index, method]
	frameTypes *wire.Cache[jfrfile.Index, frameType]
	classes    *wire.Cache[jfrfile.Index, wire.LabelsID]
	states     *wire.Cache[jfrfile.Index, state]

	knownFrames frameMemo

	stackType, frameLayout           *jfrfile.Type
	methodField, lineField, howField jfrfile.Field // of a frame
	frames                           []wire.FrameID
}

type stack struct {
	id      wire.StackID
	cut     bool
	unnamed bool // the chunk lacks one of its methods
}

type method struct {
	function wire.FunctionID
	library  wire.MappingID // of C code, which only async-profiler records
}

type frameType struct {
	kind     wire.FrameKind
	isKernel bool
}

// state is what a sampled thread was doing.
type state struct {
	labels wire.LabelsID
	// unset marks async-profiler's CPU samples, where its wall-clock samples are of the same type.
	unset bool
}

func newDefinitions(c *jfrfile.Chunk, out *wire.Writer, process wire.Thread) *definitions {
	d := &definitions{chunk: c, out: out, process: process, stackType: c.Type("jdk.types.StackTrace")}
	d.frameLayout = c.Type("jdk.types.StackFrame")
	d.methodField, d.lineField = d.frameLayout.Field("method"), d.frameLayout.Field("lineNumber")
	d.howField = d.frameLayout.Field("type")
	tables := out.Tables()
	d.threads = wire.NewCache(tables, d.thread)
	d.stacks = wire.NewCache(tables, d.stack)
	d.knownFrames = frameMemo{frames: wire.NewCache(tables, d.frame)}
	d.methods = wire.NewCache(tables, d.method)
	d.frameTypes = wire.NewCache(tables, d.frameType)
	d.classes = wire.NewCache(tables, d.class)
	d.states = wire.NewCache(tables, d.state)
	return d
}

func (d *definitions) thread(index jfrfile.Index) wire.ThreadID {
	r := d.chunk.Constant(d.chunk.Type("java.lang.Thread"), index)
	thread := d.process
	if tid := wire.PID(r.Number(r.Field("osThreadId"))); tid > 0 { // a virtual thread has none
		thread.TID = wire.Some(tid)
	}
	if name := cmp.Or(r.Text("javaName"), r.Text("osName")); name != "" {
		thread.Comm = wire.Some(name)
	}
	return d.out.AddThread(thread)
}

func (d *definitions) stack(index jfrfile.Index) stack {
	r := d.chunk.Constant(d.stackType, index)
	s := stack{cut: r.Number(r.Field("truncated")) != 0}
	d.frames = d.frames[:0]
	for entry := range r.Entries(r.Field("frames")) {
		if len(d.frames) == wire.MaxStackDepth {
			s.cut = true
			break
		}
		f := d.knownFrames.get(entry.Number(d.methodField), entry.Number(d.howField), entry.Number(d.lineField))
		s.unnamed = s.unnamed || f.unnamed
		d.frames = append(d.frames, f.id)
	}
	s.id = d.out.AddStack(d.frames)
	return s
}

func (d *definitions) frame(place framePlace) frame {
	key := d.knownFrames.keys[place]
	m := d.methods.Get(d.frameLayout.Index(d.methodField, key.method))
	how := d.frameTypes.Get(d.frameLayout.Index(d.howField, key.how))
	defined := wire.Frame{Mapping: m.library, Kind: how.kind, Mode: wire.ModeUser}
	if how.isKernel {
		defined.Mode = wire.ModeKernel
		defined.Mapping = d.mapping(wire.Object{Path: wire.KernelPath, Kind: wire.ObjectKernel})
	}
	if m.function != 0 {
		defined.Lines = []wire.Line{{Function: m.function, Line: uint32(max(int32(key.line), 0))}}
	}
	return frame{id: d.out.AddFrame(defined), unnamed: m.function == 0}
}

func (d *definitions) mapping(object wire.Object) wire.MappingID {
	return d.out.AddMapping(wire.Mapping{Object: d.out.AddObject(object)})
}

func (d *definitions) method(index jfrfile.Index) method {
	r := d.chunk.Constant(d.chunk.Type("jdk.types.Method"), index)
	class, name := r.Text("type"), r.Text("name")
	// async-profiler gives C code a descriptor that Java cannot have, and its library for a class.
	// The frame's type would not do: "Native" is also what the JDK calls a Java method that is written in C.
	if class == "" || strings.HasSuffix(r.Text("descriptor"), ")L;") {
		return method{d.out.AddFunction(wire.Function{Name: name}), d.mapping(wire.Object{Path: class})}
	}
	return method{function: d.out.AddFunction(wire.Function{Name: className(class) + "." + name})}
}

func (d *definitions) frameType(index jfrfile.Index) frameType {
	switch d.chunk.Name(d.chunk.Type("jdk.types.FrameType"), index) {
	case "Interpreted":
		return frameType{kind: wire.FrameInterpreted}
	case "C1 compiled":
		return frameType{kind: wire.FrameBaseline}
	case "JIT compiled":
		return frameType{kind: wire.FrameJIT}
	case "Inlined":
		return frameType{kind: wire.FrameInlined}
	case "Kernel":
		return frameType{isKernel: true}
	}
	return frameType{}
}

func (d *definitions) class(index jfrfile.Index) wire.LabelsID {
	return d.label("class", className(d.chunk.Name(d.chunk.Type("java.lang.Class"), index)))
}

func (d *definitions) state(index jfrfile.Index) state {
	name := d.chunk.Name(d.chunk.Type("jdk.types.ThreadState"), index)
	if name == "STATE_DEFAULT" {
		return state{unset: true}
	}
	return state{labels: d.label("state", strings.ToLower(strings.TrimPrefix(name, "STATE_")))}
}

func (d *definitions) label(key, text string) wire.LabelsID {
	if text == "" {
		return 0
	}
	return d.out.AddLabels([]wire.Label{{Key: key, Text: text}})
}

// className spells the JVM's name of a class as Java does: "[Ljava/lang/String;" is java.lang.String[].
func className(internal string) string {
	name := strings.TrimLeft(internal, "[")
	dimensions := len(internal) - len(name)
	if dimensions > 0 {
		name = elementName(name)
	}
	return strings.ReplaceAll(name, "/", ".") + strings.Repeat("[]", dimensions)
}

func elementName(descriptor string) string {
	if i := strings.Index("ZBCSIJFD", descriptor); i >= 0 && len(descriptor) == 1 {
		return [...]string{"boolean", "byte", "char", "short", "int", "long", "float", "double"}[i]
	}
	return strings.TrimSuffix(strings.TrimPrefix(descriptor, "L"), ";")
}
