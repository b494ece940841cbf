package tracepoint

import (
	"regexp"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/wire"
)

var (
	cToken     = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|REC->\w+|\w+|<<|>>|[<>=!]=|&&|\|\||\S`)
	conversion = regexp.MustCompile(`%%|%[-+ #0-9.*]*[hlLzjt]*[a-zA-Z]`)
	// printedKey matches the name that stands before a conversion.
	printedKey = regexp.MustCompile(`(\w+)(?:=|: )$`)
)

const memberPrefix = "REC->"

// applyPrintFormat takes from the arguments of printf what the layout does not say:
// which numbers are pointers, which are spelt as words, and which strings are in truth bytes.
func (f *Format) applyPrintFormat(printed string) {
	arguments := splitArguments(cToken.FindAllString(printed, -1))
	template := strings.Join(arguments[0], "")
	arguments = arguments[1:]
	conversions := conversion.FindAllStringIndex(template, maxMembers)
	lastEnd := 0
	for i := 0; i < len(conversions); i++ {
		start, end := conversions[i][0], conversions[i][1]
		verb := template[start:end]
		if verb == "%%" {
			continue
		}
		arguments = arguments[min(strings.Count(verb, "*"), len(arguments)):]
		// One value may be printed in several parts, as in "prev_state=%s%s".
		parts := 1
		for verb == "%s" && strings.HasPrefix(template[end:], "%s") && i+1 < len(conversions) {
			end += len("%s")
			parts++
			i++
		}
		if len(arguments) < parts {
			return
		}
		f.applyConversion(template[lastEnd:start], verb, arguments[:parts])
		arguments, lastEnd = arguments[parts:], end
	}
}

// splitArguments divides tokens at the commas outside all brackets.
func splitArguments(tokens []string) [][]string {
	var arguments [][]string
	depth, start := 0, 0
	for i, token := range tokens {
		switch {
		case token == "(" || token == "{":
			depth++
		case token == ")" || token == "}":
			depth--
		case token == "," && depth == 0:
			arguments = append(arguments, tokens[start:i])
			start = i + 1
		}
	}
	return append(arguments, tokens[start:])
}

// applyConversion looks at one printed value, which comes after the text before.
func (f *Format) applyConversion(before, verb string, parts [][]string) {
	tokens := slices.Concat(parts...)
	if len(tokens) > 2 && tokens[0] == "__print_dynamic_array" {
		if m := f.member(tokens[2]); m != nil && m.kind == wire.FieldText {
			m.kind = wire.FieldBytes
		}
		return
	}
	m := f.member(soleMember(tokens))
	if m == nil || !m.kind.HasNumber() || m.elementSize > 0 {
		return
	}
	if strings.HasSuffix(verb, "p") && !slices.Contains(tokens, "+") {
		m.kind = wire.FieldPointer
	}
	key := printedKey.FindStringSubmatch(before)
	if verb != "%s" || key == nil {
		return
	}
	words := newSpelling(parts)
	switch {
	case words == nil:
	case key[1] == m.name:
		m.spelling = words
	case f.member(key[1]) == nil: // a value that is printed but not stored, such as kmalloc's "accounted"
		computed := *m
		computed.name, computed.spelling = key[1], words
		f.members = append(f.members, computed)
	}
}

func (f *Format) member(name string) *member {
	i := slices.IndexFunc(f.members, func(m member) bool { return m.name == name })
	if i < 0 {
		return nil
	}
	return &f.members[i]
}

// soleMember returns the name of the one member that an expression reads, or "".
func soleMember(tokens []string) string {
	sole := ""
	for _, token := range tokens {
		name, isMember := strings.CutPrefix(token, memberPrefix)
		if !isMember {
			continue
		}
		if sole != "" && sole != name {
			return ""
		}
		sole = name
	}
	return sole
}

// spelling prints a number as words, such as "GFP_KERNEL|__GFP_ZERO". The expressions run to thousands
// of tokens and a member takes few values, so the answers are kept.
type spelling struct {
	parts [][]string
	known map[uint64][]byte
}

const maxSpellings = 1 << 10

// newSpelling returns nil if an expression needs what only the kernel knows.
func newSpelling(parts [][]string) *spelling {
	for _, tokens := range parts {
		if result, ok := evaluate(tokens, 0); !ok || !result.isText {
			return nil
		}
	}
	return &spelling{parts: parts, known: map[uint64][]byte{}}
}

func (s *spelling) of(number uint64) []byte {
	text, ok := s.known[number]
	if ok {
		return text
	}
	for _, tokens := range s.parts {
		result, _ := evaluate(tokens, number)
		text = append(text, result.text...)
	}
	if len(s.known) == maxSpellings {
		clear(s.known)
	}
	s.known[number] = text
	return text
}
