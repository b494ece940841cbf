package main

import (
	"errors"
	"fmt"
	"time"
)

// target judges a row's measurements.
type target func(*bench, *result) (check, error)

// check is a figure beside its target.
type check struct {
	figure, target string
	met            bool
}

// faster wants the peer to take at least so many times our wall time.
func faster(times float64) target {
	return func(_ *bench, r *result) (check, error) {
		ratio := r.peer.wall.Seconds() / r.ours.wall.Seconds()
		return check{fmt.Sprintf("%.2fx as fast", ratio), fmt.Sprintf("≥ %gx", times), ratio >= times}, nil
	}
}

// wallOverCPU wants the work to be spread over the cores.
func wallOverCPU(limit float64) target {
	return func(_ *bench, r *result) (check, error) {
		ratio := r.ours.wall.Seconds() / r.ours.cpu.Seconds()
		return check{fmt.Sprintf("wall time is %.2f of CPU time", ratio), fmt.Sprintf("≤ %g", limit), ratio <= limit},
			nil
	}
}

func quickerThan(limit time.Duration) target {
	return func(_ *bench, r *result) (check, error) {
		return check{seconds(r.ours.wall), "< " + seconds(limit), r.ours.wall < limit}, nil
	}
}

// within wants the peak memory of every stage within a budget.
func within(budget byteCount) target {
	return func(_ *bench, r *result) (check, error) {
		return check{mebibytes(r.ours.peak()) + " MiB", "≤ " + mebibytes(budget) + " MiB", r.ours.peak() <= budget}, nil
	}
}

// smaller wants our output to be at most a share of the peer's.
func smaller(share float64) target {
	return func(_ *bench, r *result) (check, error) {
		ratio := float64(r.ours.written) / float64(r.peer.written)
		figure := fmt.Sprintf("%.2f of %.1f MB", ratio, float64(r.peer.written)/1e6)
		return check{figure, fmt.Sprintf("≤ %g", share), ratio <= share}, nil
	}
}

// growsTenfoldBy limits how the time grows from the peer's trace to ours. No
// recording is exactly ten times another, so the growth is scaled to that.
func growsTenfoldBy(limit float64) target {
	return func(b *bench, r *result) (check, error) {
		long, short, err := b.sampleCounts(r.row)
		growth := r.ours.wall.Seconds() / r.peer.wall.Seconds() * 10 * float64(short) / float64(long)
		return check{fmt.Sprintf("%.1fx the time per 10x the samples", growth), fmt.Sprintf("≤ %gx", limit),
			growth <= limit}, err
	}
}

// allocatesPerSample limits the heap objects that all stages together allocate
// for each sample that our trace has more than the peer's. Start-up and symbol
// tables cancel out; what a block or a newly seen frame costs does not.
func allocatesPerSample(limit float64) target {
	return func(b *bench, r *result) (check, error) {
		long, short, err := b.sampleCounts(r.row)
		if err != nil {
			return check{}, err
		}
		counts, err := b.countAllocations(r.row.ours, r.row.peer)
		if err != nil {
			return check{}, err
		}
		each := float64(counts[0]-counts[1]) / float64(long-short)
		figure := fmt.Sprintf("%.4f allocations per added sample (%d against %d)", each, counts[0], counts[1])
		return check{figure, fmt.Sprintf("≤ %g", limit), each <= limit}, nil
	}
}

// sampleCounts returns the samples of a row that runs one pipeline on a longer and a shorter trace.
func (b *bench) sampleCounts(r row) (long, short int64, err error) {
	long, longErr := b.sampleCount(r.traces()[0])
	short, shortErr := b.sampleCount(r.traces()[1])
	err = errors.Join(longErr, shortErr)
	if err == nil && long <= short {
		err = fmt.Errorf("%s is no longer than %s; delete both", r.traces()[0], r.traces()[1])
	}
	return long, short, err
}
