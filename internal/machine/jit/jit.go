// Package jit names code that a process compiled while it ran, from the
// perf-PID.map or jitdump file that it left.
package jit

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/wire"
)

// Search says where a recording's files may be, beside where they were written.
type Search struct {
	Symfs     string // a copy of the recorded machine's root
	Beside    string // the recording's folder, or ""
	Monotonic bool   // samples were timed by CLOCK_MONOTONIC, as with perf record -k mono
	// Earliest, if set, returns a time since the Unix epoch before which a time of the recording cannot have been.
	Earliest func(wire.Nanos) wire.Opt[wire.Nanos]
	Log      *diag.Log

	archive archive
}

// Symbol describes the code at an address.
type Symbol struct {
	Name  string
	Start uint64 // the function's address
	File  string // "" if unknown
	Line  uint32
	Size  uint64
	// EHFrame holds the function's unwinding rules, if its jitdump has them.
	EHFrame string
}

// MapPath returns the path that stands for a process's anonymous code, as its object.
func MapPath(pid wire.PID) string { return fmt.Sprintf("/tmp/perf-%d.map", pid) }

// IsDump reports whether a mapped file is a jitdump, which a process maps to announce it.
func IsDump(file string) bool {
	rest, hasPrefix := strings.CutPrefix(path.Base(file), "jit-")
	pid, hasSuffix := strings.CutSuffix(rest, ".dump")
	return hasPrefix && hasSuffix && pid != "" && strings.Trim(pid, "0123456789") == ""
}

// pollInterval is how often, on the samples' clock, files are checked for
// growth. In a live pipeline the process is still writing them.
const pollInterval wire.Nanos = 100e6

// Process is the compiled code of one process, from an exec to the next or its exit.
type Process struct {
	search  *Search
	pid     wire.PID
	started wire.Opt[wire.Nanos]
	sources []*source // the jitdumps, newest first, and then the map

	now      wire.Nanos
	polledAt wire.Opt[wire.Nanos]
	// The answers given since the last change hold for the times in valid, unless stale.
	valid period
	stale bool

	asked, missed bool
}

// period is the times [from, until).
type period struct{ from, until wire.Nanos }

func always() period { return period{math.MinInt64, math.MaxInt64} }

// NewProcess returns a process that began at a time of the recording. It opens no file before the first Lookup.
func NewProcess(search *Search, pid wire.PID, started wire.Opt[wire.Nanos]) *Process {
	perfMap := &source{recorded: MapPath(pid)}
	return &Process{search: search, pid: pid, started: started, valid: always(), sources: []*source{perfMap}}
}

// AddDump tells of a mapping whose path passed IsDump.
func (p *Process) AddDump(path string) {
	if !slices.ContainsFunc(p.sources, func(s *source) bool { return s.recorded == path }) {
		p.sources = slices.Insert(p.sources, 0, &source{recorded: path, isDump: true})
		p.polledAt = wire.Opt[wire.Nanos]{}
	}
}

// Advance moves on to the time of a sample, and must precede that sample's
// lookups. It reports whether earlier answers of Lookup no longer hold.
func (p *Process) Advance(now wire.Nanos) (changed bool) {
	p.now = now
	if !p.asked {
		return false
	}
	if !p.polledAt.Known || now-p.polledAt.Value >= pollInterval {
		p.poll()
	}
	changed = p.stale || now < p.valid.from || now >= p.valid.until
	if changed {
		p.valid, p.stale = always(), false
	}
	return changed
}

// poll reads what the files have gained, at most once for a sample.
func (p *Process) poll() (grew bool) {
	if p.polledAt == wire.Some(p.now) {
		return false
	}
	p.polledAt = wire.Some(p.now)
	for _, s := range p.sources {
		grew = s.update(p) || grew
	}
	p.stale = p.stale || grew && p.asked
	return grew
}

// Lookup names the code at an absolute address. Give a return address less one.
func (p *Process) Lookup(address uint64) (Symbol, bool) {
	symbol, found := p.find(address)
	if !found && p.poll() {
		symbol, found = p.find(address)
	}
	p.asked, p.missed = true, p.missed || !found
	return symbol, found
}

// Probe is [Process.Lookup] for code that may well be a binary's, so that a miss is no reason for a warning.
func (p *Process) Probe(address uint64) (Symbol, bool) {
	missed := p.missed
	symbol, found := p.Lookup(address)
	p.missed = missed
	return symbol, found
}

func (p *Process) find(address uint64) (Symbol, bool) {
	for _, s := range p.sources {
		if c := s.find(address, p); c != nil {
			return c.symbolAt(address), true
		}
	}
	return Symbol{}, false
}

// Close frees the process's files and names, and warns of what made names missing or doubtful.
func (p *Process) Close() {
	log := p.search.Log
	anyFound := slices.ContainsFunc(p.sources, func(s *source) bool { return s.path != "" })
	if p.missed && !anyFound && len(p.sources) > 0 {
		log.Repeatf("JIT code of process %d has no names: found no %s; have the runtime write it "+
			"(node --perf-basic-prof, java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit), "+
			"or put it beside the recording", p.pid, p.sources[0].recorded)
	}
	for _, s := range p.sources {
		s.report(log, p.missed)
		s.index.release()
	}
	if err := p.search.archive.err; err != nil {
		log.Repeatf("the list of JIT code cannot be kept in a temporary file: %v", err)
	}
	p.sources = nil
}
