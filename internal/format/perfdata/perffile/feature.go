package perffile

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/machine/perfpath"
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
	featureSampleTimes feature = 21
	featureFolder      feature = 24
	featureClock       feature = 29
	featureFile        feature = 128 // simpleperf's
	featureFile2       feature = 132
)

func (f feature) wanted() bool {
	switch f {
	case featureTracingData, featureBuildIDs, featureHost, featureRelease, featureArch,
		featureCPUs, featureCommand, featureEventNames, featureGroups, featureClock,
		featureSampleTimes, featureFile, featureFile2:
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
	r.features |= 1 << f
	switch f {
	case featureTracingData:
		return r.readTracepoints(body)
	case featureBuildIDs:
		for len(c.rest) >= headerSize {
			whole := c.bytes(uint64(max(r.Order.U16(c.rest[6:]), headerSize)))
			if c.short {
				return false
			}
			var entry Record
			entry.split(whole, r.Order)
			if !r.readBuildID(&entry) {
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
		wall, clock := c.u64(), c.u64()
		if !c.short {
			r.WallOffset, r.ClockRead = wire.Some(wire.Nanos(wall-clock)), wire.Nanos(clock)
		}
	case featureSampleTimes:
		c.u64() // the first
		r.LastTime = wire.Nanos(c.u64())
	case featureFile:
		return r.readStoredFiles(&c, (*Recording).decodeFile)
	case featureFile2:
		return r.readStoredFiles(&c, (*Recording).decodeFile2)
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
	maxBuildIDSize    = 20
	maxBuildIDs       = 1 << 20
	maxBuildIDsOfPath = 256
	// miscBuildIDSize marks an entry that states the length of its build ID.
	miscBuildIDSize = 1 << 15
)

func (r *Recording) readBuildID(entry *Record) bool {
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
		path = perfpath.KernelObject(path).Path
	default:
	}
	text, listed := buildID(id, size), r.buildIDs[path]
	if text != "" && len(r.buildIDs) < maxBuildIDs && len(listed) < maxBuildIDsOfPath &&
		!slices.Contains(listed, text) {
		r.buildIDs[path] = append(listed, text)
	}
	return true
}

func buildID(id []byte, size int) string {
	id = id[:min(size, maxBuildIDSize)]
	if isZero(id) {
		return ""
	}
	return hex.EncodeToString(id)
}

func isZero(b []byte) bool { return len(bytes.TrimLeft(b, "\x00")) == 0 }

// BuildIDs returns the different build IDs that the header lists for the Path of an object.
// It does not say which mapping each belongs to.
func (r *Recording) BuildIDs(path string) []string { return r.buildIDs[path] }
