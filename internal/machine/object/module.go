package object

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// moduleSymbols is what a list of kernel symbols says of one module.
//
// It does not say where the module's code starts. The lowest function need not show that: if a
// tracer was active when the module was loaded, the list ends with its init functions, whose
// memory has been freed and may lie anywhere.
type moduleSymbols struct {
	listedTable
	// listed holds the addresses of the functions in the module's own part of the list, in their order there.
	listed []uint64
	// ended is set once the list has gone on to something else, so any later lines of the module are the tracer's.
	ended bool
	// complete is set if what came next was another module. The tracer's lines follow those of all modules.
	complete bool
	// loaded is the module's line of /proc/modules, or zero.
	loaded extent
}

// extent is the memory of a module.
type extent struct{ start, size uint64 }

func (e extent) holds(addresses []uint64) bool {
	return !slices.ContainsFunc(addresses, func(a uint64) bool { return a < e.start || a-e.start >= e.size })
}

func pageOf(address uint64) uint64 { return address / kernelPage * kernelPage }

// enterModule returns the module of a line that ends with a tag, such as "[ext4]".
func (k *kallsyms) enterModule(tag []byte) *moduleSymbols {
	m := k.modules[string(tag)]
	isNew := m == nil
	if isNew {
		m = &moduleSymbols{}
		k.modules[string(tag)] = m
	}
	if last := k.current; last != nil && last != m && !last.ended {
		isModule := string(tag) != "[bpf]" && !bytes.HasPrefix(tag, []byte("[__builtin__"))
		last.ended, last.complete = true, isNew && isModule
	}
	k.current = m
	return m
}

// readModules takes in the copy of /proc/modules that lies beside a list, if there is one.
func (k *kallsyms) readModules(listPath string) {
	for line := range strings.Lines(ReadSmallFile(filepath.Join(filepath.Dir(listPath), "modules"))) {
		var name, ignored string
		var loaded extent
		_, err := fmt.Sscan(line, &name, &loaded.size, &ignored, &ignored, &ignored, &loaded.start)
		if m := k.modules["["+name+"]"]; m != nil && err == nil {
			m.loaded = loaded
		}
	}
}

// base returns the address in the list at which the module's code starts, if the evidence
// settles that. recorded is the module's mapping, or zero if the list is of another boot.
func (m *moduleSymbols) base(recorded extent) (uint64, bool) {
	if len(m.listed) == 0 {
		return 0, false
	}
	for _, e := range []extent{m.loaded, recorded} {
		if e.start != 0 && e.holds(m.withoutInit(e)) {
			return e.start, true
		}
	}
	// Code starts a page, so the lowest function gives the base, unless it is among the last lines.
	lowest := slices.Min(m.listed)
	before := m.listed[:slices.IndexFunc(m.listed, func(a uint64) bool { return pageOf(a) == pageOf(lowest) })]
	if len(before) == 0 || m.complete {
		return pageOf(lowest), true
	}
	lowestBefore := slices.Min(before)
	switch {
	case slices.Max(m.listed[len(before):]) >= lowestBefore:
		return pageOf(lowest), true // the last lines are among the others, so they are no allocation of their own
	case recorded.start == pageOf(lowest), recorded.start == pageOf(lowestBefore):
		return recorded.start, true
	case lowest == pageOf(lowest) && lowestBefore != pageOf(lowestBefore):
		return lowest, true
	case lowest != pageOf(lowest) && lowestBefore == pageOf(lowestBefore):
		return lowestBefore, true
	}
	return 0, false
}

// withoutInit returns the functions but for those at the end of the list that lie below
// the module's memory. A list of another boot seldom has its strays all there.
func (m *moduleSymbols) withoutInit(e extent) []uint64 {
	end := len(m.listed)
	for !m.complete && end > 1 && m.listed[end-1] < e.start {
		end--
	}
	return m.listed[:end]
}
