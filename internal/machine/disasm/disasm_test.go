package disasm

import (
	"debug/elf"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

func list(t *testing.T, machine elf.Machine, digits string, starts map[uint64]bool) string {
	t.Helper()
	code, err := hex.DecodeString(strings.ReplaceAll(digits, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	instructions, err := Decode(machine, code, 0x1000, starts)
	if err != nil {
		t.Fatal(err)
	}
	var texts []string
	for _, i := range instructions {
		text := i.Text
		if text == "" {
			text = fmt.Sprintf("?%x", i.Bytes)
		}
		if i.Flow != Straight {
			text += fmt.Sprintf(" [%c %x]", " CJ?"[i.Flow], i.Target)
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, "; ")
}

func TestX86(t *testing.T) {
	for digits, want := range map[string]string{
		"f30f1efa c5f877 c3":      "endbr64; vzeroupper; retq",
		"62e16540da6007":          "vpminub 0x1c0(%rax),%zmm19,%zmm20",
		"c565ef1df3320c00":        "vpxor 0xc32f3(%rip),%ymm3,%ymm11",
		"62f365a925e201":          "vpternlogd $0x1,%ymm2,%ymm3,%ymm4{%k1}{z}",
		"410fbe0c24":              "movsbl (%r12),%ecx",
		"62f57c4858c1 90":         "?62f57c4858c1; nop", // vaddph, of AVX512-FP16
		"8fe878c2c105 90":         "?8fe878c2c105; nop", // vprotd, of XOP
		"d51801c0 90":             "?d51801c0; nop",     // add, with APX's REX2
		"06 90 48b801":            "?06; nop; ?48; ?b8; ?01",
		"eb01 b8 31c0 90 90":      "jmp 0x1003 [J 1003]; ?b8; xor %eax,%eax; nop; nop",
		"7401 f00fb117":           "je 0x1003 [? 1003]; lock cmpxchg %edx,(%rdi)",
		"e8fb0f0000 ffd0 41ffe4 ": "callq 0x2000 [C 2000]; call *%rax [C 0]; jmp *%r12 [J 0]",
	} {
		if got := list(t, elf.EM_X86_64, digits, nil); got != want {
			t.Errorf("%s:\n got %s\nwant %s", digits, got, want)
		}
	}
	if got := list(t, elf.EM_X86_64, "c3 b8 31c0 90 90", map[uint64]bool{0x1002: true}); !strings.Contains(got, "?b8; xor") {
		t.Errorf("a sampled address did not put the listing in step: %s", got)
	}
}

func TestARM64(t *testing.T) {
	got := list(t, elf.EM_AARCH64, "5f2403d5 04000094 c1ffff54 ffffffff 000000b0 c0035fd6 00", nil)
	const want = "bti c; bl 0x1014 [C 1014]; b.ne 0x1000 [? 1000]; ?ffffffff; adrp x0, 0x2000; ret; ?00"
	if got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func TestAnyBytesAreCovered(t *testing.T) {
	code := make([]byte, 100_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(code)
	for _, machine := range []elf.Machine{elf.EM_X86_64, elf.EM_AARCH64} {
		instructions, err := Decode(machine, code, 0x1000, nil)
		if err != nil || instructions[len(instructions)-1].End() != 0x1000+uint64(len(code)) {
			t.Errorf("%v: %v", machine, err)
		}
	}
}

// The C library has SSE, AVX2 and AVX-512 forms of each string function, and libmvec those of mathematics.
func TestLengthsEqualThoseOfObjdump(t *testing.T) {
	testenv.Need(t, "objdump")
	for _, name := range []string{"libc.so.6", "libmvec.so.1"} {
		path := "/usr/lib/x86_64-linux-gnu/" + name
		file, err := elf.Open(path)
		if err != nil {
			t.Skip("needs glibc for x86-64:", err)
		}
		text := file.Section(".text")
		code, err := text.Data()
		if err != nil || file.Close() != nil {
			t.Fatal(err)
		}
		// The string functions are among the last.
		script := "objdump -dzw -j .text --no-show-raw-insn " + path + " | tail -n 150000 | cut -s -f1"
		listing, err := exec.Command("sh", "-c", script).Output()
		if err != nil {
			t.Fatal(err)
		}
		at := 0
		for i, field := range strings.Fields(string(listing)) {
			address, err := strconv.ParseUint(strings.TrimSuffix(field, ":"), 16, 64)
			if err != nil || i > 0 && address != text.Addr+uint64(at) {
				t.Fatalf("%s: objdump has an instruction at %s, and we at %x", name, field, text.Addr+uint64(at))
			}
			at = int(address - text.Addr)
			var window x86Window
			copy(window[:longestX86], code[at:])
			at += x86Length(&window)
		}
		if at != len(code) {
			t.Errorf("%s: the listing ends at %d of %d bytes", name, at, len(code))
		}
	}
}
