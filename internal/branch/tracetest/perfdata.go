package tracetest

import (
	"bufio"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
)

// Sampling says which branch stacks a recording holds.
type Sampling struct {
	// Depth is the most branches in a stack. With 0, samples have none.
	Depth int
	// Period is the number of taken branches from one sample to the next. If it is
	// one less than Depth, every range is in exactly one stack.
	Period int
	// Passes is how many times each trace is played; 0 means once.
	Passes int
}

// WritePerfData writes traces as the processes of one recording, and returns the number of samples.
func WritePerfData(path string, s Sampling, traces ...*Trace) (samples int, err error) {
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	r := recorder{out: bufio.NewWriter(file)}
	r.out.Write(header(s, 0))
	for i, trace := range traces {
		pid := uint64(100+i) * (1<<32 + 1) // and the same tid
		r.start(pid, trace)
		for pass := range max(s.Passes, 1) {
			for end := s.Period - pass%s.Period; end <= len(trace.Branches); end += s.Period {
				r.sample(pid, trace.Branches[end-1].To, trace.Branches[max(end-s.Depth, 0):end], s)
				samples++
			}
		}
	}
	if err := r.out.Flush(); err != nil {
		return 0, err
	}
	_, err = file.WriteAt(header(s, r.size), 0)
	return samples, err
}

func words(b []byte, values ...uint64) []byte {
	for _, v := range values {
		b = binary.LittleEndian.AppendUint64(b, v)
	}
	return b
}

// header returns the file's header and its one event, cycles.
func header(s Sampling, dataSize uint64) []byte {
	const (
		headerSize, attrSize, entrySize = 104, 112, 112 + 16
		ipTIDTimePeriod, branchStack    = 0x107, 0x800
		userOnly, mmapCommMmap2         = 3 << 5, 1<<8 | 1<<9 | 1<<23
		anyUserBranch                   = 9
	)
	sampleType, branchType := uint64(ipTIDTimePeriod), uint64(0)
	if s.Depth > 0 {
		sampleType, branchType = sampleType|branchStack, anyUserBranch
	}
	b := words([]byte("PERFILE2"), headerSize, entrySize, headerSize, entrySize, headerSize+entrySize, dataSize, 0, 0, 0, 0, 0, 0)
	return words(b, attrSize<<32, 0, uint64(s.Period), sampleType, 0, userOnly|mmapCommMmap2, 0, 0, 0, branchType, 0, 0, 0, 0, 0, 0)
}

type recorder struct {
	out        *bufio.Writer
	size, time uint64
	body       []byte
}

const recordComm, recordSample, recordMmap2 = 3, 9, 10

func (r *recorder) write(kind uint64, body []byte) {
	const userMode = 2
	size := uint64(8 + len(body))
	r.out.Write(words(nil, kind|userMode<<32|size<<48))
	r.out.Write(body)
	r.size += size
}

func padded(b []byte, text string) []byte {
	return append(append(b, text...), make([]byte, 8-len(text)%8)...)
}

func (r *recorder) start(pid uint64, trace *Trace) {
	const readExecute, private = 5, 2
	r.write(recordComm, padded(words(nil, pid), filepath.Base(trace.Mappings[0].Path)))
	for _, m := range trace.Mappings {
		r.write(recordMmap2, padded(words(nil, pid, m.Start, m.Limit-m.Start, m.Offset, 0, 0, 0, readExecute|private<<32), m.Path))
	}
}

func (r *recorder) sample(pid, ip uint64, stack []Branch, s Sampling) {
	const mispredicted, predicted = 1, 2
	r.time += 1000
	r.body = words(r.body[:0], ip, pid, r.time, uint64(s.Period))
	if s.Depth > 0 {
		r.body = words(r.body, uint64(len(stack)))
	}
	for _, b := range slices.Backward(stack) {
		flags := uint64(predicted)
		if b.Mispredicted {
			flags = mispredicted
		}
		r.body = words(r.body, b.From, b.To, flags)
	}
	r.write(recordSample, r.body)
}
