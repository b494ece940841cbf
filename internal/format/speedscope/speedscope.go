// Package speedscope reads and writes the file format of the speedscope viewer, whose
// schema is https://www.speedscope.app/file-format-schema.json.
//
// To read, scan.go gathers a [document], exporters.go undoes what each exporter puts in names, and rows.go
// makes rows. To write, timeline.go orders the samples, scale.go weighs them, and frames.go numbers the frames.
package speedscope

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strconv"

	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/spool"
	"github.com/profpipe/profpipe/wire"
)

// Write writes a sampled profile for each thread. What is known only after the
// samples, such as a thread's last name, follows them in the file.
func Write(j *render.Job) error {
	events := cost.NewEvents(j.Query())
	frames := newFrameTable(j, j.Memory/3)
	defer frames.list.Close()
	samples := newTimeline(j, frames, j.Memory/2)
	defer samples.close()
	if err := samples.read(events); err != nil {
		return err
	}
	group, err := events.One()
	if err != nil {
		return err
	}
	scale, err := chooseScale(j, group, samples)
	if err != nil {
		return err
	}

	w := writer{out: j.Out, toTerminal: j.Terminal != nil, scale: scale, event: group.Event.Name}
	w.out.WriteString(`{"$schema":"https://www.speedscope.app/file-format-schema.json","exporter":"profpipe","name":`)
	title := titleOf(j.In.Tables(), group)
	if note := j.Incomplete(); note != "" {
		title += " (" + note + ")"
	}
	w.writeString(title)
	w.out.WriteString(`,"profiles":[`)
	w.startProfile()
	defer func() { w.weights.Close() }()
	if err := samples.each(group, w.addSample); err != nil {
		return err
	}
	if err := w.endProfile(); err != nil {
		return err
	}
	fmt.Fprintf(w.out, "],\n"+`"activeProfileIndex":%d,"shared":{"frames":[`, w.busiest)
	if _, err := io.Copy(w.out, frames.list.Reader()); err != nil {
		return err
	}
	_, err = w.out.WriteString("]}}\n")
	return err
}

func titleOf(t *wire.Tables, group *cost.Group) string {
	if t.Sources() == 1 && t.Source(1).Command != "" {
		return t.Source(1).Command
	}
	return group.Event.Name
}

// weightsMemory is for the weights of a thread, which wait for the end of its stacks.
const weightsMemory = spill.MiB

type writer struct {
	out        *bufio.Writer
	toTerminal bool
	scale      scale
	event      string

	profiles     int // that have ended
	busiest      int
	busiestTotal wire.Weight

	// Of the open profile.
	samples int
	name    string
	total   wire.Weight
	weights *spool.Buffer
	number  []byte
}

func (w *writer) startProfile() {
	w.out.WriteString("\n" + `{"type":"sampled","samples":[`)
	w.samples, w.name, w.total, w.weights = 0, "", wire.Weight{}, spool.New(weightsMemory)
}

func (w *writer) addSample(s *sample) (err error) {
	if s.startsThread && w.samples > 0 {
		if err := w.endProfile(); err != nil {
			return err
		}
		w.out.WriteByte(',')
		w.startProfile()
	}
	w.number = w.number[:0]
	if w.samples > 0 {
		w.out.WriteByte(',')
		w.number = append(w.number, ',')
	}
	w.samples, w.name = w.samples+1, s.threadName
	if _, err := w.out.WriteString(s.stack); err != nil {
		return err
	}
	weight := w.scale.weigh(s)
	w.total, err = w.total.Add(weight)
	if err != nil {
		return err
	}
	w.number = w.appendWeight(w.number, weight)
	_, err = w.weights.Write(w.number)
	return err
}

func (w *writer) appendWeight(b []byte, weight wire.Weight) []byte {
	if w.scale.perUnit == 1 {
		return weight.Append(b)
	}
	return strconv.AppendFloat(b, weight.Float64()/w.scale.perUnit, 'f', -1, 64)
}

func (w *writer) endProfile() error {
	w.out.WriteString(`],"weights":[`)
	if _, err := io.Copy(w.out, w.weights.Reader()); err != nil {
		return err
	}
	w.weights.Close()
	fmt.Fprintf(w.out, `],"unit":%q,"startValue":0,"endValue":%s,"name":`, w.scale.unit, w.appendWeight(nil, w.total))
	if w.name == "" {
		w.name = w.event
	}
	w.writeString(w.name)
	if w.total.Compare(w.busiestTotal) > 0 {
		w.busiest, w.busiestTotal = w.profiles, w.total
	}
	w.profiles++
	return w.out.WriteByte('}')
}

func (w *writer) writeString(text string) { w.out.Write(quote(text, w.toTerminal)) }

func quote(text string, toTerminal bool) []byte {
	if toTerminal {
		text = safetext.Line(text) // JSON leaves the C1 controls as they are
	}
	encoded, _ := json.Marshal(text) // a string never fails
	return encoded
}
