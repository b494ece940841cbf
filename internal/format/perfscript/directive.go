package perfscript

import (
	"bytes"
	"slices"
	"strings"
)

// Comments that Write adds, and that other tools skip.
const (
	rule            = "# ========"
	directivePrefix = "# profpipe :"
	sourcePrefix    = "# source : "
)

// directive tells how to read the samples from there to the next one. Other
// tools need a comm, a thread ID and a time, so Write makes up those that it
// lacks, and says so here:
//
//	# profpipe : escapes no-comm no-time unit=bytes
type directive struct {
	escapes   bool
	madeUp    fields
	emptyComm bool // the comm stands for an empty one
	// noWaits is set where switches must not give waits: some may have been filtered out, and others were no samples.
	noWaits bool
	hasUnit bool
	unit    string // of the period, where the event's name does not imply it
}

// directiveWords names the members of fields, from the lowest bit up.
const directiveWords = "no-comm no-pid no-tid no-cpu no-time no-period no-event no-count"

func (d directive) append(b []byte) []byte {
	b = append(b, directivePrefix...)
	if d.escapes {
		b = append(b, " escapes"...)
	}
	for i, name := range strings.Fields(directiveWords) {
		if d.madeUp.has(1 << i) {
			b = append(append(b, ' '), name...)
		}
	}
	if d.emptyComm {
		b = append(b, " empty-comm"...)
	}
	if d.noWaits {
		b = append(b, " no-waits"...)
	}
	if d.hasUnit {
		b = append(append(b, " unit="...), escape(d.unit, " :")...)
	}
	return append(b, '\n')
}

// parseDirective reads what follows the prefix, and passes over words that it does not know.
func parseDirective(text []byte) (d directive) {
	names := strings.Fields(directiveWords)
	for w := range bytes.SplitSeq(text, []byte(" ")) {
		if i := slices.Index(names, string(w)); i >= 0 {
			d.madeUp |= 1 << i
		} else if unit, ok := bytes.CutPrefix(w, []byte("unit=")); ok {
			d.hasUnit, d.unit = true, unescape(unit)
		}
		d.escapes = d.escapes || string(w) == "escapes"
		d.noWaits = d.noWaits || string(w) == "no-waits"
		d.emptyComm = d.emptyComm || string(w) == "empty-comm"
	}
	return d
}
