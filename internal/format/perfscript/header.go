package perfscript

import (
	"bytes"

	"github.com/profpipe/profpipe/wire"
)

// header is the start of a sample's first line. Every part of it is optional:
//
//	comm pid/tid [cpu] misc tod time: period event: tail
type header struct {
	fields      fields
	comm, event []byte
	pid, tid    wire.PID
	cpu         wire.Opt[uint32]
	time        wire.Opt[wire.Nanos]
	period      wire.Weight
	tail        []byte        // from the column after the space that ends the last field
	thread      wire.ThreadID // in place of comm, pid and tid, where the line's opening is known
	isRecord    bool          // the tail is a side-band record, and the line is no sample

	trust     trust
	score     int  // of this way to split the line, against the others
	padded    bool // the comm fills its column, so no call chain follows
	firmID    bool // the thread's ID cannot be the end of its name
	looseIDs  bool // "pid/tid" is not padded as perf does it
	firmTime  bool // the time has all of perf's decimals
	loose     bool // some field after the thread's ID lacks its usual width
	latency   bool // the CPU is printed as under -L
	timeStart int
}

// trust tells how far a line shows by itself that it begins a sample.
type trust uint8

const (
	notHeader trust = iota
	possible        // but so is much other text
	likely          // few fields, but spaced exactly as by perf
	certain
)

// What the parts of a line add to the score of a reading.
const (
	firmScore   = 4
	paddedScore = 5
	tailScore   = 2
	looseScore  = 1
)

// maxCommWords bounds the work on a line. Linux keeps a comm to 15 bytes, but other profilers do not.
const maxCommWords = 24

// parseHeader finds the best reading of a line. A comm can look like any of the
// fields after it, so each word is tried as its last. Usual is what the sample before had.
func parseHeader(line []byte, usual fields) header {
	line = withoutGuest(line)
	first := wordAt(line, 0)
	best := headerWithoutComm(line, first, usual)
	for n, w := 0, first; n < maxCommWords && len(w.text) > 0; n, w = n+1, wordAt(line, w.end) {
		if best.latency && best.fields.has(hasPID) && !best.loose {
			break // its IDs may end where a longer comm would
		}
		comm := line[first.start():w.end]
		long := len(comm) > commWidth
		if long && best.trust == certain {
			break // a tracepoint's payload may hold anything
		}
		h := header{fields: hasComm, comm: comm, padded: w.end == commWidth && first.start() > 0}
		if h.padded {
			h.score = paddedScore
		}
		h.parse(line, w.end, usual)
		if h.trust == notHeader || long && h.trust != certain || h.isTail(w, line, usual) || h.isField(usual) {
			continue
		}
		// On a tie the longer comm wins, unless the shorter gives the usual fields.
		if best.trust == notHeader || h.score > best.score || h.score == best.score && best.fields != usual {
			best = h
		}
	}
	if best.fields.has(hasComm) && !best.fields.has(hasTID) {
		best.splitJoinedID(first.start())
	}
	return best
}

// isTail reports whether a comm with no field after it, whose last word is given, is rather the start of the tail.
func (h *header) isTail(last word, line []byte, usual fields) bool {
	isAddr := !usual.has(hasComm) && last.width == addressWidth && isHex(last.text) &&
		(isDigit(last.text[0]) || len(last.text) == addressWidth) && !hasSuffix(line, " ")
	return h.fields == hasComm && (isAddr || hasBranches(h.comm))
}

// isField reports whether a comm is rather a time or an event that opens the line, and happens to
// fill the comm's column.
func (h *header) isField(usual fields) bool {
	if !h.padded || h.fields&(hasTID|hasCPU|hasTime) != 0 || usual.has(hasComm) {
		return false
	}
	_, decimals := parseTime(h.comm)
	return decimals >= microDecimals || h.fields == hasComm && isEvent(h.comm) && bytes.IndexByte(h.comm, ' ') < 0
}

// withoutGuest drops the machine_pid and vcpu fields.
func withoutGuest(line []byte) []byte {
	for i, label := range [...]string{"VM:", "VCPU:"} {
		if hasPrefix(line, label) {
			w := wordAt(line[len(label):], 0)
			_, isNumber := parseDecimal(w.text)
			width := [...]int{oldIDWidth, len("000")}[i]
			if isNumber && w.width >= width && len(label)+w.end < len(line) {
				line = line[len(label)+w.end+1:]
			}
		}
	}
	return line
}

