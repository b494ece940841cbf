package stage

import (
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/profpipe/profpipe/internal/diag"
)

// interrupt follows Ctrl-C: the first asks the stage to finish with what it has, the second aborts.
type interrupt struct {
	first chan struct{} // closed by the first
	// leftovers holds the paths of unfinished outputs, where a file system gives them names.
	leftovers sync.Map
}

func watchSignals() *interrupt {
	i := &interrupt{first: make(chan struct{})}
	signal.Ignore(syscall.SIGPIPE) // so that writes fail with EPIPE, and we clean up
	signals := make(chan os.Signal, 2)
	for _, wanted := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		// A parent ignores SIGHUP for us under nohup, and SIGINT for a script's background job.
		if !signal.Ignored(wanted) {
			signal.Notify(signals, wanted)
		}
	}
	go func() {
		received := <-signals
		if received == os.Interrupt {
			close(i.first)
			received = <-signals
		}
		status := diag.StatusInterrupted
		if number, ok := received.(syscall.Signal); ok {
			status = diag.Status(128 + int(number))
		}
		i.abort(status)
	}()
	return i
}

// abort ends the process at once, and leaves no unfinished output.
func (i *interrupt) abort(status diag.Status) {
	for path := range i.leftovers.Range {
		_ = os.Remove(path.(string))
	}
	os.Exit(int(status))
}

func (i *interrupt) happened() bool {
	select {
	case <-i.first:
		return true
	default:
		return false
	}
}

// isComing reports whether Ctrl-C has been pressed, waiting a moment: it reaches
// the whole pipeline at once, but we may see another stage die of it first.
func (i *interrupt) isComing() bool {
	select {
	case <-i.first:
		return true
	case <-time.After(50 * time.Millisecond):
		return false
	}
}

// Interrupted reports whether Ctrl-C has been pressed.
func (s *Stage) Interrupted() bool { return s.interrupt.happened() }
