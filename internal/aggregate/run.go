package aggregate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/internal/profile/timeline"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// Run writes the rows of r to w, merged and sorted.
func Run(r *wire.Reader, w *wire.Writer, o Options, log *diag.Log) error {
	if o.Window != 0 {
		o.Memory /= 2 // the output then fills its tables while those of the input are in use
	}
	tally, catalog := spill.NewTally(o.Memory-o.Memory/16), newCatalog(o.Memory/16)
	defer tally.Close()
	defer catalog.objects.close()
	a := aggregator{
		encoder: newRowEncoder(r.Tables(), &o, catalog, tally),
		decoder: newRowDecoder(r, w, &o, catalog),
		windows: windows{length: o.Window, origins: timeline.NewOrigins(r.Tables())},
	}
	keep := cost.Keep{Thread: true, Labels: true, CPU: o.keeps(rowkey.CPU), Cut: true}
	a.sums = cost.NewRowCache(keep, a.encoder.add)
	a.branches = cost.NewBranchCache(r.Tables(), keep, a.encoder.addBranch)
	defer r.OnGenerationEnd(a.flush)()
	add := a.add
	if o.Window != 0 {
		waits, room, addPart := timeline.NewWaits(r.Tables()), a.windows.room, a.addInWindow
		add = func(s *wire.Sample) error { return waits.Divide(s, room, addPart) }
	}
	if err := r.Each(add); err != nil {
		return err
	}
	r.Release()
	a.encoder.stacks.Release()
	if err := checkArrivals(r.Tables(), o.Expect); err != nil {
		return err
	}
	if err := a.emit(); err != nil {
		return err
	}
	a.decoder.copier.Finish()
	a.warn(log)
	return nil
}

type aggregator struct {
	sums     *cost.RowCache
	branches *cost.BranchCache
	encoder  *rowEncoder
	decoder  *rowDecoder
	windows  windows
	rows     uint64
}

func (a *aggregator) add(s *wire.Sample) error {
	a.rows++
	if err := a.sums.Add(s); err != nil {
		return err
	}
	return a.branches.Add(s)
}

func (a *aggregator) addInWindow(s *wire.Sample) (taken bool, err error) {
	if err := a.enterWindow(s); err != nil {
		return false, err
	}
	return true, a.add(s)
}

func (a *aggregator) flush() error {
	if err := a.sums.Flush(); err != nil {
		return err
	}
	return a.branches.Flush()
}

func (a *aggregator) enterWindow(s *wire.Sample) error {
	start, closesEarlier := a.windows.of(s)
	if start == a.encoder.window && !closesEarlier {
		return nil
	}
	if err := a.flush(); err != nil {
		return err
	}
	a.encoder.setWindow(start)
	if closesEarlier {
		return a.emit()
	}
	return nil
}

// emit writes all that has been gathered, and starts afresh.
func (a *aggregator) emit() error {
	err := a.decoder.writeAll(a.encoder.tally)
	a.encoder.tally.Reset()
	return cmp.Or(err, a.decoder.out.Drain())
}

func (a *aggregator) warn(log *diag.Log) {
	p := a.encoder
	for _, f := range p.By {
		name, isField := f.FieldName()
		switch {
		case a.rows == 0 || f == rowkey.None || p.seen[f]:
		case isField:
			log.Warnf("--by %s: %s", f, p.fieldNames.Absence(name))
		default:
			log.Warnf("%s", f.Missing())
		}
	}
	if p.namedFrames && !p.seen[rowkey.Line] {
		log.Warnf("--frames line: no frame has a line number, so frames were merged by function; run prof-sym first")
	}
	a.windows.warn(log)
}

func checkArrivals(t *wire.Tables, expected int) error {
	if expected == 0 || t.Sources() == expected {
		return nil
	}
	hosts := map[string]bool{}
	for id := range wire.SourceID(t.Sources()) {
		if host := t.Source(id + 1).Host; host != "" {
			hosts[host] = true
		}
	}
	from := ""
	if len(hosts) > 0 {
		from = ", from " + diag.List(slices.Sorted(maps.Keys(hosts)), 50)
	}
	return fmt.Errorf("--expect %d: %s arrived%s", expected, diag.Count(t.Sources(), "recording"), from)
}
