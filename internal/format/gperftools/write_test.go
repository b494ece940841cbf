package gperftools

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/machine/addrmap"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/wire"
)

var (
	little32 = shape{4, binary.LittleEndian}
	app      = addrmap.Region{Object: wire.Object{Path: "/opt/demo/app"}, Start: 0x10000, Limit: 0x20000, Offset: 0x1000}
	clock    = wire.Event{Name: "cpu-clock", Unit: wire.UnitNanoseconds}
	cycles   = wire.Event{Name: "cycles", Unit: wire.UnitCount}
)

const appLine = "\n00010000-00020000 r-xp 00001000 00:00 0 /opt/demo/app\n"

func at(r addrmap.Region, address uint64, isReturn bool) streamtest.Frame {
	return streamtest.Frame{
		Object: r.Object, Start: r.Start, Limit: r.Limit, MapOffset: r.Offset,
		Address: wire.Some(address), Offset: wire.Some(address - r.Bias()), Return: isReturn,
	}
}

func row(e wire.Event, count, weight uint64, stack ...streamtest.Frame) streamtest.Row {
	return streamtest.Row{Event: e, Count: wire.Some(count), Weight: wire.WeightOf(weight), Stack: stack}
}

func TestExactBytes(t *testing.T) {
	leaf, wide := at(app, 0x10010, false), streamtest.Frame{Address: wire.Some[uint64](1 << 32)}
	shorter := app
	shorter.Limit -= 0x1000
	uncounted := streamtest.Row{Event: wire.Event{Name: "cpu", Unit: wire.UnitNanoseconds, Period: 1e7}, Weight: wire.WeightOf(3e7), Stack: []streamtest.Frame{leaf}}
	for name, c := range map[string]struct {
		options render.Options
		own     Options
		rows    []streamtest.Row
		want    []byte
	}{
		"the period of a clock, and callers as return addresses": {
			rows: []streamtest.Row{row(clock, 2, 500_000, leaf, at(app, 0x10020, false), at(app, 0x10030, true))},
			want: little32.file(appLine, 0, 3, 0, 250, 0, 2, 3, 0x10010, 0x10021, 0x10030, 0, 1, 0),
		},
		"one record and one line for two mappings of the same code": {
			rows: []streamtest.Row{row(cycles, 1, 999, leaf), row(cycles, 1, 5, at(shorter, 0x10010, false))},
			want: little32.file(appLine, 0, 3, 0, 100, 0, 2, 1, 0x10010, 0, 1, 0),
		},
		"wide slots for another event's address": {
			options: render.Options{Events: []string{"cycles"}},
			rows:    []streamtest.Row{row(cycles, 1, 1, leaf), row(clock, 1, 1, wide)},
			want:    little64.file(appLine, 0, 3, 0, 100, 0, 1, 1, 0x10010, 0, 1, 0),
		},
		"wide slots on request": {
			own: Options{WordSize: 64}, rows: []streamtest.Row{row(cycles, 1<<40, 1, leaf)},
			want: little64.file(appLine, 0, 3, 0, 100, 0, 1<<40, 1, 0x10010, 0, 1, 0),
		},
		"a count past 32 bits": {
			rows: []streamtest.Row{row(cycles, 1<<32+4, 1, leaf)},
			want: little32.file(appLine, 0, 3, 0, 100, 0, 1<<32-1, 1, 0x10010, 5, 1, 0x10010, 0, 1, 0),
		},
		"a count that would take thousands of records": {
			rows: []streamtest.Row{row(cycles, 1<<50, 1, leaf)},
			want: little64.file(appLine, 0, 3, 0, 100, 0, 1<<50, 1, 0x10010, 0, 1, 0),
		},
		"time with no count": {rows: []streamtest.Row{uncounted}, want: little32.file(appLine, 0, 3, 0, 10000, 0, 3, 1, 0x10010, 0, 1, 0)},
		"no stack, address 0, and a stray address inside another process's code": {
			rows: []streamtest.Row{
				row(cycles, 1, 1), row(cycles, 2, 1, streamtest.Frame{Address: wire.Some[uint64](0)}),
				row(cycles, 4, 1, streamtest.Frame{Address: leaf.Address}), row(cycles, 8, 1, leaf),
			},
			want: little32.file(appLine, 0, 3, 0, 100, 0, 7, 1, noAddress, 8, 1, 0x10010, 0, 1, 0),
		},
		"no samples": {want: little32.file("\n", 0, 3, 0, 100, 0, 0, 1, 0)},
	} {
		if got, _, err := streamtest.WriteRows(c.own.Write, c.rows, c.options); err != nil || !bytes.Equal(got, c.want) {
			t.Errorf("%s: %v\n got %q\nwant %q", name, err, got, c.want)
		}
	}
}

