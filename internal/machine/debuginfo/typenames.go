package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"strings"
)

// GNU's tags for the arguments and parameters that a template takes any number of.
const (
	tagTemplateParameterPack dwarf.Tag = 0x4107
	tagFormalParameterPack   dwarf.Tag = 0x4108
)

// asDemangled turns gcc's words for types into a demangler's.
var asDemangled = strings.NewReplacer(
	"long long unsigned int", "unsigned long long", "long long int", "long long",
	"long unsigned int", "unsigned long", "long int", "long",
	"short unsigned int", "unsigned short", "short int", "short",
	"__int128 unsigned", "unsigned __int128", "{anonymous}", "(anonymous namespace)",
)

// typeOf spells the type that an entry has, or returns "".
func (s *speller) typeOf(u *unit, e *entry) string {
	if !e[fieldType].present() {
		return "void"
	}
	return s.spell(u.follow(e[fieldType])).name
}

// derivedType spells a type that lies in no scope, or returns "".
func (s *speller) derivedType(r reference, tag dwarf.Tag, e *entry) string {
	var suffix string
	switch tag {
	case dwarf.TagBaseType, dwarf.TagUnspecifiedType:
		return asDemangled.Replace(r.unit.text(e[fieldName]))
	case dwarf.TagTypedef, dwarf.TagRestrictType: // a mangled name has the type behind these
	case dwarf.TagConstType:
		suffix = " const"
	case dwarf.TagVolatileType:
		suffix = " volatile"
	case dwarf.TagPointerType:
		suffix = "*"
	case dwarf.TagReferenceType:
		suffix = "&"
	case dwarf.TagRvalueReferenceType:
		suffix = "&&"
	default:
		return ""
	}
	var target entry
	if signature := r.unit.follow(e[fieldType]); signature.read(&target) == dwarf.TagSubroutineType {
		list, _ := s.parameters(signature)
		if suffix != "" {
			list = "(" + suffix + ")" + list
		}
		return cmp.Or(s.typeOf(signature.unit, &target), "?") + " " + list
	}
	base := s.typeOf(r.unit, e)
	if base == "" {
		return ""
	}
	return base + suffix
}

// parameters spells a function's list, with "?" for a type that cannot be spelled, and " const" if it is so.
func (s *speller) parameters(r reference) (list, qualifier string) {
	var types []string
	isFirst := true
	var visit func(reference, dwarf.Tag, *entry) bool
	visit = func(child reference, tag dwarf.Tag, e *entry) bool {
		switch tag {
		case tagFormalParameterPack:
			child.children(visit)
		case dwarf.TagUnspecifiedParameters:
			types = append(types, "...")
		case dwarf.TagFormalParameter:
			switch {
			case !e[fieldArtificial].present():
				types = append(types, cmp.Or(strings.TrimSuffix(s.typeOf(r.unit, e), " const"), "?"))
			case isFirst && r.unit.follow(e[fieldType]).pointsToConst():
				qualifier = " const"
			}
			isFirst = false
		}
		return true
	}
	r.children(visit)
	return "(" + strings.Join(types, ", ") + ")", qualifier
}

// pointsToConst looks at the type of "this" without spelling it, since a lambda's name needs its own parameters.
func (r reference) pointsToConst() bool {
	var e entry
	tag := r.read(&e)
	if tag == dwarf.TagConstType {
		r = r.unit.follow(e[fieldType])
		tag = r.read(&e)
	}
	return tag == dwarf.TagPointerType && r.unit.follow(e[fieldType]).read(&e) == dwarf.TagConstType
}

// withArguments respells the template arguments of a name. The compiler's text leaves out default
// arguments, and does not tell lambdas apart, so an argument that is a type is spelled from its entry.
func (s *speller) withArguments(r reference, name string) string {
	template, arguments := splitArguments(name)
	var spelled []string
	var visit func(reference, dwarf.Tag, *entry) bool
	visit = func(child reference, tag dwarf.Tag, e *entry) bool {
		switch tag {
		case tagTemplateParameterPack:
			child.children(visit)
		case dwarf.TagTemplateTypeParameter:
			spelled = append(spelled, s.typeOf(r.unit, e))
		case dwarf.TagTemplateValueParameter:
			spelled = append(spelled, "")
		}
		return true
	}
	if arguments != nil {
		r.children(visit)
	}
	if len(spelled) != len(arguments) || arguments == nil {
		return asDemangled.Replace(name)
	}
	for i, text := range arguments {
		spelled[i] = cmp.Or(spelled[i], asDemangled.Replace(text))
	}
	list := strings.Join(spelled, ", ")
	if len(list) > maxArguments {
		return asDemangled.Replace(name)
	}
	if strings.HasSuffix(list, ">") {
		list += " "
	}
	return template + "<" + list + ">"
}

// splitArguments parts a name such as "pair<int, char>". It gives no arguments for a name that has none.
func splitArguments(name string) (template string, arguments []string) {
	if !strings.HasSuffix(name, ">") {
		return name, nil
	}
	depth, end := 0, len(name)-1
	for i := len(name) - 1; i > 0; i-- {
		switch name[i] {
		case '>', ')':
			depth++
		case '<', '(':
			depth--
		}
		if depth == 0 || depth == 1 && name[i] == ',' {
			arguments = append([]string{strings.TrimSpace(name[i+1 : end])}, arguments...)
			end = i
		}
		if depth == 0 {
			return name[:i], arguments
		}
	}
	return name, nil
}
