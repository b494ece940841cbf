package autofdo

import (
	"debug/elf"
	"encoding/hex"
	"regexp"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/tracetest"
)

func TestInstructionsEqualObjdumps(t *testing.T) {
	lab := tracetest.NewLab(t, "clang-19", "llvm-objdump-19")
	// No headers are needed, so every target compiles.
	lab.Write("kernel.c", `void (*hook)(void); void done(void);
		float dot(float *a, unsigned *b, int n) { float s = 0; for (int i = 0; i < n; i++) s += a[i] * (b[i] >> n & ~b[i + 1]); hook(); done(); return s; }
		int bits(unsigned long x, int n) { if (!x) { hook(); return 0; } return __builtin_ctzl(x) + __builtin_popcountl(x << n) + (x & (x - 1)); }
		void last(int n) { if (n) hook(); else done(); }`)
	always := regexp.MustCompile(`^(call|jmp|ret)[lq]?$|^(b|bl|br|blr|ret(aa)?)$`)
	for flags, machine := range map[string]elf.Machine{
		"--target=x86_64-linux-gnu -march=x86-64-v3 -fcf-protection":               elf.EM_X86_64,
		"--target=x86_64-linux-gnu -march=x86-64-v4 -mprefer-vector-width=512":     elf.EM_X86_64,
		"--target=i686-linux-gnu -fcf-protection":                                  elf.EM_386,
		"--target=aarch64-linux-gnu -march=armv8.3-a -mbranch-protection=standard": elf.EM_AARCH64,
	} {
		decode, err := decoderFor(machine)
		if err != nil {
			t.Fatal(err)
		}
		checked := 0
		for line := range strings.Lines(lab.OK("clang-19 -O3 -ffast-math -c kernel.c weigh.c " + flags + "; llvm-objdump-19 -d kernel.o weigh.o")) {
			fields := strings.Split(strings.TrimSpace(line), "\t")
			_, digits, _ := strings.Cut(fields[0], ":")
			code, err := hex.DecodeString(strings.ReplaceAll(digits, " ", ""))
			if err != nil || len(code) == 0 {
				continue
			}
			if machine == elf.EM_AARCH64 {
				code = []byte{code[3], code[2], code[1], code[0]}
			}
			checked++
			if size, branches := decode(append(code, make([]byte, 15)...)); size != len(code) || branches != always.MatchString(fields[1]) {
				t.Errorf("size %d, always branches %v: %s", size, branches, line)
			}
		}
		if checked < 100 {
			t.Errorf("%s: only %d instructions", flags, checked)
		}
	}
}

func TestSplitDiscriminator(t *testing.T) {
	for packed, want := range map[uint32][2]uint32{
		0: {0, 1}, 6: {3, 1}, 0x11: {0, 4}, 0x406: {3, 4}, 0xc4: {34, 1}, 0x200c4: {34, 4}, 0x181: {0, 32},
	} {
		if base, copies := splitDiscriminator(packed); [2]uint32{base, copies} != want {
			t.Errorf("%#x: %d and %d, want %v", packed, base, copies, want)
		}
	}
}

func TestCanonicalNames(t *testing.T) {
	for name, want := range map[string]string{
		"f.llvm.12": "f", "f.part.0.llvm.3": "f", "f.__uniq.7.llvm.3": "f.__uniq.7", "f.part.0.cold": "f.part.0.cold",
	} {
		if got := canonical(name); got != want {
			t.Errorf("%s: %s, want %s", name, got, want)
		}
	}
}
