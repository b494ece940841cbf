package perfdata

import (
	"io"
	"time"
)

// idleDelay leaves most of a second for the stages after this one.
const idleDelay = 200 * time.Millisecond

// idleReader calls a function when a Read has waited for a while. That Read
// does not return before the function does, so the two never run beside the caller.
type idleReader struct {
	from    io.Reader
	waiting func() bool
	timer   *time.Timer
	done    chan error
}

// watchIdle returns r, watched if it may block, which a nil waiting rules out.
func watchIdle(r io.Reader, waiting func() bool, idle func() error) io.Reader {
	if waiting == nil {
		return r
	}
	w := &idleReader{from: r, waiting: waiting, done: make(chan error, 1)}
	w.timer = time.AfterFunc(time.Hour, func() { w.done <- idle() })
	w.timer.Stop()
	return w
}

func (w *idleReader) Read(b []byte) (int, error) {
	if !w.waiting() {
		return w.from.Read(b)
	}
	w.timer.Reset(idleDelay)
	n, err := w.from.Read(b)
	if !w.timer.Stop() {
		if idleErr := <-w.done; idleErr != nil {
			return 0, idleErr
		}
	}
	return n, err
}
