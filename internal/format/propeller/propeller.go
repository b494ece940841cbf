// Package propeller writes the profiles by which clang and lld lay out basic
// blocks and functions, and the profile of the first Propeller.
package propeller

import (
	"fmt"

	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/branch"
	"github.com/profpipe/profpipe/internal/profile/branch/blockmap"
)

// profile is a binary, its blocks and its counts.
type profile struct {
	*render.Job
	*blockmap.Map
	binary *branch.Binary
	counts *branch.Counts
}

// WriteClusters writes the file for clang's -fbasic-block-sections=list=.
func WriteClusters(j *render.Job) error { return write(j, true, commented((*profile).writeClusters)) }

// WriteSymbolOrder writes the file for lld's --symbol-ordering-file.
func WriteSymbolOrder(j *render.Job) error {
	return write(j, false, commented((*profile).writeSymbolOrder))
}

// WriteLegacy writes the profile of the first Propeller, and its summary on stderr.
func WriteLegacy(j *render.Job) error { return write(j, false, (*profile).writeLegacy) }

// commented is for the formats whose readers skip a line that begins with "#".
func commented(format func(*profile) error) func(*profile) error {
	return func(p *profile) error {
		defer p.CommentIfIncomplete()
		return format(p)
	}
}

const rebuildAdvice = "rebuild it with clang -ffunction-sections -fbasic-block-address-map (under LTO, " +
	"also -Wl,--lto-basic-block-address-map), and record again"

func write(j *render.Job, needsBlocks bool, format func(*profile) error) (err error) {
	p := profile{Job: j}
	p.binary, err = branch.Open(j.Target(), j.Log)
	if err != nil {
		return err
	}
	defer p.binary.Close()
	p.Map, err = blockmap.Load(p.binary)
	if err != nil {
		return err
	}
	if needsBlocks && !p.Detailed {
		return fmt.Errorf("%s has no map of its basic blocks; %s", j.Binary, rebuildAdvice)
	}
	p.counts, err = branch.Collect(j.Query(), p.binary, branch.StacksOnly)
	if err != nil {
		return err
	}
	if !p.Detailed {
		j.Log.Notef("%s has no map of its basic blocks, so this profile has only functions; for blocks, %s", j.Binary,
			rebuildAdvice)
	}
	return format(&p)
}

func words(names []string) []string {
	list := make([]string, len(names))
	for i, name := range names {
		list[i] = branch.Word(name)
	}
	return list
}
