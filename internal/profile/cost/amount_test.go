package cost

import "testing"

func TestAmount(t *testing.T) {
	for _, c := range []struct {
		value      float64
		unit, want string
	}{
		{0, "", "0"}, {812, "", "812"}, {2.5, "", "2.5"}, {0.0004, "", "0.0004"}, {-0.012345, "", "-0.0123"},
		{12.4e9, "", "12.40 G"}, {1250, "milliseconds", "1.25 s"}, {3.5 * (1 << 20), "bytes", "3.50 MiB"},
	} {
		if got := Amount(c.value, c.unit); got != c.want {
			t.Errorf("%v %s is %q, want %q", c.value, c.unit, got, c.want)
		}
	}
}
