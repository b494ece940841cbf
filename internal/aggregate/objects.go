package aggregate

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"sort"

	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/sortkey"
	"github.com/profpipe/profpipe/internal/spill/spool"
	"github.com/profpipe/profpipe/wire"
)

// objects holds the merged objects by their digests. A build machine runs hundreds of
// thousands of programs, so past a budget what is known of them moves to a file.
type objects struct {
	budget, used spill.Bytes
	recent       map[digest]*mergedObject

	// moved has the paths (digest, part of what is known). It is nil until the budget is first passed.
	moved *spill.Tally
	// sorted has the same in order, with each record's length before it. It is nil when it is out of date.
	sorted *spool.Buffer
	pages  []page
	buffer []byte
}

// page is the place of some records in objects.sorted.
type page struct {
	first  digest
	offset int64
}

const (
	objectCost = 256 // beside its texts
	pageSize   = 4 << 10
)

func newObjects(budget spill.Bytes) *objects {
	return &objects{budget: budget, recent: map[digest]*mergedObject{}}
}

func (o *objects) close() {
	if o.moved != nil {
		o.moved.Close()
	}
	o.dropSorted()
}

// add returns the digest of an object; with anyPath, the same for all the copies of its build.
func (o *objects) add(object wire.Object, anyPath bool) digest {
	identity := object
	if anyPath && object.BuildID != "" {
		identity.Path = ""
	}
	text := fmt.Appendf(nil, "%q %q %d %q", identity.Path, identity.BuildID, object.Kind, object.Anchor)
	if object.BuildID == "" && (object.Displaced || object.File != wire.FileID{}) {
		text = fmt.Append(text, object.Displaced, object.File) // two files may have had this path
	}
	d := digestOf(text)
	entry := o.entry(d)
	if !entry.described {
		o.used += spill.Bytes(len(text))
	}
	entry.describe(object)
	return d
}

// observe notes where a frame that has an offset was loaded.
func (o *objects) observe(d digest, f *wire.Frame, m wire.Mapping) {
	seen := observation(f, m)
	o.entry(d).merge(&seen)
}

func (o *objects) entry(d digest) *mergedObject {
	entry := o.recent[d]
	if entry == nil {
		entry = new(mergedObject)
		o.recent[d] = entry
		o.used += objectCost
	}
	return entry
}

// trim keeps the objects within their budget.
func (o *objects) trim() error {
	if o.used <= o.budget/2 {
		return nil
	}
	if o.moved == nil {
		o.moved = spill.NewTally(o.budget / 2)
	}
	var key sortkey.Key
	for d, object := range o.recent {
		object.code(key.Start())
		if err := o.moved.AddStrings(spill.Totals{}, string(d[:]), string(key.Bytes())); err != nil {
			return err
		}
	}
	o.recent, o.used = map[digest]*mergedObject{}, 0
	o.dropSorted()
	return nil
}

func (o *objects) dropSorted() {
	if o.sorted != nil {
		o.sorted.Close()
	}
	o.sorted, o.pages = nil, nil
}

// get returns all that is known of an object.
func (o *objects) get(d digest) (object mergedObject, err error) {
	if o.moved != nil {
		object, err = o.getMoved(d)
	}
	if recent := o.recent[d]; recent != nil {
		object.merge(recent)
	}
	return object, err
}

func (o *objects) getMoved(d digest) (object mergedObject, err error) {
	if o.sorted == nil {
		if err := o.sort(); err != nil {
			return object, err
		}
	}
	after := sort.Search(len(o.pages), func(i int) bool { return bytes.Compare(o.pages[i].first[:], d[:]) > 0 })
	if after == 0 {
		return object, nil
	}
	start, end := o.pages[after-1].offset, o.sorted.Size()
	if after < len(o.pages) {
		end = o.pages[after].offset
	}
	o.buffer = slices.Grow(o.buffer[:0], int(end-start))[:end-start]
	if _, err := o.sorted.ReadAt(o.buffer, start); err != nil {
		return object, fmt.Errorf("reading back a spill file: %w", err)
	}
	for rest := o.buffer; len(rest) > 0; {
		record := rest[4:][:binary.LittleEndian.Uint32(rest)]
		rest = rest[4+len(record):]
		if digest(record) == d {
			var part mergedObject
			part.code(sortkey.Read(string(record[len(d):])))
			object.merge(&part)
		}
	}
	return object, nil
}

// sort writes the moved objects in order of their digests. A page never begins amid the parts of one.
func (o *objects) sort() error {
	o.sorted = spool.New(0)
	return o.moved.Each(func(path []string, shared int, _ spill.Totals) error {
		if size := o.sorted.Size(); shared == 0 && (size == 0 || size-o.pages[len(o.pages)-1].offset >= pageSize) {
			o.pages = append(o.pages, page{digest([]byte(path[0])), size})
		}
		o.buffer = binary.LittleEndian.AppendUint32(o.buffer[:0], uint32(len(path[0])+len(path[1])))
		o.buffer = append(append(o.buffer, path[0]...), path[1]...)
		_, err := o.sorted.Write(o.buffer)
		return err
	})
}
