package symbolize

import (
	"cmp"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/wire"
)

// summaryLength is the number of objects that the summary names.
const summaryLength = 5

// loss is the frames of one path that lack names for one reason.
type loss struct {
	path    string
	problem object.Problem
}

func (s *Symbolizer) summarize() {
	for _, path := range s.finder.UnusedBinaries() {
		s.log.Warnf("--binary %s was not used: no frame needed it, or the recording has another build ID or, lacking one, another file name", path)
	}
	for _, o := range s.order {
		o.reportDebugInfo()
	}
	s.summarizeNameless()
}

// reportDebugInfo warns of what cost an object lines and inlined frames.
func (o *Object) reportDebugInfo() {
	s, path := o.symbolizer, o.recorded.Path
	if o.contradicted > 0 {
		s.log.Repeatf("%s: the file here has other names than the recording at %s, which got no lines; if it was rebuilt, give the recorded file with --binary FILE",
			path, diag.Count(o.contradicted, "frame"))
	}
	if refusal := o.build.VmlinuxRefusal(); refusal != "" {
		s.log.Repeatf("--vmlinux %s was not used: %s", s.options.Search.Vmlinux, refusal)
	}
	if o.lineless > 0 && o.nameless == 0 && o.dwarfFile == nil && o.recorded.Kind == wire.ObjectUser && perfpath.IsFile(path) && o.build.Binary() == nil {
		if problem := o.build.Problem(); problem.Cause != "" {
			s.log.Repeatf("no lines for %s in %s: %s; %s", diag.Count(o.lineless, "named frame"), path, problem.Cause, problem.Cure)
		}
	}
	if o.dwarfFile == nil {
		return
	}
	d := s.dwarfs[o.dwarfFile]
	damage := o.dwarfFile.Damage
	if damage == nil && d != nil {
		damage = d.Damage
	}
	if damage != nil {
		s.log.Repeatf("%s is damaged, so some lines and inlined frames are missing: %v", o.dwarfFile.Path, damage)
	}
	if d != nil && d.MissingSplit != "" {
		s.log.Repeatf("%s: some inlined frames are missing, as split DWARF keeps them in %s, which is missing or "+
			"from another build; put the .dwp file beside the binary, or give the folder with --debug-dir DIR",
			path, d.MissingSplit)
	}
}

// isOrdinaryLoss reports whether the object is one of the system's stripped
// libraries, and was hardly sampled. Nearly every recording has a few such frames,
// below main if nowhere else, and a warning that always comes is never read.
func (o *Object) isOrdinaryLoss() bool {
	const fewFrames = 50
	path := strings.TrimPrefix(o.recorded.Path, "/usr")
	return o.nameless < fewFrames && strings.HasPrefix(path, "/lib") && o.build.Problem().Cause == object.Stripped
}

func (s *Symbolizer) summarizeNameless() {
	var losses []loss
	var total uint64
	frames := map[loss]uint64{}
	add := func(o *Object, count uint64, problem object.Problem) {
		l := loss{cmp.Or(o.recorded.Path, "[unknown]"), problem}
		if count == 0 || problem.Cause == "" || s.Pipeline.wasReported(l) {
			return
		}
		if frames[l] == 0 {
			losses = append(losses, l)
			s.Pipeline.markReported(l)
		}
		frames[l] += count
		total += count
	}
	for _, o := range s.order {
		if o.nameless > 0 && !o.isOrdinaryLoss() {
			add(o, o.nameless, o.build.Problem())
		}
		add(o, o.unplaced, object.Problem{
			Cause: "the recording does not say where it was loaded",
			Cure:  "read perf.data itself, or text from perf script --show-mmap-events",
		})
	}
	if total == 0 {
		return
	}
	s.log.Warnf("no name for %s:", diag.Count(total, "frame"))
	slices.SortStableFunc(losses, func(a, b loss) int { return cmp.Compare(frames[b], frames[a]) })
	for i, l := range losses {
		if i == summaryLength {
			s.log.Notef("  %d in %s; prof-write --format info lists them", total, diag.Count(len(losses)-i, "other object"))
			break
		}
		s.log.Notef("  %d in %s: %s; %s", frames[l], l.path, l.problem.Cause, l.problem.Cure)
		total -= frames[l]
	}
}
