// Package framemark takes apart a frame that a profiler wrote as one piece of
// text, such as "Store.lookup_[j]", "vfs_read+0x1c" or "load (app.py:42)".
//
// What follows the name says how or where the function ran at that moment. Left
// in the name, it would split one function into many rows. [Parse] finds these
// marks, and [Frame.Define] puts them where the stream keeps such things.
package framemark

import (
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/wire"
)

// unknownName is what profilers write for a frame with no name.
const unknownName = "[unknown]"

// Frame is the text of a frame, taken apart. Name and Suffix together are that text.
type Frame struct {
	Name, Suffix string
	File         string
	Line         uint32
	Kind         wire.FrameKind
	Mode         wire.Mode
	// Managed is set for code that a virtual machine runs, in whichever tier.
	Managed bool
}

// Parse takes the marks off the text of a frame. It never leaves the name empty, unless the text is.
func Parse(text string) Frame {
	f := Frame{Name: text}
	for f.cutAnnotation() {
	}
	if !f.cutParenthesisedPlace() && !f.cutTrailingPlace() {
		f.cutOffset()
	}
	f.Suffix = text[len(f.Name):]
	return f
}

// InlinedIn gives an inlined frame what its mark leaves out: it is in the same code as its caller.
func (f *Frame) InlinedIn(caller wire.Mode, managed bool) {
	if f.Mode == wire.ModeUnknown && !f.Managed {
		f.Mode, f.Managed = caller, managed
	}
}

// Define adds the frame to a stream.
func (f *Frame) Define(out *wire.Writer) wire.FrameID {
	function := wire.Function{Name: f.Name, File: f.File, Suffix: f.Suffix}
	if f.Name == unknownName && f.File == "" {
		function.Name = ""
	}
	// A script is the object of its functions, which keeps apart those of one name in several files.
	object := wire.Object{Path: f.File}
	if f.Managed {
		object.Kind = wire.ObjectJIT
	}
	mapping := out.AddMapping(wire.Mapping{Object: out.AddObject(object)})
	frame := wire.Frame{Kind: f.Kind, Mode: f.Mode, Mapping: mapping}
	id := out.AddFunction(function)
	if id != 0 {
		frame.Lines = []wire.Line{{Function: id, Line: f.Line}}
	}
	return out.AddFrame(frame)
}

// cutAnnotation takes off one of FlameGraph's annotations, such as "_[k]", or async-profiler's digit for a tier.
func (f *Frame) cutAnnotation() bool {
	start := len(f.Name) - len("_[k]")
	if start <= 0 || !strings.HasPrefix(f.Name[start:], "_[") || !strings.HasSuffix(f.Name, "]") {
		return false
	}
	switch f.Name[start+len("_[")] {
	case 'k':
		f.Mode = wire.ModeKernel
	case 'i':
		f.Kind = wire.FrameInlined
	case 'w': // a frame of the thread that woke this one
	case '0':
		f.runIn(wire.FrameInterpreted)
	case '1', '2', '3': // HotSpot's levels of C1
		f.runIn(wire.FrameBaseline)
	case 'j', '4':
		f.runIn(wire.FrameJIT)
	default:
		return false
	}
	f.Name = f.Name[:start]
	return true
}

func (f *Frame) runIn(tier wire.FrameKind) {
	f.Managed = true
	if f.Kind != wire.FrameInlined {
		f.Kind = tier
	}
}

// cutParenthesisedPlace takes off py-spy's " (file:line)", or its " (file)" where the line is not known.
func (f *Frame) cutParenthesisedPlace() bool {
	open := OpeningOfLastParenthesis(f.Name)
	if open < len("f ") || f.Name[open-1] != ' ' {
		return false
	}
	file, line, hasLine := cutLine(f.Name[open+1 : len(f.Name)-1])
	if !isScript(file) && (!hasLine || strings.Trim(file, "0123456789:") == "") {
		return false
	}
	f.Name, f.File, f.Line = f.Name[:open-1], file, line
	return true
}

// cutTrailingPlace takes off rbspy's " - file:line", and the ":line" of Austin and of async-profiler's converter.
func (f *Frame) cutTrailingPlace() bool {
	front, line, hasLine := cutLine(f.Name)
	if !hasLine {
		return false
	}
	name, file, hasDash := strings.Cut(front, " - ")
	script := front[:max(strings.LastIndexByte(front, ':'), 0)]
	isMethod := strings.Contains(front, ".") && !strings.ContainsAny(front, " :")
	switch {
	case hasDash && name != "" && isScript(file):
		f.Name, f.File = name, file
	case isScript(script):
		f.Name, f.File = front, script
	case isMethod && f.Kind != wire.FrameNative:
		f.Name = front
	default:
		return false
	}
	f.Line = line
	return true
}

// cutOffset takes off the distance into the function: "+0x1c", or bpftrace's "+28".
func (f *Frame) cutOffset() {
	plus := strings.LastIndexByte(f.Name, '+')
	if plus <= 0 || plus == len(f.Name)-1 {
		return
	}
	name := f.Name[:plus]
	digits, isHex := strings.CutPrefix(f.Name[plus+1:], "0x")
	base := 16
	if !isHex {
		base = 10
		if strings.HasSuffix(name, "+") && !strings.Contains(name, "operator") {
			return // as in "clang++14"
		}
	}
	digits, _, _ = strings.Cut(digits, "/0x") // the kernel adds the function's size
	if _, err := strconv.ParseUint(digits, base, 64); err == nil && !strings.HasSuffix(name, " ") {
		f.Name = name
	}
}

// cutLine splits "place:12".
func cutLine(text string) (place string, line uint32, ok bool) {
	colon := strings.LastIndexByte(text, ':')
	if colon <= 0 || colon == len(text)-1 || text[colon+1]-'0' > 9 {
		return text, 0, false
	}
	n, err := strconv.ParseUint(text[colon+1:], 10, 32)
	if err != nil {
		return text, 0, false
	}
	return text[:colon], uint32(n), true
}

// isScript reports whether a name is surely that of a Python or Ruby source.
func isScript(file string) bool {
	for _, extension := range [...]string{".py", ".pyx", ".pyw", ".rb"} {
		if strings.HasSuffix(file, extension) {
			return true
		}
	}
	return file == "<string>" || file == "<stdin>" ||
		strings.HasPrefix(file, "<frozen ") && strings.HasSuffix(file, ">")
}

// OpeningOfLastParenthesis returns where the parenthesis that ends text opens, or -1. A path may hold others.
func OpeningOfLastParenthesis[T string | []byte](text T) int {
	if len(text) == 0 || text[len(text)-1] != ')' {
		return -1
	}
	depth := 0
	for i := len(text) - 1; i >= 0; i-- {
		switch text[i] {
		case ')':
			depth++
		case '(':
			depth--
		}
		if depth == 0 {
			return i
		}
	}
	return -1
}
