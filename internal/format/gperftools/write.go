package gperftools

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

const (
	// unknownPeriod is in microseconds. pprof refuses 0.
	unknownPeriod = 100
	// A count too large for a slot takes several records, but no more than this.
	maxRecordsPerStack = 1 << 10
)

// Write writes one event's samples, little-endian, with all processes in one address space.
func (o Options) Write(j *render.Job) error {
	g := newGatherer(j)
	defer g.tally.Close()
	if err := cost.EachSum(j.In, cost.Keep{}, g.add); err != nil {
		return err
	}
	j.In.Release()
	group, err := g.events.One()
	if err != nil {
		return err
	}
	if err := g.survey(group); err != nil {
		return err
	}
	if i := slices.IndexFunc(g.regions[1:], (*region).lacksStart); i >= 0 {
		j.Log.Warnf("the stream does not say where the code of %s starts, so go tool pprof may misname it "+
			"(google-pprof will not); --format pprof keeps the names", g.regions[1+i].Name())
	}
	bits := cmp.Or(o.WordSize, j.AddressBits, wordSizeOf(g.width.Bits(), group))
	w := writer{out: j.Out, size: bits / 8, regions: g.regions}
	w.layout, err = layOut(g.regions[1:], w.largest())
	if err != nil {
		return err
	}
	// Stacks that differ only in their mappings are one stack here, so they are summed again.
	records := spill.NewTally(j.Memory / 2)
	defer records.Close()
	if err := g.eachStack(group, func(sites []string, totals spill.Totals) error {
		slots, err := w.slotsOf(sites)
		if err != nil {
			return err
		}
		return records.Add(totals, []spill.Token{records.TokenBytes(slots)})
	}); err != nil {
		return err
	}
	if err := w.write(group, records); err != nil {
		return err
	}
	if w.replaced > 0 {
		j.Log.Notef("%s had a frame with no address, or with one that would be taken for other code; "+
			"it is written as %#x", diag.Count(w.replaced, "stack"), noAddress)
	}
	if w.rounded > 0 {
		j.Log.Warnf("a gperftools profile holds whole counts, so the weights of %s were rounded",
			diag.Count(w.rounded, "stack"))
	}
	return nil
}

// wordSizeOf widens the slots that the addresses need, if the counts would take too many records.
func wordSizeOf(addressBits int, g *cost.Group) int {
	total, _, err := countOf(g.Totals, g, periodOf(g))
	if err != nil || total/math.MaxUint32 >= maxRecordsPerStack {
		return 64
	}
	return addressBits
}

type writer struct {
	out     *bufio.Writer
	size    int // of a slot, in bytes
	regions []*region
	layout  layout

	replaced, rounded int // stacks
	slots             []byte
}

func (w *writer) largest() uint64 { return math.MaxUint64 >> (64 - 8*w.size) }

func (w *writer) appendSlots(b []byte, values ...uint64) []byte {
	for _, v := range values {
		b = binary.LittleEndian.AppendUint64(b, v)[:len(b)+w.size]
	}
	return b
}

// slotsOf returns a stack's depth and addresses, which are good until the next call.
func (w *writer) slotsOf(sites []string) ([]byte, error) {
	if len(sites) == 0 {
		sites = []string{site{}.encode()} // an empty record would end the file for google-pprof
	}
	w.slots = w.appendSlots(w.slots[:0], uint64(len(sites)))
	replaced := false
	for i, text := range sites {
		s := decodeSite(text)
		address := s.instruction()
		if s.region != 0 {
			address += w.regions[s.region].shift
		}
		switch {
		case !s.address.Known || s.region == 0 && (w.layout.covers(address) || i == 0 && address == 0):
			address, replaced = noAddress, true
		case address > w.largest():
			return nil, fmt.Errorf("the address %#x does not fit in 32 bits; use --word-size 64", s.address.Value)
		case i > 0 && s.address.Value != 0 && address < w.largest():
			address++ // readers take every caller for a return address
		}
		w.slots = w.appendSlots(w.slots, address)
	}
	if replaced {
		w.replaced++
	}
	return w.slots, nil
}

func (w *writer) write(group *cost.Group, records *spill.Tally) error {
	period := periodOf(group)
	if period > w.largest() {
		return fmt.Errorf("a period of %d microseconds does not fit in 32 bits; use --word-size 64", period)
	}
	w.out.Write(w.appendSlots(nil, 0, headerLength, versionNative, period, 0))
	err := records.Each(func(path []string, _ int, totals spill.Totals) error {
		count, exact, err := countOf(totals, group, period)
		if !exact {
			w.rounded++
		}
		if err == nil && count/w.largest() >= maxRecordsPerStack {
			err = fmt.Errorf("a count of %d is too large for slots of 32 bits; use --word-size 64", count)
		}
		for ; err == nil && count > 0; count -= min(count, w.largest()) {
			w.out.Write(w.appendSlots(w.out.AvailableBuffer(), min(count, w.largest())))
			_, err = w.out.WriteString(path[0])
		}
		return err
	})
	if err != nil {
		return err
	}
	w.out.Write(append(w.appendSlots(nil, 0, 1, 0), '\n'))
	for _, line := range w.layout.lines() {
		w.out.WriteString(line + "\n")
	}
	return nil
}

// periodOf returns the microseconds that one count stands for.
func periodOf(g *cost.Group) uint64 {
	unit, nanosEach := cost.BaseUnit(g.Event.Unit)
	mean := float64(g.Event.Period)
	switch {
	case unit != wire.UnitNanoseconds:
		return unknownPeriod
	case !g.Totals.Uncounted && g.Totals.Count > 0:
		mean = g.Totals.Weight.Float64() / float64(g.Totals.Count) // right for several periods too
	}
	nanos := mean * float64(nanosEach)
	return uint64(min(max(math.Round(nanos/nanosPerMicro), 1), math.MaxInt64/nanosPerMicro/2))
}

// countOf returns the samples of a stack or, where the input did not count them, its weight in periods.
func countOf(t spill.Totals, g *cost.Group, period uint64) (n uint64, exact bool, err error) {
	if !g.Totals.Uncounted {
		return t.Count, true, nil
	}
	divisor := uint64(1)
	if unit, _ := cost.BaseUnit(g.Event.Unit); unit == wire.UnitNanoseconds {
		divisor = period * nanosPerMicro
		t.Weight, err = cost.Convert(g.Event.Unit, unit).Apply(t.Weight)
		if err != nil {
			return 0, false, err
		}
	}
	if whole, ok := t.Weight.Uint64(); ok && whole%divisor == 0 {
		return whole / divisor, true, nil
	}
	count := math.Round(t.Weight.Float64() / float64(divisor))
	if count >= math.MaxUint64 {
		return 0, false, errors.New("a stack's weight is more than the 64 bits that a gperftools profile holds")
	}
	return uint64(count), false, nil
}
