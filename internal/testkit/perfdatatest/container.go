package perfdatatest

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
)

const magic = 0x32454c4946524550 // "PERFILE2", on a little-endian machine

// Numbers of features.
const (
	featureTracing  = 1
	featureBuildIDs = 2
	featureFolder   = 24
)

// features returns the bodies of the header's features, by number.
func (b *Builder) features() map[int][]byte {
	features := map[int][]byte{7: b.encoder().u32(2, 2).data}
	for number, text := range map[int]string{3: b.Host, 4: b.Release, 6: b.Arch} {
		features[number] = b.encoder().counted(text).data
	}
	command := b.encoder().u32(uint32(len(b.Command)))
	for _, word := range b.Command {
		command.counted(word)
	}
	features[11] = command.data
	if b.Events[0].Name != "" {
		names := b.encoder().u32(uint32(len(b.Events)), uint32(b.AttrSize))
		for i, event := range b.Events {
			names.bytes(b.attr(event)).u32(2).counted(event.Name).u64(IDOf(i), IDOf(i)+1)
		}
		features[12] = names.data
	}
	if b.Grouped {
		features[17] = b.encoder().u32(1).counted("{anon_group}").u32(0, uint32(len(b.Events))).data
	}
	if b.Tracepoints != nil {
		features[featureTracing] = b.tracingData()
	}
	for _, id := range b.BuildIDs {
		features[featureBuildIDs] = append(features[featureBuildIDs], b.buildID(0, id)...)
	}
	maps.Copy(features, b.Features)
	return features
}

func (b *Builder) buildID(kind uint32, id BuildID) []byte {
	misc, size := User.misc(), 0
	if id.Kernel {
		misc = Kernel.misc()
	}
	if !id.Padded {
		misc, size = misc|1<<15, len(id.ID)
	}
	return b.record(kind, misc, b.encoder().u32(1<<32-1).bytes(id.ID).zeros(20-len(id.ID)).bytes([]byte{byte(size), 0,
		0, 0}).padded(id.Path).data)
}

func (b *Builder) tracingData() []byte {
	e := b.encoder().bytes([]byte("\x17\x08\x44tracing0.6\x00"))
	if b.BigEndian {
		e.bytes([]byte{1, 8})
	} else {
		e.bytes([]byte{0, 8})
	}
	e.u32(4096).bytes([]byte("header_page\x00")).u64(0).bytes([]byte("header_event\x00")).u64(0).u32(0,
		uint32(len(b.Tracepoints)))
	for _, id := range slices.Sorted(maps.Keys(b.Tracepoints)) {
		system, name, _ := strings.Cut(b.Tracepoints[id], ":")
		format := fmt.Sprintf("name: %s\nID: %d\nformat:\n\nprint fmt: \"\"\n", name, id)
		e.bytes([]byte(system + "\x00")).u32(1).u64(uint64(len(format))).bytes([]byte(format))
	}
	e.u32(0, 0).u64(0)
	return e.zeros(-len(e.data) & 7).data
}

// Records returns the records added since it was last called: the next piece of a live pipe.
func (b *Builder) Records() []byte {
	data := slices.Concat(b.records...)
	b.records = nil
	return data
}

// Pipe returns the recording as perf record -o - writes it.
func (b *Builder) Pipe() []byte { return append(b.PipeHeader(), slices.Concat(b.records...)...) }

// PipeHeader returns what comes before the records in Pipe.
func (b *Builder) PipeHeader() []byte {
	e := b.encoder().u64(magic, 16)
	for i, event := range b.Events {
		e.bytes(b.record(64, 0, b.encoder().bytes(b.attr(event)).u64(IDOf(i), IDOf(i)+1).data))
	}
	features := b.features()
	for _, number := range slices.Sorted(maps.Keys(features)) {
		switch body := features[number]; number {
		case featureTracing:
			e.bytes(b.record(66, 0, b.encoder().u32(uint32(len(body)), 0).data)).bytes(body)
		case featureBuildIDs:
			for _, id := range b.BuildIDs {
				e.bytes(b.buildID(67, id))
			}
		default:
			e.bytes(b.record(80, 0, b.encoder().u64(uint64(number)).bytes(body).data))
		}
	}
	return e.bytes(b.record(80, 0, b.encoder().u64(32).data)).data
}

// layout is a variety of file mode.
type layout struct{ unfinished, attrsLast, folder bool }

