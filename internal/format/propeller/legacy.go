package propeller

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/profile/branch"
	"github.com/profpipe/profpipe/internal/profile/branch/blockmap"
)

// transfer is a line of Branches or Fallthroughs, without its count.
type transfer struct {
	from, to blockmap.BlockIndex
	mark     string // " c" for a call, " r" for a return
}

// heat says why a block counts as hot.
type heat uint8

const (
	cold heat = iota
	passedThrough
	sampled
)

// legacy is the counts of the first Propeller's profile.
type legacy struct {
	*profile
	branches, fallthroughs map[transfer]uint64
	heats                  []heat // by block

	branchCount, unmappedCount, crossingCount uint64
	crossingFallthroughs                      int
}

func (p *profile) writeLegacy() error {
	l := legacy{
		profile: p, branches: map[transfer]uint64{}, fallthroughs: map[transfer]uint64{},
		heats: make([]heat, len(p.Blocks)),
	}
	for _, j := range p.counts.Jumps {
		l.addJump(j)
	}
	for _, r := range p.counts.Ranges {
		if from, to := p.Target(r.From), p.Source(r.To); from != blockmap.None && to != blockmap.None {
			l.fallthroughs[transfer{from: from, to: to}] += r.Count
		}
	}
	l.warmFallthroughs()

	numbers, symbols := p.writeSymbols()
	l.writeTransfers("Branches", l.branches, numbers)
	l.writeTransfers("Fallthroughs", l.fallthroughs, numbers)
	hot := l.hotFunctions()
	var names []string
	for _, f := range hot {
		names = append(names, strings.Join(words(p.Functions[f].Names), "/"))
	}
	slices.Sort(names)
	for _, name := range names {
		fmt.Fprintf(p.Out, "!%s\n", name)
	}
	l.summarize(symbols, hot)
	return nil
}

func (l *legacy) addJump(j branch.Jump) {
	from, to := l.Source(j.From), l.Target(j.To)
	for _, end := range [...]blockmap.BlockIndex{from, to} {
		if end != blockmap.None && l.Blocks[end].Flags&blockmap.LandingPad == 0 {
			l.heats[end] = sampled
		}
	}
	l.branchCount += j.Count
	if from == blockmap.None || to == blockmap.None {
		l.unmappedCount += j.Count
		return
	}
	crossing, isCall := l.Blocks[from].Function != l.Blocks[to].Function, l.IsEntry(to, j.To)
	if crossing {
		l.crossingCount += j.Count
	}
	// A return to the first byte of a block means that a call ended the one before.
	if caller := l.Preceding(to); (crossing || l.Blocks[from].Flags&blockmap.Returns != 0) &&
		l.Blocks[to].Start == j.To && !isCall && caller != blockmap.None {
		l.fallthroughs[transfer{from: caller, to: to}] += j.Count
		to, l.heats[caller] = caller, sampled
	}
	t := transfer{from: from, to: to}
	if isCall {
		t.mark = " c"
	} else if l.Blocks[to].Start != j.To {
		t.mark = " r"
	}
	l.branches[t] += j.Count
}

func (l *legacy) warmFallthroughs() {
	for t := range l.fallthroughs {
		function := l.Blocks[t.from].Function
		if function != l.Blocks[t.to].Function {
			l.crossingFallthroughs++
		} else if t.from != t.to {
			for b := t.from + 1; b < t.to; b++ {
				if l.Blocks[b].Function == function {
					l.heats[b] = max(l.heats[b], passedThrough)
				}
			}
			l.heats[t.from], l.heats[t.to] = sampled, sampled
		}
	}
}

func (l *legacy) writeTransfers(title string, counts map[transfer]uint64, numbers []symbolNumber) {
	fmt.Fprintln(l.Out, title)
	for _, t := range slices.SortedFunc(maps.Keys(counts), func(a, b transfer) int {
		return cmp.Or(cmp.Compare(numbers[a.from], numbers[b.from]), cmp.Compare(numbers[a.to], numbers[b.to]),
			strings.Compare(a.mark, b.mark))
	}) {
		fmt.Fprintf(l.Out, "%d %d %d%s\n", numbers[t.from], numbers[t.to], counts[t], t.mark)
	}
}

func (l *legacy) hotFunctions() (hot []blockmap.FunctionIndex) {
	for i, h := range l.heats {
		if h != cold {
			hot = append(hot, l.Blocks[i].Function)
		}
	}
	slices.Sort(hot)
	return slices.Compact(hot)
}

func (l *legacy) summarize(symbols int, hot []blockmap.FunctionIndex) {
	var blocks [sampled + 1]int
	for _, h := range l.heats {
		blocks[h]++
	}
	functions, inHotFunctions := 0, 0
	for _, f := range l.Functions {
		if !f.Part {
			functions++
		}
	}
	for _, f := range hot {
		inHotFunctions += max(l.Functions[f].Blocks, 1)
	}
	share := func(count uint64) float64 { return 100 * float64(count) / float64(l.branchCount) }
	l.Log.Notef("read %s; wrote %s, %s and %s", diag.Count(l.In.Tables().Sources(), "recording"),
		diag.Count(symbols, "symbol"), diag.Count(len(l.branches), "branch"), diag.Count(len(l.fallthroughs),
			"fallthrough"))
	l.Log.Notef("branch counts: %d in all, %.1f%% unmapped, %.1f%% crossing functions", l.branchCount,
		share(l.unmappedCount), share(l.crossingCount))
	l.Log.Notef("fallthroughs: %d rejected for crossing functions", l.crossingFallthroughs)
	l.Log.Notef("functions: %d in all, %d with samples", functions, len(hot))
	l.Log.Notef("blocks: %d in all, %d in hot functions, %d with samples, %d of these only inside a fallthrough",
		len(l.Blocks), inHotFunctions, blocks[sampled]+blocks[passedThrough], blocks[passedThrough])
}