// headerWithoutComm reads a line as having no comm, or an empty one.
func headerWithoutComm(line []byte, first word, usual fields) header {
	var h header
	from := 0
	if first.start() > commWidth && !isEvent(first.text) {
		h.fields, h.padded, from = hasComm, true, commWidth
	} else if first.start() > 0 && usual&(hasComm|hasTID) == hasComm && first.fills(len(" ")+periodWidth) {
		h.fields = hasComm
		h.parse(line[len(" "):], 0, usual) // a period, after the space that ends an empty comm
		return h
	}
	h.parse(line, from, usual)
	if first.start() == 0 && usual&(hasComm|hasTID) == hasComm && h.fields&(hasPID|hasTID) == hasTID {
		return header{} // a comm that is a number
	}
	// Before a call chain, all that shows of an empty comm is the space after it.
	id, _, _ := bytes.Cut(first.text, []byte("/"))
	end := first.start() + len(id)
	shifted := h.fields.has(hasTID) && end != max(oldIDWidth, len(id)) && end != max(idWidth, len(id))
	if first.start() > 0 && h.fields != 0 && (shifted || usual.has(hasComm)) {
		h.fields |= hasComm
	}
	return h
}

// splitJoinedID reads the "comm-tid" of perf 2.6.
func (h *header) splitJoinedID(indent int) {
	hyphen := commWidth - indent
	if h.fields.has(hasCPU|hasTime) && hyphen >= 0 && hyphen < len(h.comm) && h.comm[hyphen] == '-' {
		if tid, ok := parseID(h.comm[hyphen+1:]); ok {
			h.comm, h.tid, h.fields = h.comm[:hyphen], tid, h.fields|hasTID
			h.score += paddedScore + firmScore
		}
	}
}

// parse reads the fields after the comm, which ends at from.
func (h *header) parse(line []byte, from int, usual fields) {
	c := cursor{line: line, at: from, next: wordAt(line, from)}
	h.parseThread(&c, usual)
	h.parseTime(&c)
	h.parseEvent(&c)
	if h.firmID || !h.fields.has(hasTID) || !h.isNumberedComm(line, from, usual) {
		h.judge(line)
	}
}

func (h *header) add(f fields, firm bool) {
	h.fields |= f
	if firm {
		h.score += firmScore
	} else {
		h.score += looseScore
		h.loose = h.loose || f != hasTID
	}
}

func (h *header) parseThread(c *cursor, usual fields) {
	commEnd, w := c.at, c.next
	if pid, tid, ok := parseIDs(w.text); ok {
		h.looseIDs = hasLooseIDs(c)
		if h.looseIDs && usual.has(hasComm) && !usual.has(hasPID) && w.end-wordAt(c.line, 0).start() < commWidth {
			return // it is the end of a comm such as "pool 1/2"
		}
		h.pid, h.tid, h.firmID = pid, tid, true
		h.add(hasPID|hasTID, true)
		c.take()
		digits := len(w.text) - bytes.IndexByte(w.text, '/') - 1
		c.pads = [2]int{max(oldIDWidth-digits, 0), max(idWidth-digits, 0)}
	} else if tid, ok := parseID(w.text); ok && w.width < addressWidth && !isLonePeriod(c, usual) {
		if commEnd == 0 && w.start() > 0 && !w.fills(oldIDWidth) && !w.fills(idWidth) {
			w.width-- // the space after an empty comm
		}
		h.tid, h.firmID = tid, w.fills(oldIDWidth) || w.fills(idWidth)
		h.add(hasTID, h.firmID)
		c.take()
	}
	// Under -L a CPU has no brackets, so only the columns before it tell it from a period.
	mayBeLatency := h.firmID && (commEnd == latencyCommWidth || commEnd == 0 && h.fields.has(hasPID) && !h.looseIDs)
	fitsCPU := c.nextFills(latencyCPUWidth) && len(c.next.text) <= latencyCPUWidth
	if cpu, ok := parseCPU(c.next.text); ok {
		h.cpu = cpu
		h.add(hasCPU, len(c.next.text) >= len("[000]"))
		c.take()
	} else if cpu, ok := parseDecimal(c.next.text); ok && mayBeLatency && fitsCPU {
		h.cpu, h.latency = wire.Some(uint32(cpu)), true
		h.add(hasCPU, true)
		c.take()
	}
}

// hasLooseIDs reports whether the next word, a "pid/tid", has other spaces around it than perf gives.
func hasLooseIDs(c *cursor) bool {
	pid, tid, _ := bytes.Cut(c.next.text, []byte("/"))
	pidWidth := c.next.width - len("/") - len(tid)
	after := c.line[c.next.end:]
	tidWidth := len(tid) + len(after) - len(trimStart(after)) - len(" ")
	padding := pidWidth - max(oldIDWidth, len(pid))
	return padding < 0 || padding > idWidth-oldIDWidth+len(" ") || len(trimStart(after)) > 0 && tidWidth < oldIDWidth
}

// isLonePeriod reports whether the next number is a period with no thread ID before it.
func isLonePeriod(c *cursor, usual fields) bool {
	after := c.second().text
	_, isCPU := parseCPU(after)
	_, decimals := parseTime(after)
	return c.next.fills(periodWidth) && !isCPU && decimals == 0 && !usual.has(hasTID)
}

