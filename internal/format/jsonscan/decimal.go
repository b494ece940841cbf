package jsonscan

import (
	"bytes"
	"math"
	"strconv"

	"github.com/profpipe/profpipe/wire"
)

// Decimal is Digits times ten to the power of Exponent. It keeps 18 digits, which is more than a float has.
type Decimal struct{ Digits, Exponent int64 }

func parseDecimal(text []byte) (d Decimal, ok bool) {
	text, negative := bytes.CutPrefix(text, []byte("-"))
	inFraction := false
	for i, c := range text {
		switch {
		case c >= '0' && c <= '9':
			d.addDigit(int64(c-'0'), inFraction)
			ok = true
			continue
		case c == '.' && !inFraction:
			inFraction = true
			continue
		}
		exponent, err := strconv.ParseInt(string(text[i+1:]), 10, 16)
		d.Exponent += exponent
		ok = ok && err == nil && (c == 'e' || c == 'E')
		break
	}
	if negative {
		d.Digits = -d.Digits
	}
	return d, ok
}

func (d *Decimal) addDigit(digit int64, inFraction bool) {
	if d.Digits < math.MaxInt64/10 {
		d.Digits = d.Digits*10 + digit
	} else {
		d.Exponent++
	}
	if inFraction {
		d.Exponent--
	}
}

// Scaled returns d times ten to the power of places, rounded half away from zero, if that fits.
func (d Decimal) Scaled(places int) (n int64, ok bool) {
	n = max(d.Digits, -d.Digits)
	exponent := d.Exponent + int64(places)
	for ; exponent > 0 && n != 0; exponent-- {
		if n > math.MaxInt64/10 {
			return 0, false
		}
		n *= 10
	}
	for ; exponent < -1 && n != 0; exponent++ {
		n /= 10
	}
	if exponent == -1 {
		n = n/10 + n%10/5
	}
	if d.Digits < 0 {
		n = -n
	}
	return n, true
}

// Weight returns d with as much of its fraction as a weight holds.
func (d Decimal) Weight() (wire.Weight, error) {
	if d.Exponent == 0 {
		return wire.WeightOfInt(d.Digits), nil
	}
	return wire.ParseWeight(strconv.FormatInt(d.Digits, 10) + "e" + strconv.FormatInt(d.Exponent, 10))
}
