package split

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	unknownValue = "unknown"
	// maxName leaves room, within the 255 bytes of most file systems, for a number that tells names apart.
	maxName = 240
)

// Names gives each part a file of its own, PREFIX.VALUE.
type Names struct {
	paths map[*Part]string
	taken map[string]bool
	// last has the last number tried after a path, so that many clashes cost no more than one each.
	last map[string]int
	// written has the paths given out, by their lower case.
	written map[string][]string
}

// NewNames chooses the names. Where values would share one, a value that needed
// no change keeps it, and the others get "~2", "~3" and so on, in sorted order.
func NewNames(prefix string, parts []*Part) *Names {
	n := &Names{
		paths: map[*Part]string{}, taken: map[string]bool{}, last: map[string]int{}, written: map[string][]string{},
	}
	var changed []*Part
	for _, p := range parts {
		n.paths[p] = pathOf(prefix, p)
		if p.Value.Known && n.paths[p] == prefix+"."+p.Value.Value {
			n.taken[n.paths[p]] = true
		} else {
			changed = append(changed, p)
		}
	}
	slices.SortFunc(changed, func(a, b *Part) int { return strings.Compare(a.Value.Value, b.Value.Value) })
	for _, p := range changed {
		n.paths[p] = n.claim(n.paths[p])
	}
	return n
}

// Path returns a part's file. Call it once, just before writing that: only the
// files of the earlier parts show whether the file system ignores case.
func (n *Names) Path(p *Part) string {
	path := n.paths[p]
	for n.isWritten(path) {
		path = n.claim(n.paths[p])
	}
	n.written[strings.ToLower(path)] = append(n.written[strings.ToLower(path)], path)
	return path
}

func (n *Names) isWritten(path string) bool {
	return slices.ContainsFunc(n.written[strings.ToLower(path)], func(earlier string) bool {
		a, errA := os.Lstat(earlier)
		b, errB := os.Lstat(path)
		return errA == nil && errB == nil && os.SameFile(a, b)
	})
}

func (n *Names) claim(wanted string) string {
	path := wanted
	for n.taken[path] {
		n.last[wanted] = cmp.Or(n.last[wanted], 1) + 1
		path = wanted + "~" + strconv.Itoa(n.last[wanted])
	}
	n.taken[path] = true
	return path
}

func pathOf(prefix string, p *Part) string {
	folder, name := filepath.Split(prefix + ".")
	value := strings.Map(func(r rune) rune {
		if r == ':' || r == '/' || r == utf8.RuneError ||
			unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return '_'
		}
		return r
	}, p.Value.Value)
	if !p.Value.Known {
		value = unknownValue
	}
	if room := max(maxName-len(name), 0); len(value) > room {
		value = strings.ToValidUTF8(value[:room], "")
	}
	name += value
	if value == "" || name == ".." {
		name += "_"
	}
	return folder + name
}
