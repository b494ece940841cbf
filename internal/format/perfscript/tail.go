package perfscript

import "bytes"

// A sample's tail is what follows its event. Again every part is optional:
//
//	flags payload addr data_src weight  ip sym (dso)  regs branches insn phys_addr page_sizes ipc
//
// With a call chain, the frames stand in place of the ip, and what comes after
// them, the trailer, takes the place of the blank line that ends the sample.

type tailKind uint8

const (
	emptyTail tailKind = iota
	codeTail           // it begins with an address or a branch
	otherTail
)

func classifyTail(tail []byte) tailKind {
	w := wordAt(tail, 0)
	switch {
	case len(w.text) == 0:
		return emptyTail
	case isHex(w.text) && (w.width >= addressWidth || endsInObject(tail)), findBranchFlags(w.text) >= 0:
		return codeTail
	}
	return otherTail
}

func isSampledAddress(w word) bool { return w.width >= sampledWidth && isHex(w.text) }

// hasSampledAddress reports whether a tail begins with one, or with the addr field and then one.
func hasSampledAddress(tail []byte) bool {
	first := wordAt(tail, 0)
	second := wordAt(tail, first.end)
	second.width++
	return isSampledAddress(first) || first.width == addressWidth && isSampledAddress(second)
}

// cutTrailer returns what comes before the trailer, and the trailer's branches.
func cutTrailer(text []byte) (front, branches []byte) {
	front, branches = cutBranches(text)
	for _, label := range [...]string{" ABI:", " ilen: ", " insn:", "\t IPC: "} {
		if i := index(front, label); i >= 0 {
			front = front[:i]
		}
	}
	w := lastWord(front)
	for n := 0; n < 2 && isPageSize(w.text) && w.width == len(w.text)+1; n++ {
		front = front[:w.end-w.width]
		w = lastWord(front)
	}
	if w.width == addressWidth && len(w.text) < addressWidth-1 && isHex(w.text) {
		front = front[:w.end-w.width] // phys_addr
	}
	return trimEnd(front), branches
}

func isPageSize(text []byte) bool {
	_, isNumber := parseDecimal(text[:max(len(text)-1, 0)])
	return string(text) == "N/A" || isNumber && bytes.IndexByte([]byte("BKMG"), text[len(text)-1]) >= 0
}

// findSampled returns the part of a tail, less its trailer, that gives the sampled frame.
func findSampled(tail, event []byte) []byte {
	if i := index(tail, " => "); i >= 0 {
		if target := wordAt(tail, i+len(" =>")); target.width >= addressWidth && isHex(target.text) {
			tail = trimEnd(tail[:i]) // a traced branch
		}
	}
	first := wordAt(tail, 0)
	found := -1
	if isSampledAddress(first) {
		found = 0
	}
	inObject, lastSetting := endsInObject(tail), bytes.LastIndexByte(tail, '=')
	for w := wordAt(tail, first.end); len(w.text) > 0; w = wordAt(tail, w.end) {
		w.width++ // these columns have no space after them
		if !isSampledAddress(w) {
			continue
		}
		// An address that needs no padding looks like any pointer in a payload.
		if len(w.text) < addressWidth || inObject || isKernelText(w.text) && lastSetting < w.end {
			found = w.end - sampledWidth
		}
	}
	switch {
	case found >= 0:
		return tail[found:]
	case !isHex(first.text) || first.width == addressWidth && len(first.text) < addressWidth:
		return nil // a payload, or the addr field
	case inObject || len(first.text) >= 4 && first.width < addressWidth && !isTracepoint(event):
		return tail // its spaces were squeezed
	}
	return nil
}

func isKernelText(hex []byte) bool {
	return hasPrefix(hex, "ffffff") || hasPrefix(hex, "ffff800") || hasPrefix(hex, "c00")
}

// isDetail reports whether a line is one of those that some fields add after a
// sample, and that hold nothing for the stream.
func isDetail(line []byte) bool {
	text := trimStart(line)
	first := wordAt(text, 0)
	switch {
	case len(text) == 0:
		return false
	case line[0] == '|': // srccode
		_, ok := parseDecimal(first.text[1:])
		return ok
	case line[0] == '\t' && len(text) == len(line)-1: // brstackinsn: an instruction, a function's label or a remark
		isLabel := first.text[len(first.text)-1] == ':' || hasSuffix(text, ":") || index(text, ":\t") > 0
		return isHex(first.text) && hasPrefix(text[first.end:], "\t") || !isHex(first.text) && isLabel ||
			hasPrefix(text, "block ") || hasPrefix(text, "cannot ") || hasPrefix(text, "brstack ") ||
			hasPrefix(text, "... ")
	}
	isDump := first.width == len("0000:") && hasSuffix(first.text, ":") && isHex(first.text[:4]) &&
		len(line)-len(text) > commWidth
	return isDump || hasPrefix(text, "BPF output: ") || hasPrefix(text, "BPF string: ")
}

// isPayload reports whether a tail begins as most tracepoints' payloads do. That
// is all there is to go by where neither event nor time is printed.
func isPayload(tail []byte) bool {
	first := wordAt(tail, 0)
	if string(first.text) == "NR" {
		return len(tail) > first.end+1 && (isDigit(tail[first.end+1]) || tail[first.end+1] == '-')
	}
	key, _, isSetting := bytes.Cut(first.text, []byte("="))
	return isSetting && isIdentifier(key) && bytes.IndexByte(tail[first.end:], '=') > 0 || isArgument(tail)
}

// isArgument reports whether text begins with a system call's argument, such as "fd: 0x00000003",
// which looks like an event.
func isArgument(text []byte) bool {
	colon := bytes.IndexByte(text, ':')
	if colon < 0 || !hasPrefix(text[colon:], ": 0x") || !isIdentifier(text[:colon]) {
		return false
	}
	value := bytes.TrimSuffix(wordAt(text, colon+len(": 0x")).text, []byte(","))
	return len(value) >= len("00000000") && isHex(value)
}

func isIdentifier(text []byte) bool {
	return len(text) > 0 && len(bytes.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789_")) == 0
}