// File returns the recording as perf record writes it to a file.
func (b *Builder) File() []byte { return b.file(b.records, layout{}) }

// Unfinished returns the file that a killed perf leaves.
func (b *Builder) Unfinished() []byte { return b.file(b.records, layout{unfinished: true}) }

// Injected returns a file with the attributes at its end, as perf inject can write it.
func (b *Builder) Injected() []byte { return b.file(b.records, layout{attrsLast: true}) }

// Folder writes the recording as perf record --threads does, dealing the records out to several files.
func (b *Builder) Folder(path string, files int) error {
	contents := make([][]byte, files)
	for i, record := range b.records {
		contents[i%files] = append(contents[i%files], record...)
	}
	err := os.WriteFile(filepath.Join(path, "data"), b.file([][]byte{b.record(82, 0, nil)}, layout{folder: true}),
		0o600)
	for i := 0; i < files && err == nil; i++ {
		err = os.WriteFile(filepath.Join(path, fmt.Sprint("data.", i)), contents[i], 0o600)
	}
	return err
}

func (b *Builder) file(records [][]byte, l layout) []byte {
	const headerSize = 104
	data, features := slices.Concat(records...), b.features()
	if l.folder {
		features[featureFolder] = b.encoder().u64(1).data
	}
	stride := b.AttrSize + 16
	idsSize, attrsSize := 16*len(b.Events), stride*len(b.Events)
	dataAt := headerSize + idsSize + attrsSize
	if l.attrsLast {
		dataAt = headerSize
	}

	var bitmap [4]uint64
	table, bodies := b.encoder(), b.encoder()
	bodiesAt := dataAt + len(data) + 16*len(features)
	for _, number := range slices.Sorted(maps.Keys(features)) {
		bitmap[number/64] |= 1 << (number % 64)
		table.u64(uint64(bodiesAt+len(bodies.data)), uint64(len(features[number])))
		bodies.bytes(features[number])
	}

	idsAt, events := headerSize, b.encoder()
	if l.attrsLast {
		idsAt = bodiesAt + len(bodies.data)
	}
	for i := range b.Events {
		events.u64(IDOf(i), IDOf(i)+1)
	}
	for i, event := range b.Events {
		events.bytes(b.attr(event)).u64(uint64(idsAt+16*i), 16)
	}

	dataSize := len(data)
	if l.unfinished {
		dataSize, table.data, bodies.data = 0, nil, nil
	}
	header := b.encoder().u64(magic, headerSize, uint64(stride), uint64(idsAt+idsSize), uint64(attrsSize),
		uint64(dataAt), uint64(dataSize), 0, 0)
	if b.Words32 {
		for _, word := range bitmap {
			header.u32(uint32(word), uint32(word>>32))
		}
	} else {
		header.u64(bitmap[:]...)
	}
	if l.attrsLast {
		return slices.Concat(header.data, data, table.data, bodies.data, events.data)
	}
	return slices.Concat(header.data, events.data, data, table.data, bodies.data)
}

// Compress packs the records so far as perf record -z does: into one zstd frame that is never ended,
// flushed after every piece bytes whatever record that falls in, and with the round markers left
// plain. padded chooses the COMPRESSED2 records of perf 6.16.
func (b *Builder) Compress(piece int, padded bool) {
	var frame bytes.Buffer
	z, err := zstd.NewWriter(&frame, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(512<<10),
		zstd.WithEncoderLevel(zstd.SpeedFastest))
	check(err)
	records, round := b.records, b.record(68, 0, nil)
	b.records = nil
	var batch []byte
	for i, record := range records {
		isRound := bytes.Equal(record, round)
		if !isRound {
			batch = append(batch, record...)
			if i < len(records)-1 {
				continue
			}
		}
		for plain := range slices.Chunk(batch, piece) {
			_, err := z.Write(plain)
			check(err)
			check(z.Flush())
			// Short payloads end within a block, too.
			for payload := range slices.Chunk(frame.Next(frame.Len()), min(piece, 60_000)/2+1) {
				if padded {
					b.Record(83, 0, b.encoder().u64(uint64(len(payload))).bytes(payload).zeros(-len(payload)&7).data)
				} else {
					b.Record(81, 0, payload)
				}
			}
		}
		batch = nil
		if isRound {
			b.Round()
		}
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
