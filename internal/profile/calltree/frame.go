package calltree

import (
	"strings"

	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/profile/callpath"
)

// Kind tells what a frame stands for.
type Kind uint8

// The kinds.
const (
	User Kind = iota
	Kernel
	JIT
	Nameless // user code with no symbol
	Thread   // not code: the root, or what --root adds
)

func (k Kind) String() string { return [...]string{"user", "kernel", "JIT", "no symbol", "process"}[k] }

// Frame is what a node shows. In a [Tree] its strings are printable: control
// characters and bytes that are not UTF-8 have become escapes.
type Frame struct {
	Name    string
	Object  string // a base name, or empty
	Kind    Kind
	Inlined bool
}

// Root returns the frame at the root of every tree.
func Root() *Frame { return &Frame{Name: "all", Kind: Thread} }

// FrameOf returns the frame for a site.
func FrameOf(s *callpath.Site) Frame {
	f := Frame{Name: s.Name()}
	f.Inlined = s.Inlined
	if s.Object.Path != "" {
		f.Object = s.ObjectName()
	}
	switch {
	case s.InKernel():
		f.Kind = Kernel
	case s.InJIT():
		f.Kind = JIT
	case s.Function.Name == "":
		f.Kind = Nameless
	}
	return f
}

// In the paths of a Tally, a frame is a key: its name, a NUL, its object, its
// kind and, if it is inlined, inlinedMark. A key without that names a function.
const (
	inlinedMark = "i"
	// These, which are no frame's keys, end a path whose cost is a Base, and one whose cost is Waiting.
	baseMark = ""
	waitMark = "w"
)

func (f Frame) key() string {
	key := f.Name + "\x00" + strings.ReplaceAll(f.Object, "\x00", `\x00`) + string(rune(f.Kind))
	if f.Inlined {
		key += inlinedMark
	}
	return key
}

func functionKey(key string) string { return strings.TrimSuffix(key, inlinedMark) }

func kindOf(function string) Kind { return Kind(function[len(function)-1]) }

func parseKey(key string) *Frame {
	function := functionKey(key)
	text := function[:len(function)-1]
	cut := strings.LastIndexByte(text, 0)
	name, object := safetext.Line(text[:cut]), safetext.Line(text[cut+1:])
	return &Frame{Name: name, Object: object, Kind: kindOf(function), Inlined: function != key}
}
