package output

import (
	"github.com/profpipe/profpipe/internal/compare"
	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/profile/callpath"
)

// writeFolded writes each path with its old and new cost, as FlameGraph's difffolded.pl does.
func writeFolded(j *Job) error {
	names := make([]string, len(j.Functions()))
	for id, f := range j.Functions() {
		names[id] = callpath.FoldedName(f.Name)
		if j.Terminal != nil {
			names[id] = safetext.Line(names[id])
		}
	}
	return j.EachPath(j.Memory, func(p *compare.Path) error {
		for i, id := range p.Functions {
			if i > 0 {
				j.Out.WriteByte(';')
			}
			j.Out.WriteString(names[id])
		}
		_, err := j.Out.WriteString(" " + compare.Decimal(p.Base) + " " + compare.Decimal(p.New) + "\n")
		return err
	})
}