func (h *header) parseTime(c *cursor) {
	if misc := c.next; isMisc(misc.text) {
		if after := c.second(); after.start()-misc.start() >= miscWidth {
			h.score += looseScore
			c.take()
			c.pads[0] = miscWidth - 1 - len(misc.text)
		}
	}
	if isDate(c.next.text) && bytes.Count(c.second().text, []byte(":")) == 2 {
		h.score += firmScore
		c.take()
		c.take()
	}
	if t, decimals := parseTime(c.next.text); decimals > 0 {
		h.time, h.timeStart, h.firmTime = t, c.next.start(), decimals >= microDecimals
		h.loose = h.loose || c.next.width < len("12345.:")+decimals
		h.add(hasTime, h.firmTime)
		c.take()
	}
}

// parseEvent reads all that follows the time.
func (h *header) parseEvent(c *cursor) {
	if w := c.next; len(w.text) > 0 && (isDigit(w.text[0]) || w.text[0] == '-') {
		h.parsePeriod(c)
	}
	start := c.next.start()
	if string(c.next.text) == "raw" && hasPrefix(c.second().text, "0x") && isEvent(c.second().text) {
		c.take() // as old perf names a raw event
	}
	if hasPrefix(c.next.text, recordPrefix) {
		h.isRecord = true
		h.score += firmScore
	} else if isEvent(c.next.text) && !isArgument(c.line[c.next.start():]) {
		h.event = c.line[start : c.next.end-1]
		h.add(hasEvent, true)
		c.at = c.next.end
	}
	h.tail = c.line[min(c.at+min(c.at, 1), len(c.line)):]
}

func (h *header) parsePeriod(c *cursor) {
	w, after := c.next, c.second()
	n, ok := parseDecimal(w.text)
	period := wire.WeightOf(n)
	if !ok && h.fields.has(hasTime) && isEvent(after.text) {
		period, ok = parseOddPeriod(w.text)
	}
	firm := c.nextFills(periodWidth) && (len(w.text) < sampledWidth-1 || isEvent(after.text))
	endsFields := len(after.text) == 0 || isSampledAddress(after)
	switch {
	case !ok:
		return
	case firm || h.fields.has(hasTime) && isEvent(after.text):
		h.score += firmScore
	case !isEvent(after.text) && (!endsFields || w.width >= addressWidth):
		return
	}
	h.fields, h.period, h.loose = h.fields|hasPeriod, period, h.loose || !firm
	c.take()
}

// isNumberedComm reports whether a tid that lacks its padding is rather the end
// of a name such as "worker 7", in text that was printed without thread IDs.
func (h *header) isNumberedComm(line []byte, commEnd int, usual fields) bool {
	if commEnd == 0 || h.padded || h.tid < 0 || len(h.comm)+2 >= commWidth {
		return false
	}
	if usual != 0 {
		return !usual.has(hasTID) && (h.fields&^hasTID == usual || h.loose && h.fields&^(hasTID|hasPeriod) == usual)
	}
	spacedByPerf := !h.loose && h.fields&(hasTime|hasPeriod) != 0 || h.fields == hasComm|hasTID && hasSuffix(line, " ")
	return h.tid < 100 && spacedByPerf && !h.fields.has(hasCPU)
}

func (h *header) judge(line []byte) {
	kind := classifyTail(h.tail)
	if kind != otherTail {
		h.score += tailScore
	}
	others := h.fields &^ hasComm
	named := h.fields.has(hasTID | hasEvent)
	exact := !h.loose && h.firmID == h.fields.has(hasTID)
	aligned := exact && (h.padded || !h.fields.has(hasComm) || len(h.comm) >= commWidth-1 && others != 0)
	spaced := kind == emptyTail && hasSuffix(line, " ")
	switch {
	case h.isRecord,
		h.fields.has(hasTime) && named,
		h.firmTime && (others != hasTime || h.padded || kind != otherTail),
		named && (kind == codeTail || h.firmID && (kind == emptyTail || isTracepoint(h.event))),
		aligned && kind == codeTail && (others != 0 || hasSampledAddress(h.tail) || hasBranches(h.tail)),
		aligned && h.padded && h.firmID:
		h.trust = certain
	case spaced && h.fields != 0 && (named || exact && (others != 0 || h.padded)),
		exact && (others != 0 || h.padded || h.fields == 0) && isPayload(h.tail), h.padded && kind == codeTail,
		h.padded && h.fields.has(hasEvent), h.fields == hasEvent && isTracepoint(h.event):
		h.trust = likely
	case kind != otherTail && (h.fields != 0 || kind == codeTail),
		exact && others != 0, named || h.fields.has(hasTime) || isTracepoint(h.event):
		h.trust = possible
	}
}
