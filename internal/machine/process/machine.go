// Package process follows the threads and address spaces of a recording over
// time, and turns the addresses of a sample into the frames of a stream.
package process

import (
	"cmp"
	"slices"

	"github.com/profpipe/profpipe/wire"
)

const (
	// lingering is how many exited threads are remembered, as samples follow an
	// exit for as long as the kernel takes to tear the thread down.
	lingering = 1024
	// MaxAncestors bounds a process's list. Past it, the nearest and the most distant are kept.
	MaxAncestors = 256
	// NoTask is the ID that Linux reports for a task that is nearly gone.
	NoTask wire.PID = -1
)

// Task names a thread and its process.
type Task struct{ PID, TID wire.PID }

// Thread is a task as it is at present.
type Thread struct {
	// Counters holds, by ID, the last values that were read of the thread's own counters.
	Counters map[uint64]uint64

	task    Task
	comm    wire.Opt[string]
	process *process
	exited  bool
	used    bool // since it exited, or was last spared

	id         wire.ThreadID
	generation uint64 // in which id holds
}

type process struct {
	pid       wire.PID
	startTime wire.Opt[wire.Nanos]
	// ancestors runs from the parent up. While it is open, the recording has only named the parent.
	ancestors []wire.PID
	open      bool

	space   space
	version uint64 // of space
	image   uint32 // counts execs
	exec    execStage
	program *wire.Object // the file that the last exec ran, once that is mapped
	jit     compiled

	// state is what a View last said of it, in those circumstances.
	state         State
	circumstances circumstances

	threads, running int
	nameless         *Thread // stands for its threads whose ID is NoTask
	// unplaced is the time of its last sample that had an address in no region.
	unplaced wire.Nanos
}

// Machine is the state of the recorded machine, at the time of the last record that it was told of.
type Machine struct {
	// KeepsExited is set if samples may come long after their threads have ended, as the sums of --off-cpu do.
	KeepsExited bool

	threads   map[Task]*Thread
	recent    [64]*Thread // by TID
	processes map[wire.PID]*process
	exited    []*Thread // oldest first

	objects map[wire.Object]*wire.Object
	host    kernel
	guests  map[wire.PID]*kernel
	// versions numbers the states of spaces and of compiled code.
	versions      uint64
	kernelVersion uint64

	onClose []func()
}

// NewMachine returns a machine of which nothing is known.
func NewMachine() *Machine {
	return &Machine{
		threads: map[Task]*Thread{}, processes: map[wire.PID]*process{},
		objects: map[wire.Object]*wire.Object{}, guests: map[wire.PID]*kernel{},
	}
}

func (m *Machine) nextVersion() uint64 {
	m.versions++
	return m.versions
}

// Thread returns a thread, which need not have been announced.
func (m *Machine) Thread(task Task) *Thread {
	recent := &m.recent[uint32(task.TID)%uint32(len(m.recent))]
	t := *recent
	if t == nil || t.task != task {
		if task.TID == NoTask {
			return m.nameless(task)
		}
		t = m.threads[task]
		if t == nil {
			t = m.addThread(task, m.process(task.PID))
		}
		*recent = t
	}
	t.used = true
	return t
}

func (m *Machine) nameless(task Task) *Thread {
	p := m.process(task.PID)
	if p.nameless == nil {
		p.nameless = &Thread{task: task, process: p}
	}
	return p.nameless
}

func (m *Machine) process(pid wire.PID) *process {
	p := m.processes[pid]
	if p == nil {
		p = &process{pid: pid}
		m.processes[pid] = p
	}
	return p
}

func (m *Machine) addThread(task Task, p *process) *Thread {
	t := &Thread{task: task, process: p}
	if task.PID == 0 {
		t.comm = wire.Some("swapper")
	}
	p.threads++
	p.running++
	if old := m.threads[task]; old != nil {
		m.forget(old)
	}
	m.threads[task] = t
	return t
}

func (m *Machine) forget(t *Thread) {
	if m.threads[t.task] != t {
		return
	}
	delete(m.threads, t.task)
	m.recent[uint32(t.task.TID)%uint32(len(m.recent))] = nil
	p := t.process
	if !t.exited {
		p.running--
	}
	p.threads--
	if p.threads == 0 {
		p.jit.close()
		if m.processes[p.pid] == p {
			delete(m.processes, p.pid)
		}
	}
}

