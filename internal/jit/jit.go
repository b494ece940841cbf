// Package jit names code that a process compiled while it ran, from the
// perf-PID.map or jitdump file that it left.
package jit

import (
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/wire"
)

// Search says where a recording's files may be, beside where they were written.
type Search struct {
	Symfs     string // a copy of the recorded machine's root
	Beside    string // the recording's folder, or ""
	Monotonic bool   // samples were timed by CLOCK_MONOTONIC, as with perf record -k mono
	Log       *diag.Log
}

// Symbol describes the code at an address.
type Symbol struct {
	Name  string
	Start uint64 // the function's address
	File  string // "" if unknown
	Line  uint32
}

// MapPath returns the path that stands for a process's anonymous code, as its object.
func MapPath(pid wire.PID) string { return "" }

// IsDump reports whether a mapped file is a jitdump, which a process maps to announce it.
func IsDump(path string) bool { return false }

// Process is the compiled code of one process, from an exec to the next or its exit.
type Process struct{}

// NewProcess returns a process. It opens no file before the first Lookup.
func NewProcess(search *Search, pid wire.PID) *Process { return &Process{} }

// AddDump tells of a mapping whose path passed IsDump.
func (p *Process) AddDump(path string) {}

// Advance moves on to the time of a sample, and must precede that sample's
// lookups. It reports whether earlier answers of Lookup no longer hold.
func (p *Process) Advance(now wire.Nanos) (changed bool) { return false }

// Lookup names the code at an absolute address. Give a return address less one.
func (p *Process) Lookup(address uint64) (Symbol, bool) { return Symbol{}, false }

// Close frees the process's files and names.
func (p *Process) Close() {}
