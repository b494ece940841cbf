package flamepage

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/profile/subsample"
	"github.com/profpipe/profpipe/wire"
)

// The rows and their stacks would double the page as JSON arrays, so they are
// varints, which encoding/json writes in base64. assets/model.js reads them.

type stacksJSON struct {
	Count int `json:"count"`
	// Packed has for each node but the root the distance back to its parent, and its frame's code.
	Packed []byte `json:"packed"`
}

type rowsJSON struct {
	Count int        `json:"count"`
	Exact bool       `json:"exact"`
	Timed bool       `json:"timed"`
	Tick  wire.Nanos `json:"tick"` // the unit of times and lengths
	// Packed has for each row its flags, its thread and node as differences
	// from those of the row before, and then what the flags announce.
	Packed []byte `json:"packed"`
}

type threadJSON struct {
	Name string `json:"name"`
	ID   string `json:"id"`
}

// The flags of a row. With neither of the last two, it costs what the row before did.
const (
	isWaiting = 1 << iota
	isMerged
	isTimed // the time since the row before follows
	hasLength
	hasWholeCost
	hasFloatCost
)

func (w *dataWriter) stacksOf(set *subsample.Set) stacksJSON {
	codes := make([]uint64, len(set.Frames))
	for id, frame := range set.Frames {
		codes[id] = uint64(w.frameCode(frame))
	}
	packed := make([]byte, 0, 4*len(set.Nodes))
	for id := 1; id < len(set.Nodes); id++ {
		node := set.Nodes[id]
		packed = binary.AppendUvarint(packed, uint64(id)-uint64(node.Parent))
		packed = binary.AppendUvarint(packed, codes[node.Frame])
	}
	return stacksJSON{Count: len(set.Nodes), Packed: packed}
}

func threadsOf(set *subsample.Set) []threadJSON {
	threads := make([]threadJSON, len(set.Threads))
	for i, t := range set.Threads {
		threads[i].Name = safetext.Line(t.Name)
		if t.TID.Known {
			threads[i].ID = strconv.Itoa(int(t.TID.Value))
		} else if t.PID.Known {
			threads[i].ID = strconv.Itoa(int(t.PID.Value))
		}
	}
	return threads
}

// spanOf returns the length of time that a series covers, which is 0 if it has no times.
func spanOf(series *subsample.Series) float64 {
	first, last := math.Inf(1), math.Inf(-1)
	for i := range series.Rows {
		if row := &series.Rows[i]; row.Timed {
			first = min(first, float64(row.Time))
			last = max(last, float64(row.Time)+float64(max(row.Length, 0)))
		}
	}
	return max(last-first, 0)
}

// tickOf returns a power of ten, so that a selection between round numbers holds just the rows that it should.
func tickOf(span float64) wire.Nanos {
	const mostTicks = 10_000_000
	tick := wire.Nanos(1)
	for span/float64(tick) > mostTicks {
		tick *= 10
	}
	return tick
}

func rowsOf(series *subsample.Series) rowsJSON {
	span := spanOf(series)
	rows := rowsJSON{Count: len(series.Rows), Exact: series.Exact, Timed: span > 0, Tick: tickOf(span)}
	packer := rowPacker{tick: rows.Tick, packed: make([]byte, 0, 10*len(series.Rows))}
	for i := range series.Rows {
		packer.add(&series.Rows[i])
	}
	rows.Packed = packer.packed
	return rows
}

type rowPacker struct {
	tick       wire.Nanos
	packed     []byte
	lastTicks  wire.Nanos
	lastCost   float64
	lastThread subsample.ThreadID
	lastStack  subsample.NodeID
}

func (p *rowPacker) add(row *subsample.Row) {
	flags := len(p.packed)
	b := append(p.packed, 0)
	b = binary.AppendVarint(b, int64(row.Thread)-int64(p.lastThread))
	b = binary.AppendVarint(b, int64(row.Stack)-int64(p.lastStack))
	p.lastThread, p.lastStack = row.Thread, row.Stack
	if row.Waiting {
		b[flags] |= isWaiting
	}
	if row.Merged {
		b[flags] |= isMerged
	}
	if row.Timed {
		ticks := row.Time / p.tick
		if row.Time%p.tick < 0 {
			ticks--
		}
		b[flags] |= isTimed
		b = binary.AppendVarint(b, int64(ticks-p.lastTicks))
		p.lastTicks = ticks
	}
	if length := (row.Length + p.tick/2) / p.tick; row.Timed && length > 0 {
		b[flags] |= hasLength
		b = binary.AppendUvarint(b, uint64(length))
	}
	switch {
	case row.Cost == p.lastCost:
	case row.Cost > 0 && isExactInteger(row.Cost):
		b[flags] |= hasWholeCost
		b = binary.AppendUvarint(b, uint64(row.Cost))
	default:
		b[flags] |= hasFloatCost
		b = binary.LittleEndian.AppendUint64(b, math.Float64bits(row.Cost))
	}
	p.packed, p.lastCost = b, row.Cost
}
