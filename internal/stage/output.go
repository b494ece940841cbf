package stage

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/texttable"
	"github.com/profpipe/profpipe/wire"
	"golang.org/x/term"
)

// WriteStream has produce write a stream to the output, and ends it only if that succeeds.
func (s *Stage) WriteStream(produce func(*wire.Writer) error) error {
	inPlace := s.isOnlyInputStream(s.OutputPath)
	if !inPlace {
		if err := s.CheckOutput(s.OutputPath); err != nil {
			return err
		}
	}
	return s.writeTo(s.OutputPath, true, func(out io.Writer, _ *os.File) error {
		w, err := wire.NewWriterLevel(out, s.compression)
		if err != nil {
			return err
		}
		if err := produce(w); err != nil {
			// Leave whole blocks, which a later stage can salvage; err says more than a second failure would.
			_ = w.Flush()
			return err
		}
		s.progress.stop()
		if s.Interrupted() && inPlace {
			return fmt.Errorf("interrupted: %s is left as it was", s.OutputPath)
		}
		if s.keepsWarnings {
			// The stream may be compared long after its warnings have scrolled away.
			for _, warning := range s.Log.Warnings() {
				w.AddNote(0, wire.Note{Topic: wire.NoteWarning, Text: warning})
			}
		}
		if s.Interrupted() {
			w.AddAccount(0, wire.Account{Interrupted: true})
		}
		return w.Close()
	})
}

// Transform is WriteStream for a stage that reads streams.
func (s *Stage) Transform(transform func(*wire.Reader, *wire.Writer) error) error {
	return s.WriteStream(func(w *wire.Writer) error { return transform(s.Streams(), w) })
}

// WriteFile has produce write a final format to path, or to stdout if that is "".
// terminal is nil unless the output is one, which binary data may not be.
func (s *Stage) WriteFile(
	path string, binary bool, produce func(out *bufio.Writer, terminal *texttable.Terminal) error,
) error {
	if err := s.CheckOutput(path); err != nil {
		return err
	}
	return s.writeTo(path, binary, func(out io.Writer, file *os.File) error {
		buffered := bufio.NewWriterSize(out, 128<<10)
		if err := produce(buffered, terminalOf(file)); err != nil {
			return err
		}
		return buffered.Flush()
	})
}

// terminalOf returns nil if the file is no terminal.
func terminalOf(file *os.File) *texttable.Terminal {
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return nil
	}
	const usualWidth = 80
	color := os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return &texttable.Terminal{Width: cmp.Or(width, usualWidth), Color: color}
}

// WarnIfIncomplete says on stderr what a result lacks. Many formats have no place for
// that, and the warnings of the stage that read the recording may be long gone.
func (s *Stage) WarnIfIncomplete(input wire.Account) {
	if input.Interrupted || s.Interrupted() {
		s.Log.Warnf("interrupted: the output holds only the samples that had arrived")
	}
	input.Interrupted = false
	if gaps := cost.Gaps(input); gaps != nil {
		s.Log.Warnf("the profile is incomplete: %s", strings.Join(gaps, "; "))
	}
}

func (s *Stage) writeTo(path string, binary bool, produce func(io.Writer, *os.File) error) error {
	out, err := s.createOutput(path)
	if err != nil {
		return err
	}
	defer out.abandon()
	if binary && isTerminal(out.file) {
		return diag.Usagef("the output is binary, and would go to a terminal: " +
			"pipe it on, or use -o FILE (and ssh without -t)")
	}
	widenPipe(out.file)
	if err := produce(out, out.file); err != nil {
		return err
	}
	return out.commit()
}
