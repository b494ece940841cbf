package tracetest

import (
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"

	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/internal/testkit/perfdatatest"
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

// samplesPerRound is about what fills perf's buffer, after which it marks a round.
const samplesPerRound = 512

// WritePerfData writes traces as the processes of one recording. Their files must not have changed since.
func WritePerfData(path string, s Sampling, traces ...*Trace) error {
	event := perfdatatest.Event{Name: "cycles:u", Period: uint64(s.Period), Fields: perfdatatest.Usual,
		Flags: perfdatatest.ExcludeKernel | perfdatatest.ExcludeHypervisor}
	if s.Depth > 0 {
		event.Fields, event.BranchSampling = event.Fields|perfdatatest.BranchStack, perfdatatest.BranchAny
	}
	b, sample := perfdatatest.New(event), perfdatatest.Sample{Period: event.Period}
	for i, trace := range traces {
		sample.Task = perfdatatest.Task{PID: int32(100 + i), TID: int32(100 + i)}
		if err := start(b, sample.Time+1, sample.Task, trace.Mappings); err != nil {
			return err
		}
		sample.Time++
		for pass := range max(s.Passes, 1) {
			for end := s.Period - pass%s.Period; end <= len(trace.Branches); end += s.Period {
				sample.IP, sample.Branches = trace.Branches[end-1].To, sample.Branches[:0]
				for _, taken := range slices.Backward(trace.Branches[max(end-s.Depth, 0):end]) {
					sample.Branches = append(sample.Branches,
						perfdatatest.Branch{
							From: taken.From, To: taken.To, Mispredicted: taken.Mispredicted,
							Predicted: !taken.Mispredicted,
						})
				}
				sample.Time++
				b.Sample(sample)
				if sample.Time%samplesPerRound == 0 {
					b.Round()
				}
			}
		}
	}
	return os.WriteFile(path, b.File(), 0o666)
}

// start records a process's name and mappings, and the build IDs of its files.
func start(b *perfdatatest.Builder, time uint64, task perfdatatest.Task, mappings []Mapping) error {
	b.Exec(time, task, filepath.Base(mappings[0].Path))
	for _, m := range mappings {
		b.Mmap(time, perfdatatest.Mmap{
			Task: task, Start: m.Start, Length: m.Limit - m.Start, Offset: m.Offset, Path: m.Path,
		})
		file, err := object.Open(m.Path)
		if err != nil {
			return err
		}
		file.Close()
		id, _ := hex.DecodeString(file.BuildID)
		if len(id) > 0 &&
			!slices.ContainsFunc(b.BuildIDs, func(known perfdatatest.BuildID) bool { return known.Path == m.Path }) {
			b.BuildIDs = append(b.BuildIDs, perfdatatest.BuildID{Path: m.Path, ID: id})
		}
	}
	return nil
}
