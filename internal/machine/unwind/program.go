package unwind

// The call frame instructions of DWARF 5, section 6.4.2, and their extensions.
// The first three hold an operand in their low six bits.
const (
	cfaAdvanceLoc = 0x40
	cfaOffset     = 0x80
	cfaRestore    = 0xc0
	cfaOperand    = 0x3f

	cfaNop                    = 0x00
	cfaSetLoc                 = 0x01
	cfaAdvanceLoc1            = 0x02
	cfaAdvanceLoc2            = 0x03
	cfaAdvanceLoc4            = 0x04
	cfaOffsetExtended         = 0x05
	cfaRestoreExtended        = 0x06
	cfaUndefined              = 0x07
	cfaSameValue              = 0x08
	cfaRegister               = 0x09
	cfaRememberState          = 0x0a
	cfaRestoreState           = 0x0b
	cfaDefCFA                 = 0x0c
	cfaDefCFARegister         = 0x0d
	cfaDefCFAOffset           = 0x0e
	cfaDefCFAExpression       = 0x0f
	cfaExpression             = 0x10
	cfaOffsetExtendedSF       = 0x11
	cfaDefCFASF               = 0x12
	cfaDefCFAOffsetSF         = 0x13
	cfaValOffset              = 0x14
	cfaValOffsetSF            = 0x15
	cfaValExpression          = 0x16
	cfaNegateRAStateWithPC    = 0x2c
	cfaNegateRAState          = 0x2d
	cfaArgsSize               = 0x2e
	cfaNegativeOffsetExtended = 0x2f
)

// maxRemembered limits the nesting of DW_CFA_remember_state. Compilers use one level.
const maxRemembered = 64

// interpreter runs call frame instructions.
type interpreter struct {
	piece
	section *section
	cie     *cie

	location uint64
	row      row
	// cfaBase is the last register and offset given for the CFA. Hand-written
	// code returns to it from an expression by naming only the register.
	cfaBase    rule
	initial    row // as the CIE's instructions leave it
	remembered []row
}

// rowAt returns the rules at an address, if the section has them whole.
func (s *section) rowAt(address uint64) (row, bool) {
	f, ok := s.find(address - s.moved)
	if !ok {
		return row{}, false
	}
	address -= s.moved
	in := interpreter{section: s, cie: f.cie, location: f.start}
	in.row = row{returnColumn: f.cie.returnColumn, signal: f.cie.signal, section: s}
	for _, program := range []piece{f.cie.program, f.program} {
		in.initial, in.piece = in.row, program
		for in.More() && in.location <= address {
			in.execute(in.Byte())
		}
		if in.Failed {
			return row{}, false
		}
	}
	return in.row, true
}

func (in *interpreter) execute(op uint8) {
	operand := uint64(op & cfaOperand)
	if op > cfaOperand {
		op &^= cfaOperand
	}
	switch op {
	case cfaNop:
	case cfaNegateRAState, cfaNegateRAStateWithPC: // every return address is stripped, signed or not
	case cfaArgsSize:
		in.ULEB()

	case cfaSetLoc:
		in.location = in.section.pointer(&in.piece, in.cie.pointerEncoding)
	case cfaAdvanceLoc:
		in.location += operand * in.cie.codeFactor
	case cfaAdvanceLoc1, cfaAdvanceLoc2, cfaAdvanceLoc4:
		in.location += in.Unsigned(1<<(op-cfaAdvanceLoc1)) * in.cie.codeFactor

	case cfaDefCFA:
		in.defineCFA(in.register(), in.narrow(int64(in.ULEB())))
	case cfaDefCFASF:
		in.defineCFA(in.register(), in.factored(in.SLEB()))
	case cfaDefCFARegister:
		in.defineCFA(in.register(), in.cfaBase.offset)
	case cfaDefCFAOffset:
		in.moveCFA(in.narrow(int64(in.ULEB())))
	case cfaDefCFAOffsetSF:
		in.moveCFA(in.factored(in.SLEB()))
	case cfaDefCFAExpression:
		in.row.cfa = in.expression(valueOfExpression)

	case cfaRememberState:
		in.remembered = append(in.remembered, in.row)
		if len(in.remembered) > maxRemembered {
			in.Fail()
		}
	case cfaRestoreState:
		in.restoreState()

	case cfaOffset:
		in.row.set(registerNumbered(operand), in.ruleFor(cfaOffsetExtended, untracked))
	case cfaRestore:
		in.row.set(registerNumbered(operand), in.initial.regs[registerNumbered(operand)])
	default:
		reg := in.register()
		in.row.set(reg, in.ruleFor(op, reg))
	}
}

// ruleFor reads the rest of an instruction whose first operand was a register.
func (in *interpreter) ruleFor(op uint8, reg register) rule {
	switch op {
	case cfaSameValue:
		return rule{}
	case cfaUndefined:
		return rule{kind: undefined}
	case cfaRestoreExtended:
		return in.initial.regs[reg]
	case cfaRegister:
		return rule{kind: inRegister, register: in.register()}
	case cfaOffsetExtended:
		return rule{kind: savedAtOffset, offset: in.factored(int64(in.ULEB()))}
	case cfaOffsetExtendedSF:
		return rule{kind: savedAtOffset, offset: in.factored(in.SLEB())}
	case cfaNegativeOffsetExtended:
		return rule{kind: savedAtOffset, offset: in.factored(-int64(in.ULEB()))}
	case cfaValOffset:
		return rule{kind: valueAtOffset, offset: in.factored(int64(in.ULEB()))}
	case cfaValOffsetSF:
		return rule{kind: valueAtOffset, offset: in.factored(in.SLEB())}
	case cfaExpression:
		return in.expression(savedAtExpression)
	case cfaValExpression:
		return in.expression(valueOfExpression)
	}
	in.Fail()
	return rule{}
}

func (in *interpreter) defineCFA(reg register, offset int32) {
	in.cfaBase = rule{inRegister, reg, offset}
	in.row.cfa = in.cfaBase
}

func (in *interpreter) moveCFA(offset int32) {
	in.cfaBase.offset = offset
	if in.row.cfa.kind == inRegister {
		in.row.cfa = in.cfaBase
	}
}

func (in *interpreter) restoreState() {
	last := len(in.remembered) - 1
	if last < 0 {
		in.Fail()
		return
	}
	in.row, in.remembered = in.remembered[last], in.remembered[:last]
	if in.row.cfa.kind == inRegister {
		in.cfaBase = in.row.cfa
	}
}

func (in *interpreter) register() register { return registerNumbered(in.ULEB()) }

func (in *interpreter) factored(n int64) int32 { return in.narrow(n * in.cie.dataFactor) }

func (in *interpreter) narrow(n int64) int32 {
	if n != int64(int32(n)) {
		in.Fail()
	}
	return int32(n)
}

func (in *interpreter) expression(kind ruleKind) rule {
	r := rule{kind: kind, offset: in.narrow(int64(in.position()))}
	in.Take(in.ULEB())
	return r
}
