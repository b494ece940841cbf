package perffile

import (
	"bytes"
	"encoding/hex"
	"strings"

	"github.com/profpipe/profpipe/wire"
)

// feature is the number of an optional part of the header, as in perf's util/header.h.
type feature uint64

const (
	featureTracingData feature = 1
	featureBuildIDs    feature = 2
	featureHost        feature = 3
	featureRelease     feature = 4
	featureArch        feature = 6
	featureCPUs        feature = 7
	featureCommand     feature = 11
	featureEventNames  feature = 12
	featureGroups      feature = 17
	featureFolder      feature = 24
	featureClock       feature = 29
)

func (f feature) wanted() bool {
	switch f {
	case featureTracingData, featureBuildIDs, featureHost, featureRelease, featureArch,
		featureCPUs, featureCommand, featureEventNames, featureGroups, featureClock:
		return true
	}
	return false
}

// readFeature takes in the body of a feature, and reports whether it was whole.
func (r *Recording) readFeature(f feature, body []byte) bool {
	c := r.cursor(body)
	if len(body) == 0 {
		return true // in a pipe, this marks the end of the features
	}
	switch f {
	case featureTracingData:
		return r.readTracepoints(body)
	case featureBuildIDs:
		for len(c.rest) >= headerSize {
			entry := c.bytes(uint64(max(r.Order.U16(c.rest[6:]), headerSize)))
			if c.short || !r.readBuildID(r.record(entry)) {
				return false
			}
		}
	case featureHost:
		r.Source.Host = c.counted()
	case featureRelease:
		r.Source.Kernel = c.counted()
	case featureArch:
		r.Source.Arch = c.counted()
	case featureCPUs:
		c.u32() // available; those online follow
		r.Source.CPUs = c.u32()
	case featureCommand:
		var words []string
		for n := min(c.u32(), 1<<20); n > 0 && !c.short; n-- {
			words = append(words, c.counted())
		}
		r.Source.Command = strings.Join(words, " ")
	case featureEventNames:
		r.readEventNames(&c)
	case featureGroups:
		r.readGroups(&c)
	case featureClock:
		c.u64() // version and clock
		if wall, clock := c.u64(), c.u64(); !c.short {
			r.WallOffset = wire.Some(wire.Nanos(wall - clock))
		}
	}
	return !c.short
}

func (r *Recording) readEventNames(c *cursor) {
	count, attrSize := c.u32(), c.u32()
	for i := range int(count) {
		c.bytes(uint64(attrSize))
		idCount := c.u32()
		name, ids := c.counted(), c.array(uint64(idCount), 8)
		if c.short {
			return
		}
		var e *Event
		if len(ids) > 0 {
			e = r.byID[r.Order.U64(ids)]
		}
		if e == nil && int(count) == len(r.Events) {
			e = r.Events[i]
		}
		if e != nil {
			e.name = name
		}
	}
}

// readGroups matters only because one member's branch counters appear in the samples of all.
func (r *Recording) readGroups(c *cursor) {
	next := 0 // groups do not overlap
	for n := c.u32(); n > 0 && !c.short; n-- {
		c.counted()
		leader, members := int(c.u32()), int(c.u32())
		if leader < next || members < 0 || leader+members > len(r.Events) {
			continue
		}
		next = leader + members
		counters := false
		for _, e := range r.Events[leader:next] {
			counters = counters || e.branchCounters
		}
		for _, e := range r.Events[leader:next] {
			e.branchCounters = counters
		}
	}
}

const (
	maxBuildIDSize = 20
	maxBuildIDs    = 1 << 20
	// miscBuildIDSize marks an entry that states the length of its build ID.
	miscBuildIDSize = 1 << 15
)

func (r *Recording) readBuildID(entry Record) bool {
	c := r.cursor(entry.Body)
	c.u32() // pid
	id := c.bytes(maxBuildIDSize + 4)
	if c.short {
		return false
	}
	size := maxBuildIDSize
	switch {
	case entry.Misc&miscBuildIDSize != 0:
		size = int(id[maxBuildIDSize])
	case isZero(id[8:size]): // older perfs pad the IDs of lld and of --build-id=md5
		size = 8
	case isZero(id[16:size]):
		size = 16
	}
	path := string(untilNUL(c.rest))
	switch entry.Mode() {
	case wire.ModeGuestKernel, wire.ModeGuestUser:
		return true
	case wire.ModeKernel:
		path = KernelObject(path).Path
	default:
	}
	if len(r.buildIDs) < maxBuildIDs {
		r.buildIDs[path] = buildID(id, size)
	}
	return true
}

func buildID(id []byte, size int) string {
	if id = id[:min(size, maxBuildIDSize)]; isZero(id) {
		return ""
	}
	return hex.EncodeToString(id)
}

func isZero(b []byte) bool { return len(bytes.TrimLeft(b, "\x00")) == 0 }

// BuildID returns the build ID that the recording lists for the Path of an object, or "".
func (r *Recording) BuildID(path string) string { return r.buildIDs[path] }

// KernelObject returns the kernel or module that perf means by the name of a kernel mapping.
func KernelObject(name string) wire.Object {
	base := name[strings.LastIndexByte(name, '/')+1:]
	module, _, isFile := strings.Cut(base, ".ko")
	for _, kernel := range []string{"[kernel.kallsyms", "[guest.kernel.kallsyms", "vmlinux"} {
		if isFile || !strings.HasPrefix(base, kernel) {
			continue
		}
		o := wire.Object{Path: wire.KernelPath, Kind: wire.ObjectKernel}
		for _, anchor := range []string{"_text", "_stext"} {
			if strings.HasSuffix(strings.TrimSuffix(base, "]"), anchor) {
				o.Anchor = anchor
			}
		}
		return o
	}
	if !strings.HasPrefix(module, "[") {
		module = "[" + module + "]"
	}
	return wire.Object{Path: strings.ReplaceAll(module, "-", "_"), Kind: wire.ObjectModule}
}
