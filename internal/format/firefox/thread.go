package firefox

import (
	"bufio"
	"cmp"
	"fmt"
	"strconv"

	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/sortkey"
	"github.com/profpipe/profpipe/wire"
)

// markerType names the one schema that all markers have.
const markerType = "profpipe"

// The phases of a marker.
const (
	instant  value = "0"
	interval value = "1"
)

// threadWriter writes each thread when its last row has come.
type threadWriter struct {
	*sorter
	out     *bufio.Writer
	sampled *habits
	scale   scale
	clock   clock

	written          int
	thread           thread
	name             string // its latest
	offset           wire.Nanos
	samples, markers *table // nil between threads

	last        thread // that was written
	processName string
	uses        int // of last's ID, before it
}

func (w *threadWriter) add(path []string, shared int, totals spill.Totals) error {
	if shared == atThread {
		if err := w.end(); err != nil {
			return err
		}
	}
	h := w.habits[path[atGroup]]
	if h != w.sampled && !h.isMarker {
		return nil
	}
	if w.samples == nil {
		w.thread = thread{}
		w.thread.code(sortkey.Read(path[atThread]))
		w.offset = w.clock.offsetOf(w.thread.source)
		w.samples = newTable("stack", "time", "weight")
		w.markers = newTable("data", "name", "startTime", "endTime", "phase", "category")
	}
	var e entry
	e.code(sortkey.Read(path[atEntry]))
	w.name = path[atName]
	var at wire.Nanos // rows that have no time all stand at 0, rather than on a timeline that never was
	if e.time.Known {
		at = w.offset + e.time.Value
	}
	if h == w.sampled {
		w.samples.add(e.stack.value(), milliseconds(at), decimal(w.scale.weigh(totals)))
	}
	if h.isMarker {
		w.addMarker(h, &e, at, totals)
	}
	return nil
}

func (w *threadWriter) addMarker(h *habits, e *entry, at wire.Nanos, totals spill.Totals) {
	data := value(fmt.Sprintf(`{"type":"%s","detail":%s,"cause":{"stack":%s,"time":%s}}`,
		markerType, text(e.detail), e.stack.value(), milliseconds(at)))
	name := w.shared.stringOf(h.Event.Name)
	if unit, _ := cost.BaseUnit(h.Event.Unit); !h.Event.WaitingTime || unit != wire.UnitNanoseconds {
		w.markers.add(data, name, milliseconds(at), null, instant, number(otherCategory))
		return
	}
	length := totals.Weight.Float64() * cost.Convert(h.Event.Unit, wire.UnitNanoseconds).Factor()
	w.markers.add(data, name, milliseconds(at), milliseconds(at+wire.Nanos(length)), interval, number(waitingCategory))
}

func (w *threadWriter) end() error {
	if w.samples == nil {
		return nil
	}
	samples, markers := w.samples, w.markers
	defer samples.close()
	defer markers.close()
	w.samples, w.markers = nil, nil
	if w.written > 0 {
		w.out.WriteString(",\n")
	}
	name := cmp.Or(w.name, "thread")
	pid, tid := w.idsOf(name)
	fmt.Fprintf(w.out, `{"name":%s,"processName":%s,"pid":%s,"tid":%s,"isMainThread":%t,"processType":"default",`+
		`"processStartupTime":0,"processShutdownTime":null,"registerTime":0,"unregisterTime":null,"pausedRanges":[],`+
		`"samples":`, text(name), text(w.processName), text(pid), text(tid), w.thread.pid == w.thread.tid)
	samplesErr := samples.write(w.out, `,"weightType":"`+w.scale.kind+`"`)
	w.out.WriteString(`,"markers":`)
	markersErr := markers.write(w.out, "")
	w.out.WriteByte('}')
	w.written++
	return cmp.Or(samplesErr, markersErr)
}

// idsOf returns the thread's IDs, made distinct where another recording, or an earlier thread, had the same.
func (w *threadWriter) idsOf(name string) (pid, tid string) {
	t, last := w.thread, w.last
	sameProcess := w.written > 0 && t.source == last.source && t.pid == last.pid
	if !sameProcess {
		w.processName = name
	}
	if sameProcess && t.tid == last.tid {
		w.uses++
	} else {
		w.uses = 0
	}
	w.last = t
	pid, tid = strconv.Itoa(int(t.pid.Value)), strconv.Itoa(int(cmp.Or(t.tid, t.pid).Value))
	if w.tables.Sources() > 1 {
		pid, tid = fmt.Sprintf("%s@%d", pid, t.source), fmt.Sprintf("%s@%d", tid, t.source)
	}
	if w.uses > 0 {
		tid = fmt.Sprintf("%s.%d", tid, w.uses)
	}
	return pid, tid
}
