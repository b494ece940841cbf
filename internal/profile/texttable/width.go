package texttable

import (
	"slices"
	"unicode"

	"golang.org/x/text/width"
)

// Width returns the number of a terminal's cells that text takes.
func Width(text string) int {
	n := 0
	for _, r := range text {
		n += runeWidth(r)
	}
	return n
}

// Truncate cuts text to at most limit cells, and marks the cut.
func Truncate(text string, limit int) string {
	if Width(text) <= limit {
		return text
	}
	used := 1
	for i, r := range text {
		used += runeWidth(r)
		if used > limit {
			return text[:i] + shrunkenMark
		}
	}
	return text
}

func reversed(text string) string {
	runes := []rune(text)
	slices.Reverse(runes)
	return string(runes)
}

func runeWidth(r rune) int {
	if r < 0x300 {
		return 1
	}
	if unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) {
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}
