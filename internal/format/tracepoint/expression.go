package tracepoint

import (
	"fmt"
	"strconv"
	"strings"
)

// value is the result of a C expression.
type value struct {
	number uint64
	text   string
	isText bool
}

// evaluator computes one argument of a "print fmt" as it parses it. It takes both arms of every
// condition, so whether it understands an expression does not depend on the member's value.
type evaluator struct {
	tokens []string
	member uint64 // what REC->anything stands for
	depth  int
	failed bool
}

const maxNesting = 256

func evaluate(tokens []string, member uint64) (value, bool) {
	e := evaluator{tokens: tokens, member: member}
	result := e.conditional()
	return result, !e.failed && len(e.tokens) == 0
}

func (e *evaluator) peek() string {
	if len(e.tokens) == 0 {
		return ""
	}
	return e.tokens[0]
}

func (e *evaluator) take() string {
	token := e.peek()
	e.tokens = e.tokens[min(1, len(e.tokens)):]
	return token
}

func (e *evaluator) accept(token string) bool {
	if e.peek() != token {
		return false
	}
	e.take()
	return true
}

func (e *evaluator) expect(token string) {
	if !e.accept(token) {
		e.fail()
	}
}

func (e *evaluator) fail() { e.tokens, e.failed = nil, true }

func (e *evaluator) conditional() value {
	condition := e.binary(1)
	if !e.accept("?") {
		return condition
	}
	chosen := e.conditional()
	e.expect(":")
	other := e.conditional()
	if condition.number == 0 {
		return other
	}
	return chosen
}

var precedence = map[string]int{
	"||": 1, "&&": 2, "|": 3, "^": 4, "&": 5, "==": 6, "!=": 6, "<": 7, ">": 7, "<=": 7, ">=": 7,
	"<<": 8, ">>": 8, "+": 9, "-": 9, "*": 10,
}

func (e *evaluator) binary(weakest int) value {
	left := e.unary()
	for precedence[e.peek()] >= weakest {
		operator := e.take()
		right := e.binary(precedence[operator] + 1)
		left = value{number: apply(operator, left.number, right.number)}
	}
	return left
}

func apply(operator string, a, b uint64) uint64 {
	switch operator {
	case "|":
		return a | b
	case "^":
		return a ^ b
	case "&":
		return a & b
	case "<<":
		return a << b
	case ">>":
		return a >> b
	case "+":
		return a + b
	case "-":
		return a - b
	case "*":
		return a * b
	}
	return truth(compare(operator, int64(a), int64(b)))
}

func compare(operator string, a, b int64) bool {
	switch operator {
	case "||":
		return a != 0 || b != 0
	case "&&":
		return a != 0 && b != 0
	case "==":
		return a == b
	case "!=":
		return a != b
	case "<":
		return a < b
	case ">":
		return a > b
	case "<=":
		return a <= b
	}
	return a >= b
}

func truth(holds bool) uint64 {
	if holds {
		return 1
	}
	return 0
}

func (e *evaluator) unary() value {
	e.depth++
	defer func() { e.depth-- }()
	if e.depth > maxNesting {
		e.fail()
	}
	token := e.take()
	switch {
	case token == "!":
		return value{number: truth(e.unary().number == 0)}
	case token == "~":
		return value{number: ^e.unary().number}
	case token == "-":
		return value{number: -e.unary().number}
	case token == "(":
		return e.bracketed()
	case token == "__print_flags", token == "__print_flags_u64":
		return e.printFlags()
	case token == "__print_symbolic", token == "__print_symbolic_u64":
		return e.printSymbolic()
	case strings.HasPrefix(token, memberPrefix):
		return value{number: e.member}
	case len(token) >= 2 && token[0] == '"':
		return value{text: token[1 : len(token)-1], isText: true}
	}
	number, err := strconv.ParseUint(strings.TrimRight(token, "uUlL"), 0, 64)
	if err != nil {
		e.fail()
	}
	return value{number: number}
}

// bracketed reads what follows "(": an expression, or a cast, which changes nothing here.
func (e *evaluator) bracketed() value {
	if !isTypeWord(e.peek()) {
		inner := e.conditional()
		e.expect(")")
		return inner
	}
	for isTypeWord(e.peek()) || e.peek() == "*" {
		e.take()
	}
	e.expect(")")
	return e.unary()
}

func isTypeWord(token string) bool {
	switch strings.TrimPrefix(token, "__") {
	case "unsigned", "signed", "long", "int", "short", "char", "void", "const", "bool",
		"u8", "u16", "u32", "u64", "s8", "s16", "s32", "s64":
		return true
	}
	return strings.HasSuffix(token, "_t") && !strings.HasPrefix(token, memberPrefix)
}

type symbol struct {
	number uint64
	name   string
}

// symbols reads the rest of a call: a list of { number, "name" }, which may end with an entry that has no name.
func (e *evaluator) symbols() []symbol {
	var list []symbol
	for e.accept(",") {
		e.expect("{")
		if e.accept("}") {
			continue
		}
		number := e.conditional().number
		e.expect(",")
		if name := e.conditional(); name.isText {
			list = append(list, symbol{number, name.text})
		}
		e.expect("}")
	}
	e.expect(")")
	return list
}

func (e *evaluator) printFlags() value {
	e.expect("(")
	flags := e.conditional().number
	e.expect(",")
	separator := e.conditional().text
	var names []string
	for _, s := range e.symbols() {
		if s.number != 0 && flags&s.number == s.number {
			names = append(names, s.name)
			flags &^= s.number
		}
	}
	if flags != 0 {
		names = append(names, fmt.Sprintf("%#x", flags))
	}
	return value{text: strings.Join(names, separator), isText: true}
}

func (e *evaluator) printSymbolic() value {
	e.expect("(")
	number := e.conditional().number
	for _, s := range e.symbols() {
		if s.number == number {
			return value{text: s.name, isText: true}
		}
	}
	return value{text: fmt.Sprintf("%#x", number), isText: true}
}
