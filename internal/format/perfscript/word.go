package perfscript

import "bytes"

// word is a run of bytes between blanks. Its text is empty at the end of a line.
type word struct {
	text []byte
	end  int
	// width counts the text and the blanks before it, less the one that ends the field before.
	width int
}

// wordAt returns the first word after from, which is 0 or the end of a word.
func wordAt(line []byte, from int) word {
	start := from
	for start < len(line) && isBlank(line[start]) {
		start++
	}
	end := start
	for end < len(line) && !isBlank(line[end]) {
		end++
	}
	return word{line[start:end], end, end - from - min(from, 1)}
}

// lastWord returns the last word of line, with all the blanks before it in its width.
func lastWord(line []byte) word {
	end := len(trimEnd(line))
	start := end
	for start > 0 && !isBlank(line[start-1]) {
		start--
	}
	return word{line[start:end], end, end - len(trimEnd(line[:start]))}
}

func (w word) start() int { return w.end - len(w.text) }

// fills reports whether printf could have made w by padding it to the width.
func (w word) fills(width int) bool { return w.width == max(width, len(w.text)) }

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

func isDigit(c byte) bool { return c-'0' < 10 }

func trimEnd(text []byte) []byte {
	for len(text) > 0 && isBlank(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}

func trimStart(text []byte) []byte {
	for len(text) > 0 && isBlank(text[0]) {
		text = text[1:]
	}
	return text
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

func hasSuffix(text []byte, suffix string) bool {
	return len(text) >= len(suffix) && string(text[len(text)-len(suffix):]) == suffix
}

func index(text []byte, part string) int { return bytes.Index(text, []byte(part)) }

// parseDecimal reads all of text as a uint64. Unlike strconv, it does not allocate to fail.
func parseDecimal(text []byte) (n uint64, ok bool) {
	const largest = "18446744073709551615"
	if len(text) > len(largest) || len(text) == len(largest) && string(text) > largest {
		return 0, false
	}
	for _, c := range text {
		if !isDigit(c) {
			return 0, false
		}
		n = 10*n + uint64(c-'0')
	}
	return n, len(text) > 0
}

// leadingHex reads the hexadecimal digits, as perf spells them, with which text begins.
func leadingHex(text []byte) (n uint64, digits int) {
	for i, c := range text {
		switch {
		case isDigit(c):
			n = n<<4 | uint64(c-'0')
		case c-'a' < 6:
			n = n<<4 | uint64(c-'a'+10)
		default:
			return n, i
		}
	}
	return n, len(text)
}

// parseHex reads all of text as a uint64.
func parseHex(text []byte) (n uint64, ok bool) {
	n, digits := leadingHex(text)
	return n, digits == len(text) && digits > 0 && digits <= addressWidth
}

func isHex(text []byte) bool {
	_, ok := parseHex(text)
	return ok
}

// cursor steps through the words of a line.
type cursor struct {
	line []byte
	at   int // the end of the last field
	next word
	pads [2]int // the spaces with which one version or another pads the last field on its right
}

func (c *cursor) take() { c.at, c.next, c.pads = c.next.end, wordAt(c.line, c.next.end), [2]int{} }

// nextFills is [word.fills] for the next word, less the padding of the field before it.
func (c *cursor) nextFills(width int) bool {
	padding := c.next.width - max(width, len(c.next.text))
	return padding == c.pads[0] || padding == c.pads[1]
}

func (c *cursor) second() word { return wordAt(c.line, c.next.end) }
