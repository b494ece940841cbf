package object

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"path/filepath"
	"strings"
)

// Supplement returns the file to which dwz moved part of a debug file's DWARF, or nil, and that file's name.
func (b *Build) Supplement(debug *File) (file *File, name string) {
	name, id := debug.supplementLink()
	if id == "" {
		return nil, name
	}
	paths := []string{name, under(b.finder.options.Symfs, name)}
	if resolved, err := filepath.EvalSymlinks(debug.Path); err == nil {
		paths = append(paths, filepath.Join(filepath.Dir(resolved), name))
	}
	for _, dir := range b.debugDirs() {
		paths = append(paths, byBuildID(dir, id, ".debug")...)
		paths = append(paths, under(dir, strings.TrimPrefix(name, systemDebugDir)), under(dir, filepath.Base(name)))
	}
	isIt := func(file *File) bool {
		ownName, ownID := file.supplementLink()
		return file.BuildID == id || ownName == "" && ownID == id
	}
	file = b.finder.first(append(paths, b.finder.loose(id)...), isIt)
	if file == nil {
		file = b.finder.first(b.finder.fetch(id, "debuginfo"), isIt)
	}
	return file, name
}

// supplementLink reads GNU's section or else that of DWARF 5 (section 7.3.6). The
// supplement has the latter too, with the same ID and no name, in place of a build ID.
func (f *File) supplementLink() (name, id string) {
	if gnu := f.Section(".gnu_debugaltlink"); gnu != nil {
		text, rawID, _ := bytes.Cut(gnu.All(), []byte{0})
		return string(text), hex.EncodeToString(rawID)
	}
	const headerSize = 3 // the version, and whether this is the supplement
	data := f.Section(".debug_sup").All()
	text, rest, _ := bytes.Cut(data[min(headerSize, len(data)):], []byte{0})
	size, n := binary.Uvarint(rest)
	if n <= 0 || size > uint64(len(rest)-n) {
		return string(text), ""
	}
	return string(text), hex.EncodeToString(rest[n:][:size])
}
