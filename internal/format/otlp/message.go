package otlp

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/profpipe/profpipe/internal/format/protobuf"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// message is a ProfilesData that has been sorted into its parts, but not decoded.
type message struct {
	tables  [stackTable + 1]*protobuf.List
	samples *protobuf.List
	// headers has the fields of each profile other than its samples. descriptions has the attributes
	// of each resource and those of its scopes, whose field numbers differ.
	headers, descriptions *protobuf.List
	profiles              []profile
	resources             []span // of profiles
	layout                sampleLayout
	size                  int64
	maxGroups             int

	// The profile and the resource that are being loaded.
	profile             profile
	header, description []byte
}

// span is the positions [start, end) of a list.
type span struct{ start, end uint64 }

type profile struct {
	samples   span
	firstTime wire.Opt[wire.Nanos]
}

// groupCost is the memory that a profile or a resource takes while its message is read.
const groupCost = 128

var errTooOld = errors.New("this is OTLP of protocol 1.7 or older, which has no table of stacks; " +
	"only 1.8 and later can be read")

func newMessage(memory spill.Bytes) *message {
	const fewestGroups = 1 << 12
	m := &message{
		samples: protobuf.NewList(memory / 8), headers: protobuf.NewList(memory / 32),
		descriptions: protobuf.NewList(memory / 32), layout: currentLayout,
		maxGroups: max(int(memory/groupCost), fewestGroups),
	}
	for table := mappingTable; table <= stackTable; table++ {
		m.tables[table] = protobuf.NewList(memory / 12)
	}
	return m
}

func (m *message) close() {
	m.samples.Close()
	m.headers.Close()
	m.descriptions.Close()
	for _, table := range m.tables[mappingTable:] {
		table.Close()
	}
}

func (m *message) keep(list *protobuf.List, record []byte) error {
	m.size += int64(len(record)) + 1
	if m.size > maxMessage {
		return errors.New("the message is over the protocol's limit of 2 GiB")
	}
	return list.Add(record)
}

func (m *message) addEntry(table protobuf.Number, entry []byte) error {
	return m.keep(m.tables[table], entry)
}

// addSample also looks for signs of the old layout, as the data holds no version.
func (m *message) addSample(sample []byte) error {
	var hasSecondField, hasAmounts bool
	err := protobuf.EachField(sample, func(f protobuf.Field) error {
		switch f.Number {
		case layoutOf1Dot8.values:
			hasSecondField = true
		case layoutOf1Dot8.attributes:
			if f.Encoding == protobuf.AsBytes {
				m.layout = layoutOf1Dot8 // today this is a single number
			}
		case sampleValues:
			hasAmounts = hasAmounts || f.Encoding == protobuf.AsBytes || m.layout == currentLayout
		case sampleTimestamps:
			hasAmounts = true
			return eachTimestamp(f, m.profile.noteTime)
		}
		return nil
	})
	if err != nil {
		return errors.New("a sample is damaged: " + err.Error()) // not wrapped, as the input itself is not cut
	}
	if hasSecondField && !hasAmounts && m.samples.Len() == 0 {
		m.layout = layoutOf1Dot8
	}
	return m.keep(m.samples, sample)
}

func (p *profile) noteTime(time wire.Nanos) { p.firstTime = earlier(p.firstTime, wire.Some(time)) }

func earlier(a, b wire.Opt[wire.Nanos]) wire.Opt[wire.Nanos] {
	if !a.Known || b.Known && b.Value < a.Value {
		return b
	}
	return a
}

// eachTimestamp visits the numbers of a repeated fixed64 field, packed or not.
func eachTimestamp(f protobuf.Field, visit func(wire.Nanos)) error {
	const size = 8
	if f.Encoding == protobuf.AsVarint || len(f.Data)%size != 0 {
		return protobuf.ErrMalformed
	}
	for encoded := range slices.Chunk(f.Data, size) {
		time := wire.Nanos(binary.LittleEndian.Uint64(encoded))
		if time < 0 {
			return errors.New("its timestamp is after the year 2262")
		}
		visit(time)
	}
	return nil
}

// extend appends fields to the header or the description in hand.
func extend(record *[]byte, fields []byte) error {
	if len(*record)+len(fields) > protobuf.MaxFieldSize {
		return errTooLong
	}
	*record = append(*record, fields...)
	return nil
}

var errTooLong = fmt.Errorf("a sample or a definition is over the limit of %d MiB", protobuf.MaxFieldSize>>20)

func (m *message) checkRoom() error {
	if len(m.profiles)+len(m.resources) >= m.maxGroups {
		return fmt.Errorf("the message has more than %d profiles and resources; raise --memory", m.maxGroups)
	}
	return nil
}

func (m *message) endProfile() error {
	m.profile.samples.end = m.samples.Len()
	m.profiles = append(m.profiles, m.profile)
	m.profile = profile{samples: span{start: m.samples.Len()}}
	header := m.header
	m.header = header[:0]
	return errors.Join(m.keep(m.headers, header), m.checkRoom())
}

func (m *message) endResource() error {
	profiles := span{end: uint64(len(m.profiles))}
	if len(m.resources) > 0 {
		profiles.start = m.resources[len(m.resources)-1].end
	}
	m.resources = append(m.resources, profiles)
	description := m.description
	m.description = description[:0]
	return errors.Join(m.keep(m.descriptions, description), m.checkRoom())
}
