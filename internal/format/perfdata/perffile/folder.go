package perffile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/internal/format/ingest"
)

// readFolder reads what perf record --threads or --kcore writes: a recording
// called data, and bare records in data.0, data.1 and so on.
func readFolder(j *ingest.Job, read func(*Recording) error) error {
	f, err := openMember(j, "data")
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("this is a folder, but not one that perf record wrote, as it has no file called data; " +
			"name the files in it")
	} else if err != nil {
		return err
	}
	defer f.close()
	in := &input{job: j, at: f, size: f.size, scanner: newScanner(nil)}
	in.seek(0, in.size)
	in.fill(pipeHeaderSize)
	order, found := hasMagic(in.buffered())
	if !found {
		return errors.Join(in.failure(),
			fmt.Errorf("the file called data in this folder, of %d bytes, is not perf.data", f.size))
	}
	r := newRecording(j, order)
	r.reopen = readFolder
	h, err := r.readHeader(in)
	if err != nil {
		return fmt.Errorf("data: %w", err)
	}
	numbers, err := memberNumbers(j.Folder)
	if err != nil {
		return err
	}
	r.Folder = len(numbers) > 0
	if h.has(featureFolder) && (!r.Folder || numbers[len(numbers)-1] != len(numbers)-1) {
		j.CutShortf("some of the files data.0, data.1 and so on are missing, and their samples with them")
	}
	r.records = func(visit func(*Record) error) error {
		err := r.walkFile(in, h, "data: ", visit)
		r.reportRest(in.scanner, "data: ", err)
		for i := 0; i < len(numbers) && err == nil; i++ {
			err = r.walkMember(in.scanner, "data."+strconv.Itoa(numbers[i]), visit)
		}
		return err
	}
	return read(r)
}

func (r *Recording) walkMember(s *scanner, name string, visit func(*Record) error) error {
	f, err := openMember(r.job, name)
	if err != nil {
		return err
	}
	defer f.close()
	s.reset(io.NewSectionReader(f, 0, f.size), 0)
	err = r.walk(s, name+": ", visit)
	r.reportRest(s, name+": ", err)
	return err
}

func (r *Recording) reportRest(s *scanner, file string, err error) {
	if err == nil && !s.abandoned && s.fill(1) {
		r.job.CutShortf("%sbyte %d: what follows the end of its records was not read", file, s.offset)
	}
}

// memberNumbers returns the N of each data.N, ascending.
func memberNumbers(folder string) ([]int, error) {
	entries, err := os.ReadDir(folder)
	var numbers []int
	for _, entry := range entries {
		suffix, found := strings.CutPrefix(entry.Name(), "data.")
		if n, err := strconv.Atoi(suffix); found && err == nil && n >= 0 && strconv.Itoa(n) == suffix {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

// member is a file in the folder. Like any regular file, it seems to end at Ctrl-C.
type member struct {
	job  *ingest.Job
	file *os.File
	size int64
}

func openMember(j *ingest.Job, name string) (*member, error) {
	path := filepath.Join(j.Folder, name)
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	file, err := os.Open(path)
	return &member{j, file, info.Size()}, err
}

func (m *member) ReadAt(b []byte, offset int64) (int, error) {
	if offset > 0 && stopped(m.job) {
		return 0, io.EOF
	}
	return m.file.ReadAt(b, offset)
}

func (m *member) close() { _ = m.file.Close() } // it was only read
