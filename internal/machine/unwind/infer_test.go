package unwind

import (
	"encoding/binary"
	"testing"
)

// Code with no rules stands for assembly. Its callers are right at every instruction, with or without a frame.
func TestRulesInferredFromInstructions(t *testing.T) {
	for _, c := range []struct {
		toolchain
		flags string
	}{
		{hostAMD64, " -O2"},
		{hostAMD64, " -O2 -fno-omit-frame-pointer -fcf-protection"},
		{crossARM64, " -O2 -mbranch-protection=pac-ret"},
	} {
		t.Run(c.gcc+c.flags, func(t *testing.T) {
			run := c.capture(t, compile(t, c.gcc+c.flags))
			declared := run.own.Table
			bare := newTable(declared.binary, c.arch)
			var u Unwinder
			var inProgram, followed int
			for i := range run.samples {
				run.own.Table = declared
				want, _ := u.Append(nil, &run.samples[i], run.space)
				if run.function(want[0].Address) == "" {
					continue
				}
				run.own.Table = bare
				got, _ := u.Append(nil, &run.samples[i], run.space)
				inProgram++
				if doubtful := u.Doubtful(); len(got) < 2 || len(doubtful) > 0 && doubtful[0] == 0 {
					continue
				}
				if got[1].Address != want[1].Address {
					t.Fatalf("sample %d, in %s:\ngot  %v\nwant %v", i, run.function(want[0].Address), got, want)
				}
				followed++
			}
			least := inProgram * 9 / 10
			if c.arch == crossARM64.arch { // a timer takes its samples, so the share that fall in hard places varies
				least = inProgram * 8 / 10
			}
			if inProgram == 0 || followed < least {
				t.Errorf("found the callers of %d of %d samples", followed, inProgram)
			}
		})
	}
}

// Wherever code is said to be framed, the frame pointer leads to its true caller.
func TestLinkageAtEveryInstruction(t *testing.T) {
	for _, c := range []toolchain{hostAMD64, crossARM64} {
		t.Run(c.gcc, func(t *testing.T) {
			run := c.capture(t, compile(t, c.gcc+" -O1 -fno-omit-frame-pointer -momit-leaf-frame-pointer"))
			counts := map[Linkage]int{}
			for i := range run.samples {
				s := &run.samples[i]
				want, _ := new(Unwinder).Append(nil, s, run.space)
				if run.function(want[0].Address) == "" {
					continue
				}
				var regs registers
				regs.load(s)
				linkage := run.own.Table.LinkageAt(Frame{Address: run.own.offsetOf(want[0].Address)})
				counts[linkage]++
				caller := want[1].Address
				switch linkage {
				case Framed:
					caller = binary.LittleEndian.Uint64(s.Stack[regs.value[c.arch.fp]-regs.value[c.arch.sp]+wordSize:])
				case InLinkRegister:
					caller, _ = s.LinkRegister()
				default:
				}
				if caller != want[1].Address {
					t.Fatalf("sample %d, in %s: linkage %d leads to %#x, want %v",
						i, run.function(want[0].Address), linkage, caller, want)
				}
			}
			if counts[Framed] == 0 || counts[Frameless]+counts[InLinkRegister] == 0 {
				t.Errorf("linkages: %v", counts)
			}
		})
	}
}
