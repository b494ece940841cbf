package perfscript

import (
	"bytes"
	"math"

	"github.com/profpipe/profpipe/internal/format/framemark"
	"github.com/profpipe/profpipe/wire"
)

// A branch is "from/to/P/X/A/cycles", and in newer versions "/type/speculation".
// An end is "0x12" under brstack and "name+0x12" under brstacksym, and may have
// "(object)" after it.

// findBranchFlags returns where the first branch in text has its flags, or -1.
func findBranchFlags(text []byte) int {
	for at := 0; ; at++ {
		i := bytes.IndexByte(text[at:], '/')
		if i < 0 {
			return -1
		}
		at += i
		if f := text[at+1:]; len(f) >= len("P/X/A/0") && (f[0] == 'P' || f[0] == 'M' || f[0] == '-') {
			if f[1] == notTaken {
				f = f[1:]
			}
			if hasFlagsAfterPrediction(f) {
				return at
			}
		}
	}
}

// hasFlagsAfterPrediction reports whether text is one letter and then like "/X/A/0".
func hasFlagsAfterPrediction(text []byte) bool {
	if len(text) < len("P/X/A/0") || text[1] != '/' || text[3] != '/' || text[5] != '/' {
		return false
	}
	return (text[2] == 'X' || text[2] == '-') && (text[4] == 'A' || text[4] == '-') && isDigit(text[6])
}

const notTaken = 'N'

func hasBranches(text []byte) bool { return findBranchFlags(text) >= 0 }

// cutBranches splits text where its branches begin. Some versions put no space there.
func cutBranches(text []byte) (front, branches []byte) {
	flags := findBranchFlags(text)
	if flags < 0 {
		return text, nil
	}
	ends := text[:flags]
	if to := bytes.LastIndex(ends, []byte("/0x")); to >= 0 {
		from := bytes.LastIndex(ends[:startOfObject(ends[:to])], []byte("0x"))
		if from >= 0 && !hasSuffix(ends[:from], "+") {
			return text[:from], text[from:]
		}
	}
	// The first name follows the registers or the sampled frame's object, or else cannot be told from
	// what is before it.
	start := 0
	if i := bytes.LastIndex(ends, []byte(":0x")); i >= 0 && index(ends, " ABI:") >= 0 {
		start = wordAt(ends, i).end
	} else if i := bytes.LastIndex(ends, []byte(" (")); isSampledAddress(wordAt(ends, 0)) {
		for _, opening := range [...]string{" (/", " (["} {
			if j := index(ends, opening); j >= 0 {
				i = min(i, j)
			}
		}
		if i < 0 {
			return text[:wordAt(ends, 0).end], text[flags:]
		}
		start = i + 1 + lengthOfObject(ends[i+1:])
	}
	return text[:start], text[start:]
}

// startOfObject returns where the parentheses at the end of text open, or its length.
func startOfObject(text []byte) int {
	if open := framemark.OpeningOfLastParenthesis(text); open >= 0 {
		return open
	}
	return len(text)
}

// lengthOfObject returns the length of the parentheses with which text begins, or 0.
func lengthOfObject(text []byte) int {
	for i, depth := 0, 0; i < len(text) && text[0] == '('; i++ {
		switch text[i] {
		case '(':
			depth++
		case ')':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return 0
}

// branchText is one branch, with its ends not yet parsed.
type branchText struct {
	from, to []byte // nil if they could not be told apart
	flags    wire.BranchFlags
	cycles   uint16
	taken    bool
}

// nextBranch takes the first branch off text.
func nextBranch(text []byte) (b branchText, rest []byte, ok bool) {
	at := findBranchFlags(text)
	if at < 0 {
		return b, nil, false
	}
	b.from, b.to = splitEnds(trimStart(text[:at]))
	w := wordAt(text, at)
	flags := w.text[1:]
	switch flags[0] {
	case 'M':
		b.flags = wire.BranchMispredicted
	case 'P':
		b.flags = wire.BranchPredicted
	}
	b.taken = flags[1] != notTaken
	if !b.taken {
		flags = flags[1:]
	}
	if flags[2] == 'X' {
		b.flags |= wire.BranchInTransaction
	}
	if flags[4] == 'A' {
		b.flags |= wire.BranchAborted
	}
	digits, _, _ := bytes.Cut(flags[6:], []byte("/"))
	cycles, _ := parseDecimal(digits)
	b.cycles = uint16(min(cycles, math.MaxUint16))
	return b, text[w.end:], true
}

// splitEnds splits "from/to", though names and objects hold slashes too.
func splitEnds(text []byte) (from, to []byte) {
	end := 0
	if plus := index(text, "+0x"); hasPrefix(text, unknown) {
		end = len(unknown)
	} else if hasPrefix(text, "0x") || plus >= 0 {
		end = index(text, "0x") + len("0x")
		if end > len("0x") {
			end = plus + len("+0x")
		}
		_, digits := leadingHex(text[end:])
		end += digits
	}
	end += lengthOfObject(text[end:])
	if end == 0 || !hasPrefix(text[end:], "/") {
		return nil, nil
	}
	return text[:end], text[end+1:]
}

func parseBranchEnd(text []byte) (s site) {
	if open := startOfObject(text); open < len(text) {
		s.setObject(text[open+1 : len(text)-1])
		text = text[:open]
	}
	if n, ok := parseHex(bytes.TrimPrefix(text, []byte("0x"))); ok && hasPrefix(text, "0x") {
		s.number = wire.Opt[uint64]{Value: n, Known: n != 0}
	} else {
		s.setName(text)
	}
	return s
}
