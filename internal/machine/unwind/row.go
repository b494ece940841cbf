package unwind

import (
	"encoding/binary"

	"github.com/profpipe/profpipe/internal/machine/cursor"
)

// ruleKind tells where the value is that a register had in the caller.
// CFA is the canonical frame address.
type ruleKind uint8

const (
	unchanged         ruleKind = iota
	undefined                  // nowhere; for the return address, there is no caller
	savedAtOffset              // in memory at CFA + offset
	valueAtOffset              // it is CFA + offset
	inRegister                 // it is register + offset
	savedAtExpression          // in memory where the expression says
	valueOfExpression          // it is the expression's result
)

type rule struct {
	kind     ruleKind
	register register
	offset   int32 // for an expression, its position in the row's section
}

// origin tells where a row comes from, and so how far it can be trusted.
type origin uint8

const (
	declared      origin = iota // by the binary, or known from the layout of its stubs
	inferred                    // from the instructions up to a return
	assumed                     // nothing is known, so the return address may still be on top of the stack
	planted                     // no call returns here: the address was put at the root of a new stack
	framePointing               // the row is empty, but the function is known to have set the frame pointer
)

// row holds the rules in force at one address.
type row struct {
	cfa          rule
	regs         [registerCount + 1]rule
	changed      uint64 // a bit for each register whose rule is not unchanged
	returnColumn register
	origin       origin
	signal       bool     // the caller was interrupted, and made no call
	section      *section // holds the expressions
}

func (r *row) set(reg register, to rule) {
	if reg == untracked {
		return
	}
	r.regs[reg] = to
	r.changed &^= 1 << reg
	if to.kind != unchanged {
		r.changed |= 1 << reg
	}
}

func (r *row) expression(of rule) []byte {
	data, at := r.section.data, uint64(of.offset)
	length := cursor.Cursor{Data: data.Bytes(at, min(binary.MaxVarintLen64, data.Size()-at))}
	size := length.ULEB()
	return data.Bytes(at+uint64(length.At), size)
}
