// Package callpath turns stacks into paths of names, for the formats that show
// call stacks or trees.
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

// Site is one function's part in a frame: a frame with inlined calls has several.
type Site struct {
	Function wire.Function // with no Name if the frame is nameless
	Line     uint32
	Inlined  bool
	Object   wire.Object
	Mode     wire.Mode
	Address  wire.Opt[uint64]
	Offset   wire.Opt[uint64]
}

// AppendSites appends the sites of a frame, innermost first. There is at least one.
func AppendSites(sites []Site, t *wire.Tables, id wire.FrameID) []Site {
	f := t.Frame(id)
	site := Site{Object: t.MappedObject(f.Mapping), Mode: f.Mode, Address: f.Address, Offset: f.Offset}
	if len(f.Lines) == 0 {
		return append(sites, site)
	}
	for i, l := range f.Lines {
		site.Function, site.Line, site.Inlined = t.Function(l.Function), l.Line, i < len(f.Lines)-1
		sites = append(sites, site)
	}
	return sites
}

// ObjectName returns the base name of the site's object, or [Unknown].
func (s *Site) ObjectName() string {
	if s.Object.Path == "" {
		return Unknown
	}
	if strings.HasPrefix(s.Object.Path, "[") {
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

// InKernel reports whether the site is in a kernel, the host's or a guest's.
func (s *Site) InKernel() bool { return s.Level() == "[k]" || s.Level() == "[g]" }

// Level returns perf's mark for the privilege level: [k] kernel, [.] user,
// [H] hypervisor, [g] guest kernel, [u] guest user.
func (s *Site) Level() string {
	switch {
	case s.Mode == wire.ModeHypervisor:
		return "[H]"
	case s.Mode == wire.ModeGuestKernel:
		return "[g]"
	case s.Mode == wire.ModeGuestUser:
		return "[u]"
	case s.Mode == wire.ModeKernel,
		s.Mode == wire.ModeUnknown && (s.Object.Kind == wire.ObjectKernel || s.Object.Kind == wire.ObjectModule):
		return "[k]"
	}
	return "[.]"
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
