package symbolize

import (
	"cmp"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/wire"
)

// summaryLength is the number of objects that the summary names.
const summaryLength = 5

func (s *Symbolizer) summarize() {
	for _, path := range s.finder.UnusedBinaries() {
		s.log.Warnf("--binary %s was not used: no frame needed it, or the recording has another build ID or, "+
			"lacking one, another file name", path)
	}
	s.settle()
	s.summarizeNameless()
}

// markUsed must precede whatever adds to the object's counts.
func (o *Object) markUsed() {
	const maxUnsettled = 256
	if o.unsettled {
		return
	}
	s := o.symbolizer
	if len(s.unsettled) == maxUnsettled {
		s.settle()
	}
	o.unsettled = true
	s.unsettled = append(s.unsettled, o)
}

// settle moves the counts of the objects into the summary, so that no object need be kept until the end.
func (s *Symbolizer) settle() {
	for _, o := range s.unsettled {
		o.reportDebugInfo()
		path := cmp.Or(o.recorded.Path, "[unknown]")
		if o.nameless > 0 {
			s.losses.add(loss{path, o.build.Problem()}, o.nameless)
		}
		s.losses.add(loss{path, object.Problem{
			Cause: "the recording does not say where it was loaded",
			Cure:  "read perf.data itself, or text from perf script --header --show-mmap-events",
		}}, o.unplaced)
		o.nameless, o.unplaced, o.lineless, o.contradicted = 0, 0, 0, 0
		o.unsettled = false
	}
	clear(s.unsettled)
	s.unsettled = s.unsettled[:0]
}

// reportDebugInfo warns of what cost an object lines and inlined frames.
func (o *Object) reportDebugInfo() {
	s, path := o.symbolizer, o.recorded.Path
	if o.contradicted > 0 {
		s.log.Repeatf("%s: the file here has other names than the recording at %s, which got no lines; "+
			"if it was rebuilt, give the recorded file with --binary FILE",
			path, diag.Count(o.contradicted, "frame"))
	}
	if refusal := o.build.VmlinuxRefusal(); refusal != "" {
		s.log.Repeatf("--vmlinux %s was not used: %s", s.options.Search.Vmlinux, refusal)
	}
	if o.lineless > 0 && o.nameless == 0 && o.dwarfFile == nil && o.recorded.Kind == wire.ObjectUser &&
		perfpath.IsFile(path) && o.build.Binary() == nil {
		if problem := o.build.Problem(); problem.Cause != "" {
			s.log.Repeatf("no lines for %s in %s: %s; %s", diag.Count(o.lineless, "named frame"), path, problem.Cause,
				problem.Cure)
		}
	}
	if o.dwarfFile == nil || o.warned {
		return
	}
	d := o.dwarfTables
	damage := o.dwarfFile.Damage
	if damage == nil && d != nil {
		damage = d.Damage
	}
	o.warned = damage != nil || d != nil && d.MissingSplit != ""
	if damage != nil {
		s.log.Repeatf("%s is damaged, so some lines and inlined frames are missing: %v", o.dwarfFile.Path, damage)
	}
	if d != nil && d.MissingSplit != "" {
		s.log.Repeatf("%s: some inlined frames are missing, as split DWARF keeps them in %s, which is missing or "+
			"from another build; put the .dwp file beside the binary, or give the folder with --debug-dir DIR",
			path, d.MissingSplit)
	}
}

func (s *Symbolizer) summarizeNameless() {
	var worst []loss
	total := s.losses.forgottenFrames
	for _, l := range s.losses.worstFirst() {
		if !s.losses.isOrdinary(l) && !s.Pipeline.wasReported(l) {
			s.Pipeline.markReported(l)
			worst = append(worst, l)
			total += s.losses.frames[l]
		}
	}
	if total == 0 {
		return
	}
	s.log.Warnf("no name for %s:", diag.Count(total, "frame"))
	shown := worst[:min(len(worst), summaryLength)]
	for _, l := range shown {
		s.log.Notef("  %d in %s: %s; %s", s.losses.frames[l], l.path, l.problem.Cause, l.problem.Cure)
		total -= s.losses.frames[l]
	}
	if others := len(worst) - len(shown) + s.losses.forgotten; others > 0 {
		s.log.Notef("  %d in %s; prof-write --format info lists them", total, diag.Count(others, "other object"))
	}
}
