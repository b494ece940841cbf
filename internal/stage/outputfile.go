package stage

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/profpipe/profpipe/internal/spill"
)

// outputFile is an output in the making. A regular file is written beside its
// final path, with no name if the system allows, and renamed when it is whole.
type outputFile struct {
	name      string // for messages
	file      *os.File
	final     string // "" if file is written directly
	temporary string
	unnamed   bool
	interrupt *interrupt
}

func (s *Stage) createOutput(path string) (*outputFile, error) {
	o := &outputFile{name: path, interrupt: s.interrupt}
	existing, err := os.Stat(path)
	switch {
	case path == "" || err == nil && isStdout(existing):
		o.name, o.file, err = "stdout", os.Stdout, nil
	case err == nil && !existing.Mode().IsRegular():
		o.file, err = os.OpenFile(path, os.O_WRONLY, 0)
	case err == nil:
		err = o.createBeside(followLinks(path))
		if err == nil {
			_ = o.file.Chmod(existing.Mode().Perm()) // some file systems have no modes
		}
	case errors.Is(err, fs.ErrNotExist):
		err = o.createBeside(followLinks(path))
		if err == nil {
			err = s.keepPrivate(o.file)
		}
	}
	return o, o.explain(err)
}

// followLinks returns the path that writing to path would create or replace.
func followLinks(path string) string {
	for range 40 { // the kernel's limit, which Stat has already applied
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		dir, _ := filepath.Split(path)
		if !filepath.IsAbs(target) {
			target = dir + target
		}
		path = target
	}
	return path
}

func (o *outputFile) createBeside(final string) (err error) {
	dir, _ := filepath.Split(final)
	o.final, o.temporary = final, dir+".profpipe-"+rand.Text()
	o.interrupt.leftovers.Store(o.temporary, true)
	o.file, err = spill.OpenUnnamed(dir+".", 0o666)
	if err == nil {
		o.unnamed = true
		return nil
	}
	o.file, err = os.OpenFile(o.temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	return err
}

func (o *outputFile) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write %s: %w", o.name, withoutPath(err))
}

func (o *outputFile) Write(b []byte) (int, error) {
	n, err := o.file.Write(b)
	return n, o.explain(err)
}

func (o *outputFile) commit() error {
	if o.file == os.Stdout {
		return nil
	}
	if o.unnamed {
		if err := spill.Link(o.file, o.temporary); err != nil {
			return o.explain(err)
		}
	}
	if err := o.file.Close(); err != nil || o.final == "" {
		return o.explain(err)
	}
	return o.explain(os.Rename(o.temporary, o.final))
}

// abandon removes whatever commit has not put in place.
func (o *outputFile) abandon() {
	if o.file != os.Stdout {
		_ = o.file.Close()
	}
	if o.temporary != "" {
		_ = os.Remove(o.temporary)
		o.interrupt.leftovers.Delete(o.temporary)
	}
}
