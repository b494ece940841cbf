package perfdata

import (
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/perfdata/perffile"
	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/internal/machine/process"
	"github.com/profpipe/profpipe/wire"
)

// replay acts on the records of one recording, in the order of their times.
type replay struct {
	*ingest.Job
	recording *perffile.Recording
	machine   *process.Machine
	evidence  evidence
	tally     tally
	deferred  deferred
	details   *details
	switching switching
	// rows is nil until the first sample, by which time a pipe has delivered the header.
	rows   *rowWriter
	sample perffile.Sample
}

func newReplay(j *ingest.Job, recording *perffile.Recording) *replay {
	r := &replay{Job: j, recording: recording, machine: process.NewMachine(), details: newDetails(j.Out, recording)}
	r.tally = tally{job: j, recording: recording}
	r.evidence.Recording = recording
	r.deferred = deferred{replay: r, budget: j.Memory / 8}
	return r
}

func (r *replay) apply(rec *perffile.Record, event *perffile.Event) (err error) {
	var whole bool
	switch rec.Type {
	case perffile.TypeSample:
		if event == nil {
			r.skip(rec, "belongs to no event of the recording")
			return nil
		} else if !r.recording.Sample(rec, event, &r.sample) {
			r.skip(rec, "is shorter than its fields")
			return nil
		}
		return r.applySample(rec, event, &r.sample)
	case perffile.TypeMmap, perffile.TypeMmap2:
		var m perffile.Mmap
		m, whole = r.recording.Mmap(rec)
		if whole {
			time := wire.Nanos(r.recording.Time(rec, event))
			r.applyMmap(rec.Mode(), &m, time)
			r.checkLate(m.PID, time)
		}
	case perffile.TypeComm:
		var c perffile.Comm
		c, whole = r.recording.Comm(rec)
		if whole {
			err = r.applyComm(c, wire.Nanos(r.recording.Time(rec, event)))
		}
	case perffile.TypeFork, perffile.TypeExit:
		var f perffile.Fork
		f, whole = r.recording.Fork(rec)
		if whole {
			err = r.applyFork(rec.Type, f)
		}
	case perffile.TypeKernelSymbol:
		var s perffile.KernelSymbol
		s, whole = r.recording.KernelSymbol(rec)
		if whole && s.Removed {
			r.machine.RemoveKernelFunction(s.Start)
		} else if whole {
			r.machine.AddKernelFunction(s.Start, s.Length, string(s.Name))
		}
	case perffile.TypeDeferredChain:
		var d perffile.DeferredChain
		d, whole = r.recording.DeferredChain(rec, event)
		if whole {
			err = r.deferred.complete(d)
		}
	case perffile.TypeCgroup:
		whole = r.details.nameCgroup(rec)
	case perffile.TypeSwitch, perffile.TypeSwitchCPUWide:
		return r.applySwitch(rec, event)
	default:
	}
	if !whole {
		r.recording.Malformed(rec)
	}
	return err
}

func (r *replay) applySample(rec *perffile.Record, event *perffile.Event, s *perffile.Sample) error {
	if r.rows == nil {
		r.beginRows(s.Time)
	}
	cookie, waits := s.TakeCookie(r.recording.Order)
	if waits && !r.LeafOnly {
		r.rows.foresee(event, s)
		return r.deferred.hold(s.Task.Value, cookie, rec, event)
	}
	// A thread's counters must be read in order, and once it runs in user mode no chain will come.
	if len(r.deferred.byTask) > 0 && len(s.Counters) > 0 {
		if err := r.deferred.giveUp(s.Task.Value); err != nil {
			return err
		}
	}
	return r.rows.write(rec, event, s, r.switching.tracker)
}

func (r *replay) skip(rec *perffile.Record, reason string) {
	r.Account.Skipped++
	r.Log.Repeatf("%s: byte %d: skipped a sample that "+reason, r.Name, rec.Offset)
}

