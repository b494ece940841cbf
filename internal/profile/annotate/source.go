package annotate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/machine/sourcefile"
)

const (
	// context is the number of cold lines that are shown on each side of one with a cost.
	context = 3
	// longestGap is the most cold lines that are shown to join two stretches.
	longestGap = 4
)

// SourceListing is the lines of a function in one file.
type SourceListing struct {
	Path string // where the file was found, or else as recorded
	// Problem, if set, is why the lines have no text. There are then only those with a cost.
	Problem error
	Lines   []Line
}

// Line is a line of a listing.
type Line struct {
	Number uint32 // 0 stands for the code whose line is unknown
	Text   string // printable
	Cost
	Elided uint32 // the number of cold lines that are left out before it
}

// Source lists a function that was collected by line.
func (l *Lister) Source(f *Function) SourceListing {
	var numbers []uint32
	for _, position := range slices.Sorted(maps.Keys(f.Places)) {
		numbers = append(numbers, uint32(position))
	}
	listing, lastCostly := SourceListing{Path: f.File}, numbers[len(numbers)-1]
	wanted := sourcefile.Wanted{Path: cmp.Or(f.File, javaFileOf(f.Name)), LastLine: lastCostly}
	file, err := l.findSource(f.Object, f.offset, wanted)
	if err != nil {
		listing.Problem = err
	} else {
		listing.Path, numbers = file.Path, withContext(numbers, f.startLine)
	}
	var last uint32
	for _, number := range numbers {
		text, exists := file.Line(number)
		line := Line{Number: number, Text: printable(text)}
		if place := f.Places[uint64(number)]; place != nil {
			line.Cost = place.Cost
		} else if number > lastCostly && (!exists || line.Text == "") {
			break // what follows a blank line is likely to be the next function
		} else if !exists {
			continue
		}
		if last > 0 && file != nil {
			line.Elided = number - last - 1
		}
		listing.Lines, last = append(listing.Lines, line), number
	}
	return listing
}

// javaFileOf returns the file in which Java wants the class of a method, for a recording that names no files.
func javaFileOf(method string) string {
	class := method[:max(strings.LastIndexByte(method, '.'), 0)]
	outermost, _, _ := strings.Cut(class, "$")
	return strings.ReplaceAll(outermost, ".", "/") + ".java"
}

// withContext adds to sorted lines those around them, and the line at which the function starts, if that is known.
func withContext(costly []uint32, start uint32) []uint32 {
	var shown []uint32
	if costly[0] == 0 {
		shown, costly = []uint32{0}, costly[1:]
	}
	next := uint64(1) // the first line that is not shown yet
	show := func(from, to uint64) {
		if next > 1 && from <= next+longestGap {
			from = next
		}
		for next = max(next, from); next <= to; next++ {
			shown = append(shown, uint32(next))
		}
	}
	if start > 0 && start <= costly[0] {
		show(uint64(start), uint64(start))
	}
	for _, line := range costly {
		show(uint64(max(line, context+1)-context), min(uint64(line)+context, 1<<32-1))
	}
	return shown
}
