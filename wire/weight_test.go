package wire_test

import (
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/wire"
)

func TestParseWeight(t *testing.T) {
	for text, want := range map[string]string{
		"0": "0", "-0": "0", "+12": "12", "1.50": "1.5", ".25": "0.25", "5.": "5", "-0.5": "-0.5", "1.5e3": "1500", "1E-6": "0.000001",
		"0.0000005": "0.000001", "-0.0000005": "-0.000001", "0.00000049": "0", "1e-300": "0", "0.9999999": "1",
		"18446744073709551615": "18446744073709551615", "18446744073709551616": "18446744073709551616", "1e32": "1" + strings.Repeat("0", 32),
	} {
		if got, err := wire.ParseWeight(text); err != nil || got.String() != want {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", ".", "-", "1e", "e1", "1,5", "0x10", "NaN", "inf", "1 ", "--1", "1.2.3", "2e32", "1e9999"} {
		if got, err := wire.ParseWeight(text); err == nil {
			t.Errorf("%q: got %s, want an error", text, got)
		}
	}
}

func TestWeightsAddExactlyOrOverflow(t *testing.T) {
	random, overflows := rand.New(rand.NewPCG(1, 2)), 0
	exact := func(w wire.Weight) *big.Rat {
		r, _ := new(big.Rat).SetString(w.String())
		return r
	}
	pick := func() wire.Weight {
		return wire.WeightFromBits(int64(random.Uint64())>>(random.IntN(3)*32), random.Uint64())
	}
	for range 3000 {
		a, b := pick(), pick()
		want := new(big.Rat).Add(exact(a), exact(b))
		got, err := a.Add(b)
		if millionths := new(big.Rat).Mul(want, big.NewRat(1e6, 1)); millionths.Num().BitLen() > 127 {
			overflows++
			if !errors.Is(err, wire.ErrOverflow) {
				t.Fatalf("%s + %s = %s, want an overflow", a, b, got)
			}
		} else if err != nil || exact(got).Cmp(want) != 0 {
			t.Fatalf("%s + %s = %s, %v", a, b, got, err)
		}
		if back, err := wire.ParseWeight(a.String()); err != nil || back != a || a.Compare(b) != exact(a).Cmp(exact(b)) {
			t.Fatalf("%s reads back as %s (%v), and compares to %s as %d", a, back, err, b, a.Compare(b))
		}
	}
	if overflows == 0 {
		t.Error("no sum overflowed")
	}
}

func TestRound(t *testing.T) {
	for text, want := range map[string]int64{"2.5": 3, "-2.5": -3, "2.499999": 2, "-9223372036854775808": math.MinInt64} {
		w, _ := wire.ParseWeight(text)
		if got, err := w.Round(); got != want || err != nil {
			t.Errorf("%s: got %d, %v", text, got, err)
		}
	}
	if _, err := wire.WeightOf(1 << 63).Round(); !errors.Is(err, wire.ErrOverflow) {
		t.Errorf("2^63: got %v", err)
	}
}
