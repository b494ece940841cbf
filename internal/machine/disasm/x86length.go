package disasm

// An opcode's form says what follows it. The maps are those of 64-bit mode in
// appendix A of volume 2 of Intel's Software Developer's Manual, 16 opcodes a row.
//
//	.  nothing                        m  a ModRM byte, with its SIB and displacement
//	b  a byte                         B  ModRM and a byte
//	z  4 bytes, or 2 after 0x66       Z  ModRM and the same
//	v  like z, but 8 under REX.W      D  ModRM and 4 bytes
//	w  2 bytes                        W  ModRM and 2 bytes
//	e  3 bytes                        g  B if ModRM's reg field is below 2, else m
//	o  an address                     G  Z if ModRM's reg field is below 2, else m
//	p  a prefix                       x  not an instruction
//	*  an escape to another map
const (
	oneByteForms = "" +
		"mmmmbzxxmmmmbzx*" +
		"mmmmbzxxmmmmbzxx" +
		"mmmmbzpxmmmmbzpx" +
		"mmmmbzpxmmmmbzpx" +
		"pppppppppppppppp" +
		"................" +
		"xx*mppppzZbB...." +
		"bbbbbbbbbbbbbbbb" +
		"BZxBmmmmmmmmmmmm" +
		"..........x....." +
		"oooo....bz......" +
		"bbbbbbbbvvvvvvvv" +
		"BBw.**BZe.w..bx." +
		"mmmmx*x.mmmmmmmm" +
		"bbbbbbbbzzxb...." +
		"p.pp..gG......mm"
	twoByteForms = "" +
		"mmmmx.....x.xm.B" +
		"mmmmmmmmmmmmmmmm" +
		"bbbbxxxxmmmmmmmm" +
		"......x.*x*xxxxx" +
		"mmmmmmmmmmmmmmmm" +
		"mmmmmmmmmmmmmmmm" +
		"mmmmmmmmmmmmmmmm" +
		"BBBBmmm.mmxxmmmm" +
		"zzzzzzzzzzzzzzzz" +
		"mmmmmmmmmmmmmmmm" +
		"...mBmmm...mBmmm" +
		"mmmmmmmmmmBmmmmm" +
		"mmBmBBBm........" +
		"mmmmmmmmmmmmmmmm" +
		"mmmmmmmmmmmmmmmm" +
		"mmmmmmmmmmmmmmmm"
)

// The bytes that begin a longer opcode, or change the size of what follows it.
const (
	twoByteEscape     = 0x0f
	evexPrefix        = 0x62
	operandSizePrefix = 0x66
	addressSizePrefix = 0x67
	xopPrefix         = 0x8f
	vex3Prefix        = 0xc4
	vex2Prefix        = 0xc5
	rex2Prefix        = 0xd5
	lockPrefix        = 0xf0
	repnePrefix       = 0xf2

	longestX86 = 15
)

// x86Window holds an instruction with zeros after it, so that no step of measuring it needs a bounds check.
type x86Window [2 * longestX86]byte

// x86Scanner steps over the parts of an instruction.
type x86Scanner struct {
	code *x86Window
	at   int

	shortOperand, wideOperand, shortAddress, repne bool
}

// x86Length returns the length of the instruction at the start of code, or 0 if there is none.
func x86Length(code *x86Window) int {
	s := x86Scanner{code: code}
	s.skipPrefixes()
	form := s.opcodeForm()
	if form == 'x' || form == 'p' || form == '*' {
		return 0
	}
	s.skipOperands(form)
	if s.at > longestX86 {
		return 0
	}
	return s.at
}

func (s *x86Scanner) next() byte {
	s.at++
	return s.code[s.at-1]
}

func (s *x86Scanner) skipPrefixes() {
	for s.at < longestX86 && oneByteForms[s.code[s.at]] == 'p' {
		prefix := s.next()
		s.wideOperand = prefix&0xf8 == 0x48 // REX.W counts only just before the opcode
		s.shortOperand = s.shortOperand || prefix == operandSizePrefix
		s.shortAddress = s.shortAddress || prefix == addressSizePrefix
		s.repne = s.repne || prefix == repnePrefix
	}
}

// opcodeForm steps over the opcode, and returns its form.
func (s *x86Scanner) opcodeForm() byte {
	first := s.next()
	payload := s.code[s.at]
	switch {
	case first == twoByteEscape:
		return s.twoByteForm()
	case first == vex2Prefix:
		s.at++
		return s.vectorForm(1)
	case first == vex3Prefix, first == xopPrefix && payload&0x1f >= 8:
		s.at += 2
		return s.vectorForm(payload & 0x1f)
	case first == evexPrefix:
		s.shortOperand = s.code[s.at+1]&0x83 == 1 // 0x66 is implied, and W is clear
		s.at += 3
		return s.vectorForm(payload & 7)
	case first == rex2Prefix:
		s.at++
		s.wideOperand = payload&8 != 0
		if payload&0x80 != 0 {
			return s.twoByteForm()
		}
		return oneByteForms[s.next()]
	}
	return oneByteForms[first]
}

func (s *x86Scanner) twoByteForm() byte {
	switch opcode := s.next(); {
	case opcode == 0x38:
		s.at++
		return 'm'
	case opcode == 0x3a:
		s.at++
		return 'B'
	case opcode == 0x78 && (s.shortOperand || s.repne): // AMD's extrq and insertq
		return 'W'
	default:
		return twoByteForms[opcode]
	}
}

// vectorForm is for the opcode after a VEX, EVEX or XOP prefix, which names one of several maps.
func (s *x86Scanner) vectorForm(opcodeMap byte) byte {
	const vzeroupper, shld, shrd = 0x77, 0x24, 0x2c
	opcode := s.next()
	switch opcodeMap {
	case 1:
		if opcode == vzeroupper || twoByteForms[opcode] == 'B' {
			return twoByteForms[opcode]
		}
		return 'm'
	case 2, 5, 6, 9:
		return 'm'
	case 3, 8:
		return 'B'
	case 4: // APX's forms of the integer instructions
		if opcode == shld || opcode == shrd {
			return 'B'
		}
		if form := oneByteForms[opcode]; form == 'B' || form == 'Z' || form == 'g' || form == 'G' {
			return form
		}
		return 'm'
	case 7, 10:
		return 'D'
	}
	return 'x'
}

func (s *x86Scanner) skipOperands(form byte) {
	switch form {
	case 'm', 'B', 'Z', 'D', 'W':
		s.skipModRM()
	case 'g', 'G':
		isTest := s.code[s.at]>>3&7 < 2
		s.skipModRM()
		if !isTest {
			return
		}
	}
	s.at += s.immediateSize(form)
}

func (s *x86Scanner) immediateSize(form byte) int {
	switch form {
	case 'b', 'B', 'g':
		return 1
	case 'w', 'W':
		return 2
	case 'e':
		return 3
	case 'D':
		return 4
	case 'o':
		if s.shortAddress {
			return 4
		}
		return 8
	case 'z', 'Z', 'G', 'v':
		if form == 'v' && s.wideOperand {
			return 8
		}
		if s.shortOperand && !s.wideOperand {
			return 2
		}
		return 4
	}
	return 0
}

func (s *x86Scanner) skipModRM() {
	const register, hasSIB, noBase = 3, 4, 5
	modRM := s.next()
	mode, base := modRM>>6, modRM&7
	if mode != register && base == hasSIB {
		base = s.next() & 7
	}
	switch {
	case mode == 1:
		s.at++
	case mode == 2, mode == 0 && base == noBase:
		s.at += 4
	}
}
