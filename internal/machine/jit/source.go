package jit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/wire"
)

// A parser reads a file of one format, which may still be growing.
type parser interface {
	// parse adds the code in the bytes that follow those it has had, and returns how many it used.
	parse(rest *io.SectionReader, to *index) (used int64, err error)
	// timed reports whether the code has times on CLOCK_MONOTONIC.
	timed() bool
	// isUnfinished reports whether some code was added while its entry was still being written.
	isUnfinished(id codeID) bool
	// flaw returns what was passed over, or nil.
	flaw() error
}

// source is a map or jitdump file, and the code read from it so far.
type source struct {
	recorded string // the path that the process gave it
	isDump   bool

	path   string // where it was found, or ""
	parser parser
	index  index
	size   int64  // when last read
	used   int64  // by the parser
	tail   []byte // the last bytes of size
	err    error  // ended the reading

	written  wire.Nanos // when it last was, since the Unix epoch
	timed    bool       // its times can be compared with the samples'
	reused   bool       // a lookup met two functions, and no times to choose by
	leftOver bool       // it is that of an earlier process with the same ID
}

// update reads what is new in the file, and reports whether there was anything.
func (s *source) update(p *Process) bool {
	search := p.search
	f := s.open(search, p.pid)
	if f == nil {
		return false
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		s.err = err
		return false
	}
	written := wire.Nanos(info.ModTime().UnixNano())
	s.leftOver = p.started.Known && search.sinceWritten(written, p.started.Value).Value > 0
	if s.leftOver {
		return false
	}
	// A JVM writes its whole map anew each time it is asked.
	if s.parser == nil || !bytes.Equal(s.tail, tailOf(f, s.size)) {
		s.index.release()
		*s = source{recorded: s.recorded, isDump: s.isDump, path: s.path, reused: s.reused, parser: &mapParser{}}
		s.index.archive = &search.archive
		if s.isDump {
			s.parser = &dumpParser{}
		}
	} else if s.err != nil || info.Size() == s.size {
		return false
	}
	s.size, s.tail, s.written = info.Size(), tailOf(f, info.Size()), written
	used, err := s.parser.parse(io.NewSectionReader(f, s.used, s.size-s.used), &s.index)
	s.used, s.err, s.timed = s.used+used, err, search.Monotonic && s.parser.timed()
	return true
}

func tailOf(f *os.File, size int64) []byte {
	tail := make([]byte, min(size, 64))
	n, _ := f.ReadAt(tail, size-int64(len(tail))) // short if the file has shrunk
	return tail[:n]
}

// open returns the file, or nil. It is closed between reads, as processes may be thousands.
func (s *source) open(search *Search, pid wire.PID) *os.File {
	places := []string{s.path}
	if s.path == "" {
		places = s.places(search, pid)
	}
	for _, place := range places {
		f, err := object.OpenRegular(place)
		if err == nil {
			s.path = place
			return f
		}
		if errors.Is(err, os.ErrPermission) && !strings.HasPrefix(place, "/proc/") {
			s.err = err
		}
	}
	return nil
}

// places lists where the file may be, best first.
func (s *source) places(search *Search, pid wire.PID) []string {
	recorded := filepath.Join("/", s.recorded) // which cannot climb out of a root
	inside := recorded
	if !s.isDump {
		inside = MapPath(innerPID(pid))
	}
	root := fmt.Sprintf("/proc/%d/root", pid)
	var places []string
	if search.Symfs != "" {
		if isSameFolder(search.Symfs, root) {
			places = append(places, filepath.Join(search.Symfs, inside))
		}
		places = append(places, filepath.Join(search.Symfs, recorded))
	}
	live := filepath.Join(root, inside)
	if search.Symfs == "" && !isSameFolder(filepath.Dir(live), filepath.Dir(inside)) {
		places = append(places, live) // each container has a jit-1.dump of its own
	}
	if search.Beside != "" {
		places = append(places, filepath.Join(search.Beside, filepath.Base(recorded)))
	}
	switch {
	case inside != recorded && search.Symfs != "":
		return append(places, filepath.Join(search.Symfs, inside), live)
	case inside != recorded:
		return append(places, live, recorded)
	case search.Symfs != "":
		return places // this machine's process of the same ID is another
	}
	// The plain path comes first where it can be right, since /proc/PID goes when the process exits.
	return append(places, recorded, live)
}

func isSameFolder(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// innerPID returns the ID by which a live process knows itself, which differs in a container.
func innerPID(pid wire.PID) wire.PID {
	_, rest, _ := strings.Cut(object.ReadSmallFile(fmt.Sprintf("/proc/%d/status", pid)), "\nNSpid:")
	ids, _, _ := strings.Cut(rest, "\n")
	_, _ = fmt.Sscan(ids[strings.LastIndexByte(ids, '\t')+1:], &pid) // else it stays as it is
	return pid
}

// report warns of what cost names. missed says that some lookup found nothing.
func (s *source) report(log *diag.Log, missed bool) {
	if s.leftOver && missed {
		log.Repeatf("%s: not used, as it was last written before its process began; "+
			"have the runtime write it in the recorded run", s.path)
	}
	err := s.err
	if err == nil && s.parser != nil {
		err = s.parser.flaw()
		if err == nil && s.index.count() == 0 {
			err = errors.New("lists no code")
		}
	}
	if err != nil {
		log.Repeatf("%s: %v; some JIT code may have no name", s.shownPath(), err)
	}
	if s.reused {
		log.Repeatf("%s: some addresses held several functions in turn, and their samples get no name; "+
			"to tell them apart, have the runtime write a jitdump timed by CLOCK_MONOTONIC, and record with -k mono",
			s.path)
	}
}

func (s *source) shownPath() string {
	if s.path == "" {
		return s.recorded
	}
	return s.path
}
