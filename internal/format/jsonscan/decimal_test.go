package jsonscan

import (
	"math/big"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

func TestDecimalsRoundAsExactArithmeticDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`-?[0-9]{1,9}(\.[0-9]{1,9})?([eE][-+]?[0-9])?`).Draw(t, "text")
		exact, _ := new(big.Rat).SetString(text)
		want, err := strconv.ParseInt(exact.Mul(exact, big.NewRat(1000, 1)).FloatString(0), 10, 64)
		d, isNumber := parseDecimal([]byte(text))
		got, fits := d.Scaled(3)
		if !isNumber || fits != (err == nil) || fits && got != want {
			t.Fatalf("got %d (%t), want %d (%v)", got, fits, want, err)
		}
	})
}
