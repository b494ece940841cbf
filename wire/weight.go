package wire

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"strings"
)

// ErrOverflow reports a weight or count too large to hold.
var ErrOverflow = errors.New("a weight or count is too large to hold")

const (
	weightDecimals = 6
	weightScale    = 1_000_000
	// maxWeightDigits is the length of 2^127.
	maxWeightDigits = 39
)

// Weight is a signed number, exact to six decimal places, so that sums do not
// depend on their order. It reaches about ±1.7e32, and == compares it.
type Weight struct {
	// Millionths, as a 128-bit two's complement integer.
	hi int64
	lo uint64
}

// WeightOf returns n as a Weight.
func WeightOf(n uint64) Weight {
	hi, lo := bits.Mul64(n, weightScale)
	return Weight{int64(hi), lo}
}

// WeightOfInt returns n as a Weight.
func WeightOfInt(n int64) Weight {
	if n < 0 {
		return WeightOf(-uint64(n)).Neg()
	}
	return WeightOf(uint64(n))
}

// WeightFromBits is the inverse of [Weight.Bits].
func WeightFromBits(hi int64, lo uint64) Weight { return Weight{hi, lo} }

// Bits returns w in millionths, as the halves of a 128-bit two's complement integer.
func (w Weight) Bits() (hi int64, lo uint64) { return w.hi, w.lo }

// ParseWeight reads a decimal number such as "12", "-0.5" or "1.5e3", rounding
// half away from zero at the sixth decimal place. A number out of range gives
// [ErrOverflow].
func ParseWeight(s string) (Weight, error) {
	if n, err := strconv.ParseUint(s, 10, 64); err == nil {
		return WeightOf(n), nil
	}
	mantissa, exponentText, hasExponent := strings.Cut(strings.ToLower(s), "e")
	mantissa, negative := strings.CutPrefix(mantissa, "-")
	if !negative {
		mantissa = strings.TrimPrefix(mantissa, "+")
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := whole + fraction
	exponent, err := strconv.ParseInt(exponentText, 10, 16)
	if digits == "" || strings.Trim(digits, "0123456789") != "" || hasExponent && err != nil {
		return Weight{}, fmt.Errorf("%.40q is not a number", s)
	}
	digits = strings.TrimLeft(digits, "0")
	length := len(digits) - len(fraction) + int(exponent) + weightDecimals // of the millionths
	if digits == "" || length < 0 {
		return Weight{}, nil
	}
	if length > maxWeightDigits {
		return Weight{}, ErrOverflow
	}
	digits += strings.Repeat("0", length+1)
	n, _ := new(big.Int).SetString("0"+digits[:length], 10)
	if digits[length] >= '5' {
		n.Add(n, big.NewInt(1))
	}
	if n.BitLen() > 127 {
		return Weight{}, ErrOverflow
	}
	w := Weight{lo: new(big.Int).And(n, new(big.Int).SetUint64(math.MaxUint64)).Uint64()}
	w.hi = n.Rsh(n, 64).Int64()
	if negative {
		w = w.Neg()
	}
	return w, nil
}

// Add returns w+v, or [ErrOverflow].
func (w Weight) Add(v Weight) (Weight, error) {
	lo, carry := bits.Add64(w.lo, v.lo, 0)
	hi := w.hi + v.hi + int64(carry)
	if (w.hi^hi)&(v.hi^hi) < 0 {
		return Weight{}, ErrOverflow
	}
	return Weight{hi, lo}, nil
}

// Neg returns -w.
func (w Weight) Neg() Weight {
	lo, borrow := bits.Sub64(0, w.lo, 0)
	return Weight{-w.hi - int64(borrow), lo}
}

// Abs returns the magnitude of w.
func (w Weight) Abs() Weight {
	if w.hi < 0 {
		return w.Neg()
	}
	return w
}

// Compare returns -1, 0 or 1 as w is less than, equal to or greater than v.
func (w Weight) Compare(v Weight) int {
	return cmp.Or(cmp.Compare(w.hi, v.hi), cmp.Compare(w.lo, v.lo))
}

// Sign returns -1, 0 or 1.
func (w Weight) Sign() int { return w.Compare(Weight{}) }

// split returns the whole part of w's magnitude, and its millionths.
func (w Weight) split() (hi, lo, millionths uint64) {
	a := w.Abs()
	if a.hi == 0 {
		return 0, a.lo / weightScale, a.lo % weightScale
	}
	hi = uint64(a.hi) / weightScale
	lo, millionths = bits.Div64(uint64(a.hi)%weightScale, a.lo, weightScale)
	return hi, lo, millionths
}

// Uint64 returns w and true if it is exactly a uint64.
func (w Weight) Uint64() (uint64, bool) {
	hi, lo, millionths := w.split()
	return lo, w.hi >= 0 && hi == 0 && millionths == 0
}

// Round returns the integer nearest to w, halves going away from zero, or [ErrOverflow].
func (w Weight) Round() (int64, error) {
	hi, lo, millionths := w.split()
	lo, carry := bits.Add64(lo, millionths/(weightScale/2), 0)
	switch {
	case hi != 0 || carry != 0 || lo > 1<<63 || lo == 1<<63 && w.hi >= 0:
		return 0, ErrOverflow
	case w.hi < 0:
		return -int64(lo), nil
	}
	return int64(lo), nil
}

// Float64 returns w to the precision of a float64.
func (w Weight) Float64() float64 {
	hi, lo, millionths := w.split()
	f := float64(hi)*(1<<64) + float64(lo) + float64(millionths)/weightScale
	if w.hi < 0 {
		return -f
	}
	return f
}

// Append appends w to b in decimal, with no exponent and no trailing zeros.
func (w Weight) Append(b []byte) []byte {
	if w.hi < 0 {
		b = append(b, '-')
	}
	hi, lo, millionths := w.split()
	if hi == 0 {
		b = strconv.AppendUint(b, lo, 10)
	} else {
		upper, lower := bits.Div64(hi, lo, 1e19)
		b = fmt.Appendf(b, "%d%019d", upper, lower)
	}
	if millionths == 0 {
		return b
	}
	point := len(b)
	b = strconv.AppendUint(b, weightScale+millionths, 10) // the leading 1 keeps the zeros after it
	b[point] = '.'
	return bytes.TrimRight(b, "0")
}

// String returns w as [Weight.Append] writes it.
func (w Weight) String() string { return string(w.Append(nil)) }
