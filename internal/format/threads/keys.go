package threads

import (
	"fmt"

	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/sortkey"
	"github.com/profpipe/profpipe/wire"
)

func codeThread(k *sortkey.Key, t *wire.Thread) {
	sortkey.Optional(k, &t.TID, sortkey.Signed)
	sortkey.Optional(k, &t.PID, sortkey.Signed)
	sortkey.Text(k, &t.Comm.Value)
	if t.TID.Known || t.PID.Known { // an ID means something only within a recording, and until it is reused
		sortkey.Number(k, &t.Source)
		sortkey.Optional(k, &t.StartTime, sortkey.Signed)
	}
}

// symbol is what a row is keyed by.
type symbol struct {
	name, object, level string
	// address is set for code with no name, which has a row for each.
	address string
}

func symbolOf(s *callpath.Site) symbol {
	if s.Function.Name == "" {
		return symbol{callpath.Unknown, s.ObjectName(), s.Level(), addressOf(s)}
	}
	return symbol{s.Function.Name, s.ObjectName(), s.Level(), ""}
}

// addressOf falls back on the offset in the object, which is all that is left where processes were merged.
func addressOf(s *callpath.Site) string {
	switch {
	case s.Address.Known:
		return fmt.Sprintf("%#x", s.Address.Value)
	case s.Offset.Known:
		return fmt.Sprintf("+%#x", s.Offset.Value)
	}
	return "-"
}

func codeSymbol(k *sortkey.Key, s *symbol) {
	for _, text := range []*string{&s.name, &s.object, &s.level, &s.address} {
		sortkey.Text(k, text)
	}
}

// section is the key of a thread's table. It begins with the thread's cost, so that the busiest sorts first.
type section struct {
	cost   wire.Weight
	thread string // as codeThread spells it
	totals spill.Totals
}

func (s *section) code(k *sortkey.Key) {
	sortkey.Descending(k, &s.cost)
	sortkey.Text(k, &s.thread)
	sortkey.Totals(k, &s.totals)
}