func (r *replay) applyMmap(mode wire.Mode, m *perffile.Mmap, time wire.Nanos) {
	path := string(m.Path)
	mapping := process.Mapping{
		Start: m.Start, Length: m.Length, Offset: m.Offset, Time: time, Executable: m.Executable, HugeTLB: m.HugeTLB,
	}
	switch {
	case mode == wire.ModeGuestUser: // its PID is not one of this machine's
	case mode == wire.ModeKernel && path == "__entry_SYSCALL_64_trampoline":
		r.machine.MapKernelAlias(m.Start, m.Length, m.Offset)
	case mode == wire.ModeKernel || mode == wire.ModeGuestKernel:
		mapping.Object = perfpath.KernelObject(path)
		mapping.BuildID = m.BuildID
		if mode == wire.ModeKernel {
			r.machine.MapKernel(mapping)
		} else {
			r.machine.MapGuest(m.PID, mapping)
		}
	default:
		mapping.Object = wire.Object{Path: path, BuildID: m.BuildID, File: fileIDOf(m)}
		r.machine.Map(m.Task, mapping)
		if m.Incomplete {
			r.Log.Repeatf("%s: perf gave up listing the mappings of process %d, "+
				"so some of its frames may have no object; "+
				"record with a larger --proc-map-timeout", r.Name, m.PID)
		}
	}
}

// checkLate warns of a mapping that arrived after a sample which may have needed it.
func (r *replay) checkLate(pid wire.PID, time wire.Nanos) {
	if time > 0 && r.machine.UnplacedSince(pid, time) {
		r.Log.Repeatf("%s: a mapping of process %d arrived after samples that followed it in time, "+
			"so a few frames may have no object", r.Name, pid)
	}
}

func (r *replay) applyComm(c perffile.Comm, time wire.Nanos) error {
	// Its samples so far belong under its old name.
	if err := r.deferred.giveUp(c.Task); err != nil {
		return err
	}
	if c.Exec {
		r.machine.Exec(c.Task, timeIfKnown(time))
		r.noteExec(c.TID, time)
	}
	r.machine.Rename(c.Task, string(c.Name))
	return nil
}

func (r *replay) applyFork(kind perffile.Type, f perffile.Fork) error {
	if err := r.deferred.giveUp(f.Task); err != nil {
		return err
	}
	if err := r.noteLife(kind, f); err != nil {
		return err
	}
	switch {
	case kind == perffile.TypeExit:
		r.machine.KeepsExited = r.recording.HasOffCPU()
		r.machine.Exit(f.Task)
	case f.Existed:
		r.machine.Adopt(f.Task, f.Parent)
	default:
		r.machine.Fork(f.Task, f.Parent, timeIfKnown(wire.Nanos(f.Time)))
	}
	return nil
}

// timeIfKnown takes the time of a record, which is 0 if it has none.
func timeIfKnown(time wire.Nanos) wire.Opt[wire.Nanos] {
	if time <= 0 {
		return wire.Opt[wire.Nanos]{}
	}
	return wire.Some(time)
}

func (r *replay) finish() error {
	if err := r.deferred.finish(); err != nil {
		return err
	}
	if tracker := r.switching.tracker; tracker != nil {
		if err := tracker.Finish(); err != nil {
			return err
		}
	}
	var source wire.SourceID
	if r.rows == nil {
		source = r.Begin(describe(r.recording, wire.Opt[wire.Nanos]{}))
	} else {
		source = r.rows.view.Source
		r.rows.view.ReportUnwinding(r.Log, r.Name)
		r.rows.endings.report(r.Log, r.Name)
	}
	if len(r.recording.Events) == 0 && !r.Account.CutShort {
		r.CutShortf("the recording ends before it defines any event: perf failed to start, or was stopped at once")
	} else if r.rows != nil && r.recording.Ambiguous() {
		r.Log.Repeatf("%s: its samples do not say which event they belong to, and were all given to the first", r.Name)
	}
	r.tally.report()
	r.tally.listUnused(source)
	return nil
}

func (r *replay) close() {
	r.machine.Close()
	r.deferred.file.Close()
}
