package object

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

var (
	errNotRegular = errors.New("not a regular file")
	errReplaced   = errors.New("it was overwritten or replaced while in use")
)

// diskFile is a file that may be closed at any time to free its descriptor, and is
// opened again when next read. A recording may have more files than a process can keep open.
type diskFile struct {
	path   string
	info   fs.FileInfo // when it was first opened
	handle *os.File    // nil while it is closed
}

// descriptorPool holds the open diskFiles, oldest first.
type descriptorPool struct {
	mutex     sync.Mutex
	open      []*diskFile
	exhausted error // why a file could not be opened even with all the others closed
}

// descriptors serves the whole process, as the limit is on that.
var descriptors descriptorPool

// maxOpenFiles leaves most of a small limit to inputs, outputs and temporary files.
var maxOpenFiles = sync.OnceValue(func() int {
	var limit unix.Rlimit
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // or else one file at a time is open
	const reserved, plenty = 16, 1 << 12
	return max(1, (int(min(limit.Cur, plenty))-reserved)/2)
})

// Exhausted returns an error if some file was passed over for want of a descriptor or a temporary file.
// The run must then fail, as its names would depend on the limit.
func Exhausted() error {
	descriptors.mutex.Lock()
	defer descriptors.mutex.Unlock()
	return descriptors.exhausted
}

// NoteSpillFailure has [Exhausted] report that a temporary file failed.
func NoteSpillFailure(err error) {
	descriptors.mutex.Lock()
	defer descriptors.mutex.Unlock()
	descriptors.exhausted = fmt.Errorf("cannot sort a table of symbols or unwinding rules: %w", err)
}

// openFile opens a regular file, and closes others if it has to. The pool must be locked.
func (p *descriptorPool) openFile(path string) (*os.File, fs.FileInfo, error) {
	for {
		handle, info, err := openIfRegular(path)
		if !errors.Is(err, syscall.EMFILE) && !errors.Is(err, syscall.ENFILE) {
			return handle, info, err
		}
		if len(p.open) == 0 {
			p.exhausted = fmt.Errorf("cannot read the symbols of %s: %w; raise ulimit -n", path, withoutPath(err))
			return nil, nil, err
		}
		p.closeOne()
	}
}

// closeOne spares the files that were reached through a process, which are gone when that exits.
func (p *descriptorPool) closeOne() {
	lasting := slices.IndexFunc(p.open, func(d *diskFile) bool { return !strings.HasPrefix(d.path, "/proc/") })
	p.close(p.open[max(lasting, 0)])
}

func (p *descriptorPool) close(d *diskFile) {
	if i := slices.Index(p.open, d); i >= 0 {
		p.open = slices.Delete(p.open, i, i+1)
		_ = d.handle.Close() // it was only read
		d.handle = nil
	}
}

// use calls action with the file open. It fails if the path no longer leads to the same file.
func (d *diskFile) use(action func(*os.File) error) error {
	descriptors.mutex.Lock()
	defer descriptors.mutex.Unlock()
	if d.handle != nil {
		return action(d.handle)
	}
	if len(descriptors.open) >= maxOpenFiles() {
		descriptors.closeOne()
	}
	handle, info, err := descriptors.openFile(d.path)
	if err != nil {
		return err
	}
	if d.info == nil {
		d.info = info
	}
	if !d.isUnchanged(info, nil) {
		_ = handle.Close()
		return errReplaced
	}
	d.handle = handle
	descriptors.open = append(descriptors.open, d)
	return action(handle)
}

// ReadAt gives nothing of a file that has been overwritten, whose pieces would not fit those read before.
func (d *diskFile) ReadAt(b []byte, offset int64) (int, error) {
	var n int
	err := d.use(func(handle *os.File) (err error) {
		n, err = handle.ReadAt(b, offset)
		if !d.isUnchanged(handle.Stat()) {
			n, err = 0, errReplaced
		}
		return err
	})
	return n, err
}

func (d *diskFile) isUnchanged(now fs.FileInfo, err error) bool {
	return err == nil && os.SameFile(d.info, now) && d.info.Size() == now.Size() &&
		d.info.ModTime().Equal(now.ModTime())
}

func (d *diskFile) close() {
	descriptors.mutex.Lock()
	defer descriptors.mutex.Unlock()
	descriptors.close(d)
}

// OpenRegular opens a path that a recording gave, unless it is a FIFO, a device or the like.
func OpenRegular(path string) (*os.File, error) {
	descriptors.mutex.Lock()
	defer descriptors.mutex.Unlock()
	handle, _, err := descriptors.openFile(path)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: withoutPath(err)}
	}
	return handle, nil
}

// ReadSmallFile returns the content of a regular file, such as one in /proc, or "".
func ReadSmallFile(path string) string {
	const limit = 64 << 20
	handle, err := OpenRegular(path)
	if err != nil {
		return ""
	}
	defer func() { _ = handle.Close() }()
	content, _ := io.ReadAll(io.LimitReader(handle, limit)) // a process may exit while its files are read
	return string(content)
}

// openIfRegular looks before it opens, since opening a device can have effects,
// and again after, in case the path was swapped in between.
func openIfRegular(path string) (*os.File, fs.FileInfo, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, nil, errNotRegular
	}
	handle, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err = handle.Stat()
	if err != nil || !info.Mode().IsRegular() {
		_ = handle.Close()
		return nil, nil, errNotRegular
	}
	return handle, info, nil
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
