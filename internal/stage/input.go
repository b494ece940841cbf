package stage

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync/atomic"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/content"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/wire"
)

// source is an open input file. After Ctrl-C a regular file seems to end, while
// a pipe is drained: perf sends most of its samples only then.
type source struct {
	name      string
	file      *os.File
	regular   bool
	size      int64
	read      atomic.Int64
	interrupt *interrupt
}

func (f *source) Read(b []byte) (int, error) {
	if f.regular && f.interrupt.happened() {
		return 0, io.EOF
	}
	n, err := f.file.Read(b)
	f.read.Add(int64(n))
	return n, withoutPath(err)
}

func (f *source) ReadAt(b []byte, offset int64) (int, error) {
	if f.interrupt.happened() {
		return 0, io.EOF
	}
	n, err := f.file.ReadAt(b, offset)
	f.read.Add(int64(n))
	return n, withoutPath(err)
}

// withoutPath drops the operation and path of err, for a message that names the file itself.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// Inputs returns the paths to read: the arguments, or "-" for stdin.
func (s *Stage) Inputs() []string {
	if len(s.Args) == 0 {
		return []string{"-"}
	}
	return s.Args
}

// Open opens a file, a folder, or "-" for stdin. Call done when it has been read.
func (s *Stage) Open(path string) (in *ingest.Input, done func(), err error) {
	f := &source{name: path, file: os.Stdin, interrupt: s.interrupt}
	done = func() {}
	switch {
	case path != "-":
		f.file, err = os.Open(path)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", path, withoutPath(err))
		}
		done = func() { _ = f.file.Close() }
	case s.stdinOpened:
		return nil, nil, diag.Usagef("stdin can be read only once")
	case isTerminal(os.Stdin):
		return nil, nil, diag.Usagef("no input: name a file, or pipe one in")
	default:
		f.name, s.stdinOpened = "stdin", true
	}
	info, err := f.file.Stat()
	if err != nil {
		done()
		return nil, nil, fmt.Errorf("%s: %w", f.name, withoutPath(err))
	}
	if info.IsDir() {
		return &ingest.Input{Name: f.name, Folder: path, Interrupted: s.Interrupted}, done, nil
	}
	in = ingest.NewInput(f.name, f)
	in.Interrupted = s.Interrupted
	f.regular = info.Mode().IsRegular()
	if f.regular {
		start, _ := f.file.Seek(0, io.SeekCurrent) // a shell may have read part of stdin
		f.size = info.Size() - start
		in.At, in.Size = io.NewSectionReader(f, start, f.size), f.size
		s.showProgress(f)
	} else {
		widenPipe(f.file)
		reader := in.Reader
		in.Waiting = func() bool { return reader.Buffered() == 0 }
	}
	return in, done, nil
}

// Streams returns a Reader of the streams in all the inputs, which it opens one at a time.
func (s *Stage) Streams() *wire.Reader {
	paths, done := s.Inputs(), func() {}
	r := wire.NewMultiReader(func() (string, io.Reader, error) {
		done()
		done = func() {}
		if len(paths) == 0 {
			s.progress.stop()
			return "", nil, io.EOF
		}
		in, closeInput, err := s.Open(paths[0])
		if err != nil {
			return "", nil, err
		}
		paths, done = paths[1:], closeInput
		return in.Name, in.Reader, s.checkStream(in)
	})
	r.Salvage = s.Salvage
	s.readers = append(s.readers, r)
	return r
}

// Salvage decides whether to go on after a damaged stream, as [wire.Reader.Salvage].
func (s *Stage) Salvage(damage *wire.DamageError) bool {
	if s.salvage && !s.Interrupted() {
		s.Log.Repeatf("%v; the whole blocks before it were used", damage)
		return true
	}
	return s.interrupt.isComing()
}

// streamMagic is how every stream begins.
const streamMagic = "\x57\x2a\x4d\x18"

// checkStream refuses input that is plainly no stream. It leaves what may be a
// damaged one to the Reader, which knows the likely causes.
func (s *Stage) checkStream(in *ingest.Input) error {
	if in.Reader == nil {
		return fmt.Errorf("%s is a folder, not a profpipe stream; if perf recorded it, pipe it through prof-read",
			in.Name)
	}
	head, _ := in.Reader.Peek(len(streamMagic))
	if bytes.HasPrefix([]byte(streamMagic), head) || s.salvage {
		return nil
	}
	head, _ = in.Reader.Peek(4 << 10) // past any login banner
	if bytes.Contains(head, []byte(streamMagic)) {
		return nil
	}
	message, _, _ := bytes.Cut(head, []byte("\n"))
	if isMessage(message) {
		return fmt.Errorf("%s: byte 0: an earlier stage's message came in place of its stream, "+
			"as it does through 2>&1 or ssh -t: %.300q", in.Name, bytes.TrimSpace(message))
	}
	return fmt.Errorf("%s: byte 0: this is %s, not a profpipe stream; pipe it through prof-read first",
		in.Name, content.Describe(head))
}

// isMessage reports whether a line begins as those that the commands write to stderr.
func isMessage(line []byte) bool {
	command, _, found := bytes.Cut(line, []byte(": "))
	return found && bytes.HasPrefix(command, []byte("prof-")) && !bytes.ContainsAny(command, " ;")
}
