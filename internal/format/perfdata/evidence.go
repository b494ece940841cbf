package perfdata

import (
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/profpipe/profpipe/internal/format/perfdata/perffile"
	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/wire"
)

// evidence is a recording as an [object.Recording]: what it tells of which files ran.
type evidence struct {
	*perffile.Recording
	// newest is the latest time of any record so far, even one that still waits to be sorted.
	newest wire.Nanos
	files  map[string][]wire.FileID
}

const (
	// clockTick is how far the time of a file may lag.
	clockTick = wire.Nanos(10 * time.Millisecond)
	// The clock of the samples gains or loses at most one part in clockDrift.
	clockDrift = 2000
	// finishing allows for perf's reading of build IDs, and for the clocks' different starts.
	finishing = wire.Nanos(5 * time.Second)
	// maxRivals bounds the files that are told apart at one path. A few are enough to show a contest.
	maxRivals = 16
)

// Latest goes by the header's reading of both clocks or, as most recordings
// lack that, by the fact that the last record was made before it was saved or read.
func (e *evidence) Latest(t wire.Nanos) wire.Nanos {
	saved := e.Saved
	if saved == 0 {
		saved = wire.Nanos(time.Now().UnixNano())
	}
	last := max(e.newest, e.LastTime, t)
	if t == 0 {
		return saved // the samples have no times
	}
	latest := saved - (last - t) + (last-t)/clockDrift
	if e.WallOffset.Known {
		latest = min(latest, t+e.WallOffset.Value+max(t-e.ClockRead, 0)/clockDrift)
	}
	return latest + clockTick
}

// Ended is when the file was saved. For one that came through a pipe or was copied, the uptime gives a
// better bound: perf's clock starts with the machine, and an earlier boot would have begun sooner still.
func (e *evidence) Ended() wire.Nanos {
	ended := wire.Nanos(math.MaxInt64)
	if e.Saved != 0 {
		ended = e.Saved
	}
	if booted := bootTime(); e.LastTime != 0 && booted.Known {
		ended = min(ended, booted.Value+e.LastTime+e.LastTime/clockDrift+finishing)
	}
	return ended
}

// earliest is the counterpart of Latest. Without the header's reading of both clocks, it is known only if this
// machine's uptime fits the time at which the last record was saved or read: then both are of one boot.
func (e *evidence) earliest(t wire.Nanos) wire.Opt[wire.Nanos] {
	if t <= 0 {
		return wire.Opt[wire.Nanos]{}
	}
	if e.WallOffset.Known {
		drift := max(t-e.ClockRead, e.ClockRead-t) / clockDrift
		return wire.Some(t + e.WallOffset.Value - drift - clockTick)
	}
	const longestLag = wire.Nanos(time.Minute)
	booted := bootTime()
	lag := e.Latest(t) - (booted.Value + t)
	if !booted.Known || lag < -finishing || lag > longestLag {
		return wire.Opt[wire.Nanos]{}
	}
	return wire.Some(booted.Value + t - finishing)
}

// bootTime returns when this machine's monotonic clock was zero, since the Unix epoch.
var bootTime = sync.OnceValue(func() wire.Opt[wire.Nanos] {
	var uptime unix.Timespec
	if unix.ClockGettime(unix.CLOCK_MONOTONIC, &uptime) != nil {
		return wire.Opt[wire.Nanos]{}
	}
	return wire.Some(wire.Nanos(time.Now().UnixNano() - uptime.Nano()))
})

// Files looks ahead, because a file's samples may come long before another takes its path.
// That is needed only for a path whose file is not here, or not as the header lists it.
func (e *evidence) Files() map[string][]wire.FileID {
	if e.files != nil {
		return e.files
	}
	e.files = map[string][]wire.FileID{}
	e.EachMmap(func(m *perffile.Mmap) {
		id := fileIDOf(m)
		known := e.files[string(m.Path)]
		same := func(other wire.FileID) bool { return object.MayBeSameFile(id, other) }
		if id.Inode == 0 || !m.Executable || len(known) == maxRivals || slices.ContainsFunc(known, same) {
			return
		}
		if path := string(m.Path); perfpath.IsFile(path) && len(e.BuildIDs(path)) > 0 {
			e.files[path] = append(known, id)
		}
	})
	return e.files
}

func fileIDOf(m *perffile.Mmap) wire.FileID {
	return wire.FileID{Device: object.Device(m.Major, m.Minor), Inode: m.Inode, Generation: m.InodeGeneration}
}
