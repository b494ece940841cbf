package cost

import (
	"math/big"
	"strings"

	"github.com/profpipe/profpipe/wire"
)

const unitBytes = "bytes"

// multiple is a unit as a number of nanoseconds or of bytes.
type multiple struct {
	base string
	size int64
}

// multiples has the spellings that pprof takes, in the singular and in lower case.
var multiples = func() map[string]multiple {
	all := map[string]multiple{}
	add := func(base string, size int64, spellings ...string) {
		for _, spelling := range spellings {
			all[spelling] = multiple{base, size}
		}
	}
	add(wire.UnitNanoseconds, 1, "nanosecond", "ns")
	add(wire.UnitNanoseconds, 1e3, "microsecond", "us", "μs", "µs")
	add(wire.UnitNanoseconds, 1e6, "millisecond", "ms")
	add(wire.UnitNanoseconds, 1e9, "second", "sec", "s")
	add(wire.UnitNanoseconds, 60e9, "minute", "min")
	add(wire.UnitNanoseconds, 3600e9, "hour", "hr")
	add(unitBytes, 1, "byte", "b")
	add(unitBytes, 1<<10, "kilobyte", "kbyte", "kb")
	add(unitBytes, 1<<20, "megabyte", "mbyte", "mb")
	add(unitBytes, 1<<30, "gigabyte", "gbyte", "gb")
	add(unitBytes, 1<<40, "terabyte", "tbyte", "tb")
	add(unitBytes, 1<<50, "petabyte", "pbyte", "pb")
	return all
}()

// multipleOf takes a unit that is neither a time nor a size for its own base.
func multipleOf(unit string) multiple {
	spelling := strings.ToLower(unit)
	if m, ok := multiples[spelling]; ok {
		return m
	}
	if m, ok := multiples[strings.TrimSuffix(spelling, "s")]; ok {
		return m
	}
	return multiple{unit, 1}
}

// BaseUnit returns "nanoseconds" for any unit of time and "bytes" for any unit of size,
// with the number of those in one of unit. Other units are their own base.
func BaseUnit(unit string) (base string, size int64) {
	m := multipleOf(unit)
	return m.base, m.size
}

// Conversion changes weights from one unit to another with the same base.
type Conversion struct{ from, to int64 }

// Convert returns the conversion between two units that have the same [BaseUnit].
func Convert(from, to string) Conversion {
	return Conversion{multipleOf(from).size, multipleOf(to).size}
}

// Factor returns the number by which the conversion multiplies.
func (c Conversion) Factor() float64 { return float64(c.from) / float64(c.to) }

// Apply converts a weight, to the nearest millionth, or returns [wire.ErrOverflow].
func (c Conversion) Apply(w wire.Weight) (wire.Weight, error) {
	if c.from == c.to {
		return w, nil
	}
	hi, lo := w.Abs().Bits()
	n := big.NewInt(hi)
	n.Lsh(n, 64)
	n.Add(n, new(big.Int).SetUint64(lo))
	n.Mul(n, big.NewInt(c.from))
	n.Add(n, big.NewInt(c.to/2))
	n.Quo(n, big.NewInt(c.to))
	if n.BitLen() > 127 {
		return wire.Weight{}, wire.ErrOverflow
	}
	high := new(big.Int).Rsh(n, 64)
	low := n.Sub(n, new(big.Int).Lsh(high, 64))
	converted := wire.WeightFromBits(high.Int64(), low.Uint64())
	if w.Sign() < 0 {
		return converted.Neg(), nil
	}
	return converted, nil
}
