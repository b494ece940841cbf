package perfdata

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/perfdata/perffile"
	"github.com/profpipe/profpipe/internal/spill"
)

// deferred holds the samples whose user frames the kernel sends only when their thread returns to user mode.
type deferred struct {
	replay *replay
	byTask map[perffile.Task]*waiting
	free   []*waiting
	serial uint64

	// A thread can stay in the kernel for any time, so beyond the budget its samples go to a file.
	budget, used spill.Bytes
	file         *spill.File
	extents      int // of the file, in use

	record    perffile.Record
	sample    perffile.Sample
	chain     []byte
	abandoned uint64
}

// waiting is the samples of one thread's stay in the kernel.
type waiting struct {
	cookie, serial uint64
	spilled        []extent
	saved          []byte // records, each after its length
}

type extent struct{ offset, size int64 }

func (d *deferred) hold(task perffile.Task, cookie uint64, rec *perffile.Record, event *perffile.Event) error {
	w := d.byTask[task]
	if w == nil || w.cookie != cookie {
		if err := d.giveUp(task); err != nil {
			return err
		}
		w = d.start(task, cookie)
	}
	size := savedHeader + len(rec.Body)
	w.saved = slices.Grow(binary.LittleEndian.AppendUint32(w.saved, uint32(size)), size)
	save(w.saved[len(w.saved):len(w.saved)+size], rec, event)
	w.saved = w.saved[:len(w.saved)+size]
	d.used += spill.Bytes(4 + size)
	if d.used > d.budget && len(w.saved) >= 4<<10 {
		return d.spill(w)
	}
	return nil
}

func (d *deferred) start(task perffile.Task, cookie uint64) *waiting {
	if d.byTask == nil {
		d.byTask = map[perffile.Task]*waiting{}
	}
	if len(d.free) == 0 {
		d.free = append(d.free, new(waiting))
	}
	w := d.free[len(d.free)-1]
	d.free = d.free[:len(d.free)-1]
	d.serial++
	*w = waiting{cookie: cookie, serial: d.serial, saved: w.saved[:0]}
	d.byTask[task] = w
	return w
}

func (d *deferred) spill(w *waiting) (err error) {
	if d.file == nil {
		d.file, err = spill.NewFile()
		if err != nil {
			return err
		}
	}
	w.spilled = append(w.spilled, extent{d.file.Size(), int64(len(w.saved))})
	d.extents++
	_, err = d.file.Write(w.saved)
	d.used -= spill.Bytes(len(w.saved))
	w.saved = nil
	return err
}

// complete writes the samples that were waiting for a chain.
func (d *deferred) complete(chain perffile.DeferredChain) error {
	if w := d.byTask[chain.Task.Value]; w != nil && w.cookie == chain.Cookie {
		return d.release(chain.Task.Value, w, chain.Chain)
	}
	return nil
}

// giveUp writes a thread's waiting samples without their user frames.
func (d *deferred) giveUp(task perffile.Task) error {
	w := d.byTask[task]
	if w == nil {
		return nil
	}
	return d.release(task, w, nil)
}

func (d *deferred) release(task perffile.Task, w *waiting, userChain []byte) error {
	delete(d.byTask, task)
	for _, e := range w.spilled {
		saved := make([]byte, e.size)
		if _, err := d.file.ReadAt(saved, e.offset); err != nil {
			return fmt.Errorf("reading back a spill file: %w", err)
		}
		if err := d.write(saved, userChain); err != nil {
			return err
		}
		d.extents--
		if d.extents == 0 {
			d.file.Close()
			d.file = nil
		}
	}
	d.used -= spill.Bytes(len(w.saved))
	if cap(w.saved) <= 16<<10 {
		d.free = append(d.free, w)
	}
	return d.write(w.saved, userChain)
}

func (d *deferred) write(saved, userChain []byte) error {
	r, rec, s := d.replay, &d.record, &d.sample
	for len(saved) > 0 {
		end := 4 + binary.LittleEndian.Uint32(saved)
		event := r.restore(rec, saved[4:end])
		saved = saved[end:]
		r.recording.Sample(rec, event, s)
		s.TakeCookie(r.recording.Order)
		d.chain = append(append(d.chain[:0], s.Chain...), userChain...)
		s.Chain, s.LacksUserFrames = d.chain, userChain == nil
		if s.LacksUserFrames {
			d.abandoned++
		}
		if err := r.rows.write(rec, event, s, nil); err != nil {
			return err
		}
	}
	return nil
}

func (d *deferred) finish() error {
	tasks := slices.SortedFunc(maps.Keys(d.byTask), func(a, b perffile.Task) int {
		return cmp.Compare(d.byTask[a].serial, d.byTask[b].serial)
	})
	for _, task := range tasks {
		if err := d.giveUp(task); err != nil {
			return err
		}
	}
	if r := d.replay; d.abandoned > 0 {
		r.Log.Repeatf("%s: the deferred user frames of %s never came, "+
			"as happens in exec and exit and when records are lost", r.Name, diag.Count(d.abandoned, "sample"))
	}
	return nil
}
