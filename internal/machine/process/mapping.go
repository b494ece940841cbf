package process

import (
	"math"
	"strings"

	"github.com/profpipe/profpipe/internal/machine/jit"
	"github.com/profpipe/profpipe/internal/machine/symbolize"
	"github.com/profpipe/profpipe/internal/machine/unwind"
	"github.com/profpipe/profpipe/wire"
)

// File is what a recording says of something that is mapped.
type File struct {
	wire.Object
	Inode, InodeGeneration uint64
}

// Mapping places part of a file at some addresses.
type Mapping struct {
	File
	Start, Length, Offset uint64
	Executable            bool
}

// nature tells where the names of a file's code come from.
type nature uint8

const (
	onDisk       nature = iota
	anonymous           // the JIT files of the process
	maybeJIT            // those if they have one, as runtimes that keep W^X map their code from a memfd
	selfNamed           // the file is one function, and Path its name
	notToBeNamed        // data, or the code of a guest
)

// file is a File, and what has been found of it.
type file struct {
	File
	nature nature
	base   uint64   // the address of offset 0, in the kernel
	owner  wire.PID // mapped it, if anonymous

	located bool
	symbols *symbolize.Object
	rules   *rules
}

// rules holds the unwinding table of a binary, which is nil if that was not found.
type rules struct{ table *unwind.Table }

// maxFiles bounds the index by which processes share files. It only saves work, so it can be dropped.
const maxFiles = 4096

func (m *Machine) file(f File, n nature) *file {
	shared := m.files[f]
	if shared == nil {
		if len(m.files) == maxFiles {
			clear(m.files)
		}
		shared = &file{File: f, nature: n}
		m.files[f] = shared
	}
	return shared
}

// lowVDSO stands for the address of any vdso below 4 GiB, so that all share their symbols.
const lowVDSO = 1 << 31

func limitOf(start, length uint64) uint64 { return start + min(length, math.MaxUint64-start) }

// Map adds a mapping to a thread's process, over whatever was there.
func (m *Machine) Map(task Task, mapping Mapping) {
	p := m.Thread(task).process
	r := &region{start: mapping.Start, limit: limitOf(mapping.Start, mapping.Length), offset: mapping.Offset, image: p.image}
	if r.start == r.limit {
		return
	}
	switch path := mapping.Path; {
	case isAnonymous(path) && mapping.Executable:
		r.offset = r.start
		r.file = m.file(File{Object: wire.Object{Path: jit.MapPath(p.pid), Kind: wire.ObjectJIT}}, anonymous)
		r.file.owner = p.pid
	case isAnonymous(path):
		r.offset, r.file = r.start, m.file(File{Object: wire.Object{Path: path}}, notToBeNamed)
	case strings.HasPrefix(path, "/memfd:"):
		r.file = m.file(mapping.File, maybeJIT)
	case path == "[vdso]" && r.start < 1<<32:
		// A 32-bit process has another vdso under the same name, which its address gives away.
		r.file = &file{File: mapping.File, base: lowVDSO}
	default:
		r.file = m.file(mapping.File, onDisk)
		if jit.IsDump(path) {
			p.jit.addDump(path, m.nextVersion())
		}
	}
	p.space.replace(r.start, r.limit, r)
	p.version = m.nextVersion()
}

// isAnonymous reports whether the kernel gives this name to memory that has no file.
func isAnonymous(path string) bool {
	for _, prefix := range [...]string{"//anon", "/dev/zero", "/anon_hugepage", "/SYSV", "[stack", "[heap]", "[anon:", "[anon_shmem:"} {
		if strings.HasPrefix(path, prefix) {
			return true
		}
	}
	return false
}

func (f *file) mayBeCompiled() bool { return f.nature == anonymous || f.nature == maybeJIT }
