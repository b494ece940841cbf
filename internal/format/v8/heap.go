package v8

import (
	"cmp"
	"errors"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/jsonscan"
	"github.com/profpipe/profpipe/wire"
)

// readHeapProfile writes a row for each node that holds memory. The sizes are V8's estimates, so there are no
// counts. The file's list of samples is passed over: it may be missing, and it adds up to another total.
func readHeapProfile(j *ingest.Job, in *jsonscan.Scanner) error {
	table := newNodeTable(in)
	scanHeap(table)
	if in.Refusal() != nil || !table.hasSizes {
		return cmp.Or(in.Refusal(), errors.New(`there is no heap profile: it would have a "head" with a "selfSize"`))
	}
	w := newRowWriter(j, table, heapDepthLimit)
	w.start(wire.Event{Name: "heap", Unit: "bytes"}, wire.Thread{Source: j.Begin(wire.Source{})})
	for i, n := range table.nodes {
		if n.self <= 0 {
			continue
		}
		if err := w.write(row{node: nodeIndex(i), weight: n.self}); err != nil {
			return err
		}
	}
	return nil
}

func scanHeap(table *nodeTable) {
	for key := range table.in.Keys {
		switch string(key) {
		case "head":
			table.scanNode(0)
		case wrapper:
			scanHeap(table)
		}
	}
}
