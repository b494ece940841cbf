package speedscope

import (
	"io"

	"github.com/profpipe/profpipe/internal/spill"
)

const spoolMemory = 1 << 20

// spool holds text that belongs later in the output: its start in a file, if it is long.
type spool struct {
	file *spill.File
	tail []byte
}

func (s *spool) write(b []byte) (err error) {
	if s.tail = append(s.tail, b...); len(s.tail) < spoolMemory {
		return nil
	}
	if s.file == nil {
		if s.file, err = spill.NewFile(); err != nil {
			return err
		}
	}
	_, err = s.file.Write(s.tail)
	s.tail = s.tail[:0]
	return err
}

// moveTo writes the text, and empties the spool.
func (s *spool) moveTo(out io.Writer) error {
	defer s.close()
	if s.file != nil {
		if _, err := io.Copy(out, io.NewSectionReader(s.file, 0, s.file.Size())); err != nil {
			return err
		}
	}
	_, err := out.Write(s.tail)
	return err
}

func (s *spool) close() {
	s.file.Close()
	s.file, s.tail = nil, s.tail[:0]
}
