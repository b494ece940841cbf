package stage

import (
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/profpipe/profpipe/internal/diag"
	"golang.org/x/term"
)

// progress shows how far the stage is through a regular file. Stages that read
// a pipe show nothing, so only the first of a pipeline draws.
type progress struct {
	current atomic.Pointer[source]
	done    chan struct{}
	stopped chan struct{}
}

func (s *Stage) showProgress(of *source) {
	if s.progress == nil {
		if s.quiet || !term.IsTerminal(int(os.Stderr.Fd())) || s.OutputPath == "" && isTerminal(os.Stdout) {
			return
		}
		s.progress = &progress{done: make(chan struct{}), stopped: make(chan struct{})}
		go s.progress.draw(s.Log)
	}
	s.progress.current.Store(of)
}

func (p *progress) draw(log *diag.Log) {
	defer close(p.stopped)
	defer log.Progress("")
	for delay := time.Second; ; delay = 200 * time.Millisecond {
		select {
		case <-p.done:
			return
		case <-time.After(delay):
		}
		status := ""
		if f := p.current.Load(); f != nil && f.size > 0 {
			status = fmt.Sprintf("reading %.40s: %d%% of %d MB", f.name, min(100*f.read.Load()/f.size, 100), f.size/1e6)
		}
		log.Progress(status)
	}
}

// stop erases the line. A stage does that before its last output lets the next stage print.
func (p *progress) stop() {
	if p == nil {
		return
	}
	select {
	case p.done <- struct{}{}:
		<-p.stopped
	case <-p.stopped:
	}
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
