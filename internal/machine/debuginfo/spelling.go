package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"fmt"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/machine/mangled"
)

// g++ gives no linkage name to a function that is kept to its file: a static one, one in an unnamed
// namespace, a lambda, or a template made for any of those. Where it is inlined there is no symbol
// either, so its name is put together from the entries around it, as a demangler would spell it.

// spelling is the qualified name of a function, namespace or type.
type spelling struct {
	name       string
	parameters string // of a function, such as "(int) const"
}

// speller puts one name together. Types may refer to each other without end in a damaged file.
type speller struct {
	depth   int
	tooDeep bool
}

const (
	maxSpellingDepth = 200
	// maxArguments bounds template arguments, which can double with each level. Past it, the compiler's text is used.
	maxArguments = 8 << 10
)

func (r reference) spellFunction() spelling { return new(speller).spell(r.function().declaration) }

// spell returns nothing for what it cannot spell.
func (s *speller) spell(r reference) spelling {
	if r.unit == nil {
		return spelling{}
	}
	known := r.unit.dwarf.spellings
	result, found := known.Get(r.offset)
	s.tooDeep = s.tooDeep || s.depth == maxSpellingDepth
	if found || s.tooDeep {
		return result
	}
	s.depth++
	result = s.spellAnew(r)
	s.depth--
	if s.tooDeep || len(result.name)+len(result.parameters) > 16*maxArguments {
		return spelling{}
	}
	known.Put(r.offset, result, len(result.name)+len(result.parameters))
	return result
}

func (s *speller) spellAnew(r reference) spelling {
	var e entry
	tag := r.read(&e)
	if e[fieldSpecification].present() {
		return s.spell(r.unit.follow(e[fieldSpecification]))
	}
	name := r.unit.text(e[fieldName])
	switch tag {
	case dwarf.TagNamespace:
		return spelling{name: s.scopeOf(r) + cmp.Or(name, "(anonymous namespace)")}
	case dwarf.TagClassType, dwarf.TagStructType, dwarf.TagUnionType, dwarf.TagEnumerationType:
		if name == "" || strings.HasPrefix(name, "<lambda") {
			return spelling{name: s.scopeOf(r) + s.unnamedType(r, r.unit.text(e[fieldLinkageName]))}
		}
		return spelling{name: s.scopeOf(r) + s.withArguments(r, name)}
	case dwarf.TagSubprogram:
		list, qualifier := s.parameters(r)
		return spelling{name: s.scopeOf(r) + s.withArguments(r, name), parameters: list + qualifier}
	}
	return spelling{name: s.derivedType(r, tag, &e)}
}

// enclosing returns the namespace, class or function, or else the unit's root, that an entry lies in.
func (r reference) enclosing() (parent reference, tag dwarf.Tag) {
	var e entry
	for _, offset := range slices.Backward(r.parents()) {
		parent = reference{r.unit, offset}
		tag = parent.read(&e)
		if tag != dwarf.TagLexDwarfBlock {
			break
		}
	}
	return parent, tag
}

// scopeOf returns what goes before an entry's own name, such as "words::Counter::".
func (s *speller) scopeOf(r reference) string {
	parent, tag := r.enclosing()
	var scope string
	switch tag {
	case dwarf.TagNamespace, dwarf.TagClassType, dwarf.TagStructType, dwarf.TagUnionType:
		scope = s.spell(parent).name
	case dwarf.TagSubprogram, dwarf.TagInlinedSubroutine:
		// A function that is declared inside another does not belong to that.
		if r.read(new(entry)) != dwarf.TagSubprogram {
			scope = s.functionAsScope(parent.function())
		}
	}
	if scope == "" {
		return ""
	}
	return scope + "::"
}

func (s *speller) functionAsScope(f *function) string {
	if !f.isScoped {
		return cmp.Or(mangled.AsScope(f.linkageName), f.name)
	}
	spelled := s.spell(f.declaration)
	return spelled.name + spelled.parameters
}

// children calls visit for each entry directly below r, until that returns false.
func (r reference) children(visit func(child reference, tag dwarf.Tag, e *entry) bool) {
	var e entry
	for w := r.unit.walk(r.offset); w.next(); {
		if w.depth != 1 {
			continue
		}
		w.readInto(&e)
		if !visit(reference{r.unit, w.offset}, w.tag, &e) {
			return
		}
	}
}

// unnamedType spells a type without a name, such as "{lambda(int)#2}".
func (s *speller) unnamedType(r reference, linkageName string) string {
	call := r.callOperator()
	if call.unit == nil {
		if name := mangled.Short.Demangle("_Z" + linkageName); !mangled.Is(name) { // it has its typedef's name
			return name[strings.LastIndex(name, ":")+1:]
		}
		return fmt.Sprintf("{unnamed type#%d}", r.ordinal(false))
	}
	list, _ := s.parameters(call)
	return fmt.Sprintf("{lambda%s#%d}", list, r.ordinal(true))
}

// callOperator returns the operator() of a lambda's type, or no entry.
func (r reference) callOperator() (call reference) {
	r.children(func(child reference, tag dwarf.Tag, e *entry) bool {
		if tag == dwarf.TagSubprogram && strings.HasPrefix(r.unit.text(e[fieldName]), "operator()") {
			call = child
		}
		return call.unit == nil
	})
	return call
}

// ordinal numbers an unnamed type among the lambdas, or the other such types, of its scope, in the order of the source.
func (r reference) ordinal(isLambda bool) int {
	var own, e entry
	r.read(&own)
	parent, _ := r.enclosing()
	if parent.unit == nil {
		return 1
	}
	ordinal := 1
	openDepth := 1 // blocks are looked into, and nothing else
	for w := r.unit.walk(parent.offset); w.next(); {
		if w.depth == 0 || w.depth > openDepth {
			continue
		}
		openDepth = w.depth
		switch w.tag {
		case dwarf.TagLexDwarfBlock:
			openDepth++
		case dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType:
			w.readInto(&e)
			isEarlier := cmp.Or(
				cmp.Compare(e[fieldDeclLine].number, own[fieldDeclLine].number),
				cmp.Compare(e[fieldDeclColumn].number, own[fieldDeclColumn].number),
				cmp.Compare(w.offset, r.offset)) < 0
			isUnnamed := !e[fieldName].present()
			if isEarlier && isUnnamed && (reference{r.unit, w.offset}.callOperator().unit != nil) == isLambda {
				ordinal++
			}
		}
	}
	return ordinal
}
