package debuginfo

import (
	"cmp"
	"unsafe"
)

// function is what the entries of a function say of it. An inlined call refers to an
// abstract definition, and that to a declaration in a class, and each may give a part.
type function struct {
	name, linkageName string
	startLine         uint32
	// file is the declaration's, in the line table of fileUnit.
	file     uint32
	fileUnit *unit
	// declaration is the last of the entries, which lies in the function's namespace or class.
	declaration reference
	// isScoped says that it is of C++ and kept to its file. An external function without a linkage name is extern "C".
	isScoped bool
}

// maxReferences bounds the way from an inlined call to a declaration, which takes three steps.
const maxReferences = 8

func (r reference) function() *function {
	if r.unit == nil {
		return &function{}
	}
	return r.unit.dwarf.functions.Load(r.offset, r.readFunction)
}

func (r reference) readFunction() (f *function, size int) {
	f = &function{}
	isExternal := false
	var e entry
	for steps := 0; steps < maxReferences && r.read(&e) != 0; steps++ {
		u := r.unit
		f.declaration = r
		if f.name == "" {
			f.name = u.text(e[fieldName])
		}
		if f.linkageName == "" {
			f.linkageName = u.text(e[fieldLinkageName])
		}
		if f.fileUnit == nil && e[fieldDeclFile].present() {
			f.file, f.fileUnit = uint32(e[fieldDeclFile].number), u.linked
		}
		f.startLine = cmp.Or(f.startLine, uint32(e[fieldDeclLine].number))
		isExternal = isExternal || e[fieldExternal].present()
		r = u.follow(cmp.Or(e[fieldOrigin], e[fieldSpecification]))
	}
	f.isScoped = f.linkageName == "" && !isExternal && f.declaration.unit != nil && f.declaration.unit.mayBeCPlusPlus()
	return f, int(unsafe.Sizeof(*f)) + len(f.name) + len(f.linkageName)
}

// location returns the function, with no place in it yet.
func (r reference) location() Location {
	f := r.function()
	return Location{Name: f.name, LinkageName: f.linkageName, StartLine: f.startLine, unit: r.unit, origin: r}
}
