package object

import (
	"maps"
	"slices"

	"github.com/profpipe/profpipe/internal/machine/cache"
	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/wire"
)

// Recording is what a perf.data says of its files, beyond each mapping's own record.
type Recording interface {
	// BuildIDs returns the different build IDs that the header lists for a path.
	BuildIDs(path string) []string
	// Files returns the different files that were mapped at each path. The first call reads the whole recording.
	Files() map[string][]wire.FileID
	// Latest returns a time, since the Unix epoch, by which a time of the recording had surely passed.
	Latest(t wire.Nanos) wire.Nanos
	// Ended returns a time, since the Unix epoch, by which the header had been written.
	Ended() wire.Nanos
	// Live reports whether the recording may still go on, so that files may change while it is read.
	Live() bool
}

// Identifier decides which build each mapping of one recording holds.
//
// A mapping has either a build ID or a device and an inode. The header's build IDs are weaker
// evidence: perf reads them when it has finished, from whatever is then at each path. That is
// another file if the mapped one was replaced meanwhile, or was in a container that has gone.
type Identifier struct {
	finder    *Finder
	recording Recording
	sightings *cache.Map[wire.Object, *sighting]
	// madeHere holds, by device, whether the recording's inodes are those of this machine.
	madeHere map[uint64]bool
}

// keySize is about what a wire.Object takes as a key in the cache.
const keySize = 400

// sighting is what was found of one mapped file.
type sighting struct {
	atPath *File    // whatever is at the recorded path
	mapped *File    // has the recorded inode
	pid    wire.PID // the last process through which it was sought
}

// NewIdentifier returns an Identifier for a recording.
func (f *Finder) NewIdentifier(r Recording) *Identifier {
	sightings := cache.NewMap[wire.Object, *sighting](cache.Objects)
	return &Identifier{finder: f, recording: r, sightings: sightings, madeHere: map[uint64]bool{}}
}

// Identify returns an object that was mapped at a time, with its build ID if that can be known.
// If not, it says whether the path would mislead, and adds to origin what bears on files that the user gave.
func (i *Identifier) Identify(o wire.Object, mappedAt wire.Nanos, origin *Origin) wire.Object {
	if o.BuildID != "" {
		return o
	}
	listed := i.recording.BuildIDs(o.Path)
	injected := perfpath.IsInjected(o.Path)
	if injected {
		o.File.Generation = 0 // perf inject makes it up
	}
	if o.File.Inode == 0 || !perfpath.IsFile(o.Path) || injected {
		if len(listed) == 1 {
			return withBuildID(o, listed[0])
		}
		o.Displaced, origin.Shared = len(listed) > 1, len(listed) > 1
		return o
	}

	s := i.sight(o, origin.PID)
	if s.mapped != nil && s.mapped.inode.changed <= i.recording.Latest(mappedAt) {
		// The times can miss an overwrite if the recording was copied afterwards, but the header does not.
		overwritten := s.mapped == s.atPath && len(listed) > 0 && !isListed(listed, s.mapped) && !i.isContested(o.Path)
		if !overwritten {
			return i.finder.accept(o, s)
		}
		return withBuildID(o, listed[0])
	}
	if len(listed) == 1 && !i.isContested(o.Path) && !i.headerIsOfAnother(s, listed, *origin) {
		return withBuildID(o, listed[0])
	}

	o.Displaced = s.atPath != nil || len(listed) > 0
	if s.mapped != nil {
		o.File, o.Displaced = wire.FileID{}, true // its inode now holds other code
	}
	if len(listed) > 0 {
		i.noteRivals(o.Path, s, origin)
	}
	return o
}

func withBuildID(o wire.Object, id string) wire.Object {
	o.BuildID, o.File = id, wire.FileID{}
	return o
}

func isListed(ids []string, file *File) bool {
	return slices.ContainsFunc(ids, func(id string) bool { return SameBuild(id, file.BuildID) })
}

// accept describes the file that is known to be the mapped one, and keeps it for the search that follows.
// GNU ld leaves the symbol table out of a build ID, so a twin at the path may have other names.
func (f *Finder) accept(o wire.Object, s *sighting) wire.Object {
	o.BuildID = s.mapped.BuildID
	hasTwin := s.atPath != nil && s.atPath != s.mapped && s.atPath.BuildID == o.BuildID
	if o.BuildID == "" || hasTwin {
		o.File.Modified = s.mapped.inode.Modified
	} else {
		o.File = wire.FileID{}
	}
	f.accepted.Put(o, s.mapped, keySize+len(o.Path))
	return o
}

// sight looks for a file by its inode: once, and again through each new process while it is missing.
func (i *Identifier) sight(o wire.Object, pid wire.PID) *sighting {
	f, path := i.finder, perfpath.Undeleted(o.Path)
	isMapped := func(file *File) bool { return file.inode.is(o.File) }
	s, _ := i.sightings.Get(o)
	if s == nil || i.recording.Live() {
		s = &sighting{}
		i.sightings.Put(o, s, keySize+len(o.Path))
		s.atPath, _ = f.open(path)
		paths := append([]string{path}, f.options.Binaries...)
		if f.options.Symfs != "" {
			paths = append(paths, under(f.options.Symfs, path))
		}
		s.mapped = f.first(paths, isMapped)
	}
	if s.mapped == nil && s.pid != pid {
		s.pid = pid
		s.mapped = f.first(pathsThroughProcess(pid, o), isMapped)
	}
	return s
}

// isContested reports whether the recording has several files at a path.
func (i *Identifier) isContested(path string) bool { return len(i.recording.Files()[path]) > 1 }

// headerIsOfAnother reports whether perf may have read a path's build ID from other content than was mapped.
func (i *Identifier) headerIsOfAnother(s *sighting, listed []string, origin Origin) bool {
	switch {
	case s.atPath == nil || s.atPath.inode.changed > i.recording.Ended():
		return false // what perf read is gone, and nothing speaks against it
	case s.atPath == s.mapped:
		return true // it was overwritten during the recording
	}
	// perf read this file, which is not the mapped one, unless it read that file's twin on another machine.
	return isListed(listed, s.atPath) && !i.finder.host.isForeign(origin) && i.wasMadeHere(s.atPath.inode)
}

// wasMadeHere reports whether some mapped file is here under its recorded inode, so that another inode
// means another file. Host names are not enough, as clones share them. A layered file system must vouch for itself.
func (i *Identifier) wasMadeHere(doubted inode) bool {
	found, known := i.madeHere[doubted.Device]
	if known {
		return found
	}
	files := i.recording.Files()
	found = nil != i.finder.first(slices.Sorted(maps.Keys(files)), func(file *File) bool {
		return slices.ContainsFunc(files[file.Path], file.inode.is) &&
			(!doubted.layered || file.inode.Device == doubted.Device)
	})
	i.madeHere[doubted.Device] = found
	return found
}

// noteRivals keeps a file that the user gave from standing in for several different ones.
func (i *Identifier) noteRivals(path string, s *sighting, origin *Origin) {
	files := i.recording.Files()[path]
	unknown := len(files)
	if s.atPath != nil && s.atPath != s.mapped && slices.ContainsFunc(files, s.atPath.inode.is) {
		origin.Rival = s.atPath.BuildID
		unknown--
	}
	origin.Shared = unknown > 1
}
