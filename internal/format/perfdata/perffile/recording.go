// Package perffile decodes the files and pipes that perf record writes, as
// linux/perf_event.h and tools/perf/Documentation/perf.data-file-format.txt
// describe them. It gives records in the order of the file, and knows nothing of processes.
package perffile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// Recording is one run of perf record. In a pipe, its fields fill in as records are read.
type Recording struct {
	Order  Order
	Events []*Event
	Source wire.Source // as far as the header gives it
	// WallOffset turns a sample's time into one since the Unix epoch.
	WallOffset wire.Opt[wire.Nanos]
	ClockRead  wire.Nanos // when, on the samples' clock, WallOffset was taken
	LastTime   wire.Nanos // of any sample, or 0 if the header does not say
	// Saved is when the recording's file was last written, since the Unix epoch, or 0 if there is no such file.
	Saved wire.Nanos
	// Kallsyms is the path of the copy of /proc/kallsyms that perf record --kcore made, or "".
	Kallsyms string
	// Folder is set if the records come from several files, one after the other.
	Folder bool

	job *ingest.Job
	// shared is the scanner of a recording in pipe mode, to which other programs may have written.
	shared    *scanner
	records   func(visit func(*Record) error) error
	byID      map[uint64]*Event
	recentIDs [256]struct {
		id    uint64
		event *Event
	}
	idPositions map[uint64]uint32 // in its event's list
	// The names and the format descriptions of tracepoints go by their numbers.
	tracepoints  map[uint64]string
	descriptions map[uint64][]byte
	features     uint64 // a bit for each that the header has
	buildIDs     map[string][]string
	stored       map[string]*storedFile // by path
	// reopen reads the recording again, for another job. It is nil in pipe mode.
	reopen func(j *ingest.Job, read func(*Recording) error) error
}

func newRecording(j *ingest.Job, order Order) *Recording {
	r := &Recording{
		job: j, Order: order, byID: map[uint64]*Event{}, tracepoints: map[uint64]string{},
		idPositions: map[uint64]uint32{}, descriptions: map[uint64][]byte{},
		buildIDs: map[string][]string{}, stored: map[string]*storedFile{},
	}
	r.noteFile()
	return r
}

// noteFile looks at the recording's own file, and at what perf saved beside it.
func (r *Recording) noteFile() {
	j := r.job
	path := j.Name
	if j.Folder != "" {
		path = filepath.Join(j.Folder, "data")
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return
	}
	r.Saved = wire.Nanos(info.ModTime().UnixNano())
	if filepath.Base(path) == "data" {
		r.Kallsyms = filepath.Join(filepath.Dir(path), "kcore_dir", "kallsyms")
	}
}

// Records passes each record to visit, and what a compressed record holds after it.
// Damage ends it early, with a warning in the job.
func (r *Recording) Records(visit func(*Record) error) error { return r.records(visit) }

const (
	magicSize      = 8
	pipeHeaderSize = 16
)

// hasMagic reports whether a recording starts at b, and its byte order.
func hasMagic(b []byte) (Order, bool) {
	if len(b) < magicSize {
		return Order{}, false
	}
	switch string(b[:magicSize]) {
	case "PERFILE2":
		return Order{}, true
	case "2ELIFREP":
		return Order{Big: true}, true
	case "PERFFILE": // the same in both orders, so go by the size of the header, which is small
		return Order{Big: len(b) >= pipeHeaderSize && b[magicSize] == 0}, true
	}
	return Order{}, false
}

// Starts reports whether head begins with a recording, perhaps after text such as a login banner.
func Starts(head []byte) bool {
	_, found := hasMagic(head[leadingText(head):])
	return found
}

// leadingText returns the length of the text before a recording's header, or 0.
func leadingText(head []byte) int {
	// The magic is text too, and the size after it ends in zeros.
	nul := bytes.IndexByte(head, 0)
	for _, start := range []int{nul - magicSize - 1, nul - magicSize} {
		if _, found := hasMagic(head[max(start, 0):]); found && start > 0 && isText(head[:start]) {
			return start
		}
	}
	return 0
}

