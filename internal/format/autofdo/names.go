package autofdo

import "strings"

// splitDiscriminator undoes LLVM's packing of two numbers into DWARF's one: the
// discriminator proper, and how many copies of the code unrolling or vectorizing
// put into one pass.
func splitDiscriminator(packed uint32) (base, copies uint32) {
	base, rest := nextComponent(packed)
	copies, _ = nextComponent(rest)
	return base, max(copies, 1)
}

// nextComponent takes a number of 1, 7 or 14 bits from the low end.
func nextComponent(packed uint32) (value, rest uint32) {
	switch {
	case packed&1 != 0:
		return 0, packed >> 1
	case packed&64 == 0:
		return packed >> 1 & 31, packed >> 7
	}
	return packed>>1&31 | packed>>2&0xfe0, packed >> 14
}

// canonical drops the suffixes that LLVM ignores when it looks a function up in a profile.
func canonical(name string) string {
	for _, suffix := range [...]string{".llvm.", ".part."} {
		if i := strings.LastIndex(name, suffix); i >= 0 && !strings.Contains(name[i+len(suffix):], ".") {
			name = name[:i]
		}
	}
	return name
}
