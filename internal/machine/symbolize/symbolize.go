// Package symbolize names frames: from symbol tables, and on request with the
// source lines and inlined calls of debug information.
package symbolize

import (
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/machine/cache"
	"github.com/profpipe/profpipe/internal/machine/debuginfo"
	"github.com/profpipe/profpipe/internal/machine/mangled"
	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/wire"
)

// Options configures a [Symbolizer].
type Options struct {
	Search   object.Options
	Demangle mangled.Style
}

// Symbolizer names frames from the objects that it finds. It is not safe for concurrent use.
type Symbolizer struct {
	// Pipeline is for a command to set before Close.
	Pipeline Pipeline

	options Options
	log     *diag.Log
	finder  *object.Finder

	// The cache may forget any of these. An Object that is still in use then lives on by itself.
	objects   *cache.Map[objectKey, *Object]
	dwarfs    *cache.Map[*object.File, *debuginfo.DWARF]
	goTables  *cache.Map[*object.File, *debuginfo.GoTable]
	demangled *cache.Map[string, string]
	inlined   *cache.Map[debuginfo.Location, wire.Function] // of functions that have no linkage name
	folded    *cache.Map[foldedKey, wire.Function]

	// added holds the functions that [Object.Lines] has given to writer.
	added    *wire.Memo[addedKey, wire.FunctionID]
	writer   *wire.Writer
	maxAdded int

	// identified holds the build ID that a reader found at a path, which a displaced object must not borrow.
	identified map[pathInSource]string

	objectCount uint64
	unsettled   []*Object // those that were used since their losses were last added up
	losses      losses

	// Buffers.
	lines []wire.Line
	chain []debuginfo.Location
}

type objectKey struct {
	recorded wire.Object
	origin   object.Origin
}

// New returns a Symbolizer, or an error if a file or folder named in the options cannot be used.
func New(o Options, log *diag.Log) (*Symbolizer, error) {
	finder, err := object.NewFinder(o.Search)
	if err != nil {
		return nil, err
	}
	return &Symbolizer{
		options: o, log: log, finder: finder, identified: map[pathInSource]string{},
		objects:   cache.NewMap[objectKey, *Object](cache.Objects),
		dwarfs:    cache.NewMap[*object.File, *debuginfo.DWARF](cache.Objects),
		goTables:  cache.NewMap[*object.File, *debuginfo.GoTable](cache.Objects),
		demangled: cache.NewMap[string, string](cache.Details),
		inlined:   cache.NewMap[debuginfo.Location, wire.Function](cache.Details),
		folded:    cache.NewMap[foldedKey, wire.Function](cache.Tables),
	}, nil
}

// Object returns the namer of a user, kernel or module object. It costs one map
// lookup, and equal arguments share one Object whatever origin.PID is.
func (s *Symbolizer) Object(recorded wire.Object, origin object.Origin) *Object {
	key := objectKey{recorded, origin}
	key.origin.PID = 0
	if recorded.BuildID != "" {
		key.origin = object.Origin{Kallsyms: origin.Kallsyms} // the build ID says all else
	}
	o := s.objects.Load(key, func() (*Object, int) {
		const size = 1500 // with its key and its build
		s.objectCount++
		build := s.finder.Find(recorded, origin)
		return &Object{symbolizer: s, number: s.objectCount, recorded: recorded, build: build}, size
	})
	o.markUsed()
	o.build.SeenIn(origin.PID)
	return o
}

// NewIdentifier returns what tells the files of a recording apart, for [Symbolizer.Object].
func (s *Symbolizer) NewIdentifier(r object.Recording) *object.Identifier {
	return s.finder.NewIdentifier(r)
}

// HoldsCode reports whether a part of the object's file is, or may be, the code of a binary.
func (o *Object) HoldsCode(offset, size uint64) bool { return o.build.HoldsCode(offset, size) }

// Err returns an error if names were lost to a limit of this process. s may be nil.
func (s *Symbolizer) Err() error {
	if s == nil {
		return nil
	}
	return object.Exhausted()
}

// Symfs returns the folder that stands for the recorded machine's root, or "".
func (s *Symbolizer) Symfs() string { return s.options.Search.Symfs }

// Close releases the open files, and sums up the frames that stayed nameless.
func (s *Symbolizer) Close() {
	s.summarize()
	s.finder.Close()
	// The pools outlive the Symbolizer, and through its objects would hold all that it refers to.
	s.objects.Drain()
	s.dwarfs.Drain()
	s.goTables.Drain()
}

// Function returns a function with the names that a symbol gives it. s may be nil, for the default style.
func (s *Symbolizer) Function(symbol string) wire.Function {
	var name string
	switch {
	case !mangled.Is(symbol):
		name = symbol
	case s == nil:
		name = mangled.Short.Demangle(symbol)
	default:
		name = s.demangled.Load(symbol, func() (string, int) {
			readable := s.options.Demangle.Demangle(symbol)
			return readable, len(symbol) + len(readable)
		})
	}
	if name == symbol {
		return wire.Function{Name: symbol}
	}
	return wire.Function{Name: name, LinkageName: symbol}
}