// input is what is left of a job's input.
type input struct {
	job *ingest.Job
	*scanner
	at   io.ReaderAt // nil for a pipe
	base int64       // the input's offset of at's first byte
	size int64       // of the whole input, if at is set
	// spool is at, where a file has arrived through a pipe.
	spool *spill.File
}

// Each passes every recording of the job's input to read, which must call its Records.
// If the input is a pipe, it is read through watch.
func Each(j *ingest.Job, watch func(io.Reader) io.Reader, read func(*Recording) error) error {
	if j.Folder != "" {
		return readFolder(j, read)
	}
	in := &input{job: j, at: j.At, size: j.Size}
	defer func() { in.spool.Close() }()
	if in.at == nil {
		in.scanner = newScanner(watch(j.Reader))
	} else {
		in.scanner = newScanner(nil)
		in.seek(0, in.size)
	}
	for first := true; ; first = false {
		start := in.offset
		r, err := in.open()
		if readErr := in.failure(); readErr != nil {
			return readErr
		}
		if bad, ok := errors.AsType[headerError](err); ok && (!first || stopped(j)) {
			j.CutShortf("byte %d: what follows the end of the recording was not read: %v", start, bad)
			return nil
		} else if err != nil {
			return err
		}
		if err := read(r); err != nil {
			return err
		}
		if in.abandoned || !in.fill(1) {
			return in.failure()
		}
	}
}

func stopped(j *ingest.Job) bool { return j.Interrupted != nil && j.Interrupted() }

// headerError tells why no recording can be read at some point of the input.
type headerError string

func (e headerError) Error() string { return string(e) }

func badHeader(format string, args ...any) error { return headerError(fmt.Sprintf(format, args...)) }

// seek makes the scanner give the bytes of the input from start to end.
func (in *input) seek(start, end int64) {
	in.reset(io.NewSectionReader(in.at, start-in.base, end-start), start)
}

// open reads the header of the next recording.
func (in *input) open() (*Recording, error) {
	for in.fill(pipeHeaderSize) && isText(in.buffered()) && in.fill(len(in.buffered())+1) {
		continue // a header ends the text
	}
	if n := leadingText(in.buffered()); n > 0 {
		reportText(in.job, in.offset, in.take(n))
	}
	whole := in.fill(pipeHeaderSize)
	head := in.buffered()
	order, found := hasMagic(head)
	if !found {
		return nil, badHeader("it is not perf.data, which begins with PERFILE2, but begins %.24q", head)
	} else if !whole {
		return nil, badHeader("the recording is cut short within its header, at byte %d", in.offset+int64(len(head)))
	}
	r := newRecording(in.job, order)
	if order.U64(head[magicSize:]) == pipeHeaderSize {
		in.take(pipeHeaderSize)
		r.shared = in.scanner
		r.records = func(visit func(*Record) error) error { return r.walk(in.scanner, "", visit) }
		return r, nil
	}
	if err := in.spoolPipe(); err != nil {
		return nil, err
	}
	start := in.offset
	r.reopen = func(j *ingest.Job, read func(*Recording) error) error { return in.reopenAt(start, j, read) }
	h, err := r.readHeader(in)
	if err == nil && h.has(featureFolder) {
		err = badHeader("this is only the header of a recording made with --threads; name the folder that holds it")
	}
	r.records = func(visit func(*Record) error) error { return r.walkFile(in, h, "", visit) }
	return r, err
}

// spoolPipe saves the rest of a pipe, since a file has the names of its events and its build IDs after all samples.
func (in *input) spoolPipe() (err error) {
	if in.at != nil {
		return nil
	}
	in.spool, err = spill.NewFile()
	if err != nil {
		return err
	}
	in.at, in.base = in.spool, in.offset
	for in.fill(1) {
		if _, err := in.spool.Write(in.take(len(in.buffered()))); err != nil {
			return err
		}
	}
	in.size = in.offset
	if err := in.failure(); err != nil {
		return err
	}
	in.seek(in.base, in.size)
	return nil
}
