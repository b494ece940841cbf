package folded

import (
	"bytes"
	"strings"

	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// Write writes one line for each distinct stack, sorted frame by frame.
func (o Options) Write(j *render.Job) error {
	events := cost.NewEvents(j.Query())
	spec := callpath.Spec{Site: func(s *callpath.Site) string {
		name := callpath.FoldedName(s.Name() + s.Function.Suffix)
		if o.Annotate {
			return name + annotation(s)
		}
		return name
	}}
	if j.Root != callpath.RootNone {
		spec.Thread = func(t wire.Thread) string { return callpath.FoldedName(j.Root.Name(t)) }
	}
	paths, err := callpath.Collect(j.Query(), events, spec)
	if err != nil {
		return err
	}
	defer paths.Close()
	group, err := events.One()
	if err != nil {
		return err
	}
	// Neighbouring lines share most of their frames, so only the rest is put together anew.
	var line []byte
	ends := []int{0} // of each frame in line, with its ";"
	return paths.Each(func(path []string, shared int, totals spill.Totals) error {
		if path[0] != group.Key {
			return nil
		}
		ends = ends[:max(shared, 1)]
		line = line[:ends[len(ends)-1]]
		for _, name := range path[len(ends):] {
			line = append(append(line, name...), ';')
			ends = append(ends, len(line))
		}
		text := append(line[:max(len(line)-1, 0)], ' ')
		text = append(j.Measure.Of(totals).Append(text), '\n')
		if isComment(text) {
			text = bytes.Replace(text, []byte("#"), []byte(`\x23`), 1)
		}
		var err error
		if j.Terminal != nil {
			_, err = j.Out.WriteString(safetext.Line(string(text[:len(text)-1])) + "\n")
		} else {
			_, err = j.Out.Write(text)
		}
		if len(line) > 0 {
			line[len(line)-1] = ';'
		}
		return err
	})
}

// isComment reports whether Read would skip a line, as it would that of a thread named "# 1".
func isComment(text []byte) bool {
	if first := text[0]; first != '#' && first != ' ' && first != '\t' {
		return false
	}
	l, _ := parse(text[:len(text)-1])
	return l.ignored
}

const inlinedMark = "_[i]"

// annotation returns the suffix by which FlameGraph colours a frame, unless the frame was read with one.
func annotation(s *callpath.Site) string {
	switch {
	case strings.HasSuffix(s.Function.Suffix, "]"):
		return ""
	case s.Inlined:
		return inlinedMark
	case s.InKernel():
		return "_[k]"
	case s.Object.Kind == wire.ObjectJIT:
		return "_[j]"
	}
	return ""
}
