// Package branch adds up branch stacks, and places them in the one binary that a
// compiler's profile is for.
package branch

import (
	"debug/elf"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/internal/machine/symbolize"
	"github.com/profpipe/profpipe/wire"
)

// Address is a virtual address in a binary, as it was linked.
type Address uint64

// Outside stands for every address that is not in the binary.
const Outside Address = math.MaxUint64

// Binary is the program or library that --binary names.
type Binary struct {
	*symbolize.Binary
	// Symbols is its .symtab, which is empty if it was stripped.
	Symbols []elf.Symbol
	// Functions is in order of address.
	Functions []Function

	names         []string // under which it may have been recorded
	ignoreBuildID bool
}

// Target names the binary that a profile is for.
type Target struct {
	Path          string
	IgnoreBuildID bool
}

// Open opens the binary. Close it when done.
func Open(target Target, log *diag.Log) (*Binary, error) {
	if target.Path == "" {
		return nil, diag.Usagef("this format needs --binary FILE, the program or library that the profile is for")
	}
	file, err := symbolize.OpenBinary(target.Path, log)
	if err != nil {
		return nil, err
	}
	b := &Binary{Binary: file, names: []string{filepath.Base(target.Path)}, ignoreBuildID: target.IgnoreBuildID}
	// The kernel records the file that a link such as libz.so leads to.
	if linked, err := filepath.EvalSymlinks(target.Path); err == nil {
		b.names = append(b.names, filepath.Base(linked))
	}
	if err := b.load(); err != nil {
		b.Close()
		return nil, fmt.Errorf("%s: %w", target.Path, err)
	}
	return b, nil
}

// Match tells how an object of a recording relates to a binary.
type Match uint8

// The results of [Binary.Match].
const (
	Unrelated  Match = iota
	OtherBuild       // the same name, with another build ID
	SameName         // and no build IDs to compare
	SameBuild
)

// Match compares a recorded object with the binary.
func (b *Binary) Match(o wire.Object) Match {
	identified := b.BuildID != "" && o.BuildID != ""
	switch {
	case identified && object.SameBuild(o.BuildID, b.BuildID):
		return SameBuild
	case !b.named(o):
		return Unrelated
	case identified && !b.ignoreBuildID:
		return OtherBuild
	}
	return SameName
}

func (b *Binary) named(o wire.Object) bool {
	if o.Path == wire.KernelPath {
		return strings.HasPrefix(b.names[0], "vmlinux")
	}
	return slices.Contains(b.names, perfpath.FileName(o.Path))
}
