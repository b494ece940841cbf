package gperftools

import (
	"errors"
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/spool"
	"github.com/profpipe/profpipe/wire"
)

// javaNames is the legend of the Java variant, whose addresses are only keys to
// lines such as "0x1f com.example.Main.run (Main.java:12)".
type javaNames struct {
	texts  *spool.Buffer
	places map[uint64]textPlace
}

// textPlace is where a name lies in the spool. 32 bits are enough for maxLegendSize.
type textPlace struct{ offset, size uint32 }

// placeCost is the memory of an entry in a map of places.
const placeCost = 40

func (n *javaNames) held() spill.Bytes { return placeCost * spill.Bytes(len(n.places)) }

func (n *javaNames) addLine(line string) error {
	space := strings.IndexAny(line, " \t")
	if space < 0 || !strings.HasPrefix(line, "0x") {
		return errNotUnderstood
	}
	key, err := strconv.ParseUint(line[len("0x"):space], 16, 64)
	if err != nil {
		return errNotUnderstood
	}
	text := strings.TrimSpace(line[space:])
	n.places[key] = textPlace{uint32(n.texts.Size()), uint32(len(text))}
	_, err = n.texts.Write([]byte(text))
	return err
}

func (n *javaNames) addFrame(w *wire.Writer, key uint64, _ bool) (wire.FrameID, error) {
	at, ok := n.places[key]
	if !ok {
		return 0, nil
	}
	text := make([]byte, at.size)
	if _, err := n.texts.ReadAt(text, int64(at.offset)); err != nil {
		return 0, err
	}
	function, number := wire.Function{Name: string(text)}, uint32(0)
	var mapping wire.MappingID
	open := strings.LastIndex(function.Name, " (")
	if open > 0 && strings.HasSuffix(function.Name, ")") {
		place := function.Name[open+len(" (") : len(function.Name)-1]
		function.Name = strings.TrimSpace(function.Name[:open])
		colon := strings.LastIndexByte(place, ':')
		// A negative line is unknown, or marks a native method.
		line, err := strconv.ParseInt(place[colon+1:], 10, 32)
		if colon < 0 || errors.Is(err, strconv.ErrSyntax) {
			mapping = w.AddMapping(wire.Mapping{Object: w.AddObject(wire.Object{Path: place})}) // a library
		} else {
			function.File, number = place[:colon], uint32(max(line, 0))
		}
	}
	lines := []wire.Line{{Function: w.AddFunction(function), Line: number}}
	return w.AddFrame(wire.Frame{Mapping: mapping, Lines: lines}), nil
}
