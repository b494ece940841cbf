package firefox

import (
	"bufio"
	"fmt"

	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// category is a place in the list of meta.categories.
type category uint8

const (
	otherCategory category = iota
	userCategory
	kernelCategory
	jitCategory
	runtimeCategory
	waitingCategory
)

// The viewer needs a grey one, for what has no other.
const categories = `[
{"name":"Other","color":"grey","subcategories":["Other"]},
{"name":"User","color":"yellow","subcategories":["Other"]},
{"name":"Kernel","color":"orange","subcategories":["Other"]},
{"name":"JIT","color":"green","subcategories":["Other"]},
{"name":"Runtime","color":"purple","subcategories":["Other"]},
{"name":"Waiting","color":"lightblue","subcategories":["Other"]}]`

func categoryOf(s *callpath.Site) category {
	switch {
	case s.Kind == wire.FrameIdle:
		return waitingCategory
	case s.Kind == wire.FrameRuntime:
		return runtimeCategory
	case s.InKernel():
		return kernelCategory
	case s.InJIT():
		return jitCategory
	}
	return userCategory
}

// shared holds the tables of all threads. The viewer merges calls by their functions, so each of those is
// listed once. Frames and stacks are listed again in each generation, which changes no figure.
type shared struct {
	in *wire.Tables

	strings, sources, resources, functions, frames, stacks *table

	stringRows, sourceRows, resourceRows, functionRows spill.Digests
	room                                               spill.Bytes // for each of those

	sites            []callpath.Site
	running, waiting *wire.StackCache[stackIndex]
	unknown          stackIndex // of samples that have none
}

// stackIndex is a row of the table of stacks, or noStack.
type stackIndex int32

const noStack stackIndex = -1

func (i stackIndex) value() value {
	if i == noStack {
		return null
	}
	return number(i)
}

func newShared(in *wire.Tables, memory spill.Bytes) *shared {
	s := &shared{
		in: in, room: memory, unknown: noStack,
		strings:   newTable("strings"),
		sources:   newTable("uuid", "filename"),
		resources: newTable("lib", "name", "host", "type"),
		functions: newTable("name", "isJS", "relevantForJS", "resource", "source", "lineNumber", "columnNumber"),
		frames: newTable("address", "inlineDepth", "category", "subcategory", "func",
			"nativeSymbol", "innerWindowID", "line", "column"),
		stacks: newTable("frame", "prefix"),
	}
	s.running, s.waiting = s.newStacks(false), s.newStacks(true)
	return s
}

func (s *shared) close() {
	for _, t := range []*table{s.strings, s.sources, s.resources, s.functions, s.frames, s.stacks} {
		t.close()
	}
}

// newStacks returns the stacks of running threads, or those of waiting ones, whose frames all have that category.
func (s *shared) newStacks(waiting bool) *wire.StackCache[stackIndex] {
	type span struct{ first, count int32 }
	frames := wire.NewCache(s.in, func(id wire.FrameID) span {
		first := s.frames.length
		s.addFrames(id, waiting)
		return span{int32(first), int32(s.frames.length - first)}
	})
	return wire.NewStackCache(s.in, noStack, func(stack stackIndex, frame wire.FrameID) stackIndex {
		added := frames.Get(frame)
		for i := range added.count {
			stack = stackIndex(s.stacks.add(number(added.first+i), stack.value()))
		}
		return stack
	})
}

// stackOf gives a sample that has no stack one nameless frame, as the viewer would leave it out of its totals.
func (s *shared) stackOf(id wire.StackID, waiting bool) stackIndex {
	if id == 0 {
		if s.unknown == noStack {
			s.addFrames(0, false)
			s.unknown = stackIndex(s.stacks.add(number(s.frames.length-1), null))
		}
		return s.unknown
	}
	if waiting {
		return s.waiting.Get(id)
	}
	return s.running.Get(id)
}

// addFrames adds a row for each function of a frame, from the outermost.
func (s *shared) addFrames(id wire.FrameID, waiting bool) {
	s.sites = callpath.AppendSites(s.sites[:0], s.in, id)
	for depth := range s.sites {
		site := &s.sites[len(s.sites)-1-depth]
		kind, line := categoryOf(site), null
		if waiting {
			kind = waitingCategory
		}
		if site.Line != 0 {
			line = number(site.Line)
		}
		s.frames.add("-1", number(depth), number(kind), "0", s.functionOf(site), null, "0", line, null)
	}
}

func (s *shared) functionOf(site *callpath.Site) value {
	name, source, resource := site.Name(), s.sourceOf(site.Function.File), s.resourceOf(site.ObjectName())
	return intern(s.functions, &s.functionRows, string(source+","+resource+",")+name, func() {
		s.functions.add(number(s.strings.add(text(name))), "false", "false", resource, source, null, null)
	})
}

func (s *shared) sourceOf(file string) value {
	if file == "" {
		return null
	}
	return intern(s.sources, &s.sourceRows, file, func() { s.sources.add(null, s.stringOf(file)) })
}

func (s *shared) resourceOf(object string) value {
	const unknownKind = "0" // a library would need an ID by which symbols can be fetched
	return intern(s.resources, &s.resourceRows, object, func() {
		s.resources.add(null, s.stringOf(object), null, unknownKind)
	})
}

func (s *shared) stringOf(v string) value {
	return intern(s.strings, &s.stringRows, v, func() { s.strings.add(text(v)) })
}

// intern returns the row of t for a key. If there is none yet, add must append it.
func intern(t *table, rows *spill.Digests, key string, add func()) value {
	row, isNew := rows.Intern([]byte(key), uint32(t.length))
	if isNew {
		add()
	}
	return number(row)
}

func (s *shared) checkRoom() error {
	if !s.functionRows.Outgrows(s.room) && !s.stringRows.Outgrows(s.room) {
		return nil
	}
	return fmt.Errorf("a Firefox profile lists every function, and more than %d do not fit in memory; raise --memory",
		s.functions.length)
}

func (s *shared) write(out *bufio.Writer) error {
	out.WriteString(`{"nativeSymbols":{"length":0,"libIndex":[],"address":[],"name":[],"functionSize":[]}`)
	for _, member := range []struct {
		name string
		*table
	}{
		{"sources", s.sources}, {"resourceTable", s.resources}, {"funcTable", s.functions},
		{"frameTable", s.frames}, {"stackTable", s.stacks},
	} {
		fmt.Fprintf(out, ",\n%q:", member.name)
		if err := member.write(out, ""); err != nil {
			return err
		}
	}
	out.WriteString(",\n\"stringArray\":")
	s.strings.writeColumn(out, 0)
	out.WriteByte('}')
	return s.strings.err
}
