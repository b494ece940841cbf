package flamegraph

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/flamepage"
	"github.com/profpipe/profpipe/internal/machine/perfcommand"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/wire"
)

// headingOf describes the recordings of a stream that has been read to its end.
func headingOf(t *wire.Tables, processes *processCounter) flamepage.Heading {
	programs, hosts := map[string]bool{}, map[string]bool{}
	for i := range t.Sources() {
		source := t.Source(wire.SourceID(i + 1))
		_, program := perfcommand.Parse(source.Command)
		programs[program] = true
		hosts[source.Host] = true
	}
	account := t.TotalAccount()
	h := flamepage.Heading{Title: cmp.Or(listOf(programs), machineTitle(processes.busiest(), listOf(hosts)))}
	if gaps := cost.Gaps(account); gaps != nil {
		h.Warnings = []string{"Incomplete: " + strings.Join(gaps, "; ")}
	}
	add := func(label, value string) {
		if value != "" {
			h.Facts = append(h.Facts, flamepage.Fact{Label: label, Value: value})
		}
	}
	add("Host", listOf(hosts))
	duration := ""
	if account.Elapsed > 0 {
		duration = cost.Amount(float64(account.Elapsed), wire.UnitNanoseconds)
	}
	if t.Sources() > 1 {
		add("Recordings", strconv.Itoa(t.Sources()))
		add("Duration in all", duration)
		return h
	}
	if t.Sources() == 1 && t.Source(1).WallTime.Known {
		add("Recorded", time.Unix(0, int64(t.Source(1).WallTime.Value)).UTC().Format("2006-01-02 15:04 UTC"))
	}
	add("Duration", duration)
	return h
}

// machineTitle is for a recording that is not of one command. Either name may be empty.
func machineTitle(process, host string) string {
	if process != "" && host != "" {
		return process + " on " + host
	}
	return cmp.Or(process, host, "Flame graph")
}

func listOf(names map[string]bool) string {
	delete(names, "")
	return diag.List(slices.Sorted(maps.Keys(names)), 3)
}

func factsOf(g *cost.Group) []flamepage.Fact {
	if g.Event.Name == "" {
		return nil
	}
	facts := []flamepage.Fact{{Label: "Event", Value: g.Event.Name}}
	if !g.Totals.Uncounted {
		facts = append(facts, flamepage.Fact{Label: "Samples", Value: withCommas(g.Totals.Count)})
	}
	return facts
}

func withCommas(n uint64) string {
	if n < 1000 {
		return strconv.FormatUint(n, 10)
	}
	return fmt.Sprintf("%s,%03d", withCommas(n/1000), n%1000)
}
