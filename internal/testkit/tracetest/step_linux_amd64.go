package tracetest

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// Run traces a program, which must have one thread, take no signals and print little.
// It returns [errors.ErrUnsupported] if the kernel forbids tracing.
func Run(program string, args ...string) (*Trace, error) {
	runtime.LockOSThread() // the tracer is a thread, not a process
	defer runtime.UnlockOSThread()
	output, stdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = output.Close() }()
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.SysProcAttr = stdout, &syscall.SysProcAttr{Ptrace: true, Pdeathsig: syscall.SIGKILL}
	err = cmd.Start()
	_ = stdout.Close()
	if errors.Is(err, syscall.EPERM) || errors.Is(err, syscall.ENOSYS) {
		return nil, fmt.Errorf("the kernel forbids tracing: %w", errors.ErrUnsupported)
	} else if err != nil {
		return nil, err
	}
	trace, err := tracee(cmd.Process.Pid).traceMain(program)
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return nil, fmt.Errorf("tracing %s: %w", program, err)
	}
	printed, err := io.ReadAll(output)
	trace.Output = string(printed)
	return trace, errors.Join(err, cmd.Wait())
}

// tracee is the pid of a traced process.
type tracee int

// stopped waits for a trap, and reads the registers.
func (t tracee) stopped(regs *syscall.PtraceRegs) error {
	var status syscall.WaitStatus
	_, err := syscall.Wait4(int(t), &status, 0, nil)
	switch {
	case errors.Is(err, syscall.EINTR):
		return t.stopped(regs)
	case err != nil:
		return err
	case !status.Stopped() || status.StopSignal() != syscall.SIGTRAP:
		return fmt.Errorf("it ended or took a signal, with the wait status %#x", status)
	}
	return syscall.PtraceGetRegs(int(t), regs)
}

// runToMain skips the dynamic linker's work, which would take several times as many steps as the rest.
func (t tracee) runToMain(program string, regs *syscall.PtraceRegs) error {
	if err := t.stopped(regs); err != nil {
		return err
	}
	main, err := t.findMain(program)
	if err != nil {
		return err
	}
	const breakpoint = 0xcc
	var saved [1]byte
	if _, err := syscall.PtracePeekText(int(t), main, saved[:]); err != nil {
		return err
	}
	if _, err := syscall.PtracePokeText(int(t), main, []byte{breakpoint}); err != nil {
		return err
	}
	if err := syscall.PtraceCont(int(t), 0); err != nil {
		return err
	}
	if err := t.stopped(regs); err != nil {
		return err
	}
	regs.Rip = uint64(main)
	_, err = syscall.PtracePokeText(int(t), main, saved[:])
	return errors.Join(err, syscall.PtraceSetRegs(int(t), regs))
}

func (t tracee) findMain(program string) (uintptr, error) {
	f, err := elf.Open(program)
	if err != nil {
		return 0, err
	}
	defer func() { _ = f.Close() }()
	symbols, _ := f.Symbols()
	i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "main" })
	if i < 0 {
		return 0, errors.New("it has no symbol main")
	}
	const atEntry = 9
	auxv, err := os.ReadFile(fmt.Sprintf("/proc/%d/auxv", t))
	for pair := range slices.Chunk(auxv, 16) {
		if binary.LittleEndian.Uint64(pair) == atEntry {
			return uintptr(binary.LittleEndian.Uint64(pair[8:]) - f.Entry + symbols[i].Value), nil
		}
	}
	return 0, errors.Join(errors.New("its entry point is unknown"), err)
}

func (t tracee) mappings() (list []Mapping, err error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", t))
	for line := range strings.Lines(string(text)) {
		var m Mapping
		_, mismatch := fmt.Sscanf(line, "%x-%x r-xp %x", &m.Start, &m.Limit, &m.Offset)
		if i := strings.IndexByte(line, '/'); mismatch == nil && i >= 0 {
			m.Path = strings.TrimSuffix(line[i:], "\n")
			list = append(list, m)
		}
	}
	return list, err
}

func (t tracee) traceMain(program string) (*Trace, error) {
	var regs syscall.PtraceRegs
	if err := t.runToMain(program, &regs); err != nil {
		return nil, err
	}
	mappings, err := t.mappings()
	if err != nil {
		return nil, err
	}
	trace := &Trace{Mappings: mappings}
	opcodes, lastTargets := map[uint64]opcode{}, map[uint64]uint64{}
	for frame := regs.Rsp; regs.Rsp <= frame; {
		from := regs.Rip
		op, known := opcodes[from]
		if !known {
			var code [16]byte
			// Near the end of a mapping the read is short, but has the whole instruction.
			if n, err := syscall.PtracePeekText(int(t), uintptr(from), code[:]); n == 0 {
				return nil, err
			}
			op = classify(code[:])
			opcodes[from] = op
		}
		if err := syscall.PtraceSingleStep(int(t)); err != nil {
			return nil, err
		}
		if err := t.stopped(&regs); err != nil {
			return nil, err
		}
		if op.branches && (op.untakenSize == 0 || regs.Rip != from+op.untakenSize) {
			trace.Branches = append(trace.Branches, Branch{from, regs.Rip, lastTargets[from] != regs.Rip})
			lastTargets[from] = regs.Rip
		} else if op.branches {
			lastTargets[from] = regs.Rip
		}
	}
	return trace, syscall.PtraceDetach(int(t))
}

type opcode struct {
	branches    bool
	untakenSize uint64 // of a conditional branch
}

// classify shares nothing with the product's decoder, which it is there to check.
func classify(code []byte) opcode {
	const prefixes = "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3"
	var n uint64
	for n < 14 && (code[n]&0xf0 == 0x40 || bytes.IndexByte([]byte(prefixes), code[n]) >= 0) {
		n++
	}
	switch op, next := code[n], code[n+1]; {
	case op&0xf0 == 0x70 || op&0xfc == 0xe0:
		return opcode{true, n + 2}
	case op == 0x0f && next&0xf0 == 0x80:
		return opcode{true, n + 6}
	case op == 0xff:
		return opcode{branches: next>>3&7 >= 2 && next>>3&7 <= 5}
	default:
		return opcode{branches: op == 0xe8 || op == 0xe9 || op == 0xeb || op == 0xc2 || op == 0xc3}
	}
}
