package process

import (
	"math"

	"github.com/profpipe/profpipe/internal/machine/jit"
	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/internal/machine/symbolize"
	"github.com/profpipe/profpipe/wire"
)

// Mapping places part of a file at some addresses.
type Mapping struct {
	wire.Object
	Start, Length, Offset uint64
	// Time is when it was made, or 0 if that was before the recording began.
	Time       wire.Nanos
	Executable bool
	// HugeTLB is set for explicit huge pages, whose file on hugetlbfs is no binary.
	HugeTLB bool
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

// file is what one mapping holds, and what has been found of it. Each mapping has its
// own, because one inode may hold different code at different times.
type file struct {
	*wire.Object // as recorded, and shared with other mappings

	base       uint64     // the address of offset 0, in the kernel
	mappedAt   wire.Nanos // or 0
	owner      wire.PID   // mapped it
	nature     nature
	executable bool
	// foreignCode is set if the mapping may hold other code than a binary's, for the JIT files to name.
	foreignCode bool
	// cover is the anonymous memory to which this text was moved, if it was.
	cover *region

	located bool
	symbols *symbolize.Object
}

// maxFiles bounds the index by which processes share objects. It only saves memory, so it can be dropped.
const maxFiles = 4096

func (m *Machine) share(o wire.Object) *wire.Object {
	shared := m.objects[o]
	if shared == nil {
		if len(m.objects) == maxFiles {
			clear(m.objects)
		}
		shared = new(o)
		m.objects[o] = shared
	}
	return shared
}

// lowVDSO stands for the address of any vdso below 4 GiB, so that all share their symbols.
const lowVDSO = 1 << 31

func limitOf(start, length uint64) uint64 { return start + min(length, math.MaxUint64-start) }

// Map adds a mapping to a thread's process, over whatever was there.
func (m *Machine) Map(task Task, mapping Mapping) {
	p := m.Thread(task).process
	f := &file{mappedAt: mapping.Time, owner: p.pid, executable: mapping.Executable}
	r := &region{start: mapping.Start, offset: mapping.Offset, file: f, image: p.image}
	r.limit = limitOf(mapping.Start, mapping.Length)
	if r.start == r.limit {
		return
	}
	o := mapping.Object
	isAnonymous := mapping.HugeTLB || perfpath.IsAnonymous(o.Path)
	switch {
	case isAnonymous && mapping.Executable:
		o = wire.Object{Path: jit.MapPath(p.pid), Kind: wire.ObjectJIT}
		r.offset, f.nature = r.start, anonymous
	case isAnonymous:
		o = wire.Object{Path: o.Path}
		r.offset, f.nature = r.start, notToBeNamed
	case perfpath.IsMemfd(o.Path):
		f.nature = maybeJIT
	case o.Path == perfpath.VDSO && r.start < 1<<32:
		f.base = lowVDSO // a 32-bit process has another vdso under the same name
	case jit.IsDump(o.Path):
		p.jit.addDump(o.Path, m.nextVersion())
	}
	f.Object = m.share(o)
	p.followExec(f)
	if isAnonymous {
		p.mapAnonymous(r)
	} else {
		p.mapFile(r)
	}
	p.version = m.nextVersion()
}

// followExec notes the mappings that an exec makes: first the program's, and last the vdso.
// Any after those comes from the new program, so no stack can still be the old one's.
func (p *process) followExec(f *file) {
	switch {
	case p.program == nil && f.executable && perfpath.IsFile(f.Path):
		p.program = f.Object
	case p.exec == execMapped:
		p.space.keepImage(p.image)
		p.exec = execOver
	case p.exec == execBegun && perfpath.IsVDSO(f.Path):
		p.exec = execMapped
	}
}

// execStage is how far a process is through its last exec.
type execStage uint8

const (
	execOver execStage = iota
	execBegun
	execMapped
)

func (f *file) mayBeCompiled() bool {
	return f.nature == anonymous || f.nature == maybeJIT || f.foreignCode
}
