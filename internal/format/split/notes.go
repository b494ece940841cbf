package split

import (
	"strings"

	"github.com/profpipe/profpipe/internal/diag"
)

const maxNotes = 10

// Notes passes on what a format says of each file, without repeating it thousands of times.
type Notes struct {
	log   *diag.Log
	count int
}

// NewNotes returns Notes that go to log.
func NewNotes(log *diag.Log) *Notes { return &Notes{log: log} }

// About calls write with a Log whose messages are passed on under the file's name.
func (n *Notes) About(path string, write func(*diag.Log) error) error {
	var said strings.Builder
	log := diag.New(&said, path, false)
	err := write(log)
	log.Flush()
	for line := range strings.Lines(said.String()) {
		n.count++
		if n.count <= maxNotes {
			n.log.Notef("%s", strings.TrimSuffix(line, "\n"))
		}
	}
	return err
}

// Close says how many messages were held back.
func (n *Notes) Close() {
	if n.count > maxNotes {
		n.log.Notef("and %s about other files", diag.Count(n.count-maxNotes, "more message"))
	}
}
