package branch

import (
	"debug/elf"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/wire"
)

// maxListed bounds the names that are remembered for messages.
const maxListed = 1000

// Locator finds a stream's frames in a binary, and remembers why others were not there.
type Locator struct {
	binary    *Binary
	tables    *wire.Tables
	objects   *wire.Cache[wire.ObjectID, placing]
	addresses *wire.Cache[wire.FrameID, Address]

	seen     [SameBuild + 1]map[string]bool // the objects, by their Match
	unplaced bool                           // some frame of the binary has no place in it
}

// placing says how to turn an object's offsets into addresses.
type placing struct {
	matches bool
	kernel  bool
	anchor  wire.Opt[Address]
}

// NewLocator returns a Locator for the frames of tables.
func NewLocator(b *Binary, tables *wire.Tables) *Locator {
	l := &Locator{binary: b, tables: tables}
	for i := range l.seen {
		l.seen[i] = map[string]bool{}
	}
	l.objects, l.addresses = wire.NewCache(tables, l.match), wire.NewCache(tables, l.locate)
	return l
}

// Address returns a frame's address in the binary, or [Outside].
func (l *Locator) Address(id wire.FrameID) Address { return l.addresses.Get(id) }

func (l *Locator) match(id wire.ObjectID) placing {
	o := l.tables.Object(id)
	if o.Path == "" && o.BuildID == "" {
		return placing{}
	}
	match := l.binary.Match(o)
	name := [...]string{Unrelated: path.Base(o.Path), OtherBuild: o.BuildID, SameName: o.Path,
		SameBuild: o.BuildID}[match]
	if len(l.seen[match]) < maxListed {
		l.seen[match][name] = true
	}
	p := placing{matches: match >= SameName, kernel: o.Kind == wire.ObjectKernel}
	if p.matches && p.kernel {
		p.anchor = wire.Some(Address(0))
		if o.Anchor != "" {
			p.anchor.Value, p.anchor.Known = l.binary.Symbol(o.Anchor)
		}
	}
	return p
}

func (l *Locator) locate(id wire.FrameID) Address {
	f := l.tables.Frame(id)
	p := l.objects.Get(l.tables.Mapping(f.Mapping).Object)
	switch {
	case !p.matches:
		return Outside
	case p.kernel:
		if f.Offset.Known && p.anchor.Known {
			return p.anchor.Value + Address(f.Offset.Value)
		}
	case f.Offset.Known:
		if address, ok := l.binary.AddressOf(f.Offset.Value); ok {
			return Address(address)
		}
	case f.Address.Known && l.binary.ELF.Type == elf.ET_EXEC:
		return Address(f.Address.Value)
	}
	l.unplaced = true
	return Outside
}

func (l *Locator) list(m Match) string { return diag.List(slices.Sorted(maps.Keys(l.seen[m])), 5) }

const placingAdvice = "it is not the file that was recorded, or the input is text without the mappings that perf " +
	"script --show-mmap-events prints"

// Absence explains why no frame lay in the binary.
func (l *Locator) Absence() error {
	b := l.binary
	switch {
	case l.unplaced:
		return fmt.Errorf("the addresses recorded for %s have no place in it: %s", b.Path, placingAdvice)
	case len(l.seen[OtherBuild]) > 0:
		return fmt.Errorf("%s has the build ID %s, but the recording has %s; "+
			"give --binary the build that was recorded or, if the code is the same, add --ignore-build-id",
			b.Path, b.BuildID, l.list(OtherBuild))
	case len(l.seen[Unrelated]) > 0:
		return fmt.Errorf("no samples lie in %s, by build ID or by name; "+
			"give --binary one of the files that were sampled: %s", b.Path, l.list(Unrelated))
	}
	return fmt.Errorf("no samples lie in %s: the input does not say which file any address is in; "+
		"give prof-read the perf.data itself", b.Path)
}

// WarnOfDoubts says what was left out or mixed, although some frames lay in the binary.
func (l *Locator) WarnOfDoubts(log *diag.Log) {
	if len(l.seen[OtherBuild]) > 0 {
		log.Warnf("leaving out the samples of other builds of %s: %s", l.binary.Path, l.list(OtherBuild))
	}
	if len(l.seen[SameName]) > 1 {
		log.Warnf("taking all these for %s, by their names alone: %s", l.binary.Path, l.list(SameName))
	}
	if l.unplaced {
		log.Warnf("leaving out addresses that have no place in %s: %s", l.binary.Path, placingAdvice)
	}
}
