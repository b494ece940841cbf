package unwind

import (
	"slices"
	"testing"
)

// A function of 11 bytes pushes a register, and keeps no frame pointer.
func TestRulesOfCompiledCode(t *testing.T) {
	const cie = "\x14\x00\x00\x00\x00\x00\x00\x00\x01zR\x00\x01\x78\x10\x01\x1b\x0c\x07\x08\x90\x01\x00\x00"
	const fde = "\x10\x00\x00\x00\x1c\x00\x00\x00\xd0\xff\xff\xff\x0b\x00\x00\x00\x00\x41\x0e\x10"
	table := NewCompiledTable(&amd64, cie+fde, 11)
	space := mappings{
		{Start: jitStart, Limit: jitStart + 11, Table: table, Anonymous: true},
		{Start: lostStart, Limit: lostStart + codeSize, Anonymous: true},
	}
	frames, _ := new(Unwinder).Append(nil, sampleAt(jitStart+4, 1, 7, lostStart+5), space)
	if want := []Frame{{jitStart + 4, false}, {lostStart + 5, true}}; !slices.Equal(frames, want) {
		t.Errorf("got %v, want %v", frames, want)
	}
}
