package process

import (
	"github.com/profpipe/profpipe/internal/machine/jit"
	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/internal/machine/symbolize"
	"github.com/profpipe/profpipe/wire"
)

// Output says where a recording's definitions go, and how its code is named.
type Output struct {
	Writer *wire.Writer
	Source wire.SourceID
	// Symbols, if set, finds files. With NoSymbols it gives their build IDs and unwinding rules, but no names.
	Symbols   *symbolize.Symbolizer
	NoSymbols bool
	JIT       jit.Search
	// Recording helps to tell which file a mapping holds.
	Recording object.Recording
	// Kallsyms is the path of a list of kernel symbols that was saved with the recording, or "".
	Kallsyms string
	// StoredSymbol, if set, returns the symbol that the recording itself has for an address, or "", and the
	// address at which that starts. No later stage could supply it, so it is asked even with NoSymbols.
	StoredSymbol func(path string, address, mappingStart, mappingOffset uint64) (string, uint64)
}

// View is a Machine as one sample sees it. It defines threads and frames in a
// stream, and does the work for each only once in a generation.
type View struct {
	Output
	machine    *Machine
	tables     *wire.Tables
	identifier *object.Identifier // made at the first file

	thread  *Thread
	process *process
	now     wire.Nanos

	// generation stamps the IDs that threads and regions remember.
	generation uint64
	// Callers are few and asked for all the time, so they have a table that stays in the processor's cache.
	callers, leaves frameTable
	// places numbers the versions of compiled code, for the keys of frames.
	places map[uint64]uint32
	line   [1]wire.Line

	unwinding
}

// NewView returns a View. Call Enter before anything else.
func NewView(m *Machine, out Output) *View {
	v := &View{Output: out, machine: m, tables: out.Writer.Tables(), places: map[uint64]uint32{}}
	v.callers, v.leaves = newFrameTable(), newFrameTable()
	v.forgetIDs()
	m.onClose = append(m.onClose, v.tables.OnReset(v.forgetIDs))
	return v
}

// forgetIDs drops all that the View has defined, which is then defined again when it is needed.
func (v *View) forgetIDs() {
	v.generation = v.machine.nextVersion()
	v.callers.reset()
	v.leaves.reset()
	clear(v.places)
	v.roles = v.roles[:0]
}

// maxFrames bounds the table where compiled code changes often, and the same frames come under new keys.
const maxFrames = 1 << 19 * 3 / 4

// Enter turns to a thread at a time. The IDs that the View gives are good until the next row is written.
func (v *View) Enter(t *Thread, now wire.Nanos) {
	v.thread, v.process, v.now = t, t.process, now
	if v.callers.count+v.leaves.count >= maxFrames-wire.MaxStackDepth {
		v.forgetIDs()
	}
	if code := &v.process.jit; code.own != nil && code.own.Advance(now) {
		code.version = v.machine.nextVersion()
	}
}

// State is equal for two samples only if equal addresses in them are the same frames, with the same IDs. It is never 0.
type State uint64

// circumstances is all that the frames of a process depend on.
type circumstances struct{ generation, kernel, space, compiled uint64 }

// State returns the state of the present sample. Its first frame in compiled code may change it.
func (v *View) State() State {
	p := v.process
	if now := (circumstances{v.generation, v.machine.kernelVersion, p.version, p.jit.version}); now != p.circumstances {
		p.circumstances, p.state = now, State(v.machine.nextVersion())
	}
	return p.state
}

// Thread defines the present thread.
func (v *View) Thread() wire.ThreadID {
	t := v.thread
	if t.generation != v.generation {
		t.generation, t.id = v.generation, v.Writer.AddThread(wire.Thread{
			Source: v.Source, PID: wire.Some(t.task.PID), TID: wire.Some(t.task.TID), Comm: t.comm,
			StartTime: t.process.startTime, Ancestors: v.machine.ancestors(t.process),
		})
	}
	return t.id
}

func (v *View) region(address uint64, mode wire.Mode) *region {
	switch mode {
	case wire.ModeUser:
		return v.process.space.find(address)
	case wire.ModeKernel:
		return v.machine.host.find(address)
	case wire.ModeGuestKernel:
		for _, pid := range [...]wire.PID{v.process.pid, 0} {
			if guest := v.machine.guests[pid]; guest != nil {
				return guest.find(address)
			}
		}
	default:
	}
	return nil
}

// ModeOf returns the privilege level of an address that the hardware gave without one, as it does for branches.
func (v *View) ModeOf(address uint64) wire.Mode {
	if v.region(address, wire.ModeUser) != nil {
		return wire.ModeUser
	}
	// In old recordings, and where its address was hidden, the kernel claims all addresses below its own too.
	if r := v.region(address, wire.ModeKernel); r != nil && !r.belowAnchor &&
		(r.start > 0 || perfpath.IsKernelAddress(address)) {
		return wire.ModeKernel
	}
	return wire.ModeUnknown
}

// Frame defines the frame at an address.
func (v *View) Frame(address uint64, mode wire.Mode, isReturn bool) wire.FrameID {
	return v.LinkedFrame(address, mode, isReturn, ExactLink)
}

// LinkedFrame is Frame for an entry of a stack whose next entry was found in the given way.
func (v *View) LinkedFrame(address uint64, mode wire.Mode, isReturn bool, link Link) wire.FrameID {
	const compiledBit, linkShift, flagBits = 1 << 3, 4, 6
	key, table := frameKey{address, uint32(mode) | uint32(link)<<linkShift}, &v.leaves
	if isReturn {
		table = &v.callers
	}
	r := v.region(address, mode)
	if r != nil {
		place := uint32(v.mapping(r)) // this settles whether it may be compiled
		if r.file.mayBeCompiled() {
			key.place |= compiledBit
			place = v.compiledPlace(r.mapping)
		}
		key.place |= place << flagBits
	} else if mode == wire.ModeUser && !isReturn {
		v.process.unplaced = v.now
	}
	frame := table.slot(key).frame
	if frame == 0 {
		frame = v.defineLinked(r, wire.Frame{Address: wire.Some(address), Mode: mode, Return: isReturn}, link)
		table.add(key, frame)
	}
	return frame
}

// Expect notes that Frame will soon be asked about an address.
func (v *View) Expect(address uint64, isReturn bool) {
	if isReturn {
		v.callers.expect(address)
	} else {
		v.leaves.expect(address)
	}
}

// Prefetch brings what Frame needs for the expected addresses into the processor's cache.
func (v *View) Prefetch() {
	v.leaves.prefetch()
	v.callers.prefetch()
}

// compiledPlace numbers a mapping of compiled code, as it is at present.
func (v *View) compiledPlace(mapping wire.MappingID) uint32 {
	code := &v.process.jit
	if code.own == nil {
		code.own = prepared(jit.NewProcess(&v.JIT, v.process.pid, code.started), code.dumps, v.now)
		code.version = v.machine.nextVersion()
	}
	const mappingBits = 20 // a generation has fewer mappings
	key := code.version<<mappingBits | uint64(mapping)
	place, known := v.places[key]
	if !known {
		place = uint32(len(v.places))
		v.places[key] = place
	}
	return place
}

func (v *View) mapping(r *region) wire.MappingID {
	if r.generation != v.generation {
		v.defineMapping(r)
	}
	return r.mapping
}

func (v *View) defineMapping(r *region) {
	m := wire.Mapping{Object: v.Writer.AddObject(v.identified(r))}
	if !r.belowAnchor {
		m.Start, m.Limit, m.Offset = r.start, r.limit, r.offset
	}
	r.generation, r.mapping = v.generation, v.Writer.AddMapping(m)
}
