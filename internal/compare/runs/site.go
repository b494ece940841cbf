package runs

import (
	"cmp"
	"encoding/binary"
	"path"
	"strconv"

	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/profile/calltree"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/wire"
)

// site is what a comparison keeps of a [callpath.Site].
type site struct {
	name     NameID // unused under --by comm, but for the thread itself
	activity activity
	inlined  bool
}

// siteID is an index into a collector's sites.
type siteID uint32

func (c *collector) numberSite(s *callpath.Site) siteID {
	c.hasOrigins = c.hasOrigins || s.Function.File != "" || s.Object.Path != ""
	kept := site{activity: c.activityOf(s, c.firstSource().Traits), inlined: s.Inlined}
	if c.By != rowkey.Comm {
		kept.name = c.nameID(c.nameOf(s), calltree.FrameOf(s).Kind)
	}
	return c.siteID(kept)
}

func (c *collector) threadSite(id wire.ThreadID) siteID {
	comm := cmp.Or(c.tables.Thread(id).Comm.Value, callpath.Unknown)
	return c.siteID(site{name: c.nameID(Name{Text: comm}, calltree.Thread)})
}

func (c *collector) siteID(s site) siteID {
	id, _ := c.sites.Of(s)
	return id
}

func (o Options) nameOf(s *callpath.Site) Name {
	switch {
	case o.By == rowkey.DSO:
		return Name{Text: s.ObjectName()}
	case o.By == rowkey.Line && s.Line != 0:
		// Two versions are seldom built in the same folder.
		file := path.Base(cmp.Or(s.Function.File, "?"))
		return Name{Text: s.Name(), Place: file + ":" + strconv.FormatUint(uint64(s.Line), 10)}
	}
	return Name{Text: s.Name()}
}

// key spells an index for a tally, which takes only strings, and indexOf reads it back.
func key(index int) string { return string(binary.BigEndian.AppendUint32(nil, uint32(index))) }

func indexOf(key string) int { return int(binary.BigEndian.Uint32([]byte(key))) }
