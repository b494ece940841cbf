package process

import (
	"math"

	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/wire"
)

// kernel is the address space that all the tasks of a host or guest share.
type kernel struct {
	// modules wins over image, whose bounds in old recordings take in all of memory.
	modules, image space
	base           uint64 // the address of the image's anchor, or 0
}

func (k *kernel) find(address uint64) *region {
	if r := k.modules.find(address); r != nil {
		return r
	}
	return k.image.find(address)
}

// sizeAt returns the length of the module at an address, or 0.
func (k *kernel) sizeAt(address uint64) uint64 {
	if r := k.modules.find(address); r != nil {
		return r.limit - r.start
	}
	return 0
}

// MapKernel adds a module, or the kernel itself, whose Offset is the address of its anchor or 0 if that was hidden.
func (m *Machine) MapKernel(mapping Mapping) { m.mapKernel(&m.host, mapping, onDisk) }

// MapGuest is MapKernel for the guest that a process runs; PID 0 stands for any guest.
// The symbols of this machine say nothing of a guest's code, so it gets no names.
func (m *Machine) MapGuest(pid wire.PID, mapping Mapping) {
	pid = max(pid, 0)
	if m.guests[pid] == nil {
		m.guests[pid] = new(kernel)
	}
	// No later stage may take these for the host's.
	if mapping.Kind == wire.ObjectKernel {
		mapping.Path = perfpath.GuestKernel
	} else {
		mapping.Path = "[guest." + mapping.Path[1:]
	}
	m.mapKernel(m.guests[pid], mapping, notToBeNamed)
}

func (m *Machine) mapKernel(k *kernel, mapping Mapping, n nature) {
	m.kernelVersion++
	f := &file{Object: &mapping.Object, nature: n, base: mapping.Start}
	start, limit := mapping.Start, limitOf(mapping.Start, mapping.Length)
	if f.Kind != wire.ObjectKernel {
		if start < limit {
			k.modules.replace(start, limit, &region{start: start, limit: limit, file: f})
		}
		return
	}
	if start == limit {
		limit = math.MaxUint64
	}
	f.base = mapping.Offset
	if f.base == 0 || f.Anchor == "" {
		f.base, f.Anchor = 0, ""
	}
	k.image, k.base = space{}, f.base
	if start < f.base && f.base < limit {
		// Old recordings start the kernel at 0. What lies below the anchor has no offset.
		k.image.replace(start, f.base, &region{start: start, limit: f.base, file: f, belowAnchor: true})
		start = f.base
	}
	if start < limit {
		k.image.replace(start, limit, &region{start: start, limit: limit, offset: start - f.base, file: f})
	}
}

// MapKernelAlias maps the kernel's code at the address original a second time, as x86 does its entry trampolines.
func (m *Machine) MapKernelAlias(start, length, original uint64) {
	if r := m.host.image.find(original); r != nil && !r.belowAnchor && limitOf(start, length) > start {
		alias := &region{start: start, limit: limitOf(start, length), offset: original - r.file.base, file: r.file}
		m.host.modules.replace(alias.start, alias.limit, alias)
		m.kernelVersion++
	}
}

// AddKernelFunction adds code that the kernel made while it ran, such as a BPF program.
func (m *Machine) AddKernelFunction(start, length uint64, name string) {
	function := wire.Object{Path: name, Kind: wire.ObjectJIT}
	m.mapKernel(&m.host, Mapping{Object: function, Start: start, Length: length}, selfNamed)
}

// RemoveKernelFunction removes what AddKernelFunction added at an address.
func (m *Machine) RemoveKernelFunction(start uint64) {
	if r := m.host.modules.find(start); r != nil && r.file.nature == selfNamed {
		m.host.modules.replace(r.start, r.limit)
		m.kernelVersion++
	}
}
