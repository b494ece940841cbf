package speedscope

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/profpipe/profpipe/internal/format/framemark"
	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/wire"
)

// The schema has no place for a thread or its state, so exporters put them in names. This file knows their ways.

// role tells what a frame of the file stands for.
type role uint8

const (
	isCode     role = iota
	isThread        // above the real root, it names the process or the thread
	isState         // below the real leaf, it says what the thread was doing
	isSelfMark      // below the real leaf, it says nothing
)

// threadNames matches the names of profiles and pseudo-frames that tell a process or a thread.
var threadNames = sync.OnceValue(func() []*regexp.Regexp {
	const pid, tid, comm = `(?P<pid>\d+)`, `(?P<tid>\d+|0x[0-9A-Fa-f]+)`, `(?P<comm>.*)`
	var patterns []*regexp.Regexp
	for _, pattern := range []string{
		// py-spy
		`(?:Process ` + pid + ` )?Thread ` + tid + `(?: "` + comm + `")?`,
		`process ` + pid + `:".*"`,
		`thread \(` + tid + `\)(?:: ` + comm + `)?`,
		// rbspy
		`rbspy profile - pid ` + pid,
		// dotnet-trace
		`Process(?:32|64)? .*?\(` + pid + `\)(?: Args:.*)?`,
		`Thread \(` + tid + `\)(?: CPU=\S+)?(?: \(` + comm + `\))?`,
		`Threads|\(Non-Activities\)`,
		// profpipe
		`(?:` + comm + ` )?pid: ` + pid + `(?: tid: ` + tid + `)?`,
		`(?:` + comm + ` )?tid: ` + tid,
	} {
		patterns = append(patterns, regexp.MustCompile(`^(?s:`+pattern+`)$`))
	}
	return patterns
})

// parseThread returns what a name tells of a thread, if it is in one of the known forms.
func parseThread(name string) (t wire.Thread, ok bool) {
	for _, pattern := range threadNames() {
		groups := pattern.FindStringSubmatch(name)
		for i, text := range groups {
			switch pattern.SubexpNames()[i] {
			case "pid":
				t.PID = parseID(text)
			case "tid":
				t.TID = parseID(text)
			case "comm":
				t.Comm = wire.Opt[string]{Value: text, Known: text != ""}
			}
		}
		if groups != nil {
			return t, true
		}
	}
	return t, false
}

// parseID leaves out a number that is too large for an ID, such as the address by which Python knows a thread.
func parseID(text string) wire.Opt[wire.PID] {
	id, err := strconv.ParseInt(text, 0, 32)
	if err != nil {
		return wire.Opt[wire.PID]{}
	}
	return wire.Some(wire.PID(id))
}

func (d *document) isOurs() bool { return d.exporter == "profpipe" }

// threadOf returns the thread that a profile's name tells of. A file's only profile may just have a title.
func (d *document) threadOf(p *fileProfile) wire.Thread {
	thread, ok := parseThread(p.name)
	isTitle := p.name == "" || p.name == d.name || len(d.profiles) == 1 && !d.isOurs()
	if !ok && !isTitle {
		thread.Comm = wire.Some(p.name)
	}
	return thread
}

// meaning is what a frame of the file adds to a row.
type meaning struct {
	role   role
	frame  wire.FrameID
	labels wire.LabelsID
	thread *wire.Thread
}

func (d *document) meaningOf(f *fileFrame, out *wire.Writer) meaning {
	switch f.name {
	case "[self]": // pyinstrument
		return meaning{role: isSelfMark}
	case "CPU_TIME", "UNMANAGED_CODE_TIME", "BLOCKED_TIME": // dotnet-trace
		state := strings.ToLower(strings.TrimSuffix(f.name, "_TIME"))
		return meaning{role: isState, labels: out.AddLabels([]wire.Label{{Key: "state", Text: state}})}
	}
	if f.file == "" && !d.isOurs() && strings.ContainsAny(f.name[:min(len(f.name), 1)], "PpTt(") {
		if thread, ok := parseThread(f.name); ok {
			return meaning{role: isThread, thread: &thread}
		}
	}
	return meaning{frame: d.define(f, out)}
}

func (d *document) define(f *fileFrame, out *wire.Writer) wire.FrameID {
	if f.file == "" && f.line == 0 && !d.isOurs() {
		marked := framemark.Parse(f.name) // the file was made from folded stacks
		return marked.Define(out)
	}
	// A script is the object of its functions, which keeps apart those of one name in several files.
	object := wire.Object{Path: f.file}
	function := wire.Function{Name: f.name, File: f.file}
	var frame wire.Frame
	switch {
	case d.isOurs():
		function.File = ""
		if f.name == "??? ("+f.file+")" || f.name == "??? ("+callpath.Unknown+")" {
			function.Name = ""
		}
		if f.file == wire.KernelPath {
			object.Kind, frame.Mode = wire.ObjectKernel, wire.ModeKernel
		}
	case strings.HasSuffix(f.file, ".py") || strings.HasSuffix(f.file, ".rb") || strings.HasPrefix(f.file, "<frozen "):
		frame.Kind = wire.FrameInterpreted
	}
	frame.Mapping = out.AddMapping(wire.Mapping{Object: out.AddObject(object)})
	id := out.AddFunction(function)
	if id != 0 {
		frame.Lines = []wire.Line{{Function: id, Line: f.line, Column: f.column}}
	}
	return out.AddFrame(frame)
}
