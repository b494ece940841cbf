package jit

import (
	"strings"

	"github.com/profpipe/profpipe/wire"
)

// Runtimes reuse memory, so an address may hold several functions in turn. This file decides which one a sample met.

// find returns the code at an address at the process's present time, or nil. It narrows p.valid to the times
// that have the same answer.
func (s *source) find(address uint64, p *Process) *code {
	loaded := s.index.count()
	if s.timed {
		loaded = s.index.loadedBy(p.now)
		p.valid.until = min(p.valid.until, s.index.nextChange(address, loaded))
	}
	id, found := s.index.latest(address, loaded)
	if !found {
		return nil
	}
	c := s.index.code(id)
	if s.timed {
		p.valid.from = max(p.valid.from, c.time)
	} else {
		c = s.occupant(address, id, p)
	}
	if c == nil || c.name == "" {
		return nil
	}
	return c
}

// occupant is find for a file without times, in which latest is the last code at the address.
func (s *source) occupant(address uint64, latest codeID, p *Process) *code {
	c, isAlone := s.onlyFunction(address, latest)
	if isAlone {
		return c
	}
	// A sample that came after the file's last entry met the last function.
	age := p.search.sinceWritten(s.written, p.now)
	if age.Known && age.Value > 0 {
		p.valid.from = max(p.valid.from, p.now-age.Value+1)
		return s.index.code(latest)
	}
	if age.Known {
		p.valid.until = min(p.valid.until, p.now-age.Value+1)
	}
	s.reused = true
	return nil
}

// maxVersions bounds the entries of one function at one address that are looked through.
const maxVersions = 256

// onlyFunction returns the code at an address, if all that was ever there is one function.
func (s *source) onlyFunction(address uint64, latest codeID) (only *code, isAlone bool) {
	id := latest
	only = s.index.code(latest)
	for range maxVersions {
		earlierID, found := s.index.latest(address, id)
		if !found {
			return only, true
		}
		earlier := s.index.code(earlierID)
		switch {
		case earlier.name == "": // the mark of a move
		case only.name == "":
			only = earlier
		case s.parser.isUnfinished(earlierID):
		case withoutTier(earlier.name) != withoutTier(only.name):
			return nil, false
		}
		id = earlierID
	}
	return nil, false
}

// withoutTier drops what V8 puts before a name, such as "JS:*" for optimized code.
func withoutTier(name string) string {
	_, marked, _ := strings.Cut(name, ":")
	if marked != "" && strings.ContainsRune("~^+*", rune(marked[0])) {
		return marked[1:]
	}
	return name
}

// sinceWritten returns the least time that had passed, at a time of the recording, since a file was written.
func (s *Search) sinceWritten(written, now wire.Nanos) wire.Opt[wire.Nanos] {
	if s.Earliest == nil {
		return wire.Opt[wire.Nanos]{}
	}
	earliest := s.Earliest(now)
	if !earliest.Known {
		return wire.Opt[wire.Nanos]{}
	}
	return wire.Some(earliest.Value - written)
}