// Fork starts a thread, and a process with a copy of the parent's mappings unless they share a PID.
func (m *Machine) Fork(child, parent Task, time wire.Opt[wire.Nanos]) {
	from := m.Thread(parent)
	p := from.process
	if child.PID != parent.PID {
		p = &process{
			pid: child.PID, startTime: time, ancestors: descend(parent.PID, m.ancestors(p)),
			space: p.space.clone(), image: p.image, program: p.program,
		}
		p.jit.started = time
		p.jit.inherit(&from.process.jit)
		m.processes[child.PID] = p
	}
	t := m.addThread(child, p)
	if from.comm.Known {
		t.comm = from.comm
	}
}

// Tasks returns the threads that have a name and have not exited, in the order of their IDs.
func (m *Machine) Tasks() (tasks []Task) {
	for task, t := range m.threads {
		if t.comm.Known && !t.exited {
			tasks = append(tasks, task)
		}
	}
	slices.SortFunc(tasks, func(a, b Task) int { return cmp.Compare(a.TID, b.TID) })
	return tasks
}

// Adopt tells the parent of a task that is older than the recording.
func (m *Machine) Adopt(child, parent Task) {
	if p := m.Thread(child).process; child.PID != parent.PID && parent.PID > 0 && p.ancestors == nil {
		p.ancestors, p.open = []wire.PID{parent.PID}, true
	}
}

// ancestors completes the list of an old process as late as it can, since a parent may be announced after its child.
func (m *Machine) ancestors(p *process) []wire.PID {
	if p.open {
		p.open = false
		for next := m.processes[p.ancestors[0]]; next != nil &&
			len(next.ancestors) > 0; next = m.processes[next.ancestors[0]] {
			if len(p.ancestors) == MaxAncestors || next.ancestors[0] == p.pid ||
				slices.Contains(p.ancestors, next.ancestors[0]) {
				break
			}
			p.ancestors = append(p.ancestors, next.ancestors[0])
		}
	}
	return p.ancestors
}

func descend(parent wire.PID, above []wire.PID) []wire.PID {
	if len(above) < MaxAncestors {
		return slices.Concat([]wire.PID{parent}, above)
	}
	return slices.Concat([]wire.PID{parent}, above[:MaxAncestors/2-1], above[MaxAncestors/2:])
}

// Rename gives a thread a new name.
func (m *Machine) Rename(task Task, comm string) {
	t := m.Thread(task)
	t.comm, t.generation = wire.Some(comm), 0
}

// Exec starts a new program in a thread's process. The mappings of the last one
// stay for now, since the rest of the system call has it as its caller.
func (m *Machine) Exec(task Task, time wire.Opt[wire.Nanos]) {
	t := m.Thread(task)
	p := t.process
	if t.exited { // another thread has taken the place of the main one
		t.exited = false
		p.running++
	}
	p.space.keepImage(p.image)
	p.image++
	p.exec, p.program = execBegun, nil
	p.version = m.nextVersion()
	p.jit.close()
	p.jit = compiled{started: time}
}

// Exit ends a thread. It and its process are forgotten once many more have ended.
func (m *Machine) Exit(task Task) {
	t := m.threads[task]
	if t == nil || t.exited {
		return
	}
	t.exited, t.used = true, false
	t.process.running--
	if t.process.running == 0 {
		t.process.jit.close()
	}
	if m.KeepsExited {
		return
	}
	for m.exited = append(m.exited, t); len(m.exited) > lingering; {
		oldest := m.exited[0]
		m.exited[0], m.exited = nil, m.exited[1:]
		switch {
		case !oldest.exited:
		case oldest.used:
			oldest.used, m.exited = false, append(m.exited, oldest)
		default:
			m.forget(oldest)
		}
	}
}

// UnplacedSince reports whether, at or after a time, a sample of the process had an address in no known mapping.
func (m *Machine) UnplacedSince(pid wire.PID, time wire.Nanos) bool {
	p := m.processes[pid]
	return p != nil && p.unplaced >= time
}

// Close frees the files of compiled code.
func (m *Machine) Close() {
	for _, cancel := range m.onClose {
		cancel()
	}
	for _, p := range m.processes {
		p.jit.close()
	}
}
