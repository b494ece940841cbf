// Package callpath turns stacks into paths of names, for the formats that show
// call stacks or trees.
//
// A [Site] is one function's part in a frame, with the names that views give it.
// A [Numberer] numbers sites once for each frame, and [Collect] sums samples by their paths.
package callpath

import (
	"path"
	"strings"
	"unicode"

	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/wire"
)

// Unknown stands for a name or object that is not known.
const Unknown = "[unknown]"

// JITObject stands for the files that name JIT code. Each process has its own, but one function is still one function.
const JITObject = "[JIT]"

// InJITObject reports whether an object is a perf map, or a file that perf inject --jit made for one function.
func InJITObject(o wire.Object) bool {
	return o.Kind == wire.ObjectJIT && o.Path != "" || strings.HasPrefix(path.Base(o.Path), "jitted-")
}

// Site is one function's part in a frame: a frame with inlined calls has several.
type Site struct {
	Function wire.Function // with no Name if the frame is nameless
	Line     uint32
	Inlined  bool
	Object   wire.Object
	Mode     wire.Mode
	Kind     wire.FrameKind
	Address  wire.Opt[uint64]
	Offset   wire.Opt[uint64]
}

// AppendSites appends the sites of a frame, innermost first. There is at least one.
func AppendSites(sites []Site, t *wire.Tables, id wire.FrameID) []Site {
	f := t.Frame(id)
	site := Site{Object: t.MappedObject(f.Mapping), Mode: f.Mode, Kind: f.Kind, Address: f.Address, Offset: f.Offset}
	if len(f.Lines) == 0 {
		return append(sites, site)
	}
	for i, l := range f.Lines {
		site.Function, site.Line = t.Function(l.Function), l.Line
		site.Inlined = i < len(f.Lines)-1 || f.Kind == wire.FrameInlined
		sites = append(sites, site)
	}
	return sites
}

// ObjectName returns the base name of the site's object, or [Unknown]. Named JIT code is all in [JITObject].
func (s *Site) ObjectName() string {
	if s.Function.Name != "" && InJITObject(s.Object) {
		return JITObject
	}
	if s.Object.Path == "" {
		return Unknown
	}
	// A script is its own object, and many share a base name such as __init__.py.
	if strings.HasPrefix(s.Object.Path, "[") || s.Object.Path == s.Function.File {
		return s.Object.Path
	}
	return path.Base(s.Object.Path)
}

// Name returns the function's name or, failing that, the object's in brackets.
func (s *Site) Name() string {
	if s.Function.Name != "" {
		return s.Function.Name
	}
	name := s.ObjectName()
	if strings.HasPrefix(name, "[") && strings.HasSuffix(name, "]") {
		return name
	}
	return "[" + name + "]"
}

// ModeOf returns a frame's privilege level, which its object shows where the input did not give it.
func ModeOf(mode wire.Mode, object wire.Object) wire.Mode {
	switch {
	case mode != wire.ModeUnknown || object == wire.Object{}:
		return mode
	case object.Kind == wire.ObjectKernel || object.Kind == wire.ObjectModule:
		return wire.ModeKernel
	}
	return wire.ModeUser
}

// InKernel reports whether the site is in a kernel, the host's or a guest's, or in a hypervisor.
func (s *Site) InKernel() bool {
	mode := ModeOf(s.Mode, s.Object)
	return mode == wire.ModeKernel || mode == wire.ModeGuestKernel || mode == wire.ModeHypervisor
}

// InJIT reports whether the site is in code that a runtime compiled or interpreted.
func (s *Site) InJIT() bool {
	byKind := s.Kind == wire.FrameJIT || s.Kind == wire.FrameBaseline || s.Kind == wire.FrameInterpreted
	return byKind || s.Object.Kind == wire.ObjectJIT || InJITObject(s.Object)
}

// Level returns perf's mark for the privilege level: [k] kernel, [.] user,
// [H] hypervisor, [g] guest kernel, [u] guest user.
func (s *Site) Level() string {
	switch ModeOf(s.Mode, s.Object) {
	case wire.ModeKernel:
		return "[k]"
	case wire.ModeHypervisor:
		return "[H]"
	case wire.ModeGuestKernel:
		return "[g]"
	case wire.ModeGuestUser:
		return "[u]"
	default:
		return "[.]"
	}
}

// FoldedName returns name as one frame of a folded line: ";" becomes ":", and
// control characters other than tab become escapes.
func FoldedName(name string) string {
	name = strings.ReplaceAll(name, ";", ":")
	if !strings.ContainsFunc(name, func(r rune) bool { return r != '\t' && unicode.IsControl(r) }) {
		return name
	}
	return safetext.Line(name)
}
