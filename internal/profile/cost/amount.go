package cost

import (
	"math"
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/wire"
)

// scale is a step in the way that a quantity is spelt, such as seconds.
type scale struct {
	size   float64
	suffix string
}

var (
	timeScales  = []scale{{1e9, " s"}, {1e6, " ms"}, {1e3, " µs"}, {1, " ns"}}
	byteScales  = []scale{{1 << 40, " TiB"}, {1 << 30, " GiB"}, {1 << 20, " MiB"}, {1 << 10, " KiB"}, {1, " B"}}
	countScales = []scale{{1e12, " T"}, {1e9, " G"}, {1e6, " M"}, {1, ""}}
)

// Amount writes a quantity of an event's unit for people: "1.25 s", "3.50 MiB",
// "12.40 G", "812".
func Amount(value float64, unit string) string {
	scales := countScales
	base, size := BaseUnit(unit)
	value *= float64(size)
	switch base {
	case wire.UnitNanoseconds:
		scales = timeScales
	case unitBytes:
		scales = byteScales
	}
	for _, s := range scales[:len(scales)-1] {
		if math.Abs(value) >= s.size {
			return strconv.FormatFloat(value/s.size, 'f', 2, 64) + s.suffix
		}
	}
	decimals := 3
	magnitude := math.Abs(value)
	if magnitude > 0 && magnitude < 1 { // three digits, however small
		decimals = 2 - int(math.Floor(math.Log10(magnitude)))
	}
	plain := strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(value, 'f', decimals, 64), "0"), ".")
	return plain + scales[len(scales)-1].suffix
}

// Share returns part as a percentage of whole, or 0 if whole is 0.
func Share(part, whole wire.Weight) float64 {
	if whole.Sign() == 0 {
		return 0
	}
	return 100 * part.Float64() / whole.Float64()
}
