package perfscript

import (
	"bytes"
	"slices"

	"github.com/profpipe/profpipe/internal/machine/addrmap"
	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/wire"
)

// mappings gives addresses their object and offset, from the lines of
// --show-mmap-events. Text often lacks the pid, so the mappings of all processes
// are pooled, and an address is placed only if they agree on it.
type mappings struct {
	out    *wire.Writer
	zones  map[uint64][]*addrmap.Region // by address / zoneSize
	size   int
	placed map[wire.FrameID]wire.FrameID
}

const (
	zoneSize = 16 << 20
	// Past these limits no address is placed, in the zone or at all.
	maxZoneRegions  = 256
	maxMappingsSize = 2 << 20
	regionCost      = 128
)

// parseMapping reads the executable user mapping in a record such as
//
//	PERF_RECORD_MMAP2 4280/4280: [0x401000(0x92000) @ 0x1000 fe:00 88123 1907733]: r-xp /opt/app
//
// where "<build ID>" may stand for the device and inode.
func parseMapping(record []byte) (r addrmap.Region, ok bool) {
	_, record, _ = bytes.Cut(record, []byte(": ["))
	numbers, record, _ := bytes.Cut(record, []byte("]: "))
	protection, path, _ := bytes.Cut(record, []byte(" "))
	words := bytes.FieldsFunc(numbers, func(c rune) bool { return c == ' ' || c == '(' || c == ')' || c == '@' })
	var values [3]uint64
	for i := range values {
		if i == len(words) {
			return r, false
		}
		values[i], ok = parseHex(bytes.TrimPrefix(words[i], []byte("0x")))
		if !ok {
			return r, false
		}
	}
	r = addrmap.Region{Start: values[0], Limit: values[0] + values[1], Offset: values[2]}
	r.Object, _ = classifyObject(string(path), perfpath.IsKernelAddress(r.Start))
	if id := words[len(words)-1]; hasPrefix(id, "<") && hasSuffix(id, ">") {
		if _, digits := leadingHex(id[1:]); digits == len(id)-2 {
			r.Object.BuildID = string(id[1 : 1+digits])
		}
	}
	return r, bytes.IndexByte(protection, 'x') >= 0 && r.Start < r.Limit && values[1] < fileLimit &&
		r.Object.Kind == wire.ObjectUser
}

func (m *mappings) add(r addrmap.Region) {
	same := func(other *addrmap.Region) bool { return *other == r }
	if m.size > maxMappingsSize || slices.ContainsFunc(m.zones[r.Start/zoneSize], same) {
		return
	}
	if m.zones == nil {
		m.zones = map[uint64][]*addrmap.Region{}
	}
	for zone := r.Start / zoneSize; zone <= (r.Limit-1)/zoneSize; zone++ {
		if len(m.zones[zone]) <= maxZoneRegions {
			m.zones[zone] = append(m.zones[zone], &r)
			m.size += regionCost + len(r.Object.Path)
		}
	}
	m.forget()
	if m.size > maxMappingsSize {
		m.zones = nil
	}
}

// forget drops all that holds IDs.
func (m *mappings) forget() { m.placed = nil }

// placeRow places the ends of a row's branches, and frames.
func (m *mappings) placeRow(row *wire.Sample, frames []wire.FrameID) {
	if m.zones == nil {
		return
	}
	for i, id := range frames {
		frames[i] = m.place(id)
	}
	for i := range row.Branches {
		b := &row.Branches[i]
		b.From, b.To = m.place(b.From), m.place(b.To)
	}
}

func (m *mappings) place(id wire.FrameID) wire.FrameID {
	placed, known := m.placed[id]
	if known {
		return placed
	}
	t := m.out.Tables()
	f := t.Frame(id)
	if r := m.find(f.Address.Value, t.MappedObject(f.Mapping).Path); r != nil && f.Address.Known &&
		perfpath.HasFileOffsets(r.Object) {
		at := r.Frame(m.out, f.Address.Value, f.Return)
		f.Mapping, f.Offset, f.Mode = at.Mapping, at.Offset, wire.ModeUser
	}
	if m.placed == nil {
		m.placed = map[wire.FrameID]wire.FrameID{}
	}
	m.placed[id] = m.out.AddFrame(f)
	return m.placed[id]
}

// find returns the mapping of an address, which is in the object at path unless that is empty.
func (m *mappings) find(address uint64, path string) (found *addrmap.Region) {
	regions := m.zones[address/zoneSize]
	if len(regions) > maxZoneRegions {
		return nil
	}
	for _, r := range regions {
		if address < r.Start || address >= r.Limit || path != "" && path != r.Object.Path {
			continue
		}
		if found != nil && (found.Object != r.Object || found.Bias() != r.Bias()) {
			return nil
		}
		found = r
	}
	return found
}
