package callgrind

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/sortkey"
	"github.com/profpipe/profpipe/wire"
)

// Write writes a column of costs for each event.
func Write(j *render.Job) error {
	events := cost.NewEvents(j.Query())
	sums, err := gather(j, events)
	if err != nil {
		return err
	}
	defer sums.Close()
	groups, err := events.All()
	if err != nil {
		return err
	}
	w := writer{Job: j, columns: map[string]int{}, costs: make([]int64, max(len(groups), 1)), names: map[name]int{}}
	w.totals = make([]int64, len(w.costs))
	if err := w.writeHeader(groups); err != nil {
		return err
	}
	if err := sums.Each(w.add); err != nil {
		return err
	}
	w.endEntry()
	w.Out.WriteString("\ntotals:")
	w.writeCosts(w.totals)
	return nil
}

type writer struct {
	*render.Job
	columns map[string]int // by the Key of a group
	totals  []int64

	// The entry whose costs are being collected.
	path    [atGroup]string
	costs   []int64
	samples uint64
	begun   string // the function whose entries are being written

	names    map[name]int
	nameSize spill.Bytes
	lastName int
}

// maxNames bounds the memory of the names that have numbers. It is fixed,
// so that the file does not depend on the budget.
const maxNames = 8 * spill.MiB

// name is a name in one of the format's three lists: of objects, of files and of functions.
type name struct{ list, text string }

func (w *writer) writeHeader(groups []*cost.Group) error {
	w.Out.WriteString("# callgrind format\nversion: 1\ncreator: profpipe\n")
	if t := w.In.Tables(); t.Sources() == 1 && t.Source(1).Command != "" {
		fmt.Fprintf(w.Out, "cmd: %s\n", safetext.Line(t.Source(1).Command))
	}
	if note := w.Incomplete(); note != "" {
		fmt.Fprintf(w.Out, "desc: %s\n", note)
	}
	var words []string
	for i, g := range groups {
		if g.Negative {
			return fmt.Errorf("%s has negative weights, which callgrind's format cannot hold", g.Event.Name)
		}
		w.columns[g.Key] = i
		word := wordOf(g.Event.Name)
		if slices.Contains(words, word) {
			word += strconv.Itoa(i)
		}
		words = append(words, word)
		fmt.Fprintf(w.Out, "event: %s : %s\n", word, safetext.Line(g.Event.Name+" ("+w.Measure.Unit(g)+")"))
	}
	fmt.Fprintf(w.Out, "positions: line\nevents: %s\n", cmp.Or(strings.Join(words, " "), "samples"))
	return nil
}

// wordOf returns an event's name as the format's grammar allows it: a letter, and then letters and digits.
func wordOf(event string) string {
	word := strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return r
	}, event)
	if word == "" || word[0] <= '9' {
		return "event" + word
	}
	return word
}

func (w *writer) add(path []string, shared int, totals spill.Totals) (err error) {
	if shared < atGroup {
		w.endEntry()
		w.path = [atGroup]string(path)
	}
	column, shown := w.columns[path[atGroup]]
	if !shown {
		return nil
	}
	w.samples = max(w.samples, totals.Count, 1) // with calls=0, a call would be booked as its caller's own cost
	w.costs[column], err = w.Measure.Of(totals).Round()
	if path[atCallee] == "" {
		w.totals[column] += w.costs[column]
	}
	if w.totals[column] < 0 {
		return wire.ErrOverflow
	}
	return err
}

func (w *writer) endEntry() {
	if w.samples == 0 {
		return
	}
	if w.begun != w.path[atFunction] {
		w.begun = w.path[atFunction]
		w.Out.WriteByte('\n')
		w.writeFunction(w.begun, "ob", "fl", "fn")
	}
	if callee := w.path[atCallee]; callee != "" {
		w.writeFunction(callee, "cob", "cfi", "cfn")
		fmt.Fprintf(w.Out, "calls=%d 0\n", w.samples)
	}
	var line uint32
	sortkey.Number(sortkey.Read(w.path[atLine]), &line)
	fmt.Fprint(w.Out, line)
	w.writeCosts(w.costs)
	clear(w.costs)
	w.samples = 0
}

func (w *writer) writeCosts(costs []int64) {
	for _, amount := range costs {
		fmt.Fprintf(w.Out, " %d", amount)
	}
	w.Out.WriteByte('\n')
}

func (w *writer) writeFunction(key, objectWord, fileWord, nameWord string) {
	var f function
	f.code(sortkey.Read(key))
	w.writeName(objectWord, name{"objects", f.object})
	w.writeName(fileWord, name{"files", f.file})
	w.writeName(nameWord, name{"functions", f.name})
}

// writeName numbers every name, since one that began with "(1)" would otherwise be taken for a number.
func (w *writer) writeName(word string, n name) {
	if number, ok := w.names[n]; ok {
		fmt.Fprintf(w.Out, "%s=(%d)\n", word, number)
		return
	}
	w.nameSize += entryCost + spill.Bytes(len(n.text))
	if w.nameSize > maxNames { // a name may have several numbers
		clear(w.names)
		w.nameSize = 0
	}
	w.lastName++
	w.names[n] = w.lastName
	fmt.Fprintf(w.Out, "%s=(%d) %s\n", word, w.lastName, safetext.Line(n.text))
}
