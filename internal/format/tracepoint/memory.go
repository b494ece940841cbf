package tracepoint

import (
	"slices"
	"strings"

	"github.com/profpipe/profpipe/wire"
)

// Access is what perf record -d, -W and perf mem tell of a sample's use of memory. Zero is unknown.
type Access struct {
	Address, Latency uint64
	Source           uint64 // a perf_mem_data_src
}

// AccessSpeller turns accesses into fields. Its zero value is ready.
type AccessSpeller struct{ levels map[uint64][]byte }

// Append appends the fields address, latency and data_source, but for those that are unknown or already there.
func (a *AccessSpeller) Append(fields []wire.Field, access Access) []wire.Field {
	add := func(field wire.Field) {
		taken := slices.ContainsFunc(fields, func(f wire.Field) bool { return f.Name == field.Name })
		if !taken && (field.Number != 0 || len(field.Text) > 0) {
			fields = append(fields, field)
		}
	}
	add(wire.Field{Name: "address", Type: wire.FieldPointer, Number: access.Address})
	add(wire.Field{Name: "latency", Type: wire.FieldUnsigned, Number: access.Latency})
	add(wire.Field{Name: "data_source", Type: wire.FieldText, Text: a.level(access.Source)})
	return fields
}

// The parts of perf_mem_data_src that tell where the data was found.
const (
	levelShift, levelMask   = 5, 1<<14 - 1
	numberShift, numberMask = 33, 1<<4 - 1
	remoteBit               = 1 << 37

	hitBit, missBit, firstLevelBit = 1 << 1, 1 << 2, 1 << 3
)

var (
	// levelsByBit follows PERF_MEM_LVL_L1 and the bits after it.
	levelsByBit = [...]string{
		"L1", "LFB", "L2", "L3", "Local RAM", "Remote RAM (1 hop)", "Remote RAM (2 hops)",
		"Remote Cache (1 hop)", "Remote Cache (2 hops)", "I/O", "Uncached",
	}
	// levelsByNumber follows PERF_MEM_LVLNUM_*, which newer kernels give beside the bits or in their place.
	levelsByNumber = [numberMask + 1]string{
		1: "L1", 2: "L2", 3: "L3", 4: "L4", 5: "L2 MHB", 6: "Memory-side Cache", 7: "L0", 8: "Uncached", 9: "CXL",
		10: "I/O", 11: "Any cache", 12: "LFB", 13: "RAM", 14: "PMEM",
	}
)

func (a *AccessSpeller) level(source uint64) []byte {
	const maxLevels = 1 << 10
	source &= levelMask<<levelShift | numberMask<<numberShift | remoteBit
	text, ok := a.levels[source]
	if !ok {
		if a.levels == nil || len(a.levels) == maxLevels {
			a.levels = map[uint64][]byte{}
		}
		text = []byte(spellLevel(source))
		a.levels[source] = text
	}
	return text
}

// spellLevel returns words such as "L1 hit", or "" if the hardware named no level.
func spellLevel(source uint64) string {
	bits := source >> levelShift & levelMask
	var names []string
	for i, name := range levelsByBit {
		if bits&(firstLevelBit<<i) != 0 {
			names = append(names, name)
		}
	}
	level := strings.Join(names, " or ")
	if level == "" {
		level = levelsByNumber[source>>numberShift&numberMask]
		if level != "" && source&remoteBit != 0 {
			level = "Remote " + level
		}
	}
	switch {
	case level != "" && bits&hitBit != 0:
		return level + " hit"
	case level != "" && bits&missBit != 0:
		return level + " miss"
	}
	return level
}
