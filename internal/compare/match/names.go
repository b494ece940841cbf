package match

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/profpipe/profpipe/internal/compare/runs"
	"github.com/profpipe/profpipe/internal/diag"
)

// Function is what a row of a comparison is about.
type Function struct {
	Name string
	runs.Traits
	// OldName is what the base calls it, if that differs.
	OldName string
	// Guessed is set if no alias said so.
	Guessed bool
}

// Unify returns the functions of both sides in order of name and, for each side,
// the index among them of each of its names. An alias is "old=new".
func Unify(base, next *runs.Side, aliases []string, log *diag.Log) (functions []Function, to [2][]runs.NameID) {
	sides := []*runs.Side{base, next}
	texts := canonicalTexts(sides)
	renamed := resolve(aliases, texts[0], texts[1], log)
	named := func(side, id int) Function {
		s, name := sides[side], texts[side][id]
		f := Function{Name: withPlace(name, s.Names[id].Place), Traits: s.Traits[id]}
		if newName, ok := renamed[name]; ok && s == base {
			f.Name, f.OldName = withPlace(newName, s.Names[id].Place), f.Name
		}
		return f
	}
	// Sorting takes a fraction of the memory that a map by name would.
	var names []string
	for side := range sides {
		names = slices.Grow(names, len(texts[side]))
		for id := range texts[side] {
			names = append(names, named(side, id).Name)
		}
		slices.Sort(names)
		names = slices.Compact(names)
	}
	functions = make([]Function, len(names))
	for side := range sides {
		to[side] = make([]runs.NameID, len(texts[side]))
		for id := range texts[side] {
			f := named(side, id)
			i, _ := slices.BinarySearch(names, f.Name)
			f.Name = names[i]
			f.HidesCaller = f.HidesCaller || functions[i].HidesCaller
			f.OldName = cmp.Or(functions[i].OldName, f.OldName)
			functions[i], to[side][id] = f, runs.NameID(i)
		}
	}
	return functions, to
}

func withPlace(name, place string) string {
	if place == "" {
		return name
	}
	return name + " " + place
}

func canonicalTexts(sides []*runs.Side) (texts [2][]string) {
	known := map[string]string{}
	for side, s := range sides {
		texts[side] = make([]string, len(s.Names))
		for id, n := range s.Names {
			text, ok := known[n.Text]
			if !ok {
				text = n.Text
				if s.NamesFunctions() {
					text = canonical(text)
				}
				known[n.Text] = text
			}
			texts[side][id] = text
		}
	}
	all := sync.OnceValue(func() []string { return slices.Sorted(maps.Values(known)) }) // most sides never ask
	exists := func(text string) bool {
		_, found := slices.BinarySearch(all(), text)
		return found
	}
	// main.cold is a part of main in C, but a function of its own in Go.
	for _, list := range texts {
		for i, text := range list {
			if hot, ok := strings.CutSuffix(text, ".cold"); ok && exists(hot) {
				list[i] = hot
			}
		}
	}
	return texts
}

// resolve returns the new name for each old one. A name may itself hold "=", as operator= does.
func resolve(aliases, base, next []string, log *diag.Log) map[string]string {
	renamed := map[string]string{}
	find := func(names []string, name string) (string, bool) {
		if slices.Contains(names, name) {
			return name, true
		}
		name = canonical(strings.TrimSpace(name))
		return name, slices.Contains(names, name)
	}
	for _, alias := range aliases {
		problem := "the base has no such name"
		for i := 0; i < len(alias) && problem != ""; i++ {
			if alias[i] != '=' {
				continue
			}
			if from, ok := find(base, alias[:i]); ok {
				problem = "the new side has no such name"
				if to, ok := find(next, alias[i+1:]); ok {
					renamed[from], problem = to, ""
				}
			}
		}
		if problem != "" {
			log.Warnf("--alias %s does nothing: %s", alias, problem)
		}
	}
	return renamed
}
