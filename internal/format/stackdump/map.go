package stackdump

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/profpipe/profpipe/wire"
)

// bpftrace prints a key's parts with ", " between them, and a stack as indented lines of its own:
//
//	@name[comm,
//	    vfs_read+20
//	,
//	    read+12
//	, 1234]: 5
//
// Names hold commas and brackets too, so only the lines' indentation tells frames from the rest.

func startsMap(text string) bool {
	name, _, found := strings.Cut(text, "[")
	name, isMap := strings.CutPrefix(name, "@")
	return found && isMap && !strings.ContainsFunc(name, func(r rune) bool {
		return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
}

func (p *parser) mapLine(l line) error {
	if l.text == "" {
		return nil
	}
	if err := p.hold(l); err != nil {
		return err
	}
	end := strings.LastIndex(l.text, "]:")
	if end < 0 || len(p.pending) > 1 && p.pending[0].isAbove(l) {
		return nil
	}
	p.pending[len(p.pending)-1].text = l.text[:end]
	r, hasEmptyKey := mapRecord(p.takePending())
	if !p.isStackMap(r, hasEmptyKey) {
		return nil
	}
	value := strings.TrimSpace(l.text[end+len("]:"):])
	switch {
	case value == "":
		p.histogram = r
		return nil
	case !r.parseValue(value):
		p.unparsed(l.number, l.text)
		return nil
	}
	return p.emit(r)
}

// isAbove reports whether another line is a frame of the record that l begins.
func (l line) isAbove(other line) bool {
	return other.indent > l.indent || other.text[0] != ',' && other.text[0] != ']'
}

func mapRecord(lines []line) (r *record, hasEmptyKey bool) {
	name, keys, _ := strings.Cut(lines[0].text[len("@"):], "[")
	r = &record{mapName: name}
	var stack []string
	addKeys := func(text string) {
		for key := range strings.SplitSeq(text+" ", ", ") {
			hasEmptyKey = hasEmptyKey || strings.TrimSpace(key) == ""
			r.addKey(key)
		}
	}
	addKeys(keys)
	for i, l := range lines[1:] {
		if isLast := i == len(lines)-2; !isLast && lines[0].isAbove(l) {
			stack = append(stack, l.text)
			continue
		}
		if stack != nil {
			r.stacks = append(r.stacks, stack)
		}
		stack = nil
		addKeys(l.text)
	}
	r.unmistakable = r.stacks != nil
	return r, hasEmptyKey
}

// maxMaps bounds the names that are remembered.
const maxMaps = 256

// isStackMap tells an entry with an empty stack from one of a map that has none, such as @start[tid].
func (p *parser) isStackMap(r *record, hasEmptyKey bool) bool {
	if r.stacks != nil || hasEmptyKey {
		return true
	}
	if len(p.otherMaps) < maxMaps && !slices.Contains(p.otherMaps, r.mapName) {
		p.otherMaps = append(p.otherMaps, r.mapName)
	}
	return false
}

// parseValue takes a number, or what stats() prints: "count 2, average 3, total 6", lately with braces.
func (r *record) parseValue(text string) bool {
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" ,{}=", r) })
	if len(words) == 6 && strings.HasSuffix(words[0], "count") && strings.HasSuffix(words[4], "total") {
		count, err := strconv.ParseUint(words[1], 10, 64)
		r.count = wire.Opt[uint64]{Value: count, Known: err == nil}
		text = words[5]
	}
	value, err := wire.ParseWeight(text)
	r.value = value
	return err == nil
}