func TestAnUnknownStartIsWarnedOf(t *testing.T) {
	f := streamtest.Frame{Object: app.Object, Offset: wire.Some[uint64](0x5010)}
	if _, said, err := streamtest.WriteRows(Options{}.Write, []streamtest.Row{row(cycles, 1, 1, f)}, render.Options{}); err != nil || !strings.Contains(said, "/opt/demo/app starts") {
		t.Errorf("said %q (%v)", said, err)
	}
}

func TestRefusals(t *testing.T) {
	leaf := at(app, 0x10010, false)
	negative := row(cycles, 1, 1, leaf)
	negative.Weight = negative.Weight.Neg()
	huge := func(path string) streamtest.Row {
		r := addrmap.Region{Object: wire.Object{Path: path}, Start: 0x1000, Limit: 0xf0000000}
		return row(cycles, 1, 1, at(r, r.Start, false), at(r, r.Limit-1, true))
	}
	for want, rows := range map[string][]streamtest.Row{
		"no addresses":                  {row(cycles, 1, 1, streamtest.Frame{Lines: []streamtest.Line{{Function: wire.Function{Name: "main"}}}})},
		"negative":                      {negative},
		"0x100000000 does not fit":      {row(cycles, 1, 1, streamtest.Frame{Address: wire.Some[uint64](1 << 32)})},
		"too large for slots":           {row(cycles, 1<<60, 1, leaf)},
		"more code than fits in one ad": {huge("/a"), huge("/b")},
	} {
		if _, _, err := streamtest.WriteRows(Options{WordSize: 32}.Write, rows, render.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want an error with %q", err, want)
		}
	}
}

// byCode sums counts by the objects and offsets of the instructions in a stack.
func byCode(rows []streamtest.Row) map[string]uint64 {
	sums := map[string]uint64{}
	for _, r := range rows {
		var key strings.Builder
		for _, f := range r.Stack {
			if f.Object.Path != "" {
				fmt.Fprintf(&key, "%s+%x", f.Object.Path, addrmap.Instruction(f.Offset.Value, f.Return))
			}
			key.WriteByte(';')
		}
		sums[key.String()] += r.Count.Value
	}
	return sums
}

func TestHoweverProcessesOverlapEveryFrameKeepsItsCode(t *testing.T) {
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0))
		base := []uint64{0, firstFreeAddress - 8*pageSize, 1 << 46, 1<<64 - 64*pageSize}[seed%4]
		var regions []addrmap.Region
		for range 1 + random.IntN(12) {
			start := base + random.Uint64N(50)*pageSize
			regions = append(regions, addrmap.Region{
				Object: wire.Object{Path: fmt.Sprint("/lib", random.IntN(3))},
				Start:  start, Limit: start + (1+random.Uint64N(4))*pageSize, Offset: random.Uint64N(3) * pageSize,
			})
		}
		var rows []streamtest.Row
		for range 60 {
			r := row(cycles, 1+random.Uint64N(9), 1)
			for range 1 + random.IntN(3) {
				in := regions[random.IntN(len(regions))]
				f := at(in, []uint64{in.Start + 1, in.Limit - 1, in.Start + pageSize/2}[random.IntN(3)], random.IntN(2) == 0)
				switch random.IntN(9) {
				case 0:
					f = streamtest.Frame{Address: f.Address, Return: f.Return} // in no mapping
				case 1:
					f = streamtest.Frame{Object: in.Object, Address: f.Address, Offset: f.Offset, Return: f.Return} // as in perf script text
				case 2:
					f = streamtest.Frame{Object: in.Object, Offset: f.Offset, Return: f.Return} // as after prof-agg --by none
				}
				r.Stack = append(r.Stack, f)
			}
			rows = append(rows, r)
		}
		data, _, err := streamtest.WriteRows(Options{}.Write, rows, render.Options{Memory: spill.MiB})
		streamtest.Must(t, err)
		back, err := read(data)
		streamtest.Must(t, err)
		if want, got := byCode(rows), byCode(back.Rows); !maps.Equal(got, want) {
			t.Fatalf("seed %d:\n got %v\nwant %v", seed, got, want)
		}
		if seed < 8 {
			if spilt, _, err := streamtest.WriteRows(Options{}.Write, rows, render.Options{Memory: 4 * spill.KiB}); err != nil || !bytes.Equal(spilt, data) {
				t.Fatalf("seed %d: the output differs with little memory (%v)", seed, err)
			}
		}
	}
}
