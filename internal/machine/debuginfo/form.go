package debuginfo

// form is the encoding of an attribute (DWARF 5, section 7.5.6).
type form uint16

const (
	formAddr          form = 0x01
	formBlock2        form = 0x03
	formBlock4        form = 0x04
	formData2         form = 0x05
	formData4         form = 0x06
	formData8         form = 0x07
	formString        form = 0x08
	formBlock         form = 0x09
	formBlock1        form = 0x0a
	formData1         form = 0x0b
	formFlag          form = 0x0c
	formSdata         form = 0x0d
	formStrp          form = 0x0e
	formUdata         form = 0x0f
	formRefAddr       form = 0x10
	formRef1          form = 0x11
	formRef2          form = 0x12
	formRef4          form = 0x13
	formRef8          form = 0x14
	formRefUdata      form = 0x15
	formIndirect      form = 0x16
	formSecOffset     form = 0x17
	formExprloc       form = 0x18
	formFlagPresent   form = 0x19
	formStrx          form = 0x1a
	formAddrx         form = 0x1b
	formRefSup4       form = 0x1c
	formStrpSup       form = 0x1d
	formData16        form = 0x1e
	formLineStrp      form = 0x1f
	formRefSig8       form = 0x20
	formImplicitConst form = 0x21
	formLoclistx      form = 0x22
	formRnglistx      form = 0x23
	formRefSup8       form = 0x24
	formStrx1         form = 0x25
	formStrx2         form = 0x26
	formStrx3         form = 0x27
	formStrx4         form = 0x28
	formAddrx1        form = 0x29
	formAddrx2        form = 0x2a
	formAddrx3        form = 0x2b
	formAddrx4        form = 0x2c
	formGNUAddrIndex  form = 0x1f01
	formGNUStrIndex   form = 0x1f02
	formGNURefAlt     form = 0x1f20
	formGNUStrpAlt    form = 0x1f21

	// formLLVMAddrxOffset is an index and an offset, which its value holds in its high and low halves.
	formLLVMAddrxOffset form = 0x2001
)

// encoding holds what the sizes of forms depend on.
type encoding struct{ version, addressSize, offsetSize int }

// variableSize is the size of a form that has to be decoded to be skipped.
const variableSize = -1

func (e encoding) sizeOf(f form) int {
	switch f {
	case formFlagPresent, formImplicitConst:
		return 0
	case formData1, formFlag, formRef1, formStrx1, formAddrx1:
		return 1
	case formData2, formRef2, formStrx2, formAddrx2:
		return 2
	case formStrx3, formAddrx3:
		return 3
	case formData4, formRef4, formRefSup4, formStrx4, formAddrx4:
		return 4
	case formData8, formRef8, formRefSig8, formRefSup8:
		return 8
	case formData16:
		return 16
	case formAddr:
		return e.addressSize
	case formRefAddr:
		if e.version == 2 {
			return e.addressSize
		}
		return e.offsetSize
	case formStrp, formSecOffset, formStrpSup, formLineStrp, formGNURefAlt, formGNUStrpAlt:
		return e.offsetSize
	}
	return variableSize
}

// value is an attribute as it is stored. For a string or 16 bytes in place, number is their offset in the section.
// The zero value is an absent attribute.
type value struct {
	form   form
	number uint64
}

func (v value) present() bool { return v.form != 0 }

func (e encoding) read(c *window, f form) value {
	if f == formIndirect {
		f = form(c.ULEB())
	}
	if f == formData16 {
		v := value{f, c.position()}
		c.Skip(16)
		return v
	}
	if size := e.sizeOf(f); size != variableSize {
		return value{f, c.Unsigned(size)}
	}
	v := value{form: f}
	switch f {
	case formUdata, formRefUdata, formStrx, formAddrx, formLoclistx, formRnglistx, formGNUAddrIndex, formGNUStrIndex:
		v.number = c.ULEB()
	case formLLVMAddrxOffset:
		v.number = c.ULEB()<<32 | c.Unsigned(4)
	case formSdata:
		v.number = uint64(c.SLEB())
	case formString:
		v.number = c.position()
		c.Text()
	case formBlock1:
		c.Skip(c.Unsigned(1))
	case formBlock2:
		c.Skip(c.Unsigned(2))
	case formBlock4:
		c.Skip(c.Unsigned(4))
	case formBlock, formExprloc:
		c.Skip(c.ULEB())
	default:
		c.Fail()
	}
	return v
}
